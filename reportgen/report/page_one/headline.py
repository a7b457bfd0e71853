"""The headline: one action, with its main reason."""

from reportgen.formatting import (
    format_amount,
    format_approximate_percent,
    format_count,
    format_exact_percent,
    format_percent,
)
from reportgen.report.page_one.limits import describe_open_goal
from reportgen.report.page_one.monitoring import build_evaluation_headline
from reportgen.report.page_one.situation import Situation
from reportgen.report.page_one.verdict import DATA_VERDICTS, Verdict
from reportgen.report.plans import Plan
from reportgen.report.sections.detector_advice import format_detector_names
from reportgen.report.view import RichText


def build_headline(situation: Situation) -> RichText:
    """Return the headline for `situation.verdict`."""
    context, candidate, today = situation.context, situation.candidate_name, situation.today_name
    if (monitoring := context.record.monitoring) and situation.verdict not in DATA_VERDICTS:
        return build_evaluation_headline(situation, monitoring.comparison)
    match situation.verdict:
        case Verdict.ONLY_ALERTS:
            return "Label a fair sample before deciding: these labels cover only the detector’s own alerts"
        case Verdict.TOO_FEW_ROWS:
            return f"Get more test data before deciding: there is too little to judge {candidate}"
        case Verdict.SAMPLED:
            return "Add sampling weights before deciding: the exported data seem to omit much of the traffic"
        case Verdict.UNKNOWN_WORKLOAD:
            return _describe_unknown_workload(situation)
        case Verdict.RETIRE:
            return _describe_retirement(situation)
        case Verdict.INVERTED:
            action = (
                f"Keep {today}: the new one’s" if situation.is_keeping else "Do not use this detector: its"
            )
            return f"{action} scores are inverted, so {context.attack.plural} look the safest"
        case Verdict.KEEP:
            return f"Keep {today}: {_describe_rejection(situation)}"
        case Verdict.CHANCE if context.record.data.has_attacks:
            return "Do not use this detector: it is no better than guessing"
        case Verdict.CHANCE:
            return "Do not use this model: it is no better than always naming the commonest class"
        case Verdict.GATE if context.record.gate.status == "failed":
            return f"Do not release {candidate}: it failed its release check"
        case Verdict.GATE:
            goal = describe_open_goal(situation)
            return f"Hold the release: the test cannot confirm that {candidate} {goal}"
        case Verdict.RISING_FALSE_ALARMS:
            drift = context.record.test.fpr_drift
            assert drift
            first, last = (format_approximate_percent(drift.block_rates[index]) for index in (0, -1))
            return (
                f"Find out why false alarms are rising before you hire: they went from {first} to "
                f"{last} of {context.benign.plural}"
            )
        case Verdict.CLASSIFY:
            return _describe_classifier(situation)
        case Verdict.CONFLICT:
            return _describe_conflict(situation)
        case Verdict.NO_ALERTS if context.options["cheapest"].threshold is None:
            return "Leave alerts off: at these costs, reviewing them costs more than it saves"
        case Verdict.NO_ALERTS:
            return "Relax your limits: no threshold that raises alerts is shown to stay within them"
        case Verdict.ALERT_ALL:
            return _describe_alert_all(situation)
        case Verdict.NO_SAVING:
            return f"Leave {today} for now: changing it saved nothing in the test"
        case Verdict.RETRAIN:
            return _describe_collapse(situation)
        case Verdict.COSTLIER_THAN_NONE:
            return "Do not deploy at this threshold: it costs more than having no detector"
        case _:
            return _describe_adoption(situation)


def _describe_unknown_workload(situation: Situation) -> str:
    context, drift = situation.context, situation.record.test.fpr_drift
    if situation.record.daily and situation.record.daily.production:
        cause = f"there are too few production {context.row.plural} to size the team"
    elif drift and drift.is_detected and situation.is_about_candidate:
        cause = (
            f"false alarms {'are rising too fast' if drift.trend == 'worse' else 'vary too much'} to "
            "size the team"
        )
    else:
        cause = "the test is too small to say how many people it takes"
    return f"Measure the workload before deciding: {cause}"


def _describe_retirement(situation: Situation) -> str:
    names = format_detector_names(detector.name for detector in situation.retired)
    if situation.saving and situation.saving.value > 0:
        saving = situation.context.format_yearly_money(situation.saving.value)
        return f"Retire {names}: that saves about {saving} a year, even after any extra misses"
    return f"Retire {names}: the other detectors give better value alone"


def _describe_rejection(situation: Situation) -> str:
    is_undecided = situation.record.gate.status == "undecided"
    if situation.record.recommendation.reason == "not_better" and situation.has_unproven_gain:
        return "the new one looks cheaper, but the test cannot confirm it"
    return {
        "worse": "the new one does worse",
        "not_comparable": "the new one could not be compared with it",
        "chance": "the new one is no better than guessing",
        "gate": f"the new one {'has not yet passed' if is_undecided else 'failed'} its release check",
    }.get(situation.record.recommendation.reason, "the new one is not clearly better")


