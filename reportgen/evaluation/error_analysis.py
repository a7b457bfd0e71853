"""The detector's errors by slice, period, year and row."""

from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.rates import RateEstimator
from reportgen.metrics.samples import Samples, ScoredSamples
from reportgen.metrics.sampling_design import find_max_weight
from reportgen.schema.evaluation import (
    ErrorAnalysis,
    MisclassifiedRow,
    SliceColumnResult,
    SliceResult,
    YearlyMisses,
)
from reportgen.schema.metrics import ConfidenceInterval

MAX_LISTED_ROWS = 5


def build_error_analysis(
    context: EvaluationContext, validation: ScoredSamples, test: ScoredSamples, policy: DecisionPolicy
) -> ErrorAnalysis:
    """Break down the errors of `policy` on `test`, and by period also on `validation`."""
    data = context.data
    slices = []
    for names, codes in zip(data.slices, test.slices, strict=True):
        results = _evaluate_slices(context, test, policy, codes, names.values, names.unseen_codes)
        results.sort(key=_count_errors, reverse=True)
        slices.append(SliceColumnResult(column=names.column, values=results))
    is_alert = policy.apply(test.score)
    is_miss, is_false_alarm = test.is_attack & ~is_alert & data.has_attacks, ~test.is_attack & is_alert
    miss_sort_keys = np.nan_to_num(test.score, nan=-np.inf) if test.damage is None else -test.damage
    return ErrorAnalysis(
        slices=slices,
        periods=_evaluate_slices(context, test, policy, test.period, data.periods),
        validation_periods=_evaluate_slices(context, validation, policy, validation.period, data.periods),
        worst_misses=_list_worst_rows(test, is_miss, miss_sort_keys),
        worst_false_alarms=_list_worst_rows(test, is_false_alarm, -test.score),
        years=_summarize_years(test, is_miss) if data.has_attacks else [],
    )


def _count_errors(result: SliceResult) -> int:
    class_errors = (result.attacks + result.benign) * (1 - result.accuracy.value) if result.accuracy else 0
    return max(result.fn + result.fp, round(class_errors))


def _group_indices(codes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Return each distinct value of `codes`, in increasing order, with the indices at which it occurs."""
    order = np.argsort(codes, kind="stable")
    values, starts = np.unique(codes[order], return_index=True)
    return zip(values.tolist(), np.split(order, starts[1:]), strict=True)


def _evaluate_slices(
    context: EvaluationContext,
    samples: ScoredSamples,
    policy: DecisionPolicy,
    codes: np.ndarray | None,
    names: list[str],
    unseen_codes: Sequence[int] = (),
) -> list[SliceResult]:
    """Return a result for each non-negative value of `codes`, shape (n_samples,), which index `names`."""
    if codes is None:
        return []
    max_weights = find_max_weight(samples, samples.is_attack), find_max_weight(samples, ~samples.is_attack)
    return [
        _evaluate_slice(
            context, samples.select(indices), policy, names[code], max_weights, is_unseen=code in unseen_codes
        )
        for code, indices in _group_indices(codes)
        if code >= 0
    ]


def _evaluate_slice(
    context: EvaluationContext,
    samples: ScoredSamples,
    policy: DecisionPolicy,
    name: str,
    max_weights: tuple[float, float],
    *,
    is_unseen: bool,
) -> SliceResult:
    """`max_weights` are those of the design for attacks and benign rows; a slice may have drawn neither."""
    is_attack, is_alert = samples.is_attack, policy.apply(samples.score)
    has_attacks, confidence = context.data.has_attacks, context.confidence
    is_multiclass = samples.class_index is not None

    def estimate_rate(
        is_event: np.ndarray, within: np.ndarray | None, max_weight: float
    ) -> ConfidenceInterval | None:
        return RateEstimator(samples, within, max_weight=max_weight).estimate_rate(is_event, confidence)

    return SliceResult(
        name=name,
        unseen=is_unseen,
        attacks=int(is_attack.sum()),
        benign=int((~is_attack).sum()),
        fn=int((is_attack & ~is_alert).sum()) if has_attacks else 0,
        fp=int((~is_attack & is_alert).sum()),
        recall=estimate_rate(is_alert, is_attack, max_weights[0]) if has_attacks else None,
        fpr=estimate_rate(is_alert, ~is_attack, max_weights[1]),
        accuracy=estimate_rate(samples.is_correct, None, max(max_weights)) if is_multiclass else None,
    )


def _list_worst_rows(
    samples: ScoredSamples, is_error: np.ndarray, sort_keys: np.ndarray
) -> list[MisclassifiedRow]:
    """Return the `is_error` rows with the lowest `sort_keys`; both have shape (n_samples,)."""
    indices = np.flatnonzero(is_error)
    return [
        MisclassifiedRow(
            row=int(samples.row_index[index]),
            score=samples.score[index] if np.isfinite(samples.score[index]) else None,
            damage=samples.damage[index] if samples.damage is not None and samples.is_attack[index] else None,
        )
        for index in indices[np.argsort(sort_keys[indices], kind="stable")[:MAX_LISTED_ROWS]]
    ]


def _summarize_years(samples: Samples, is_miss: np.ndarray) -> list[YearlyMisses]:
    if samples.damage is None or samples.year is None:
        return []
    losses = samples.damage * samples.is_attack * samples.get_weights()
    return [
        YearlyMisses(
            year=year,
            attacks=int(samples.is_attack[indices].sum()),
            missed=int(is_miss[indices].sum()),
            loss=losses[indices].sum(),
            missed_loss=(losses[indices] * is_miss[indices]).sum(),
        )
        for year, indices in _group_indices(samples.year)
        if year > 0
    ]
