"""Findings on the strength of the evidence: the size of the test, the comparison and the workload."""

from collections.abc import Iterator

from reportgen.formatting import (
    capitalize_first,
    format_amount,
    format_count,
    format_integer,
    format_percent,
    format_range,
    format_whole_percent,
)
from reportgen.report.context import join_sentences, quote_text
from reportgen.report.page_one.findings import Finding, Severity
from reportgen.report.page_one.situation import Situation
from reportgen.report.page_one.verdict import Verdict
from reportgen.report.page_one.workload_evidence import list_workload_findings
from reportgen.schema.reasons import BASELINE_ERROR_PHRASES

MIN_TEST_ATTACKS = 100


def list_evidence_findings(situation: Situation) -> Iterator[Finding]:
    """Yield what the test establishes, and what it leaves open."""
    if situation.verdict is Verdict.ONLY_ALERTS:
        text = "The detector flags nearly all of them, so whatever it missed was never labelled."
        yield Finding("The data cannot show what it misses.", text, Severity.DISQUALIFYING, "follow step 1.")
        return
    if situation.verdict is Verdict.TOO_FEW_ROWS:
        yield _describe_small_test(situation)
        return
    if jump := situation.record.data.sampling_jump:
        yield Finding(
            "The exported data appear to be a biased sample.",
            f"They seem to hold every alert of today’s detector, but only about 1 in "
            f"{format_integer(jump.density_ratio)} of the other {situation.context.row.plural}. Any rate "
            "from them would be wrong, so this page shows none.",
            Severity.DISQUALIFYING,
            "follow step 1. If the export was complete, give every row a weight of 1.",
        )
        return
    if not (situation.is_retiring and situation.context.is_score_only):
        yield from _describe_comparison(situation)
    yield from _describe_detection(situation)
    yield from list_workload_findings(situation)


def _describe_small_test(situation: Situation) -> Finding:
    context, test, data = situation.context, situation.record.test, situation.record.data
    held, conclusion = context.row.format_count(test.rows), None
    if counts := test.chosen:
        held = (
            f"{context.attack.format_count(counts.tp + counts.fn)} and "
            f"{context.benign.format_count(counts.fp + counts.tn)}"
        )
        if counts.threshold is not None:
            conclusion = (
                f"{capitalize_first(situation.candidate_name)} could catch anywhere from "
                f"{format_range(counts.recall, format_percent)} of {context.attack.plural}."
            )
    if data.test.groups and data.group:
        held += f", from only {format_count(data.test.groups, 'value')} of {quote_text(data.group.column)}"
    elif counts and test.effective_attacks < (counts.tp + counts.fn) / 2:
        effective = context.attack.format_count(round(test.effective_attacks))
        held += f"; because of repeats or weights, they are worth only about {effective}"
    return Finding(
        "The test is too small for any verdict.",
        join_sentences(f"It has {held}.", conclusion),
        Severity.DISQUALIFYING,
        "enlarge the test, as step 1 describes.",
    )


