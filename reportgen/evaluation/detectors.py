"""The existing detectors on the test rows: each alone, their overlap, their combinations, and the advice."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reportgen.evaluation.comparison import ScoredDetector, compare_detectors
from reportgen.evaluation.retirement import RetirementJudge
from reportgen.evaluation.split_curves import build_split_curves
from reportgen.metrics.binary import compute_binary_metrics
from reportgen.metrics.combination import apply_combination
from reportgen.metrics.confusion import ThresholdSweep
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.detector_sets import ANY_OF_POLICY, apply_thresholds, get_detector_columns
from reportgen.metrics.forecast import Forecaster
from reportgen.metrics.overlap import compute_shared_rates, list_overlap_patterns
from reportgen.metrics.policy import NEVER_ALERT, DecisionPolicy
from reportgen.metrics.samples import Prediction, ScoredSamples
from reportgen.schema.comparison import DetectorComparison, Recommendation
from reportgen.schema.detectors import (
    AdviceReason,
    DetectorAdvice,
    DetectorPlan,
    DetectorSetComparison,
    SetupResult,
)


class DetectorResults(NamedTuple):
    advice: list[DetectorAdvice]
    comparison: DetectorSetComparison | None


def evaluate_detectors(
    context: EvaluationContext,
    plan: DetectorPlan | None,
    validation: ScoredSamples,
    today: ScoredDetector,
    recommendation: Recommendation,
) -> DetectorResults:
    """Apply the frozen `plan` to the test cases of `today`, which is all detectors as they are in use."""
    if plan is None or context.data.existing_detector is None:
        return DetectorResults([], None)
    # Only today's setup is scored on production rows, and setups are comparable only on the same rows.
    if today.curve.production is not None:
        labelled_curve = replace(today.curve, sweep=ThresholdSweep(today.samples), production=None)
        today = ScoredDetector(labelled_curve, today.policy)
    evaluator = _SetupEvaluator(context, plan, validation, today)
    protected: dict[str, AdviceReason] = dict.fromkeys(plan.needed_at_other_threshold, "threshold")
    combination = evaluator.compare_combination()
    no_detector_cost = context.with_licenses([]).scenario.evaluate_policy(today.curve, NEVER_ALERT).cost
    if (
        combination
        and combination[1].verdict == "better"
        and combination[1].candidate.cost < no_detector_cost
    ):
        protected |= dict.fromkeys(combination[0].names, "combination")
    if recommendation.detector != "existing":
        protected |= dict.fromkeys(context.data.features, "feature")
    judge = RetirementJudge(context, plan, validation, today.samples, protected)
    advice = [evaluator.build_advice(index, judge) for index in range(len(plan.thresholds))]
    if combination is None:
        return DetectorResults(advice, None)
    return DetectorResults(advice, evaluator.build_comparison(judge, *combination))


class _SetupEvaluator:
    def __init__(
        self, context: EvaluationContext, plan: DetectorPlan, validation: ScoredSamples, today: ScoredDetector
    ) -> None:
        self._context, self._plan, self._today = context, plan, today
        self._splits, self._names = (validation, today.samples), list(context.licenses)

    def compare_combination(self) -> tuple[SetupResult, DetectorComparison] | None:
        """Return the trained combination and its comparison with today's setup; None for one detector."""
        context, combination = self._context, self._plan.combination
        if combination is None:
            return None
        scores = [
            apply_combination(
                combination, get_detector_columns(context.licenses, split, self._plan.thresholds)
            )
            for split in self._splits
        ]
        names = [term.name for term in combination.terms]
        detector = self._build_detector(scores, DecisionPolicy(combination.threshold))
        comparison = compare_detectors(context.with_licenses(names), detector, self._today, self._names)
        metrics, daily = comparison.candidate.metrics, comparison.candidate.daily
        assert metrics is not None
        return SetupResult(names=names, test=metrics, daily=daily), comparison

    def build_advice(self, index: int, judge: RetirementJudge) -> DetectorAdvice:
        context, name, pricer = self._context, self._names[index], judge.test_pricer
        assert context.data.existing_detector is not None
        column, threshold = (
            context.data.existing_detector.column_detectors[index],
            self._plan.thresholds[index],
        )
        alone = self._build_subset([index])
        unique_rows = pricer.find_unique_rows(index, range(len(self._names)))
        unique_attack_count = int(alone.samples.is_attack[unique_rows].sum())
        is_priced = context.data.sampling_jump is None
        tested = pricer.estimate_effect(index, judge.kept, context.confidence)
        pooled = judge.estimate_pooled_effect(index)
        reason = judge.get_reason(index) if is_priced else "unproven"
        return DetectorAdvice(
            name=name,
            advice="keep" if index in judge.kept else "retire",
            reason=reason,
            license=context.licenses[name],
            threshold=threshold,
            is_threshold_selected=not column.has_given_thresholds,
            is_feature=name in context.data.features,
            duplicate_of=None if pooled.duplicate_index is None else self._names[pooled.duplicate_index],
            alone=self._summarize_setup([name], alone),
            roc_auc=alone.curve.sweep.roc_auc,
            unique_attacks=unique_attack_count,
            unique_false_alarms=len(unique_rows) - unique_attack_count,
            unique_recall=pricer.attack_estimator.estimate_rate(unique_rows, context.confidence),
            unique_fpr=pricer.benign_estimator.estimate_rate(unique_rows, context.confidence),
            saving=tested.saving if is_priced else None,
            alert_saving=tested.alert_saving if is_priced else None,
            added_loss=tested.added_loss if is_priced else None,
            added_misses=tested.added_misses if is_priced else None,
            min_saving=pooled.saving.low if is_priced else None,
            required_attacks=judge.estimate_required_attacks(index)
            if is_priced and reason == "unproven"
            else None,
        )

    def build_comparison(
        self, judge: RetirementJudge, combination: SetupResult, comparison: DetectorComparison
    ) -> DetectorSetComparison:
        test, is_flagged, indices = self._today.samples, judge.test_pricer.is_flagged, sorted(judge.kept)
        kept_names, kept = [self._names[index] for index in indices], self._build_subset(indices)
        kept_cost = self._context.with_licenses(kept_names).scenario.evaluate_policy(*kept).cost
        is_combination_best = comparison.verdict == "better" and comparison.candidate.cost < kept_cost
        return DetectorSetComparison(
            any_of=self._summarize_setup(self._names, self._today),
            kept=self._summarize_setup(kept_names, kept),
            combination=combination,
            combination_comparison=comparison,
            best="combination" if is_combination_best else "any_of" if kept is self._today else "kept",
            patterns=list_overlap_patterns(self._names, is_flagged, test),
            shared_recall=compute_shared_rates(is_flagged, test.get_weights() * test.is_attack),
            shared_fpr=compute_shared_rates(is_flagged, test.get_weights() * ~test.is_attack),
        )

    def _build_subset(self, indices: Collection[int]) -> ScoredDetector:
        """Return the detector that alerts if any of `indices` does. One detector keeps its own scores."""
        thresholds = self._plan.thresholds
        if len(indices) == len(self._names):
            return self._today
        if len(indices) == 1:
            [index] = indices
            scores = [split.column_scores[index] for split in self._splits]
            return self._build_detector(scores, DecisionPolicy(thresholds[index]))
        scores = [
            apply_thresholds(split.column_scores, thresholds)[list(indices)].sum(axis=0, dtype=np.float64)
            for split in self._splits
        ]
        return self._build_detector(scores, ANY_OF_POLICY if indices else NEVER_ALERT)

    def _build_detector(self, scores: list[np.ndarray], policy: DecisionPolicy) -> ScoredDetector:
        """`scores` are those of the validation cases and of the test cases."""
        validation, test = (
            split.with_prediction(Prediction(values))
            for split, values in zip(self._splits, scores, strict=True)
        )
        return ScoredDetector(build_split_curves(self._context, validation, test, policy, None).test, policy)

    def _summarize_setup(self, names: list[str], detector: ScoredDetector) -> SetupResult:
        context = self._context.with_licenses(names)
        forecaster = Forecaster(*detector, context.confidence)
        return SetupResult(
            names=names,
            test=compute_binary_metrics(detector.samples, detector.policy, context.confidence),
            daily=forecaster.predict_day(context.scenario) if context.has_workload else None,
        )
