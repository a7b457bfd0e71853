"""Compares a record's metrics with those recomputed from the stored scores."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import pandas as pd

from reportgen.schema.documents import Document
from reportgen.schema.migrations import parse_document
from reportgen.schema.record import Record
from reportgen.store.layout import PRODUCTION_FILE, RECORD_FILE, SCORES_FILE
from reportgen.store.production import deserialize_production_scores
from reportgen.store.provenance import RENDERING_PACKAGES, find_changed_versions
from reportgen.store.reader import IntegrityError, StoredRun
from reportgen.store.score_table import deserialize_score_table, parse_score_table, select_split
from reportgen.verification import format_1
from reportgen.verification.mismatches import Mismatch, find_mismatches, format_mismatches
from reportgen.verification.results import CheckUnavailableError
lazy from reportgen.evaluation.evaluator import evaluate_scores
lazy from reportgen.evaluation.monitoring import evaluate_frozen_scores
lazy from reportgen.metrics.cases import aggregate_cases
lazy from reportgen.metrics.context import EvaluationContext
lazy from reportgen.metrics.production import ProductionPredictions
lazy from reportgen.protocols import get_protocol
lazy from reportgen.selection.selector import select_detector
lazy from reportgen.training.backtest_decay import analyze_costs

# By superseded record format: (unmigrated record, score table) -> the keys that can be recomputed.
LEGACY_RECOMPUTERS: dict[int, Callable[[Document, pd.DataFrame], Document]] = {1: format_1.recompute_metrics}
# Key paths that follow from the scores and the recorded threshold alone, in every version of one format.
INVARIANT_KEY_PATH = re.compile(
    r"data\.test|test\.(matrix|roc_auc|chosen\.([tf][pn]$|\w+\.value))"
    r"|daily\.chosen\.(alerts|misses|analysts|cost)\.value"
)

type ProductionHalves = tuple[ProductionPredictions, ProductionPredictions] | None  # Selection, test.


def check_metrics(run: StoredRun) -> None:
    """Repeat the evaluation of a run in the current format and, if it trained, its selection."""
    record = run.record
    with _translate_computation_errors(run):
        score_table = deserialize_score_table(run.read_file(SCORES_FILE))
        mismatches = _compare_results(run, score_table, should_reselect=record.monitoring is None)
        if not mismatches:
            return
        changed_packages = find_changed_versions(record.versions, ignored=RENDERING_PACKAGES)
        errors = mismatches
        if changed_packages:  # Other software may select differently, so evaluate the recorded choice.
            candidates = _compare_results(run, score_table, should_reselect=False)
            errors = [mismatch for mismatch in candidates if INVARIANT_KEY_PATH.match(mismatch.key_path)]
    if errors:
        raise IntegrityError(run.path, format_mismatches(errors))
    raise CheckUnavailableError(
        "the counts and daily figures at the chosen threshold match, but the installed software "
        f"({', '.join(changed_packages)}) computes others differently: {format_mismatches(mismatches)}"
    )


def check_legacy_metrics(run: StoredRun) -> None:
    """Recompute the point estimates of a run in a superseded format, with that format's own arithmetic."""
    recompute_metrics = LEGACY_RECOMPUTERS[run.format]
    with _translate_computation_errors(run):
        document = parse_document(run.read_file(RECORD_FILE))
        recomputed = recompute_metrics(document, deserialize_score_table(run.read_file(SCORES_FILE)))
    if mismatches := list(find_mismatches(document, recomputed, is_partial=True)):
        raise IntegrityError(run.path, format_mismatches(mismatches))


@contextmanager
def _translate_computation_errors(run: StoredRun) -> Iterator[None]:
    try:
        yield
    except IntegrityError, MemoryError:
        raise
    except Exception as error:  # Edited scores or settings can raise any exception type.
        detail = f"no metrics can be computed from {SCORES_FILE} and the job ({error!r})"
        raise IntegrityError(run.path, detail) from error


def _compare_results(run: StoredRun, score_table: pd.DataFrame, *, should_reselect: bool) -> list[Mismatch]:
    """Evaluate on the test rows; with `should_reselect`, first repeat the selection."""
    record = run.record
    context = EvaluationContext.from_job(record.job, record.assumed, record.data)
    production = None
    if PRODUCTION_FILE in run.optional_files:
        production = deserialize_production_scores(run.read_file(PRODUCTION_FILE))
    if record.monitoring:
        recomputed = _recompute_evaluation(record, context, score_table, production)
    else:
        recomputed = _recompute_training(
            record, context, score_table, production, should_reselect=should_reselect
        )
    test = select_split(score_table, "test")
    attack_count = int(test.is_attack.sum())
    test_size = {"rows": len(test), "attacks": attack_count, "benign": len(test) - attack_count}
    if test.case is not None:
        is_attack_case = aggregate_cases(test).is_attack
        test_size |= {"cases": len(is_attack_case), "attack_cases": int(is_attack_case.sum())}
    partial_keys = {"data": {"test": set(test_size)}} | (
        {"monitoring": {"comparison"}} if record.monitoring else {}
    )
    recorded = record.model_dump(include={**dict.fromkeys(recomputed, True), **partial_keys})
    return list(find_mismatches(recorded, recomputed | {"data": {"test": test_size}}))


def _recompute_training(
    record: Record,
    context: EvaluationContext,
    score_table: pd.DataFrame,
    production: ProductionHalves,
    *,
    should_reselect: bool,
) -> Document:
    predictions, test, baseline_predictions = parse_score_table(score_table, record.validation.candidates)
    selection = None
    if should_reselect:
        predictions = replace(predictions, production=production[0] if production else None)
        selection = select_detector(context, predictions, get_protocol(record.job).selection)
    evaluation = evaluate_scores(
        context,
        selection or record,
        predictions.get_scored_samples(record.validation.chosen_index),
        test,
        record.created,
        record.baseline.reference_run if record.baseline else None,
        baseline_predictions,
        production[1] if production else None,
    )
    recomputed = (selection.model_dump() if selection else {}) | evaluation.model_dump()
    if (backtest := record.backtest).periods:
        job = record.job
        analysis = analyze_costs(
            backtest.periods, backtest.costs, job.costs.retraining, job.selection.confidence
        )
        recomputed["backtest"] = analysis.model_dump()
    return recomputed


def _recompute_evaluation(
    record: Record, context: EvaluationContext, score_table: pd.DataFrame, production: ProductionHalves
) -> Document:
    validation, original, test = (
        select_split(score_table, name) for name in ("validation", "original", "test")
    )
    evaluation, comparison = evaluate_frozen_scores(
        context, record, validation, original, test, record.created, production[1] if production else None
    )
    return evaluation.model_dump() | {"monitoring": {"comparison": comparison.model_dump()}}
