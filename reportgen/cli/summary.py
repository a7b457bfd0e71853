"""The terminal summary of `run` and `evaluate`. Its advice and figures are those of the report's page one."""

from collections.abc import Iterator
from functools import partial

from reportgen.cli.output import extract_recommended_figures
from reportgen.console import align_columns
from reportgen.formatting import (
    NumberFormatter,
    capitalize_first,
    format_amount,
    format_count,
    format_exact,
    format_exact_percent,
    format_integer,
    format_list,
    format_money,
    format_percent,
    format_significant,
    quote_name,
)
from reportgen.history.differences import VERDICT_PHRASES
from reportgen.history.key_metrics import KEY_METRICS, extract_key_metrics
from reportgen.pipeline.runner import Run
from reportgen.report.page_one.summary import summarize_decision
from reportgen.schema.comparison import BaselineResult, GateCondition
from reportgen.schema.dataset import DataSummary, RoleColumn, SplitObstacle
from reportgen.schema.model import MODEL_DISPLAY_NAMES, SCORE_COLUMN_MODEL
from reportgen.schema.monitoring import MonitoringResult, PerformanceChange
from reportgen.schema.reasons import BASELINE_ERROR_PHRASES, SPLIT_OBSTACLE_PHRASES
from reportgen.schema.record import Record
from reportgen.store.layout import REPORT_PDF

_METRIC_EXPLANATIONS = {
    "recall": " (attacks caught)",
    "fpr": " (benign items flagged)",
    "cost": " (analyst time and losses)",
}
_GATE_SUBJECTS = {
    "min_recall": "recall is",
    "max_fpr": "the false-positive rate is",
    "min_accuracy": "accuracy is",
    "max_alerts_per_day": "daily alerts are",
    "max_misses_per_day": "daily misses are",
    "max_cost_per_day": "the daily cost is",
    "max_data_age_days": "the age of the newest row, in days, is",
}
_RATE_KEYS = ("min_recall", "max_fpr", "min_accuracy")
_COST_PHRASES = {
    "better": "costs less than",
    "same": "cannot be shown to cost more or less than",
    "worse": "costs more than",
}
_ORIGINAL_TEST_PHRASES = {
    "passed": "the cost has not risen beyond chance and the margin of {} since the original test",
    "undecided": "the rows cannot rule out a rise in cost of over {} since the original test",
    "failed": "the cost has risen by over {} since the original test",
}
_CONSTRAINT_SENTENCES = {
    "met": "The chosen threshold meets the job's limits on the validation data.",
    "unproven": "The chosen threshold probably meets the job's limits, but the data cannot confirm it.",
    "unmet": "The chosen threshold does not meet all of the job's limits.",
}


def format_run_summary(run: Run) -> list[str]:
    """Return the lines: advice, figures, detected columns, serious warnings, limits, gate and report path."""
    record = run.record
    decision, has_selected = summarize_decision(record), record.monitoring is None
    return [
        f"{decision.headline}.",
        *(["The data is synthetic, so these figures describe no real detector."] * record.data.synthetic),
        *_format_figures(record),
        *(_format_changes(record, record.monitoring) if record.monitoring else []),
        f"How far to trust this: {decision.rating}. {decision.reason}",
        f"Next step, from the report: {decision.next_step}",
        *_describe_detected_columns(record.data, is_evaluation=not has_selected),
        *(f"Warning: {check.title}" for check in record.checks if check.serious and check.result == "warned"),
        *(
            [_CONSTRAINT_SENTENCES[record.choice.status]]
            if has_selected and record.choice.constraints
            else []
        ),
        *(
            f"Gate {condition.key}: {condition.status}. "
            f"{capitalize_first(_describe_condition(condition, record))}."
            for condition in record.gate.conditions
        ),
        f"Report: {run.path / REPORT_PDF}",
    ]


def _format_figures(record: Record) -> Iterator[str]:
    """Show the recommended detector's figures or, if it has none, the candidate's."""
    figures = extract_recommended_figures(record)
    name = _name_detector(record, record.recommendation.detector if figures else "candidate")
    unit = ", counted in cases" if record.data.case_columns else ""
    yield f"Results for {name}{unit}, with {format_exact_percent(record.job.selection.confidence)} ranges:"
    yield from align_columns(
        [
            [
                f"  {KEY_METRICS[key].title}{_METRIC_EXPLANATIONS.get(key, '')}",
                *KEY_METRICS[key].format_cells(interval, record.job.costs.currency),
            ]
            for key, interval in (figures or extract_key_metrics(record)).items()
        ]
    )


