"""Checks on the columns: what a model could learn that will not hold in production."""

from collections.abc import Sized

from reportgen.dataset.checks.base import (
    NOT_TRAINED,
    CheckContext,
    CheckOutcome,
    CheckPassed,
    CheckSkipped,
    CheckWarning,
    define_check,
)
from reportgen.formatting import format_count, format_list, format_names, format_whole_percent, quote_name
from reportgen.schema.dataset import ColumnExclusion, ExistingDetector
from reportgen.schema.job_types import ScoreDirection

_SERIOUS_NEAR_LEAK_ACCURACY = 0.98


@define_check(
    "identifiers",
    title="Identifier columns",
    advice="To let the detector use such a column, list it in data.keep.",
)
def check_identifiers(context: CheckContext) -> CheckOutcome:
    identifiers = context.selection.identifiers
    if not context.is_trained:
        return NOT_TRAINED
    if not identifiers:
        return CheckPassed("No column looks like a row counter, a hash, an address or a file name.")
    subject = format_count(
        len(identifiers), "column looks like an identifier", "columns look like identifiers"
    )
    finding = f"{subject}: {format_names(identifiers)}."
    if identifiers.keys() & context.summary.feature_types.keys():
        detail = f"{finding} The textbook protocol keeps every column, so the detector may memorise rows."
        return CheckWarning("The detector was trained on identifiers", detail, is_serious=True)
    return CheckWarning(
        "Identifier columns were left out",
        f"{finding} The detector does not use {_get_pronoun(identifiers)}.",
    )


@define_check(
    "leaks",
    title="Columns that give the label away",
    advice="If such a column is known before an item is judged, list it in data.keep.",
)
def check_leaks(context: CheckContext) -> CheckOutcome:
    leaks = list(context.leakage.leaks)
    if not context.is_trained:
        return NOT_TRAINED
    if retained := [name for name in leaks if name in context.summary.feature_types]:
        cause = (
            "data.keep" if set(retained) <= set(context.selection.kept_columns) else "the textbook protocol"
        )
        detail = (
            f"{_describe_leaks(context, retained)} The detector uses {_get_pronoun(retained)} because of "
            f"{cause}, so the results may be far too good."
        )
        return CheckWarning("The detector may be reading the answer", detail, is_serious=True)
    if leaks:
        title = format_count(
            len(leaks),
            "column was left out because it may reveal the label",
            "columns were left out because they may reveal the label",
        )
        return CheckWarning(
            title, f"{_describe_leaks(context, leaks)} The detector does not use {_get_pronoun(leaks)}."
        )
    return CheckPassed("No column gives the label away by itself.")


@define_check(
    "near-leaks",
    title="Columns that nearly give the label away",
    advice="If such a column is not known before an item is judged, list it in data.drop.",
)
def check_near_leaks(context: CheckContext) -> CheckOutcome:
    accuracies = context.leakage.near_leaks
    if not context.is_trained:
        return NOT_TRAINED
    if not accuracies:
        return CheckPassed("No column that the detector uses comes close to giving the label away.")
    columns = [
        f"{quote_name(name)} ({format_whole_percent(accuracy)})" for name, accuracy in accuracies.items()
    ]
    return CheckWarning(
        format_count(
            len(columns), "column nearly gives the label away", "columns nearly give the label away"
        ),
        f"One column is enough to label most rows correctly: {format_list(columns, max_items=3)}. That may "
        "be a strong sign of an attack, or a trace of how the rows were collected.",
        is_serious=any(
            accuracy >= _SERIOUS_NEAR_LEAK_ACCURACY and name not in context.job.data.keep
            for name, accuracy in accuracies.items()
        ),
    )


@define_check(
    "columns-by-file", title="Columns of the files", advice="Export every file with the same columns."
)
def check_unshared_columns(context: CheckContext) -> CheckOutcome:
    columns = context.summary.unshared_columns
    if not columns:
        return CheckPassed("No column was lost when the files were combined.")
    subject = format_count(len(columns), "column is", "columns are")
    detail = f"{subject} missing from some files and could not be used: {format_names(columns)}."
    return CheckWarning("The files have different columns", detail)


@define_check(
    "missing-values", title="Missing values", advice="Check that production leaves the same cells empty."
)
def check_missing_values(context: CheckContext) -> CheckOutcome:
    missing_count, text_counts = context.summary.missing_cells, context.non_numeric_counts
    total = f"{format_count(missing_count, 'cell is', 'cells are')} empty or not a usable value."
    if not text_counts:
        return CheckPassed(total if missing_count else "No cell is empty.")
    subject = format_count(sum(text_counts.values()), "cell holds", "cells hold")
    detail = f"{subject} text in a column of numbers ({format_names(text_counts)}), which counts as empty."
    return CheckWarning("Some columns of numbers contain text", f"{detail} In all, {total}")


@define_check("unseen-categories", title="New categories", advice="Retrain when new values become common.")
def check_unseen_categories(context: CheckContext) -> CheckOutcome:
    row_count = context.summary.unseen_category_rows
    if "category" not in context.summary.feature_types.values():
        return CheckSkipped("No feature is a category.")
    if not row_count:
        return CheckPassed("Every category in the test rows also occurs in training.")
    subject = format_count(row_count, "test row has", "test rows have")
    detail = f"{subject} a category that the detector never saw in training."
    return CheckWarning("The test rows have new categories", detail)


@define_check(
    "existing-scores",
    title="Existing scores",
    advice="Check the exported scores, and state in data.score_direction which end means an attack.",
)
def check_existing_scores(context: CheckContext) -> CheckOutcome:
    detector = context.summary.existing_detector
    if detector is None:
        return CheckSkipped("No existing detector is given.")
    config = context.job.data
    missing = _describe_missing_scores(detector)
    configured: list[ScoreDirection | None] = config.list_by_score_column(config.score_direction)
    directions = zip(detector.column_detectors, configured, strict=False)
    if inverted := [
        member.column for member, given in directions if member.direction == "lower" and not given
    ]:
        detail = (
            f"Attacks have the lower values of {format_names(inverted)}, "
            f"so a low value was taken to mean an alert. {missing}"
        ).rstrip()
        return CheckWarning("The existing detector's scores seem to be inverted", detail, is_serious=True)
    if missing:
        return CheckWarning("Some rows have no score", missing)
    return CheckPassed("Every row has a score.")


def _describe_missing_scores(detector: ExistingDetector) -> str:
    """Return a sentence on the rows without a score; "" if there are none."""
    if counts := [
        f"{quote_name(member.column)} on {format_count(member.missing_count, 'row')}"
        for member in detector.members
        if member.missing_count
    ]:
        return f"A detector never alerts where it has no score: {format_list(counts)}."
    phrases = "row has no score and never alerts.", "rows have no score and never alert."
    return format_count(detector.missing_count, *phrases) if detector.missing_count else ""


def _describe_leaks(context: CheckContext, columns: list[str]) -> str:
    late = [name for name in columns if context.leakage.leaks[name] == ColumnExclusion.LEAK_POST_TRIAGE]
    sentences = []
    if direct := [name for name in columns if name not in late]:
        verb = "gives" if len(direct) == 1 else "each give"
        sentences.append(f"{format_names(direct)} {verb} the label away.")
    if late:
        sentences.append(
            f"{format_names(late)} {'is' if len(late) == 1 else 'are'} empty far more often for one class "
            "than for the other, as happens when analysts fill in a field after triage."
        )
    return " ".join(sentences)


def _get_pronoun(items: Sized) -> str:
    return "it" if len(items) == 1 else "them"
