"""Page one of an evaluation: whether the detector still performs as tested, and what to do if not."""

from collections.abc import Iterator

from reportgen.formatting import format_date, format_percent
from reportgen.report.page_one.findings import Finding, Severity
from reportgen.report.page_one.routing import describe_routing
from reportgen.report.page_one.situation import Situation
from reportgen.report.page_one.staffing import list_staffing_steps
from reportgen.report.page_one.verdict import DATA_VERDICTS, Verdict
from reportgen.report.sections.monitoring import describe_evaluated_rows
from reportgen.report.view import Note, RichText
from reportgen.schema.monitoring import MonitoringResult, OriginalTestComparison


def build_evaluation_headline(situation: Situation, comparison: OriginalTestComparison) -> RichText:
    """Return the headline of an evaluation whose verdict is not about missing data."""
    name, plan = situation.candidate_name, situation.subject
    state = "better than in its original test" if comparison.verdict == "better" else "as tested"
    match situation.verdict:
        case Verdict.DECAYED:
            action = "Retrain" if situation.context.is_trained else "Replace or retune"
            return f"{action} {name}: it no longer performs as tested{_describe_decay(situation, comparison)}"
        case Verdict.CHANCE:
            return f"Do not rely on {name}: on the new data, it is no better than guessing"
        case Verdict.GATE:
            return f"Review {name}: it failed your check, though it is not clearly worse than when tested"
        case Verdict.UNCONFIRMED:
            claim = (
                "still performs as tested" if comparison.verdict == "inconclusive" else "passes your check"
            )
            return (
                f"Label more {situation.context.row.plural}: the new data cannot confirm that {name} {claim}"
            )
    headline = f"Keep {name}: it {'performs' if comparison.verdict == 'better' else 'still performs'} {state}"
    if not (plan and plan.forecast and situation.has_usable_forecast):
        return headline
    return t"{headline}, and misses {situation.format_misses(plan)} {situation.context.attack.plural} a day"


def _describe_decay(situation: Situation, comparison: OriginalTestComparison) -> str:
    """Return a clause on the error rate that rose; "" if only their cost did."""
    context, old, new = situation.context, comparison.original_metrics, situation.record.test.chosen
    if old and new and old.recall and new.recall and old.fpr and new.fpr:
        if comparison.misses and comparison.misses.verdict == "worse":
            now, before = (format_percent(rate.value) for rate in (new.recall, old.recall))
            if new.recall.value < old.recall.value:
                return f", and catches {now} of {context.attack.plural} instead of {before}"
        if new.fpr.value > old.fpr.value:
            now, before = (format_percent(rate.value) for rate in (new.fpr, old.fpr))
            return f", and wrongly flags {now} of {context.benign.plural} instead of {before}"
    return ""


def list_evaluation_steps(situation: Situation, comparison: OriginalTestComparison) -> Iterator[Note]:
    """Yield what to do after an evaluation whose verdict is not about missing data."""
    context, plan = situation.context, situation.subject
    routing = describe_routing(situation, plan) if plan else "keep using its answers"
    if situation.verdict is Verdict.AS_TESTED:
        yield Note(f"Leave {situation.candidate_name} as it is,", f"and {routing}.")
    else:
        yield _build_remedy_step(situation, comparison)
        if situation.verdict is Verdict.CHANCE or not situation.record.test.better_than_chance:
            yield Note("Until then, do not rely on it.", "On the new data it did no better than a guess.")
            return
        text: RichText = f"{routing}."
        if plan and plan.forecast and situation.has_usable_forecast:
            misses = situation.format_misses(plan)
            text = t"{routing}, and expect to miss {misses} {context.attack.plural} a day."
        yield Note("Until then,", text)
    if plan and situation.has_usable_forecast and situation.verdict is not Verdict.UNCONFIRMED:
        yield from list_staffing_steps(situation, plan)


def _build_remedy_step(situation: Situation, comparison: OriginalTestComparison) -> Note:
    context = situation.context
    if situation.verdict is Verdict.UNCONFIRMED:
        before, after = comparison.cost.before, comparison.cost.after
        text = "The command reportgen sample picks the ones that are most worth labelling."
        if comparison.verdict == "inconclusive" and before.high - before.low > after.high - after.low:
            text += " The original test is the less precise one, so a new run on all your labels helps more."
        return Note(f"Label more recent {context.row.plural}, and evaluate again.", text)
    if situation.verdict is Verdict.GATE:
        return Note("Improve the detector, or change the limit that it failed.", "The check below names it.")
    if context.is_trained:
        return Note(
            "Train it again on data that include these new labels.",
            "That run will also choose a new threshold, and show whether retraining helps.",
        )
    return Note(
        "Ask its supplier for an update, or choose its threshold again.",
        "A run on these new labels will choose one, and can try a trained detector beside it.",
    )


def build_evaluation_status(situation: Situation, monitoring: MonitoringResult) -> Note:
    """Return the line that names the evaluated detector and counts the skipped rows."""
    return Note(
        f"This rechecks the detector that was built on {format_date(monitoring.source.created)}.",
        describe_evaluated_rows(situation.context, monitoring),
        "status",
    )


def list_evaluation_findings(situation: Situation, comparison: OriginalTestComparison) -> Iterator[Finding]:
    """Yield how firm the comparison with the original test is, and that with `data.score`."""
    if situation.verdict in DATA_VERDICTS:
        return
    if comparison.verdict == "inconclusive":
        yield Finding(
            "The comparison is not conclusive.",
            "The new data or the original test have too few errors to tell a real decline from chance.",
            Severity.CAUTION,
            f"label more recent {situation.context.row.plural}, and evaluate again.",
        )
    else:
        title, text = {
            "worse": ("The decline is real.", "It is larger than chance can explain."),
            "better": ("The improvement is real.", "It is larger than chance can explain."),
            "same": (
                "No decline is measurable.",
                "The data rule out a large rise in cost, though not a small one.",
            ),
        }[comparison.verdict]
        next_step = (
            "follow step 1." if comparison.verdict == "worse" else "evaluate it again on next month’s labels."
        )
        yield Finding(title, text, Severity.SUPPORTING, next_step)
    if (incumbent := situation.record.incumbent) and incumbent.verdict == "worse":
        yield Finding(
            "The earlier detector now does better.",
            "On the same data, the scores that this detector was once compared with cost clearly less.",
            Severity.CAUTION,
            "run the training job on the new labels, which will choose between the two.",
        )
