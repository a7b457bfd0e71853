"""Findings on what could make the figures wrong in production: drift, weak spots and faults of the data."""

from collections.abc import Iterator
from operator import itemgetter

from reportgen.formatting import (
    capitalize_first,
    format_approximate_percent,
    format_count,
    format_exact_percent,
    format_list,
    format_percent,
)
from reportgen.report.context import quote_text
from reportgen.report.page_one.findings import Finding, Severity
from reportgen.report.page_one.situation import Situation
from reportgen.report.page_one.verdict import Verdict
from reportgen.report.page_one.warnings import list_warning_findings
from reportgen.report.sections.risks import (
    MIN_NOTABLE_FRACTION,
    check_test_degradation,
    check_unseen_attack_types,
)
from reportgen.schema.dataset import ColumnExclusion

MIN_CLASS_TEST_ROWS = 20
MIN_VALIDATION_CLASS_ROWS = 30


def list_risk_findings(situation: Situation) -> Iterator[Finding]:
    """Yield the risks, the most consequential first."""
    context, is_training_run = situation.context, situation.record.monitoring is None
    is_judged = situation.is_about_candidate and situation.verdict is not Verdict.TOO_FEW_ROWS
    yield from _check_drift(situation)
    for note in check_unseen_attack_types(context) if is_judged else ():
        yield Finding(note.title, note.text, Severity.CAUTION, "train it on examples of the new kinds.")
    if is_judged and is_training_run:
        for note in check_test_degradation(context):
            yield Finding(note.title, note.text, Severity.CAUTION, "run again with more recent data.")
        yield from _check_inconclusive_trends(situation)
    if is_judged:
        yield from _check_unseen_patterns(situation)
    yield from list_warning_findings(situation)
    if is_training_run:
        yield from _check_excluded_columns(situation)
        yield from _check_test_reuse(situation)
    if is_judged and is_training_run:
        yield from _check_selection(situation)
    if is_judged:
        yield from _check_weakest_slice(situation)
    yield from _check_class_sizes(situation)
    if is_training_run and situation.record.data.time is None and situation.record.data.date_column is None:
        yield Finding(
            "The data have no dates,",
            "so we cannot tell how fast a detector ages. Test it again each month.",
            Severity.DETAIL,
        )


def _check_drift(situation: Situation) -> Iterator[Finding]:
    context, test = situation.context, situation.record.test
    for drift, errors, verb, noun, is_recall in (
        (test.recall_drift, "Misses", "missed", context.attack, True),
        (test.fpr_drift, "False alarms", "flagged", context.benign, False),
    ):
        if not drift or not (drift.trend == "worse" or drift.is_detected):
            continue
        rates = [1 - rate if is_recall else rate for rate in drift.block_rates]
        subject = f"{capitalize_first(situation.candidate_name)} {verb}"
        if drift.trend != "worse":
            span = f"{format_approximate_percent(min(rates))} to {format_approximate_percent(max(rates))}"
            text = f"{subject} {span} of {noun.plural}, at different times. The ranges are wider for that."
            if min(rates) < max(rates):  # Otherwise only the scores moved, which a later section states.
                yield Finding(f"{errors} vary over time.", text, Severity.NOTICE)
            continue
        text = (
            f"{subject} {format_approximate_percent(rates[0])} of {noun.plural} in the oldest data, and "
            f"{format_approximate_percent(rates[-1])} in the newest."
        )
        if drift.is_projected and (daily := situation.record.daily):
            text += " The daily figures project the trend into the next period"
            if not (is_recall or daily.production):
                flagged = daily.chosen.false_alarms.value + daily.chosen.false_blocks.value
                rate = flagged / (context.job.operations.items_per_day - daily.attacks)
                text += f", at {format_approximate_percent(rate)}"
            text += "."
        is_decisive = situation.verdict is Verdict.RISING_FALSE_ALARMS and not is_recall
        severity = Severity.DISQUALIFYING if is_decisive else Severity.CAUTION
        yield Finding(
            f"{errors} are rising.", text, severity, "find out what changed, and retrain on recent data."
        )


def _check_inconclusive_trends(situation: Situation) -> Iterator[Finding]:
    context, test, point = situation.context, situation.record.test, situation.record.choice.point
    if not (point and test.chosen):
        return
    gaps = [
        f"{verb} {format_percent(rate.value)} of {noun.plural} in the test but {format_percent(earlier)} "
        "during tuning"
        for trend, rate, earlier, verb, noun in (
            (test.recall_trend, test.chosen.recall, point.recall, "caught", context.attack),
            (test.fpr_trend, test.chosen.fpr, point.fpr, "flagged", context.benign),
        )
        if trend == "inconclusive" and rate
    ]
    recall, fpr = test.chosen.recall, test.chosen.fpr
    is_worse = (test.recall_trend == "inconclusive" and recall and recall.value < point.recall) or (
        test.fpr_trend == "inconclusive" and fpr and fpr.value > point.fpr
    )
    if gaps:
        text = f"It {format_list(gaps)}. There is too little data to tell whether that gap is real."
        yield Finding(
            "The results may not be stable.",
            text,
            Severity.CAUTION if is_worse else Severity.DETAIL,
            "run again with more labelled data.",
        )


