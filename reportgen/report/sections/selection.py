"""The section on model and threshold selection."""

from collections.abc import Iterator

from reportgen.formatting import (
    capitalize_first,
    format_amount,
    format_count,
    format_exact,
    format_exact_percent,
    format_integer,
    format_list,
    format_percent,
    format_significant,
    truncate_text,
)
from reportgen.report.context import ReportContext, get_model_name, join_sentences
from reportgen.report.sections.constraints import build_constraint_blocks
from reportgen.report.sections.retraining import build_skipped_backtest_note
from reportgen.report.sections.wording import is_candidate_recommended
from reportgen.report.view import (
    MISSING,
    Block,
    Heading,
    Note,
    Paragraph,
    ReportSection,
    Table,
    TableCell,
    TableRow,
)
from reportgen.schema.selection import CandidateSummary

CANDIDATE_HEADERS = ("Model", "Weight", "Accuracy", "Precision", "Recall", "F1", "Seconds to train")


def build_selection_section(context: ReportContext) -> ReportSection | None:
    """Return why the model was chosen, the candidates and the constraints; None for an evaluation."""
    if context.record.monitoring:
        return None
    blocks = (
        *_build_notes(context),
        *build_skipped_backtest_note(context),
        *_build_candidate_table(context),
        *build_constraint_blocks(context),
    )
    return ReportSection("selection", "How the detector was chosen", blocks)


def _build_notes(context: ReportContext) -> Iterator[Note]:
    if (chosen := context.chosen_candidate) is None:
        return
    weight = "" if chosen.weight == 1 else f", trained with a weight of {format_exact(chosen.weight)}"
    title = (
        "No model was trained."
        if context.is_score_only
        else f"The chosen model is {get_model_name(chosen.model)}, which was trained elsewhere."
        if not context.is_trained
        else f"The chosen model is {get_model_name(chosen.model)}{weight}."
    )
    yield Note(title, join_sentences(_describe_selection_reason(context), _describe_subsampling(context)))
    similar_models = dict.fromkeys(
        get_model_name(candidate.model)
        for candidate in context.record.validation.candidates
        if candidate.within_noise and candidate.model != chosen.model
    )
    if similar_models:
        yield Note(
            "The choice was close.",
            f"With other data, {format_list(similar_models)} might have come first.",
        )
    if not context.is_textbook_choice:
        yield Note("How it was validated.", _describe_validation_method(context))


def _describe_selection_reason(context: ReportContext) -> str:
    if context.is_score_only:
        return "Only a threshold for the existing detector’s scores was chosen, on the validation data."
    floor = format_exact_percent(context.record.choice.recall_floor)
    return {
        "alone": "It was the only candidate that gave a result.",
        "cost": "It had the lowest cost on the validation data.",
        "constraints": "A cheaper candidate was less certain to meet your limits on the validation data.",
        "tie": "It cost the same as another candidate on the validation data. A tie goes to the model that "
        "ranks the rows better, then to boosted trees, and then to the first in the list.",
        "textbook": "The textbook protocol takes the weight with the highest recall at a threshold of 0.50 "
        f"on the validation data. It then takes the threshold with the fewest false alarms that catches "
        f"{floor}, or the one that catches the most if none does. It ignores costs.",
    }[context.record.validation.selection_reason]


def _describe_subsampling(context: ReportContext) -> str | None:
    model = context.record.model
    if model.sampled_from_rows is None:
        return None
    return (
        f"The detector learned from a sample of about {format_integer(model.training_rows)} of the "
        f"{format_integer(model.sampled_from_rows)} training rows. The sample thins out the most common "
        "classes first. Every validation and test row was still scored."
    )


def _describe_validation_method(context: ReportContext) -> str:
    validation = context.record.validation
    rows = context.row.format_count(validation.attacks + validation.benign)
    if context.is_score_only:
        method = f"The threshold was chosen on {rows}."
    elif not context.is_trained:
        method = (
            f"The model was used exactly as given, and only its threshold was chosen, on {rows}. Its "
            "training data are not known here, so they may include some of those, or some of the test."
        )
    elif validation.method == "folds":
        models = format_count(context.record.model.ensemble_size, "model")
        method = (
            f"Each of {rows} was scored by a model that had not seen it. The final detector combines "
            f"{models}."
        )
    else:
        method = f"{rows} were held out of training, and the model was not trained again afterwards."
    return f"{method} The choice was recorded before any test data were scored."


