"""The section on errors: slices, periods, the worst rows, feature importances and the tree's rules."""

from collections.abc import Iterator, Sequence

from reportgen.formatting import (
    capitalize_first,
    format_count,
    format_integer,
    format_interval,
    format_percent,
    format_range,
    format_score,
    truncate_text,
)
from reportgen.report.context import ReportContext, join_sentences, quote_text
from reportgen.report.sections.risks import check_unseen_attack_types
from reportgen.report.sections.wording import get_detector_name
from reportgen.report.view import (
    MISSING,
    Block,
    BlockGroup,
    Heading,
    Note,
    Paragraph,
    ReportSection,
    Table,
    TableCell,
    TableRow,
)
from reportgen.schema.evaluation import MisclassifiedRow, SliceResult

MAX_SLICE_VALUES = 14
MAX_SLICE_NOTES = 3
MAX_IMPORTANCES = 8
MAX_RULES, MAX_CHOSEN_TREE_RULES = 8, 16


def build_error_section(context: ReportContext) -> ReportSection | None:
    """Return the section; None if there are no slices, periods, errors, importances or rules."""
    errors, model = context.record.failures, context.record.model
    contents = errors.slices, errors.periods, errors.worst_misses, errors.worst_false_alarms
    is_training_run = context.record.monitoring is None
    if not (any(contents) or (is_training_run and (model.feature_importances or model.rules))):
        return None
    blocks = (
        *check_unseen_attack_types(context),
        *_build_weak_slice_notes(context),
        *_build_slice_tables(context),
        *_build_yearly_table(context),
        *_build_worst_row_tables(context),
        *((*_build_importance_blocks(context), *_build_rule_table(context)) if is_training_run else ()),
    )
    return ReportSection("failures", f"Where {get_detector_name(context)} makes mistakes", blocks)


def _build_weak_slice_notes(context: ReportContext) -> Iterator[Note]:
    """Per slice column, describe the value with most misses among those with significantly low recall."""
    test = context.record.test.chosen
    overall_recall = test.recall.value if test and test.recall else 0
    for slice_column in context.record.failures.slices[:MAX_SLICE_NOTES]:
        values = [
            value for value in slice_column.values if value.recall and value.recall.high < overall_recall
        ]
        if weakest := max(values, key=lambda value: value.fn, default=None):
            yield Note(
                f"Recall is low where {quote_text(slice_column.column)} is {quote_text(weakest.name)}.",
                f"The detector missed {format_integer(weakest.fn)} of "
                f"{context.attack.format_count(weakest.attacks)}. Its recall there is likely "
                f"{format_range(weakest.recall, format_percent)}, against {format_percent(overall_recall)} "
                f"overall.",
            )


def _build_slice_tables(context: ReportContext) -> Iterator[Block]:
    errors = context.record.failures
    for slice_column in errors.slices:
        values, notes = slice_column.values[:MAX_SLICE_VALUES], []
        yield Heading(f"Test results by {quote_text(slice_column.column)}, with the most mistakes first")
        yield _build_slice_table(context, "Value", values)
        if any(value.unseen for value in values):
            notes.append("A value marked “new” does not occur in the training data.")
        if omitted_count := len(slice_column.values) - len(values):
            notes.append(f"record.json lists {format_count(omitted_count, 'more value')}.")
        if notes:
            yield Paragraph(" ".join(notes), "note")
    if errors.periods:
        yield Heading("Test results by period")
        yield _build_slice_table(context, "Period", errors.periods)


def _build_slice_table(context: ReportContext, first_header: str, values: Sequence[SliceResult]) -> Table:
    has_alerts = context.record.test.chosen is not None
    headers = ["Rows", "Accuracy (likely)"]
    if has_alerts:
        headers = [capitalize_first(context.attack.plural), "Missed", "Recall (likely)"]
        headers += [
            capitalize_first(context.benign.plural),
            "False positives",
            "False-positive rate (likely)",
        ]
    rows = []
    for value in values:
        cells = [truncate_text(value.name) + (" (new)" if value.unseen else "")]
        if has_alerts:
            for total, error_count, rate in (
                (value.attacks, value.fn, value.recall),
                (value.benign, value.fp, value.fpr),
            ):
                cells += [
                    format_integer(total),
                    format_integer(error_count),
                    format_interval(rate, format_percent, MISSING),
                ]
        else:
            cells += [
                format_integer(value.attacks + value.benign),
                format_interval(value.accuracy, format_percent, MISSING),
            ]
        rows.append(TableRow(cells))
    return Table([first_header, *headers], rows, "dense")