def _check_unseen_patterns(situation: Situation) -> Iterator[Finding]:
    overall, unseen = situation.record.test.chosen, situation.record.test.unshared
    if not (overall and overall.recall and unseen and unseen.recall):
        return
    miss_rate, unseen_miss_rate = 1 - overall.recall.value, 1 - unseen.recall.value
    if unseen.fn > 1 and unseen_miss_rate > min(miss_rate + MIN_NOTABLE_FRACTION, 1.5 * miss_rate):
        attacks = situation.context.attack.plural
        yield Finding(
            f"It is weaker on {attacks} that it has not seen before.",
            f"It catches {format_percent(unseen.recall.value)} of those, against "
            f"{format_percent(overall.recall.value)} of all {attacks}, which include repeats of known ones.",
            Severity.NOTICE,
        )


def _check_excluded_columns(situation: Situation) -> Iterator[Finding]:
    data = situation.record.data
    post_triage = [
        name for name, reason in data.excluded.items() if reason == ColumnExclusion.LEAK_POST_TRIAGE
    ]
    suspected = [name for name in data.suspected_columns if name not in post_triage]
    for columns, cause in (
        (post_triage, "be filled in after triage, which a live detector cannot wait for"),
        (suspected, "be an id or give the answer away"),
    ):
        if columns:
            names, is_single = format_list(map(quote_text, columns), 2), len(columns) == 1
            yield Finding(
                f"{format_count(len(columns), 'column was', 'columns were')} left out.",
                f"{names} {'seems' if is_single else 'each seem'} to {cause}. If "
                f"{'it' if is_single else 'one'} "
                "is really known when the detector runs, name it in data.keep.",
                Severity.NOTICE,
            )


def _check_test_reuse(situation: Situation) -> Iterator[Finding]:
    reuse = situation.record.reuse
    if reuse.other_choices:
        runs = "An earlier run tested another detector"
        if reuse.other_choices > 1:
            runs = f"Earlier runs tested {format_count(reuse.other_choices, 'other detector')}"
        yield Finding(
            "This test data was used before.",
            f"{runs} on up to {format_approximate_percent(reuse.overlap)} "
            "of these rows, so this result may be optimistic.",
            Severity.NOTICE,
        )


def _check_selection(situation: Situation) -> Iterator[Finding]:
    context, record = situation.context, situation.record
    choice, test, validation = record.choice, record.test.chosen, record.validation
    if not (choice.point and test and test.recall):
        return
    if context.is_textbook_choice:
        if min(choice.point.recall, test.recall.value) < choice.recall_floor:
            yield Finding(
                f"The textbook’s target of catching {format_exact_percent(choice.recall_floor)} was missed.",
                f"It caught {format_percent(choice.point.recall)} during tuning, and "
                f"{format_percent(test.recall.value)} in the test.",
                Severity.NOTICE,
            )
        yield Finding(
            "The threshold was chosen for another model.",
            "The textbook protocol trains the model again afterwards, so its scores may have shifted.",
            Severity.CAUTION,
            "run the default protocol, which chooses by cost.",
        )
    class_sizes = (validation.attacks, context.attack), (validation.benign, context.benign)
    row_count, noun = min(class_sizes, key=itemgetter(0))
    if row_count < MIN_VALIDATION_CLASS_ROWS:
        yield Finding(
            f"The threshold was chosen on only {noun.format_count(row_count)}.",
            "The figures hold for it, but more data may show a much better one.",
            Severity.CAUTION,
            f"label more {noun.plural}.",
        )


def _check_weakest_slice(situation: Situation) -> Iterator[Finding]:
    test = situation.record.test.chosen
    if not (test and test.recall):
        return
    weak_values = [
        (value.recall.value, column.column, value.name)
        for column in situation.record.failures.slices
        for value in column.values
        if value.recall and not value.unseen
        if value.recall.high < test.recall.value
        and value.recall.value < test.recall.value - MIN_NOTABLE_FRACTION
    ]
    if weak_values:
        recall, column, name = min(weak_values)
        yield Finding(
            f"The weak spot is {quote_text(name)}",
            f"(column {quote_text(column)}): {format_percent(recall)} of those are caught, against "
            f"{format_percent(test.recall.value)} overall.",
            Severity.NOTICE,
        )


def _check_class_sizes(situation: Situation) -> Iterator[Finding]:
    report, pooled = situation.record.test.class_report, situation.record.data.pooled_classes
    if pooled:
        text = f"{format_list(map(quote_text, pooled), 2)} had too few rows, so they count as one class."
        yield Finding("Rare classes were pooled.", text, Severity.NOTICE)
    if report and (names := [item.name for item in report.per_class if item.rows < MIN_CLASS_TEST_ROWS]):
        yield Finding(
            "Some classes were barely tested.",
            f"{format_list(map(quote_text, names), 2)} had under {MIN_CLASS_TEST_ROWS} test rows, so their "
            "figures are rough.",
            Severity.CAUTION,
            "label more examples of these classes.",
        )
