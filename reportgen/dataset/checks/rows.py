"""Checks on duplicate and excluded rows."""

from reportgen.dataset.checks.base import (
    CheckContext,
    CheckOutcome,
    CheckPassed,
    CheckSkipped,
    CheckWarning,
    define_check,
)
from reportgen.dataset.columns.row_metadata import format_row_exclusions
from reportgen.dataset.splitting.duplicates import count_label_conflicts
from reportgen.formatting import format_count, format_names, format_whole_percent
from reportgen.schema.dataset import RowExclusion

_SERIOUS_DUPLICATE_FRACTION = 0.01
_SERIOUS_CONFLICT_FRACTION = 0.05
_SERIOUS_EXCLUDED_FRACTION = 0.1


@define_check(
    "repeats",
    title="Repeated rows",
    advice="If equal rows are separate events, export the columns in which they differ.",
)
def check_duplicates(context: CheckContext) -> CheckOutcome:
    summary = context.summary
    if row_count := context.retained_duplicate_count:
        fraction = row_count / summary.rows_read
        return CheckWarning(
            "Repeated rows may make the results look too good",
            f"{format_count(row_count, 'row is a copy', 'rows are copies')} of other rows "
            f"({format_whole_percent(fraction)}). The textbook protocol splits them at random, so the "
            "detector may have been tested on rows that it was trained on.",
            is_serious=fraction >= _SERIOUS_DUPLICATE_FRACTION,
        )
    sentences = []
    if merged_count := summary.rows_set_aside.get(RowExclusion.DUPLICATE, 0):
        subject = format_count(merged_count, "row is a second export", "rows are further exports")
        sentences.append(f"{subject} of another row, so each such record was counted once.")
    if summary.clustered_duplicate_rows:
        subject = format_count(summary.clustered_duplicate_rows, "row has", "rows have")
        sentences.append(
            f"{subject} the same features as an earlier row. Such rows all count, but the ranges treat each "
            "set of them as one observation."
        )
    if summary.recurring_rows:
        sentences.append(
            f"{summary.recurring_rows:,} rows belong to patterns that recur often, and count as separate "
            "events."
        )
    if summary.coarse:
        sentences.append("The columns have so few values that equal rows count as separate events.")
    if merged_count or summary.clustered_duplicate_rows:
        return CheckWarning("Some rows repeat other rows", " ".join(sentences))
    return CheckPassed(" ".join(sentences) or "No row is a copy of another.")


@define_check(
    "label-conflicts",
    title="Conflicting labels",
    advice="Review those labels, or add a column that tells the rows apart.",
)
def check_label_conflicts(context: CheckContext) -> CheckOutcome:
    if context.summary.coarse:
        return CheckSkipped("The columns have so few values that equal rows may rightly differ in label.")
    row_count = count_label_conflicts(context.dataset.fingerprint, context.dataset.target)
    if not row_count:
        return CheckPassed("No two identical rows have different labels.")
    return CheckWarning(
        "Identical rows have different labels",
        f"{row_count:,} rows have the same features as a row with another label, so no detector can get "
        "all of them right.",
        is_serious=row_count / len(context.dataset) > _SERIOUS_CONFLICT_FRACTION,
    )


@define_check(
    "rows-set-aside",
    title="Unusable rows",
    advice="Check that the rows left out are not the hardest ones to judge.",
)
def check_excluded_rows(context: CheckContext) -> CheckOutcome:
    counts = dict(context.summary.rows_set_aside)
    counts.pop(RowExclusion.DUPLICATE, None)
    if not counts:
        detail = "Every row could be used."
        if context.ignored_row_count:
            subject = format_count(context.ignored_row_count, "line was", "lines were")
            detail += f" {subject} skipped as headers, units or totals."
        return CheckPassed(detail)
    row_count = sum(counts.values())
    fraction = row_count / context.summary.rows_read
    reasons = format_row_exclusions(counts)
    detail = f"The results leave out {format_whole_percent(fraction)} of the rows: {reasons}."
    if context.undecided_counts:
        detail += f" Rows labelled {format_names(context.undecided_counts)} count as having no label."
    title = format_count(row_count, "row was left out", "rows were left out")
    return CheckWarning(title, detail, is_serious=fraction >= _SERIOUS_EXCLUDED_FRACTION)
