"""The numbered steps under the headline."""

from collections.abc import Iterator

from reportgen.formatting import format_count, format_percent
from reportgen.report.context import join_sentences, quote_text
from reportgen.report.page_one.limits import describe_gate_request, list_conflict_steps
from reportgen.report.page_one.monitoring import list_evaluation_steps
from reportgen.report.page_one.routing import describe_routing
from reportgen.report.page_one.situation import Situation
from reportgen.report.page_one.staffing import describe_production_request, format_people, list_staffing_steps
from reportgen.report.page_one.upkeep import list_retirement_steps, list_retraining_steps
from reportgen.report.page_one.verdict import DATA_VERDICTS, Verdict
from reportgen.report.plans import Plan
from reportgen.report.view import Note
from reportgen.schema.evaluation import MIN_EFFECTIVE_ROWS


def list_steps(situation: Situation) -> Iterator[Note]:
    """Yield what to do, in order. Hiring that a saving depends on comes first."""
    if situation.verdict in DATA_VERDICTS:
        yield _build_data_step(situation)
        yield _build_interim_step(situation)
    elif situation.is_retiring:
        yield from list_retirement_steps(situation)
        yield from _list_remaining_setup_steps(situation)
    else:
        yield from _list_detector_steps(situation)
        yield from list_retirement_steps(situation)
        yield from list_retraining_steps(situation)


def _list_remaining_setup_steps(situation: Situation) -> Iterator[Note]:
    plan = situation.subject
    assert plan
    rejection = None if situation.context.is_score_only else "Do not deploy the newly trained detector."
    yield Note("From then on,", join_sentences(f"{describe_routing(situation, plan)}.", rejection))
    yield from list_staffing_steps(situation, plan)


def _list_detector_steps(situation: Situation) -> Iterator[Note]:
    verdict, plan = situation.verdict, situation.subject
    if monitoring := situation.record.monitoring:
        yield from list_evaluation_steps(situation, monitoring.comparison)
    elif situation.is_keeping:
        yield from _list_keep_steps(situation)
    elif verdict is Verdict.CLASSIFY:
        yield _build_classifier_step(situation)
    elif verdict is Verdict.CONFLICT:
        yield from list_conflict_steps(situation)
        assert plan
        yield Note(
            "Until you choose,",
            f"{describe_routing(situation, plan)}. The figures below are for this interim choice.",
        )
    elif plan and situation.is_endorsed:
        steps = [_build_adoption_step(situation, plan), *list_staffing_steps(situation, plan)]
        yield from (
            [steps[1], steps[0], *steps[2:]] if situation.added_people > 0 and len(steps) > 1 else steps
        )
    else:
        yield _build_repair_step(situation)
        yield from list_conflict_steps(situation)
        if plan and plan.threshold is not None and situation.record.test.better_than_chance:
            yield Note("If you use it anyway,", _describe_unendorsed_use(situation, plan))


def _describe_unendorsed_use(situation: Situation, plan: Plan) -> str:
    context, team, delay = situation.context, None, None
    if plan.forecast:
        team = f"The figures below assume a team of {format_people(situation.count_people(plan))}."
        saving = context.plans["nothing"].daily.cost.value - plan.daily.cost.value
        if saving > 0 and not (situation.today or situation.is_baseline_in_use):
            loss = context.format_money(saving)
            delay = f"Compared with no detector at all, that saves about {loss} a day."
    return join_sentences(f"{describe_routing(situation, plan)}.", team, delay)


def _build_adoption_step(situation: Situation, plan: Plan) -> Note:
    context = situation.context
    if plan.threshold is None:
        sensitivity, text = (
            situation.record.sensitivity,
            f"Every {context.attack.singular} then goes unnoticed.",
        )
        if situation.record.daily and sensitivity and (miss_cost := sensitivity.miss_cost_range.high):
            text += f" Alerts save little until a miss costs {context.format_money(miss_cost)}."
        return Note("Raise no alerts for now.", text)
    if situation.verdict is Verdict.ALERT_ALL:
        return Note(
            "Do not count on the detector to filter.",
            f"The advice is to {describe_routing(situation, plan)}, which leaves out few or none.",
        )
    title = f"Deploy {situation.candidate_name},"
    if situation.verdict is Verdict.KEEP_THRESHOLD:
        title = "Leave the threshold as it is,"
    elif context.is_score_only:
        title = "Change the threshold," if situation.today else "Set the threshold,"
    remark = {
        "too_costly": "Do not block automatically: wrong blocks would cost more than blocking saves.",
        "limit_unprovable": "Do not block automatically: the data cannot confirm your limit on wrong blocks.",
    }.get(situation.record.choice.blocking_status)
    if context.is_textbook_choice:
        remark = "The textbook protocol chose this threshold, without regard to costs."
    return Note(title, join_sentences(f"and {describe_routing(situation, plan)}.", remark))


