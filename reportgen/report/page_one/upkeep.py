"""Steps and findings on the detectors' later life: retirement, licenses and retraining."""

from collections.abc import Iterator

from reportgen.report.page_one.findings import Finding, Severity
from reportgen.report.page_one.situation import Situation
from reportgen.report.page_one.verdict import Verdict
from reportgen.report.sections.detector_advice import describe_advice, format_detector_names
from reportgen.report.sections.retraining import (
    describe_interval,
    describe_retraining_cost,
    format_days,
)
from reportgen.report.view import Note, join_text


def is_adopting_model(situation: Situation) -> bool:
    """Whether page one advises using the detector that this run trained or tested."""
    context = situation.context
    is_new = situation.is_about_candidate and not (context.is_score_only or context.record.monitoring)
    return is_new and situation.is_endorsed and not situation.is_keeping


def list_retirement_steps(situation: Situation) -> Iterator[Note]:
    """Yield the existing detectors to retire, or the licenses that the new detector makes unnecessary."""
    context, detectors = situation.context, situation.record.detectors
    unused = [detector for detector in detectors if detector.license and not detector.is_feature]
    if is_adopting_model(situation) and unused:
        licenses = context.format_exact_money(sum(detector.license for detector in unused))
        text = f"That ends {licenses} a year in licenses, which this page counts on."
        if needed := [detector.name for detector in detectors if detector.is_feature]:
            text += f" Keep {format_detector_names(needed)}, whose scores it reads."
        names = format_detector_names(detector.name for detector in unused)
        yield Note(f"Retire {names} once the new detector is running.", text)
    elif (retired := situation.retired) and not is_adopting_model(situation):
        title = f"Retire {format_detector_names(detector.name for detector in retired)}."
        if len(retired) == 1:
            yield Note(title, describe_advice(context, retired[0]))
        else:
            yield Note(title, f"Each costs more than the {context.attack.plural} that only it catches.")


def list_retraining_steps(situation: Situation) -> Iterator[Note]:
    """Yield the retraining interval, if the backtest found decay in a detector that is to be used."""
    if situation.record.backtest.status == "decay" and (
        is_adopting_model(situation) or situation.verdict is Verdict.RETRAIN
    ):
        advice, reason = describe_interval(situation.context)
        yield Note(advice, join_text(reason, describe_retraining_cost(situation.context)))


def list_upkeep_findings(situation: Situation) -> Iterator[Finding]:
    """Yield the evidence for a retirement, a better combination, and a backtest that is not a step."""
    record, context = situation.record, situation.context
    if situation.verdict is Verdict.RETIRE:
        text = "Over all the labelled data, the saving is more than chance can explain."
        yield Finding("The case for retiring is solid.", text, Severity.SUPPORTING)
    comparison = record.detector_comparison
    if comparison and comparison.best == "combination" and not is_adopting_model(situation):
        text = "A trained mix of their scores cost clearly less than today’s setup in the test."
        if needed := [one.name for one in situation.retired if one.name in comparison.combination.names]:
            text += f" It needs {format_detector_names(needed)}, so decide on it before you retire anything."
        elif situation.retired:
            text += " It does not need what you retire."
        yield Finding("Today’s detectors would do better combined.", text, Severity.NOTICE)
    if not situation.is_about_candidate:
        return
    if record.backtest.status == "no_decay":
        text = f"The data cover models up to {format_days(record.backtest.points[-1].age_days)} old."
        yield Finding("No decay with age is measurable.", text, Severity.NOTICE)
    elif record.backtest.status == "decay" and not any(list_retraining_steps(situation)):
        advice = join_text(describe_interval(context)[0], describe_retraining_cost(context))
        yield Finding("The detector gets worse with age.", advice, Severity.NOTICE)