def _describe_comparison(situation: Situation) -> Iterator[Finding]:
    context, comparison, baseline = situation.context, situation.comparison, situation.record.baseline
    today = situation.today_name
    if baseline and baseline.reference_run and not baseline.comparison:
        error = baseline.reference_run.error
        cause = BASELINE_ERROR_PHRASES[error] if error else "it has already seen these test rows"
        yield Finding(
            "The two detectors could not be compared.",
            f"The current one could not be tested, because {cause}.",
            Severity.CAUTION,
            "remove that cause and run again, or approve the new one with reportgen accept.",
        )
    elif situation.has_unproven_gain:
        yield Finding(
            "The new detector may be better.",
            f"It cost much less than {today} in the test, but the gap rests on too few "
            f"{context.row.plural} to rule out chance.",
            Severity.CAUTION,
            f"label more {context.row.plural}, above all those that {today} allows, and run again.",
        )
    elif comparison:
        costs, gap = (comparison.candidate.cost, comparison.reference.cost), ""
        if costs[1] and (costs[0] < costs[1]) == (comparison.verdict == "better"):
            gap = _describe_cost_ratio(costs[0] / costs[1])
        title, result = {
            "better": ("The improvement is solid.", f"cost {gap or 'less than'} {today}"),
            "worse": ("The new detector is clearly worse.", f"cost {gap or 'more than'} {today}"),
            "same": (
                "Neither is clearly better.",
                f"differed from {today} by no more than chance can explain",
            ),
        }[comparison.verdict]
        text = f"{capitalize_first(situation.candidate_name)} {result} in the same test."
        if comparison.verdict == "better" and situation.record.gate.status != "passed":
            title = "The new detector is better, but has not passed its release check."
        if (
            comparison.verdict == "better"
            and comparison is situation.record.incumbent
            and situation.record.choice.incumbent_cheaper
        ):
            text += " During tuning, however, it was no cheaper."
            yield Finding("The improvement is likely.", text, Severity.CAUTION, "confirm it on fresh data.")
        else:
            yield Finding(title, text, Severity.SUPPORTING)
    elif (saving := situation.saving) and saving.value > 0:
        if saving.low > 0:
            yield Finding(
                "The saving is solid.", "Even the low end of its range is a saving.", Severity.SUPPORTING
            )
        else:
            text = "Its range includes no saving at all."
            yield Finding("The saving is not certain.", text, Severity.CAUTION, "confirm it on fresh data.")
    if baseline and baseline.decayed:
        text = "It does clearly worse on today’s data than in its own test."
        yield Finding("The current detector has decayed.", text, Severity.CAUTION, "retrain on recent data.")
    elif baseline and baseline.decayed is not None:
        yield Finding("The current detector shows no decay", "since its own test.", Severity.DETAIL)


def _describe_cost_ratio(ratio: float) -> str:
    if ratio >= 2:
        return f"{format_amount(ratio)} times as much as"
    return f"{format_whole_percent(abs(ratio - 1))} {'less' if ratio < 1 else 'more'} than"


def _describe_detection(situation: Situation) -> Iterator[Finding]:
    context, test = situation.context, situation.record.test
    counts = situation.subject.metrics if situation.subject else None
    if not test.better_than_chance:
        result = "clearly backwards" if test.is_inverted else "no better than a guess"
        text = f"On {context.row.format_count(test.rows)}, {situation.candidate_name} was {result}."
        yield Finding(
            "The test is large enough to judge.", text, Severity.SUPPORTING, "follow the steps above."
        )
    elif counts and counts.recall and counts.threshold is not None:
        text = (
            f"The test has {context.attack.format_count(counts.tp + counts.fn)}. Recall, the "
            "share that is flagged, is "
            f"{format_percent(counts.recall.value)} (likely {format_range(counts.recall, format_percent)})."
        )
        if test.effective_attacks < MIN_TEST_ATTACKS:
            next_step = f"label more {context.attack.plural}; four times as many would about halve the range."
            yield Finding("Recall is only roughly known.", text, Severity.CAUTION, next_step)
        elif not (situation.comparison or situation.saving or _is_recall_in_doubt(situation)):
            title = f"It flags at least {format_percent(counts.recall.low)} of {context.attack.plural}."
            yield Finding(title, text, Severity.SUPPORTING)
    elif not counts or counts.threshold is None:
        yield Finding(
            "The test is large enough to judge.",
            f"It has {context.row.format_count(test.rows)}.",
            Severity.SUPPORTING,
        )


def _is_recall_in_doubt(situation: Situation) -> bool:
    """Whether another finding casts doubt on the test's recall, however narrow its range is."""
    test, daily = situation.record.test, situation.record.daily
    drift = test.recall_drift
    is_drifting = test.recall_trend == "worse" or (drift and (drift.is_detected or drift.trend == "worse"))
    record = situation.record
    is_unsettled = record.gate.status == "undecided" or record.monitoring or record.model.is_pretrained
    return bool(
        is_unsettled or is_drifting or (daily and daily.production and daily.production.verdict != "same")
    )