def _build_yearly_table(context: ReportContext) -> Iterator[Block]:
    record = context.record
    if not (record.data.yearly_losses or record.failures.years):
        return
    test_cells = {
        year.year: [
            format_integer(year.attacks),
            format_integer(year.missed),
            context.format_money(year.missed_loss),
        ]
        for year in record.failures.years
    }
    rows = []
    for year in record.data.yearly_losses:
        cells = [str(year.year or "no date"), format_integer(year.attacks), context.format_money(year.loss)]
        rows.append(TableRow(cells + test_cells.get(year.year, [MISSING] * 3)))
    attacks = f"{capitalize_first(context.attack.plural)} in the table"
    yield Heading("Losses by year")
    yield Table(
        [
            "Year",
            attacks,
            "Their total loss",
            "Of those, in the test",
            "Missed in the test",
            "Loss from those misses",
        ],
        rows,
        "dense",
    )


def _build_worst_row_tables(context: ReportContext) -> Iterator[Block]:
    errors = context.record.failures
    miss_title = "The costliest misses" if context.job.data.damage else "The misses that looked most harmless"
    groups = [
        BlockGroup([Heading(title), _build_worst_row_table(context, rows)])
        for title, rows in (
            (miss_title, errors.worst_misses),
            ("The false alarms that looked worst", errors.worst_false_alarms),
        )
        if rows
    ]
    if groups:
        yield BlockGroup(groups, "pair")
        yield Paragraph(
            "Rows are numbered from 0, through the input files in order. Check the labels of these rows "
            "first, because a confident mistake often turns out to be a wrong label.",
            "note",
        )


def _build_worst_row_table(context: ReportContext, errors: Sequence[MisclassifiedRow]) -> Table:
    has_damage, row_ids = any(error.damage for error in errors), context.record.row_ids
    rows = []
    for error in errors:
        cells = [
            f"{error.row} · {truncate_text(row_ids[error.row], 24)}"
            if error.row in row_ids
            else str(error.row),
            "none" if error.score is None else format_score(context.to_user_scale(error.score)),
        ]
        if has_damage:
            cells.append(MISSING if error.damage is None else context.format_money(error.damage))
        rows.append(TableRow(cells))
    return Table(["Row", "Score", *(["Loss"] if has_damage else [])], rows, "dense")


def _build_importance_blocks(context: ReportContext) -> Iterator[Block]:
    """Yield the feature importances beside an explanation."""
    if not (importances := context.record.model.feature_importances[:MAX_IMPORTANCES]):
        return
    max_importance, feature_types = importances[0].importance or 1, context.record.data.feature_types
    text_columns = {one.column for one in importances if feature_types.get(one.column) == "text"}
    rows = [
        TableRow(
            [
                truncate_text(feature.column, 28) + (" (text)" if feature.column in text_columns else ""),
                format_percent(feature.importance),
                TableCell(css_class="bar", bar_percent=round(100 * feature.importance / max_importance)),
            ]
        )
        for feature in importances
    ]
    explanation = join_sentences(
        "A column’s importance is its share of the influence on the scores, measured without the test data.",
        "A text column gets the combined importance of everything learned from its text."
        if text_columns
        else None,
        "Ask whether an attacker could easily change these columns, and whether they only reflect how the "
        "data were collected.",
        "If so, name them in data.drop and run the job again." if context.is_trained else None,
    )
    heading = Heading(f"The detector relies most on “{truncate_text(importances[0].column, 30)}”")
    table = Table(["Column", "Importance", ""], rows, "dense bars")
    yield BlockGroup([BlockGroup([heading, table]), BlockGroup([Paragraph(explanation, "aside")])], "pair")


def _build_rule_table(context: ReportContext) -> Iterator[Block]:
    if not (rules := context.record.model.rules):
        return
    is_chosen = context.record.choice.model == "tree"
    max_rules = MAX_CHOSEN_TREE_RULES if is_chosen else MAX_RULES
    rows = []
    for rule in sorted(rules, key=lambda rule: rule.row_count, reverse=True)[:max_rules]:
        conditions = " and ".join(truncate_text(condition, 90) for condition in rule.conditions) or "always"
        if context.record.data.classes:
            outcome = truncate_text(rule.predicted_class, 20)
        else:
            outcome = (context.attack if rule.predicted_class == "attack" else context.benign).singular
        statistics = format_integer(rule.row_count), format_percent(rule.precision)
        rows.append(TableRow([conditions, TableCell(outcome, "text"), *statistics]))
    tree = "the chosen decision tree" if is_chosen else "a small decision tree, as a simplified picture"
    yield Heading(f"The {'main ' if len(rules) > max_rules else ''}rules of {tree}")
    headers: list[str | TableCell] = [
        "If",
        TableCell("It predicts", "text"),
        "Training rows",
        "Share correct",
    ]
    yield Table(headers, rows, "dense prose rules")
