"""The demo job and its synthetic table of scanned programs.

Rows are independent draws from one fixed population, so a large sample gives the true error rates of any
detector. Nothing here was measured on real files, and the family names describe behavior only.
"""

from typing import Any

# Lazy, so that the job's settings load before these libraries do.
lazy import numpy as np
lazy import pandas as pd

FIRST_DATE = "2025-01-01"
DAY_COUNT = 540
EXISTING_SCORE_COLUMN = "scanner_score"

_CLASS_SEPARATION = 1.15  # A good model reaches about 96% recall at a 1% false-positive rate.
# The existing detector catches 82% of malware, and flags 0.27% of benign files.
_EXISTING_SEPARATION, _EXISTING_THRESHOLD = 3.7, 57.8
_LATENT_VARIABLES = ("entropy", "imports", "writes", "connections", "registry", "processes", "size", "age")
# Family: its fraction of the class, and the mean of each latent variable in standard deviations.
_BENIGN_FAMILIES = {
    "application": (0.72, (0, 0, 0, 0, 0, 0, 0, 0)),
    "installer": (0.20, (1.4, -0.4, 1.2, 0.2, 0.8, 0.3, 1.4, 0)),
    "admin tool": (0.08, (0, 0, 0, 1.0, 0.8, 1.0, -0.6, 0)),
}
_MALWARE_FAMILIES = {
    "ransomware": (0.22, (2.2, -1.2, 3.8, 0.4, 1.0, 1.4, -1.0, -1.6)),
    "stealer": (0.28, (1.6, -1.0, 0.2, 2.4, 2.2, 0.2, -1.2, -1.8)),
    "downloader": (0.24, (1.0, -2.6, 0.4, 2.2, 0.6, 1.2, -2.2, -1.8)),
    "miner": (0.16, (2.0, -0.6, -0.8, 2.0, 1.2, 2.8, 1.0, -1.4)),
    "backdoor": (0.10, (0.8, -0.8, -0.6, 2.0, 1.6, 1.0, -1.2, -1.0)),
}
# Column: its values, then their percentages among benign files and among malware.
_CATEGORIES = {
    "signature": (("valid", "none", "expired", "self-signed"), (55, 35, 7, 3), (8, 67, 9, 16)),
    "packer": (("none", "upx", "installer", "custom"), (72, 9, 16, 3), (40, 27, 9, 24)),
    "channel": (("web", "email", "file share", "usb"), (52, 14, 29, 5), (38, 43, 11, 8)),
}


def get_demo_settings() -> dict[str, Any]:
    """Return the demo job as the keys of a job file."""
    return {
        "name": "demo",
        "data": {
            "label": "verdict",
            "id": "sample",
            "time": "first_seen",
            "slices": ["family", "channel"],
            "score": EXISTING_SCORE_COLUMN,
            "score_threshold": _EXISTING_THRESHOLD,
        },
        "operations": {"items_per_day": 10000, "attack_share": 0.005, "analysts": 3},
        "costs": {"miss": 5000},
        "report": {
            "title": "Malware detector evaluation",
            "label_source": "synthetic, generated with the rows for this demonstration",
            "row_noun": "file",
            "attack_noun": "malicious file",
            "benign_noun": "clean file",
        },
    }


def generate_demo_table(
    row_count: int = 20_000, seed: int = 0, attack_fraction: float = 0.35
) -> pd.DataFrame:
    """Sample `row_count` rows of the population. `verdict` is the label, and `family` leaks it."""
    rng = np.random.default_rng(seed)
    is_attack = rng.random(row_count) < attack_fraction
    families, latent_values = _sample_families(rng, is_attack)
    columns = {
        "sample": [f"{number:016x}" for number in rng.integers(2**63, size=row_count).tolist()],
        "first_seen": pd.Timestamp(FIRST_DATE)
        + pd.to_timedelta(rng.integers(DAY_COUNT, size=row_count), unit="D"),
        **_sample_measurements(rng, latent_values),
        **{name: _sample_category(rng, is_attack, *parameters) for name, parameters in _CATEGORIES.items()},
        EXISTING_SCORE_COLUMN: _sample_existing_scores(seed, is_attack),
        "family": families,
        "verdict": np.where(is_attack, "malware", "benign"),
    }
    return pd.DataFrame(columns)


def _sample_existing_scores(seed: int, is_attack: np.ndarray) -> np.ndarray:
    """Return scores from 0 to 100. They have their own random stream, so no other column depends on them."""
    noise = np.random.default_rng([seed, 1]).normal(size=len(is_attack))
    return np.round(np.clip(30 + 10 * (noise + _EXISTING_SEPARATION * is_attack), 0, 100), 2)


def _sample_families(
    rng: np.random.Generator, is_attack: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return each row's family name, and each latent variable's values."""
    row_count = len(is_attack)
    benign_fractions, malware_fractions = (
        [fraction for fraction, _ in families.values()] for families in (_BENIGN_FAMILIES, _MALWARE_FAMILIES)
    )
    family_codes = np.where(
        is_attack,
        len(benign_fractions) + rng.choice(len(malware_fractions), row_count, p=malware_fractions),
        rng.choice(len(benign_fractions), row_count, p=benign_fractions),
    )
    families = _BENIGN_FAMILIES | _MALWARE_FAMILIES
    means = np.array([mean for _, mean in families.values()])
    values = _CLASS_SEPARATION * means[family_codes] + rng.normal(size=(row_count, len(_LATENT_VARIABLES)))
    return np.array(list(families))[family_codes], dict(zip(_LATENT_VARIABLES, values.T, strict=True))


def _sample_measurements(
    rng: np.random.Generator, latent_values: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    def to_lognormal(variable: str, median: float, sigma: float) -> np.ndarray:
        return np.round(median * np.exp(sigma * latent_values[variable]))

    row_count = len(latent_values["size"])
    sandbox_failed = rng.random(row_count) < 0.03
    return {
        "size_kb": to_lognormal("size", 800, 0.7),
        "entropy": np.round(np.clip(5.6 + 0.5 * latent_values["entropy"], 0, 8), 3),
        "imports": to_lognormal("imports", 120, 0.5),
        "sections": rng.integers(3, 9, row_count),
        "days_since_build": np.where(rng.random(row_count) < 0.08, np.nan, to_lognormal("age", 200, 0.8)),
        "files_written": np.where(sandbox_failed, np.nan, to_lognormal("writes", 9, 0.8)),
        "connections": np.where(sandbox_failed, np.nan, to_lognormal("connections", 4, 0.6)),
        "registry_changes": to_lognormal("registry", 12, 0.6),
        "child_processes": to_lognormal("processes", 3, 0.5),
    }


def _sample_category(
    rng: np.random.Generator,
    is_attack: np.ndarray,
    values: tuple[str, ...],
    benign_percentages: tuple[int, ...],
    malware_percentages: tuple[int, ...],
) -> np.ndarray:
    malware_values, benign_values = (
        rng.choice(values, len(is_attack), p=np.array(percentages) / 100)
        for percentages in (malware_percentages, benign_percentages)
    )
    return np.where(is_attack, malware_values, benign_values)