def _describe_classifier(situation: Situation) -> str:
    report = situation.record.test.class_report
    assert report
    return (
        f"Use {situation.candidate_name} to sort {situation.context.row.plural}: it names the right one of "
        f"{len(report.per_class)} classes {format_percent(report.accuracy.value)} of the time"
    )


def _describe_conflict(situation: Situation) -> str:
    context, daily = situation.context, situation.record.daily
    can_hire = daily is not None and any(item.kind == "add_analysts" for item in daily.conflict_resolutions)
    excess = "more false alarms than you allow"
    if context.capacity is not None and (can_hire or context.job.selection.max_fpr is None):
        excess = "more alerts than the team can review"
    target = format_exact_percent(situation.record.choice.recall_floor)
    action = "Hire or lower your target" if can_hire else "Relax one of your limits"
    return f"{action}: catching {target} of {context.attack.plural} takes {excess}"


def _describe_alert_all(situation: Situation) -> str:
    context, point = situation.context, situation.record.choice.point
    rows = f"{'every' if point and point.fpr == 1 else 'nearly every'} {context.row.singular}"
    if context.options["cheapest"].threshold != situation.record.choice.threshold:
        return f"Plan to review {rows}: at this threshold, the detector saves little work"
    return f"Review {rows}: a miss costs so much that the detector saves little work"


def _describe_collapse(situation: Situation) -> str:
    point, test = situation.record.choice.point, situation.record.test.chosen
    assert point and test and test.recall
    action = "Choose the threshold again" if situation.context.is_score_only else "Retrain the detector"
    return (
        f"{action} before relying on it: it missed {format_percent(1 - test.recall.value)} of "
        f"{situation.context.attack.plural} in the test, not the {format_percent(1 - point.recall)} expected"
    )


def _describe_adoption(situation: Situation) -> RichText:
    context, plan, replaced = situation.context, situation.subject, situation.replaced
    assert plan
    verb = ("change" if context.has_detector_set else "move") if situation.is_moving_threshold else "replace"
    action = f"{verb} {situation.today_name}" if situation.today else "deploy the detector"
    if situation.verdict is Verdict.KEEP_THRESHOLD:
        action = f"keep {situation.today_name}"
    if situation.added_people > 0:
        action = f"hire about {format_count(situation.added_people, 'person/people')} and {action}"
    opening = action.capitalize()
    if not (plan.forecast and situation.record.daily):
        return f"{opening}: {_describe_rates(situation, plan)}"
    misses = situation.format_misses(plan)
    if replaced:
        return t"{opening}: {_compare_plans(situation, plan, replaced)}"
    attacks = context.attack.format_count(format_amount(situation.record.daily.attacks))
    if situation.is_backlog_likely(plan):
        return t"{opening}, but expect a backlog: with no hiring, it misses {misses} of {attacks} a day"
    people = format_count(situation.count_people(plan), "person/people")
    team = f"a team of about {people}" if context.capacity is None else "today’s team"
    return t"{opening}: with {team}, it misses {misses} of {attacks} a day"


def _compare_plans(situation: Situation, plan: Plan, replaced: Plan) -> RichText:
    context = situation.context
    new_name = situation.candidate_name if context.has_detector_set else "the new one"
    subject = "it" if situation.is_moving_threshold else new_name
    if situation.added_people == 0 and not situation.is_backlog_likely(plan):
        subject = f"with the same team, {subject}"
    misses, old_misses = situation.format_misses(plan), context.mark_figure(replaced, "misses")
    is_fewer_misses = (plan.daily.misses.value or plan.daily.misses.high) < replaced.daily.misses.value
    if not is_fewer_misses and plan.daily.alerts.value < replaced.daily.alerts.value:
        alerts, old_alerts = situation.format_alerts(plan), context.mark_figure(replaced, "alerts")
        caveat = ", but misses more" if plan.daily.misses.value > replaced.daily.misses.value else ""
        return t"{subject} raises {alerts} alerts a day instead of {old_alerts}{caveat}"
    if not is_fewer_misses and plan.daily.cost.value < replaced.daily.cost.value:
        cost, old_cost = (context.mark_figure(one, "yearly_cost") for one in (plan, replaced))
        return t"{subject} costs about {cost} a year instead of {old_cost}"
    return t"{subject} misses {misses} {context.attack.plural} a day instead of {old_misses}"


def _describe_rates(situation: Situation, plan: Plan) -> str:
    context, test = situation.context, plan.metrics
    assert test and test.recall and test.fpr
    fpr = format_percent(test.fpr.value) if test.fp else f"up to {format_percent(test.fpr.high)}"
    return (
        f"{'the new one' if situation.today and not context.is_score_only else 'it'} finds "
        f"{format_percent(test.recall.value)} of {context.attack.plural} and wrongly flags {fpr} of "
        f"{context.benign.plural}"
    )
