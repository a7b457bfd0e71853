"""The rows' time, groups, weights, cases and duplicates, and the post-triage columns."""

from collections.abc import Iterator

from reportgen.formatting import (
    format_count,
    format_integer,
    format_interval,
    format_list,
    format_percent,
    format_significant,
    truncate_text,
)
from reportgen.report.context import ReportContext, join_sentences, quote_text
from reportgen.report.sections.sample_notes import format_duration, has_weights
from reportgen.report.view import MISSING, Block, Note, Table, TableRow
from reportgen.schema.dataset import BetterSplit, ColumnExclusion, DataSummary, RoleColumn, RowExclusion
from reportgen.schema.model import ColumnAblation
from reportgen.schema.reasons import SPLIT_OBSTACLE_PHRASES


def build_role_notes(context: ReportContext) -> Iterator[Note]:
    """Yield a note for each role that a column has, and for what became of duplicates."""
    data = context.record.data
    is_split = context.record.monitoring is None
    if data.time:
        effect = None
        if data.is_split_by_time and is_split:
            verb = "train" if context.is_trained else "tune"
            effect = f"Older rows {verb} the detector and newer rows judge it."
        yield _build_role_note("time", data.time, "gives the time of each row", effect)
    if data.group:
        effect = "Rows that share a value count as related, which widens the likely ranges."
        yield _build_role_note("group", data.group, "groups the rows", effect)
    if has_weights(data):
        yield _build_weight_note(context)
    if data.case_columns:
        window = (
            f", within a window of {format_duration(data, data.case_window)}," if data.case_window else ""
        )
        yield Note(
            "Cases.",
            f"Rows with the same {format_list(map(quote_text, data.case_columns))}{window} are one case, "
            "which an analyst handles once."
            + " No case is divided between training and the test."
            * is_split,
        )
    if text := _describe_duplicates(data):
        yield Note("Duplicates.", text)
    if data.better_split:
        yield Note(
            "Another split would give a larger test.", _describe_better_split(context, data.better_split)
        )


def _build_role_note(key: str, role: RoleColumn, predicate: str, effect: str | None) -> Note:
    """`key` is the role's key in [data]."""
    obstacle = detection = None
    if role.obstacle:
        obstacle = f"The test was not split by this column, because {SPLIT_OBSTACLE_PHRASES[role.obstacle]}."
    if role.is_detected:
        detection = f"The column was detected automatically; set data.{key} = false to turn that off."
    text = join_sentences(f"The column {quote_text(role.column)} {predicate}.", effect, obstacle, detection)
    return Note({"time": "Time.", "group": "Groups.", "weight": "Weights."}[key], text)


def _build_weight_note(context: ReportContext) -> Note:
    data, effect = context.record.data, None
    if data.weighted_attack_share:
        share = format_interval(data.weighted_attack_share, format_percent)
        effect = f"With the weights, {context.attack.plural} make up {share} of the data."
    predicate = "how many production rows each row stands for"
    if data.weight:
        return _build_role_note("weight", data.weight, f"says {predicate}", effect)
    return Note("Weights.", join_sentences(f"The weights of the input files say {predicate}.", effect))


def _describe_duplicates(data: DataSummary) -> str:
    sentences = []
    if removed_count := data.rows_set_aside.get(RowExclusion.DUPLICATE):
        subject = format_count(
            removed_count, "row was a copy of another and was", "rows were copies of others and were"
        )
        sentences.append(f"{subject} removed.")
    if data.clustered_duplicate_rows:
        sentences.append(
            f"{format_count(data.clustered_duplicate_rows, 'row repeats', 'rows repeat')} the values of an "
            "earlier row. Such rows keep their frequency, but are not counted as independent evidence."
        )
    if data.recurring_rows:
        sentences.append(
            f"{format_integer(data.recurring_rows)} rows belong to patterns so frequent that they were taken "
            "for recurring events, which appear in both training and the test."
        )
    if data.coarse:
        sentences.append("The columns take so few values that identical rows were taken for separate events.")
    return join_sentences(*sentences)


def _describe_better_split(context: ReportContext, split: BetterSplit) -> str:
    method = "at random" if split.column is None else f"by {quote_text(split.column)} (data.{split.method})"
    groups = f", in {format_count(split.test_groups, 'group')}" if split.test_groups else ""
    return (
        f"Splitting {method} would put {context.attack.format_count(split.test_attacks)} in the test{groups}."
    )


def build_post_triage_blocks(context: ReportContext) -> Iterator[Block]:
    """Yield the columns excluded as post-triage leaks, with the validation result with and without each."""
    excluded, ablations = context.record.data.excluded, context.record.model.column_ablations
    if not (
        columns := [name for name, reason in excluded.items() if reason == ColumnExclusion.LEAK_POST_TRIAGE]
    ):
        return
    subject = "Each" if len(columns) > 1 else "It"
    yield Note(
        f"{format_list(map(quote_text, columns), 4)} may be filled in after triage.",
        f"{subject} is empty far more often for one class than for the other, so it was left out. A detector "
        "that learns from such a column looks good in a test, and then fails in production, where the value "
        "does not exist yet. If the value is really known when the detector runs, name the column in "
        "data.keep.",
    )
    if ablations:
        headers = ["On the validation data", "Recall without it", "Recall with it"]
        headers += [
            "False-positive rate without it",
            "False-positive rate with it",
            "Cost with it, against without",
        ]
        yield Table(headers, list(map(_build_ablation_row, ablations)), "ablations dense")


def _build_ablation_row(ablation: ColumnAblation) -> TableRow:
    included, excluded = ablation.with_column, ablation.without_column
    rates = excluded.recall, included.recall, excluded.fpr, included.fpr
    return TableRow(
        [
            truncate_text(ablation.column),
            *(MISSING if rate is None else format_percent(rate) for rate in rates),
            f"{format_significant(included.cost / excluded.cost, 2)}×" if excluded.cost else MISSING,
        ]
    )
