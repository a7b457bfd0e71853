"""Runs simulation trials on all cores, and judges their success rates."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import binomtest

from reportgen.schema.metrics import ConfidenceInterval

TOLERANCE = 1e-6


def run_trials(run_trial: Callable[..., dict[str, Any]], arguments: Iterable[tuple]) -> pd.DataFrame:
    """Return one row for each call of `run_trial`."""
    return pd.DataFrame(Parallel(n_jobs=-1)(delayed(run_trial)(*entry) for entry in arguments))


def is_covered(interval: ConfidenceInterval, expected: float) -> bool:
    return interval.low - TOLERANCE <= expected <= interval.high + TOLERANCE


def format_rate(outcomes: pd.Series, target: float = 0.95, *, is_ceiling: bool = False) -> str:
    """Format the rate of true `outcomes`, as missed if a one-sided binomial test rejects `target` at 1%."""
    if outcomes.empty:
        return "–"
    test = binomtest(
        int(outcomes.sum()), len(outcomes), target, alternative="greater" if is_ceiling else "less"
    )
    return f"{outcomes.mean():.1%}" + (" (missed)" if test.pvalue < 0.01 else "")