def _format_changes(record: Record, monitoring: MonitoringResult) -> Iterator[str]:
    comparison = monitoring.comparison
    period = "a day" if record.daily else "per row"
    money = partial(format_money, currency=record.job.costs.currency) if record.daily else format_significant
    figures: dict[str, tuple[PerformanceChange | None, NumberFormatter]] = {
        f"Missed {period}": (comparison.misses, format_significant),
        f"Alerts {period}": (comparison.alerts, format_significant),
        f"Cost {period}": (comparison.cost if comparison.misses else None, money),
        "Cost of wrong classes per row": (comparison.class_cost, format_significant),
    }
    yield f"Against its original test: {VERDICT_PHRASES[comparison.verdict]}."
    yield from align_columns(
        [
            [
                f"  {title}",
                f"{formatter(one.before.value)} then",
                f"{formatter(one.after.value)} now",
                one.verdict,
            ]
            for title, (one, formatter) in figures.items()
            if one
        ]
    )
    yield (
        f"Evaluated {format_count(record.data.test.rows, 'row')}, and skipped "
        f"{format_integer(monitoring.seen_rows)} that the detector was trained or selected on."
    )


def _name_detector(record: Record, detector: str) -> str:
    model = record.choice.model
    if record.monitoring:
        return f"the {MODEL_DISPLAY_NAMES.get(model, model)} of run {record.monitoring.source.run}"
    if detector == "baseline" and record.baseline and record.baseline.reference_run:
        return f"the current detector (from run {record.baseline.reference_run.run})"
    if detector == "existing" and record.data.existing_detector:
        return f"the existing detector (column {quote_name(record.data.existing_detector.column)})"
    if model == SCORE_COLUMN_MODEL:
        return "the existing detector at the chosen threshold"
    return f"the new detector, {MODEL_DISPLAY_NAMES.get(model, model)}"


def _describe_detected_columns(data: DataSummary, *, is_evaluation: bool) -> Iterator[str]:
    """Name each column that the run detected, since the job file does not show it."""
    keys = []
    for key, role, effect in (
        ("group", data.group, "rows that share a value are treated as related"),
        (
            "time",
            None if is_evaluation else data.time,
            "earlier rows were used for training, and later ones for checking the result",
        ),
        ("weight", data.weight, "each row counts as that many production rows"),
    ):
        if role and role.is_detected and role.obstacle is not SplitObstacle.DETECTION_IS_OFF:
            keys.append(f"data.{key}")
            yield f"Detected {quote_name(role.column)} as the {key} column: {_describe_effect(role, effect)}."
    if keys:
        yield f"To turn detection off, set {format_list(keys)} to false."


def _describe_effect(role: RoleColumn, effect: str) -> str:
    if role.obstacle is None:
        return effect
    return f"the table was not split by it, because {SPLIT_OBSTACLE_PHRASES[role.obstacle]}"


def _describe_condition(condition: GateCondition, record: Record) -> str:
    if condition.key == "no_worse_than" and record.baseline:
        return _describe_baseline(record.baseline, record.job.gate.margin, condition)
    if condition.key == "no_worse_than":
        return _ORIGINAL_TEST_PHRASES[condition.status].format(format_exact_percent(record.job.gate.margin))
    if condition.key not in _GATE_SUBJECTS or condition.limit is None:
        subject = "detector" if record.monitoring else "new detector"
        return f"the test does not show that the {subject} is better than guessing"
    if condition.estimate is None or condition.low is None or condition.high is None:
        return "this table cannot give that figure"

    def format_value(value: float) -> str:
        if condition.key == "max_cost_per_day":
            return format_money(value, record.job.costs.currency)
        if condition.key in _RATE_KEYS:
            return format_percent(value)
        return format_amount(value) if condition.key == "max_data_age_days" else format_significant(value)

    low, high = format_value(condition.low), format_value(condition.high)
    bounds = f" (it could be {low} to {high})" if low != high else ""
    limit = (format_exact_percent if condition.key in _RATE_KEYS else format_exact)(condition.limit)
    return (
        f"{_GATE_SUBJECTS[condition.key]} {format_value(condition.estimate)}{bounds}, and the job requires "
        f"at {'least' if condition.key.startswith('min_') else 'most'} {limit}"
    )


def _describe_baseline(baseline: BaselineResult, margin: float, condition: GateCondition) -> str:
    reference = baseline.reference_run
    if reference is None:
        return "there is no baseline yet, because no earlier run has recommended a detector"
    if baseline.comparison is None:
        error = reference.error
        reason = BASELINE_ERROR_PHRASES[error] if error else "too few test rows are new to it"
        return f"the detector of run {reference.run} could not be compared, because {reason}"
    verdict, tolerance = baseline.comparison.verdict, format_exact_percent(margin)
    text = f"the new detector {_COST_PHRASES[verdict]} that of run {reference.run}"
    if condition.status == "failed" and verdict != "worse":
        return f"{text}, but even the best detector on offer now costs over {tolerance} more than it did then"
    if condition.status == "undecided":
        return f"{text}, and the test cannot rule out a rise in cost of over {tolerance}"
    return text
