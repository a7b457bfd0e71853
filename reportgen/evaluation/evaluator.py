"""Builds the evaluation result from the choice and the scored test rows."""

from datetime import datetime

import numpy as np

from reportgen.evaluation.baseline import compare_with_baseline
from reportgen.evaluation.comparison import ScoredDetector, compare_detectors
from reportgen.evaluation.detectors import evaluate_detectors
from reportgen.evaluation.error_analysis import build_error_analysis
from reportgen.evaluation.gate import evaluate_gate
from reportgen.evaluation.performance import summarize_performance
from reportgen.evaluation.priced_slices import price_slices
from reportgen.evaluation.recommendation import recommend_detector
from reportgen.evaluation.split_curves import SplitCurves, build_split_curves
from reportgen.evaluation.staffing import build_workload_analysis
from reportgen.metrics.binary import compute_binary_metrics
from reportgen.metrics.cases import aggregate_cases, summarize_cases
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.forecast import Forecaster
from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.production import ProductionPredictions
from reportgen.metrics.samples import BaselinePredictions, Prediction, ScoredSamples
from reportgen.schema.comparison import BaselineRunSummary
from reportgen.schema.evaluation import EvaluationResult, OptionResult, ThresholdRow
from reportgen.schema.metrics import OptionKey
from reportgen.schema.selection import SelectionResult


def evaluate_scores(
    context: EvaluationContext,
    selection: SelectionResult,
    validation_rows: ScoredSamples,
    test_rows: ScoredSamples,
    now: datetime,
    baseline_run: BaselineRunSummary | None = None,
    baseline_predictions: BaselinePredictions | None = None,
    production: ProductionPredictions | None = None,
) -> EvaluationResult:
    """Evaluate `selection` on the chosen detector's scores.

    `now` is the reference time for the age of the data. `production` is the test half of those rows.
    """
    choice, scenario = selection.choice, context.scenario
    policy = DecisionPolicy.from_choice(choice)
    validation, test = aggregate_cases(validation_rows), aggregate_cases(test_rows)
    has_probabilities = selection.validation.candidates[selection.validation.chosen_index].has_probabilities
    curves = build_split_curves(
        context, validation, test, policy, production and production.detector, has_probabilities
    )
    detector, existing, option_curves = ScoredDetector(curves.test, policy), None, {}
    if "existing" in choice.options:
        existing_policy = DecisionPolicy(choice.options["existing"])
        splits = validation.with_existing_scores(), test.with_existing_scores()
        scores = production and (
            production.existing if context.has_trained_candidates else production.detector
        )
        option_curves["existing"] = build_split_curves(context, *splits, existing_policy, scores)
        existing = ScoredDetector(option_curves["existing"].test, existing_policy)
    if choice.options:  # Without a detector, all rows tie.
        ties = (split.with_prediction(Prediction(np.zeros(len(split)))) for split in (validation, test))
        option_curves["everything"] = SplitCurves(*map(OperatingCurve.from_samples, ties))
    options = {
        key: _evaluate_option(context, key, threshold, option_curves.get(key, curves))
        for key, threshold in choice.options.items()
    }
    incumbent = baseline = workload = None
    if existing and context.has_trained_candidates:
        incumbent = compare_detectors(context, detector, existing, context.licenses)
    if context.has_baseline_gate:
        baseline = compare_with_baseline(
            context, test_rows, policy, baseline_run, baseline_predictions, incumbent
        )
    performance = summarize_performance(
        context, detector, options, validation, summarize_cases(test_rows, policy)
    )
    gate = evaluate_gate(context, detector, performance, baseline, now)
    recommendation = recommend_detector(performance, gate, incumbent, baseline)
    if context.has_workload:
        workload = build_workload_analysis(context, choice, options, *curves)
        if existing and recommendation.detector == "existing":
            priced_slices = price_slices(context, test_rows.with_existing_scores(), *existing)
        else:
            priced_slices = price_slices(context, test_rows, *detector)
        workload = workload.model_copy(update={"priced_slices": priced_slices})
    detectors = evaluate_detectors(
        context, choice.detectors, validation, existing or detector, recommendation
    )
    return EvaluationResult(
        test=performance,
        daily=workload,
        options=list(options.values()),
        thresholds=[
            ThresholdRow(
                threshold=threshold,
                validation=scenario.compute_operating_point(curves.validation, DecisionPolicy(threshold)),
                test=scenario.compute_operating_point(curves.test, DecisionPolicy(threshold)),
            )
            for threshold in choice.threshold_grid
        ],
        failures=build_error_analysis(context, validation, test, policy),
        incumbent=incumbent,
        baseline=baseline,
        gate=gate,
        recommendation=recommendation,
        detectors=detectors.advice,
        detector_comparison=detectors.comparison,
    )


def _evaluate_option(
    context: EvaluationContext, key: OptionKey, threshold: float | None, curves: SplitCurves
) -> OptionResult:
    if key in ("existing", "nothing", "everything"):
        context = context.with_licenses(context.licenses if key == "existing" else [])
    scenario, policy = context.scenario, DecisionPolicy(0 if key == "everything" else threshold)
    daily = staffed = None
    if context.has_workload:
        forecaster = Forecaster(curves.test, policy, context.confidence, has_exact_rates=key == "everything")
        daily = forecaster.predict_day(scenario)
        staffed = (
            daily if scenario.capacity is None else forecaster.predict_day(scenario.with_shift_count(None))
        )
    return OptionResult(
        key=key,
        threshold=threshold,
        validation=scenario.compute_operating_point(curves.validation, policy),
        test=compute_binary_metrics(curves.test.sweep.samples, policy, context.confidence),
        daily=daily,
        staffed=staffed,
    )
