"""Aggregation of scored rows into cases, the units that an analyst handles."""

from dataclasses import replace

import numpy as np

from reportgen.exceptions import InputError
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.samples import Samples, ScoredSamples
from reportgen.schema.evaluation import CaseSummary, DetectionDelay


def get_case_indices(samples: Samples) -> np.ndarray:
    """Return each row's index in `aggregate_cases(samples)`. Without cases, each row is its own case."""
    if samples.case is None:
        return np.arange(len(samples))
    return np.unique(samples.case, return_inverse=True)[1]


def aggregate_cases(samples: ScoredSamples) -> ScoredSamples:
    """Return one sample per case, in the order of the case codes; `samples` itself without cases.

    A case has the highest score of its rows, is an attack if any row is, and has the summed damage of its
    attack rows and the earliest time. Its other fields are those of its first attack row, or else first row.
    """
    if samples.case is None or not len(samples):
        return samples
    order = np.lexsort((~samples.is_attack, samples.case))
    starts = np.flatnonzero(np.diff(samples.case[order], prepend=-1))
    _validate_case_weights(samples, order)

    def reduce_rows(function: np.ufunc, values: np.ndarray | None) -> np.ndarray | None:
        return None if values is None else function.reduceat(values[order], starts)

    return replace(
        samples.select(order[starts]),
        case=None,
        time=reduce_rows(np.fmin, samples.time),
        score=np.fmax.reduceat(samples.score[order], starts),
        existing_score=reduce_rows(np.fmax, samples.existing_score),
        member_scores=[np.fmax.reduceat(scores[order], starts) for scores in samples.member_scores],
        damage=None if samples.damage is None else reduce_rows(np.add, samples.damage * samples.is_attack),
        is_shared=reduce_rows(np.logical_and, samples.is_shared),
    )


def _validate_case_weights(samples: Samples, order: np.ndarray) -> None:
    """Raise InputError if rows, not whole cases, were sampled. `order` sorts the rows by case."""
    if samples.weight is None or samples.case is None:
        return
    weights, cases = samples.weight[order], samples.case[order]
    is_conflict = (cases[1:] == cases[:-1]) & ~np.isclose(weights[1:], weights[:-1], rtol=1e-6, atol=0)
    if is_conflict.any():
        position = int(is_conflict.argmax())
        first_row, second_row = samples.row_index[order[position : position + 2]]
        raise InputError(
            f"Rows {first_row} and {second_row} (counted from 0) are one case by data.case, but "
            f"data.weight gives them the weights {weights[position]:g} and {weights[position + 1]:g}. A case "
            "that lost rows to sampling may have lost its highest score. Sample whole cases, with one weight "
            "each, or remove data.case."
        )


def summarize_cases(rows: ScoredSamples, policy: DecisionPolicy) -> CaseSummary | None:
    """Return the row counts behind the cases of `rows`, and the time to detection; None without cases."""
    if rows.case is None:
        return None
    is_flagged = policy.apply(rows.score)
    return CaseSummary(
        rows=len(rows),
        attack_rows=int(rows.is_attack.sum()),
        flagged_rows=int(is_flagged.sum()),
        detection_delay=_measure_detection_delay(rows, is_flagged),
    )


def _measure_detection_delay(rows: Samples, is_flagged: np.ndarray) -> DetectionDelay | None:
    if rows.time is None:
        return None
    case_indices = get_case_indices(rows)
    first_attack, first_alert = np.full((2, case_indices.max() + 1), np.nan)
    np.fmin.at(first_attack, case_indices[rows.is_attack], rows.time[rows.is_attack])
    np.fmin.at(first_alert, case_indices[is_flagged], rows.time[is_flagged])
    delays = np.maximum(first_alert - first_attack, 0)
    is_detected = ~np.isnan(delays)
    if not is_detected.any():
        return None
    weights = (np.bincount(case_indices, rows.get_weights()) / np.bincount(case_indices))[is_detected]
    median, percentile_90 = np.quantile(
        delays[is_detected], [0.5, 0.9], weights=weights, method="inverted_cdf"
    )
    return DetectionDelay(
        cases=int(is_detected.sum()),
        immediate_fraction=float(np.average(delays[is_detected] == 0, weights=weights)),
        median=median,
        percentile_90=percentile_90,
    )