def _list_keep_steps(situation: Situation) -> Iterator[Note]:
    plan, title = situation.today, f"Keep {situation.today_name}"
    if plan:
        yield Note(f"{title} as it is:", f"{describe_routing(situation, plan)}. Do not deploy the new one.")
    else:
        yield Note(f"{title}.", "Do not deploy the new one.")
    if plan and plan.key == "existing" and situation.has_warning("existing-labels"):
        yield Note(
            "Check where the labels came from.",
            f"If they came from the alerts of {situation.today_name}, the comparison is unfair.",
        )
    if plan and plan.forecast:
        yield from list_staffing_steps(situation, plan)
    if not situation.is_about_candidate and situation.verdict is Verdict.INVERTED:
        yield _build_repair_step(situation)
    if situation.is_about_candidate:
        yield Note("Read the figures below as the new one’s.", "This run could not measure the one in use.")


def _build_classifier_step(situation: Situation) -> Note:
    report = situation.record.test.class_report
    assert report
    text = (
        f"Always naming the commonest class would be right {format_percent(report.majority_accuracy)} "
        "of the time."
    )
    if report.accuracy.low <= report.majority_accuracy:
        text += " The model helps with the rarer classes, but may not be right more often than that."
    return Note(
        "Use the model’s answers, and check the weak classes below by hand.",
        f"{text} No class is marked as harmless (data.benign), so there are no alerts to staff.",
    )


def _build_repair_step(situation: Situation) -> Note:
    context = situation.context
    match situation.verdict:
        case Verdict.INVERTED:
            cause = "data.score_direction" if context.is_score_only else "the order of the model’s classes"
            return Note(
                "Fix the direction of the scores, and run again.",
                f"It gives {context.attack.plural} lower scores than {context.benign.plural}. Check {cause}, "
                "and which labels count as positive.",
            )
        case Verdict.CHANCE:
            return Note(
                "Do not rely on it.",
                f"On {context.row.format_count(situation.record.test.rows)}, it did no better than a guess. "
                "Check the labels, or add columns that tell the classes apart, and run again.",
            )
        case Verdict.GATE if situation.record.gate.status == "failed":
            return Note(
                "Do not release it.", "Improve it, or change the limit that it failed, and run again."
            )
        case Verdict.GATE:
            return Note("Do not release it yet.", describe_gate_request(situation))
        case Verdict.RISING_FALSE_ALARMS:
            return Note(
                "Find the cause, retrain on recent data, and run again.",
                "A team that is sized for today’s false alarms would soon be too small.",
            )
        case Verdict.NO_SAVING:
            return Note(
                "Confirm the new threshold on fresh data first.",
                "It looked cheaper during tuning, but not in the test.",
            )
        case Verdict.RETRAIN:
            return Note("Add examples like those of the test,", "and run again before you deploy it.")
        case _:
            break_even = situation.record.daily and situation.record.daily.break_even.detector_miss_cost
            text = (
                f"It pays only if a miss costs over {context.format_money(break_even)}." if break_even else ""
            )
            return Note("Check the cost of a miss, or choose another threshold from section 2.", text)


def _build_data_step(situation: Situation) -> Note:
    context, data = situation.context, situation.record.data
    if situation.verdict is Verdict.ONLY_ALERTS:
        return Note(
            f"Label some of the {context.row.plural} that the detector allows, and evaluate again.",
            "The command reportgen sample picks them, and records their weights.",
        )
    if situation.verdict is Verdict.SAMPLED:
        return Note(
            "Ask whoever exported the data what share of the traffic it includes.",
            f"They should add a column named sample_weight, which says how many real {context.row.plural} "
            "each row stands for, and run this job again. For example, it is 10 where they exported 1 in 10.",
        )
    if situation.verdict is Verdict.UNKNOWN_WORKLOAD:
        return Note(
            "Measure the workload, and run again.", f"To do so, {describe_production_request(situation)}"
        )
    if split := data.better_split:
        column = quote_text(split.column or "")
        method = {
            "hash": "at random (set data.time and data.group to false)",
            "group": f"by {column} (set data.group)",
            "time": f"by {column} (set data.time)",
        }[split.method]
        groups = f", from {format_count(split.test_groups, 'group')}" if split.test_groups else ""
        return Note(
            "Split the same table another way, and run again.",
            f"Splitting it {method} would put {context.attack.format_count(split.test_attacks)} "
            f"in the test{groups}.",
        )
    test, noun = situation.record.test, context.row
    if test.chosen:
        noun = (
            context.benign
            if test.effective_benign < min(test.effective_attacks, MIN_EFFECTIVE_ROWS)
            else context.attack
        )
    text = "About 100 independent ones in the test would give a usable range."
    if noun is context.benign and situation.record.daily:
        title = f"First, {describe_production_request(situation)}"
        return Note(title, f"Then label more {noun.plural}. {text}")
    sources = f" from other values of {quote_text(data.group.column)}" if data.group else ""
    return Note(f"Label more {noun.plural}{sources}, and run again.", text)


def _build_interim_step(situation: Situation) -> Note:
    if situation.record.monitoring:
        title = "Until then, leave the detector and the team as they are."
    elif situation.today or situation.is_keeping:
        title = f"Until then, keep {situation.today_name} and today’s team."
    else:
        title = "Until then, do not deploy the detector or hire for it."
    if situation.has_biased_rates:
        return Note(title, "From these data, this page cannot give misses, alerts, people or cost for a day.")
    return Note(title, "The ranges below are too wide to plan with.")
