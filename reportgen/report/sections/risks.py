"""Checks of the test against the training and validation rows, as notes for any part of the report."""

from collections.abc import Iterator

from reportgen.formatting import format_count, format_list, format_percent
from reportgen.report.context import ReportContext, quote_text
from reportgen.report.view import Note

MIN_NOTABLE_FRACTION = 0.05  # The smallest difference of rates that is reported.


def check_unseen_attack_types(context: ReportContext) -> Iterator[Note]:
    """Yield a note for the first slice column whose values absent from training have a higher miss rate."""
    test = context.record.test.chosen
    for slice_column in context.record.failures.slices:
        unseen = [value for value in slice_column.values if value.unseen and value.attacks]
        if not unseen or not test:
            continue
        attack_count, miss_count = sum(value.attacks for value in unseen), sum(value.fn for value in unseen)
        if miss_count <= 1 or not (other_count := test.tp + test.fn - attack_count):
            continue
        miss_rate, other_miss_rate = miss_count / attack_count, (test.fn - miss_count) / other_count
        if miss_rate > other_miss_rate + MIN_NOTABLE_FRACTION:
            yield Note(
                f"It misses kinds of {context.attack.singular} that it never saw.",
                f"The test has {format_count(len(unseen), 'kind')} absent from training, such as "
                f"{quote_text(unseen[0].name)}. It missed {format_percent(miss_rate)} of those "
                f"{context.attack.format_count(attack_count)}, and {format_percent(other_miss_rate)} of the "
                "rest.",
            )
            return


def check_test_degradation(context: ReportContext) -> Iterator[Note]:
    """Yield a note if recall or the false-positive rate is significantly worse on test than on validation."""
    test, point = context.record.test, context.record.choice.point
    if not (point and test.chosen and test.chosen.recall and test.chosen.fpr):
        return
    gaps = []
    if test.recall_trend == "worse":
        recall = format_percent(test.chosen.recall.value)
        gaps.append(
            f"caught {recall} of {context.attack.plural} in the test, against {format_percent(point.recall)}"
        )
    if test.fpr_trend == "worse":
        fpr = format_percent(test.chosen.fpr.value)
        gaps.append(
            f"flagged {fpr} of {context.benign.plural} in the test, against {format_percent(point.fpr)}"
        )
    if gaps:
        cause = {
            "time": "The test rows are the newest, so the detector may be ageing",
            "given": "The test set that you gave differs from the training data",
            "group": "The test rows come from other groups",
            "textbook": "The model was trained again before the test",
            "hash": "The earlier result was optimistic",
        }[context.record.data.split]
        yield Note(
            "The results were worse in the test than during tuning.",
            f"The detector {format_list(gaps)} during tuning. {cause}.",
        )