def _build_candidate_table(context: ReportContext) -> Iterator[Block]:
    validation, chosen = context.record.validation, context.chosen_candidate
    if chosen is None or context.is_score_only:
        return
    has_finalists = validation.method == "folds" and any(
        candidate.final_cost is not None and not candidate.chosen for candidate in validation.candidates
    )
    rows = [
        _build_candidate_row(context, one, chosen, has_finalists=has_finalists)
        for one in validation.candidates
    ]
    policy = "always predict the most common class" if context.record.data.classes else "never alert"
    label = TableCell(f"No model: {policy}", column_span=len(CANDIDATE_HEADERS))
    cost = _format_cost_ratio(validation.majority_class_cost, chosen.cost)
    rows.append(TableRow([label, cost, *([MISSING] if has_finalists else [])]))
    measure = "Relative cost" if context.has_monetary_costs else "Relative errors"
    headers = [*CANDIDATE_HEADERS, measure, *(["In the final round"] if has_finalists else [])]
    yield Heading(
        f"Every candidate was tried on the same {format_count(validation.screening_rows, 'validation row')}"
    )
    yield Table(headers, rows, "candidates dense")
    yield Paragraph(join_sentences(*_list_candidate_footnotes(context, has_finalists=has_finalists)), "note")


def _format_cost_ratio(cost: float | None, chosen_cost: float | None) -> str:
    """A validation cost is shown as a ratio, so that the chosen option has only its test price."""
    if cost is None or chosen_cost is None:
        return MISSING
    if not chosen_cost:
        return "higher" if cost else "1.00×"
    ratio = cost / chosen_cost
    return f"{ratio:.2f}×" if ratio < 10 else f"{format_significant(ratio)}×"


def _build_candidate_row(
    context: ReportContext, candidate: CandidateSummary, chosen: CandidateSummary, *, has_finalists: bool
) -> TableRow:
    name, weight = capitalize_first(get_model_name(candidate.model)), format_exact(candidate.weight)
    if candidate.cost is None:
        error = truncate_text(candidate.error or "it gave no result", 160)
        return TableRow(
            [name, weight, TableCell(f"Training failed: {error}", "text", 7 if has_finalists else 6)]
        )
    cells = [
        name + (" ✓" if candidate.chosen else " ≈" if candidate.within_noise else ""),
        weight,
        *map(format_percent, (candidate.accuracy, candidate.precision, candidate.recall, candidate.f1)),
        format_amount(candidate.fit_seconds),
        _format_cost_ratio(candidate.cost, chosen.cost),
    ]
    if has_finalists:
        cells.append(_format_cost_ratio(candidate.final_cost, chosen.final_cost))
    return TableRow(cells, candidate.chosen and is_candidate_recommended(context))


def _list_candidate_footnotes(context: ReportContext, *, has_finalists: bool) -> Iterator[str]:
    record = context.record
    yield "✓ marks the chosen model, and ≈ a model that was not clearly worse."
    yield f"{'Costs' if context.has_monetary_costs else 'Errors'} are multiples of the chosen model’s."
    if record.data.has_attacks and (context.is_trained or len(record.validation.candidates) > 1):
        yield f"The weight is how many times each {context.attack.singular} counts in training."
    if record.data.classes:
        yield "Precision, recall and F1 are averages over the classes."
    elif not context.is_textbook_choice:
        limits = " within your limits" if record.choice.constraints else ""
        yield f"Each model is shown at its own best threshold{limits}."
    if has_finalists:
        yield (
            "The best candidates went on to a final round on all the validation data, which decided the "
            "choice."
        )
    subsamples: dict[str, tuple[int, int]] = {}
    for candidate in record.validation.candidates:
        if candidate.sampled_rows and candidate.sampled_from_rows:
            subsamples.setdefault(candidate.model, (candidate.sampled_rows, candidate.sampled_from_rows))
    for model, (sample_size, row_count) in sorted(subsamples.items()):
        yield (
            f"{capitalize_first(get_model_name(model))} learned from a sample of about "
            f"{format_integer(sample_size)} of {format_integer(row_count)} rows."
        )
