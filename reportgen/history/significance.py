"""Whether each key metric differs significantly between two runs."""

from typing import Any, NamedTuple

import numpy as np
lazy from scipy.stats import binomtest

from reportgen.history.key_metrics import extract_key_metrics
from reportgen.metrics.intervals import SIGNIFICANCE_LEVEL, ErrorCount, compare_error_rates
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.rates import compute_paired_margin
from reportgen.metrics.samples import ScoredSamples
from reportgen.schema.metrics import ConfidenceInterval
from reportgen.schema.record import MetricChange, Record

RATE_KEYS = ("recall", "fpr", "accuracy")
# A daily metric changes significantly if the rate that determines it does.
RATE_BY_DAILY_METRIC = {"misses": "recall", "alerts": "fpr", "analysts": "fpr"}


class PairedSamples(NamedTuple):
    """The same test rows or cases, with the same weights and order, as scored by each run."""

    before: ScoredSamples
    after: ScoredSamples


def compute_changes(before: Record, after: Record, pair: PairedSamples | None) -> list[MetricChange]:
    """Return the change of each metric that both runs have. `pair` is None if their test rows differ."""
    old, new = extract_key_metrics(before), extract_key_metrics(after)
    if before.job.costs.currency != after.job.costs.currency:
        old.pop("cost", None)
    is_significant: dict[str, bool] = {}
    for key in (key for key in old if key in new):
        if key in RATE_KEYS and pair:
            is_significant[key] = _has_paired_rate_changed(key, before, after, pair)
        elif key in RATE_KEYS and _has_independent_rows(before) and _has_independent_rows(after):
            counts = _count_errors(key, before), _count_errors(key, after)
            is_significant[key] = compare_error_rates(*counts) != "same"
        else:  # The intervals allow for weights, clusters and drift; tests on counts do not.
            rate_key = RATE_BY_DAILY_METRIC.get(key, "")
            follows_rate = _follows_rate(rate_key, before) and _follows_rate(rate_key, after)
            has_rate_changed = follows_rate and is_significant.get(rate_key, False)
            is_significant[key] = _are_disjoint(old[key], new[key]) or (
                has_rate_changed and old[key].value != new[key].value
            )
    return [
        MetricChange(
            key=key,
            before=old[key].value,
            after=new[key].value,
            significant=significant,
            same_assumptions=_get_assumptions(key, before) == _get_assumptions(key, after),
        )
        for key, significant in is_significant.items()
    ]


def compute_mcnemar_p_value(is_error_before: np.ndarray, is_error_after: np.ndarray) -> float:
    """Return the two-sided p-value of McNemar's exact test on two boolean arrays of shape (n_rows,)."""
    discordant_count = int((is_error_before != is_error_after).sum())
    if discordant_count == 0:  # Also avoids the slow import of scipy.stats when a run is repeated.
        return 1.0
    return float(binomtest(int((is_error_after & ~is_error_before).sum()), discordant_count).pvalue)


def _has_paired_rate_changed(key: str, before: Record, after: Record, pair: PairedSamples) -> bool:
    """Use the exact test on independent rows, and otherwise its weighted, clustered approximation."""
    old_errors, new_errors = _find_errors(key, before, pair.before), _find_errors(key, after, pair.after)
    if all(samples.weight is None and samples.cluster is None for samples in pair):
        return compute_mcnemar_p_value(old_errors, new_errors) < SIGNIFICANCE_LEVEL
    differences = (new_errors.astype(np.float64) - old_errors) * pair.after.get_weights()
    margins = (compute_paired_margin(one, differences, confidence=1 - SIGNIFICANCE_LEVEL) for one in pair)
    return bool(abs(differences.sum()) > max(margins))


def _has_independent_rows(record: Record) -> bool:
    test, data = record.test, record.data
    has_clusters = data.test.groups or test.effective_attacks + test.effective_benign < test.rows - 0.5
    return not (record.is_weighted or has_clusters)


def _follows_rate(rate_key: str, record: Record) -> bool:
    """Return whether the daily metrics of `rate_key` are that test rate times the volume."""
    drift = record.test.recall_drift if rate_key == "recall" else record.test.fpr_drift
    is_replaced = rate_key == "fpr" and bool(record.test.blocked or record.production_sources)
    return not (is_replaced or (drift and drift.is_detected))


def _count_errors(key: str, record: Record) -> ErrorCount:
    test, counts = record.test, record.test.chosen
    if key == "accuracy" or counts is None:
        return ErrorCount(test.rows - int(np.trace(test.matrix or [[]])), test.rows)
    if key == "recall":
        return ErrorCount(counts.fn, counts.tp + counts.fn)
    return ErrorCount(counts.fp, counts.fp + counts.tn)


def _find_errors(key: str, record: Record, samples: ScoredSamples) -> np.ndarray:
    """Return the mask of the samples that count against the rate `key`."""
    if key == "accuracy":
        return ~samples.is_correct
    is_flagged = DecisionPolicy.from_choice(record.choice).apply(samples.score)
    return samples.is_attack & ~is_flagged if key == "recall" else ~samples.is_attack & is_flagged


def _are_disjoint(first: ConfidenceInterval, second: ConfidenceInterval) -> bool:
    return first.high < second.low or second.high < first.low


def _get_assumptions(key: str, record: Record) -> list[Any]:
    """Return the unit, volumes and prices on which the metric `key` depends."""
    job, daily = record.job, record.daily
    assumptions: list[Any] = [record.data.case_columns, record.data.case_window, record.is_weighted]
    if daily and key not in RATE_KEYS:
        assumptions.append(job.operations.model_dump())
    if daily and key == "cost":
        assumptions += [job.costs.model_dump(), job.data.damage, round(daily.alert_cost, 9)]
    return assumptions
