"""A synthetic population with known densities: one Gaussian for benign rows, a mixture of two for attacks."""

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp

ATTACK_MEANS = np.array([[4.2, 2.2, 0, 0], [0, 0, 3.2, 2.6]])
FEATURE_COLUMNS = ["a", "b", "c", "d"]
DAMAGE_SIGMA = 1.5
GROUP_LOADING = 0.95  # Weight of a group's shared noise; the intraclass correlation is its square.
# reportgen's default scenario.
ATTACKS_PER_DAY, BENIGN_PER_DAY, ALERT_COST = 50, 9950, 20


def _sample_features(rng: np.random.Generator, is_attack: np.ndarray) -> np.ndarray:
    means = ATTACK_MEANS[rng.integers(2, size=len(is_attack))] * is_attack[:, None]
    return means + rng.normal(size=means.shape)


def _build_frame(features: np.ndarray, is_attack: np.ndarray) -> pd.DataFrame:
    grade = np.clip(np.round(features.sum(axis=1)), 0, 9)  # An existing detector's score, with many ties.
    return pd.DataFrame(features, columns=FEATURE_COLUMNS).assign(label=is_attack.astype(int), grade=grade)


def generate_table(
    rng: np.random.Generator, row_count: int, prevalence: float, group_size: int = 1
) -> pd.DataFrame:
    """Return a labelled sample with `grade`, `host`, `day` and `loss` columns.

    Rows of one host are correlated if `group_size` > 1. The marginal distribution does not depend on it.
    """
    group_count = row_count // group_size
    is_attack = np.repeat(rng.random(group_count) < prevalence, group_size)
    features = _sample_features(rng, is_attack)
    if group_size > 1:
        group_means = ATTACK_MEANS[rng.integers(2, size=group_count)]
        means = np.repeat(group_means, group_size, axis=0) * is_attack[:, None]
        group_noise = np.repeat(rng.normal(size=(group_count, 4)), group_size, axis=0)
        row_noise = rng.normal(size=group_noise.shape)
        features = means + GROUP_LOADING * group_noise + (1 - GROUP_LOADING**2) ** 0.5 * row_noise
    return _build_frame(features, is_attack).assign(
        host=np.repeat(np.arange(group_count), group_size),
        day=pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(365, size=len(is_attack)), unit="D"),
        loss=5000 * rng.lognormal(-(DAMAGE_SIGMA**2) / 2, DAMAGE_SIGMA, len(is_attack)),
    )


def generate_reference_sample(
    rng: np.random.Generator, row_count: int
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Return a balanced table and its importance weights under the attack and the benign density.

    Each weight array has shape (row_count,) and sums to 1. Importance weighting estimates small error rates
    with much lower variance than counting errors does.
    """
    is_attack = np.arange(row_count) % 2 == 0
    features = _sample_features(rng, is_attack)
    component_log_ratios = features @ ATTACK_MEANS.T - (ATTACK_MEANS**2).sum(axis=1) / 2
    log_ratio = logsumexp(component_log_ratios, axis=1) - np.log(2)
    attack_weights, benign_weights = expit(log_ratio), expit(-log_ratio)
    table = _build_frame(features, is_attack)
    return table, attack_weights / attack_weights.sum(), benign_weights / benign_weights.sum()


def compute_true_metrics(
    scores: np.ndarray,
    attack_weights: np.ndarray,
    benign_weights: np.ndarray,
    *,
    threshold: float | None,
    miss_cost: float,
    capacity: float | None,
    block_threshold: float | None = None,
    false_block_cost: float = 0,
) -> dict[str, float]:
    """Return recall and the daily alerts, misses, false blocks and cost, computed independently of reportgen.

    Alerts are reviewed in descending order of score, up to `capacity` a day. A `threshold` of None never
    alerts.
    """
    is_alert = scores >= threshold if threshold is not None else np.zeros(len(scores), dtype=bool)
    is_blocked = is_alert & (scores >= (np.inf if block_threshold is None else block_threshold))
    is_alert &= ~is_blocked
    true_blocks = ATTACKS_PER_DAY * attack_weights[is_blocked].sum()
    false_blocks = BENIGN_PER_DAY * benign_weights[is_blocked].sum()
    queue = pd.DataFrame(
        {
            "attacks": ATTACKS_PER_DAY * attack_weights[is_alert],
            "benign": BENIGN_PER_DAY * benign_weights[is_alert],
        }
    )
    queue = queue.groupby(-scores[is_alert]).sum()
    alerts = np.concatenate([[0], queue.sum(axis=1).cumsum()])
    attacks = true_blocks + np.concatenate([[0], queue["attacks"].cumsum()])
    reviewed = alerts[-1] if capacity is None else min(alerts[-1], capacity)
    misses = max(ATTACKS_PER_DAY - np.interp(reviewed, alerts, attacks), 0)
    return {
        "recall": attacks[-1] / ATTACKS_PER_DAY,
        "alerts": alerts[-1],
        "misses": misses,
        "false_blocks": false_blocks,
        "cost": misses * miss_cost + reviewed * ALERT_COST + false_blocks * false_block_cost,
    }
