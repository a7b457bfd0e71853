"""The summary of the chosen detector on the test rows."""

from math import sqrt

from scipy.special import ndtri

from reportgen.evaluation.comparison import ScoredDetector
from reportgen.metrics.binary import compute_binary_metrics
from reportgen.metrics.confusion import ThresholdSweep
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.curves import build_performance_curve, build_score_histogram
from reportgen.metrics.intervals import compare_error_rates
from reportgen.metrics.multiclass import (
    build_multiclass_report,
    compute_balanced_accuracy,
    compute_confusion_matrix,
    find_majority_class,
)
from reportgen.metrics.rates import count_effective_errors
from reportgen.metrics.samples import ScoredSamples
from reportgen.schema.evaluation import (
    CaseSummary,
    MulticlassReport,
    OptionResult,
    PerformanceSummary,
    TrendVerdict,
)
from reportgen.schema.metrics import BinaryMetrics, OptionKey

# Error rates that differ by this much, or by this ratio and a tenth of it, are not reported as the same.
MATERIAL_DIFFERENCE, MATERIAL_RATIO = 0.1, 3


def summarize_performance(
    context: EvaluationContext,
    detector: ScoredDetector,
    options: dict[OptionKey, OptionResult],
    validation: ScoredSamples,
    cases: CaseSummary | None,
) -> PerformanceSummary:
    """Summarize `detector`. `options` is empty where no class is benign."""
    curve, policy = detector
    sweep, test, class_names, has_alerts = curve.sweep, detector.samples, context.data.classes, bool(options)
    report = None
    if validation.class_index is not None:
        report = build_multiclass_report(context, test, find_majority_class(validation), context.confidence)

    def evaluate_subset(*, is_shared: bool) -> BinaryMetrics | None:
        if not has_alerts or test.is_shared is None or not test.is_shared.any():
            return None
        return compute_binary_metrics(test.select(test.is_shared == is_shared), policy, context.confidence)

    auc_z = _compute_auc_z_score(sweep) if has_alerts else 0
    critical_z = ndtri((1 + context.confidence) / 2)
    blocked = (
        compute_binary_metrics(test, policy.block_policy, context.confidence)
        if policy.block_threshold is not None
        else None
    )
    return PerformanceSummary(
        rows=len(test),
        chosen=options["chosen"].test if has_alerts else None,
        blocked=blocked,
        default=options["default"].test if has_alerts else None,
        roc_auc=sweep.roc_auc if has_alerts else None,
        average_precision=sweep.average_precision if has_alerts else None,
        better_than_chance=_is_accuracy_above_chance(report)
        if report and not has_alerts
        else auc_z > critical_z,
        is_inverted=auc_z < -critical_z,
        effective_attacks=sweep.attack_estimator.effective_count,
        effective_benign=sweep.benign_estimator.effective_count,
        curve=build_performance_curve(curve, context.scenario) if has_alerts else None,
        histogram=build_score_histogram(test, has_probabilities=curve.has_probabilities)
        if has_alerts
        else None,
        recall_trend=_compare_splits(validation, detector, is_attack=True) if has_alerts else None,
        fpr_trend=_compare_splits(validation, detector, is_attack=False) if has_alerts else None,
        recall_drift=curve.drift.recall.summary,
        fpr_drift=curve.drift.fpr.summary,
        cases=cases,
        shared=evaluate_subset(is_shared=True),
        unshared=evaluate_subset(is_shared=False),
        classes=class_names,
        matrix=compute_confusion_matrix(test, len(class_names)).tolist() if class_names else None,
        class_report=report,
    )


def _compare_splits(validation: ScoredSamples, detector: ScoredDetector, *, is_attack: bool) -> TrendVerdict:
    """Compare one class's error rate on the test rows with that on the `validation` rows."""
    counts = [
        count_effective_errors(
            split, detector.policy.apply(split.score) != is_attack, split.is_attack == is_attack
        )
        for split in (validation, detector.samples)
    ]
    verdict = compare_error_rates(*counts)
    low, high = sorted(errors / total if total else 0 for errors, total in counts)
    min_difference = MATERIAL_DIFFERENCE / 10 if high > MATERIAL_RATIO * low else MATERIAL_DIFFERENCE
    return "inconclusive" if verdict == "same" and high - low >= min_difference else verdict


def _is_accuracy_above_chance(report: MulticlassReport) -> bool:
    """Return whether the lower bound on balanced accuracy, or on accuracy, exceeds that of guessing."""
    chance_level = 1 / sum(result.rows > 0 for result in report.per_class)
    balanced_accuracy = compute_balanced_accuracy(report)
    if balanced_accuracy is not None and balanced_accuracy.low > chance_level:
        return True
    return report.accuracy.low > report.majority_accuracy


def _compute_auc_z_score(sweep: ThresholdSweep) -> float:
    """Apply the normal approximation of the Mann-Whitney test to the effective sample sizes."""
    attack_count, benign_count = (
        sweep.attack_estimator.effective_count,
        sweep.benign_estimator.effective_count,
    )
    return (sweep.roc_auc - 0.5) / sqrt(
        (attack_count + benign_count + 1) / (12 * attack_count * benign_count)
    )
