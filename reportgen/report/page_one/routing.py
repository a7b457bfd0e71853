"""The instruction that states a plan's thresholds."""

from reportgen.report.page_one.situation import Situation
from reportgen.report.plans import Plan
from reportgen.report.sections.detector_advice import format_detector_names


def describe_routing(situation: Situation, plan: Plan) -> str:
    """Return an imperative clause with the thresholds of `plan`."""
    context, rows = situation.context, situation.context.row.plural
    if plan.threshold is None:
        return "raise no alerts"
    review = context.describe_scores(plan.threshold, is_existing=plan.is_score_column)
    if plan.key == "kept":
        names = [detector.name for detector in situation.record.detectors if detector.advice == "keep"]
        review = f"are flagged by {'any of ' * (len(names) > 1)}{format_detector_names(names)}"
    if plan.block_threshold is None:
        return f"send {rows} that {review} to an analyst" if plan.forecast else f"flag {rows} that {review}"
    blocking = f"automatically block {rows} that {context.describe_scores(plan.block_threshold)}"
    if plan.block_threshold <= plan.threshold:
        return f"{blocking}, and allow the rest"
    return f"{blocking}; send the others that {review} to an analyst"
