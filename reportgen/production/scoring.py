"""Scores the production rows, and reduces each half of their items to `ProductionPredictions`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reportgen.metrics.cases import aggregate_cases
from reportgen.metrics.production import ProductionPredictions, ProductionScores
from reportgen.metrics.samples import ScoredSamples
from reportgen.models.detector import Detector
from reportgen.models.parallel import TaskExecutor
from reportgen.production.case_reducer import CaseReducer
from reportgen.production.score_summary import GroupCounter, ScoreAccumulator, select_probe_thresholds
from reportgen.production.table import ProductionTable
from reportgen.schema.selection import DetectorChoice


class ProductionCounts:
    """The scores of both halves of `table`, by detector.

    `validation_rows` and the preliminary `choice` set the thresholds at which groups are compared.
    """

    def __init__(
        self, table: ProductionTable, validation_rows: ScoredSamples, choice: DetectorChoice
    ) -> None:
        self._table = table
        cases = aggregate_cases(validation_rows)
        benign = cases.select(~cases.is_attack)
        self._benign = {"detector": benign}  # By field of ITEM_DTYPE.
        if table.has_existing_scores:
            self._benign["existing"] = benign.with_existing_scores()
        self._accumulators = {
            (name, is_test): ScoreAccumulator(
                select_probe_thresholds(samples.score, _get_threshold(choice, name))
            )
            for name, samples in self._benign.items()
            for is_test in (False, True)
        }

    def add_items(self, items: np.ndarray) -> None:
        """Count `items`, which are complete cases or rows, of ITEM_DTYPE."""
        unit_keys = self._table.get_sampling_units(items)
        is_test_item = self._table.assign_halves(unit_keys)
        for (name, is_test), accumulator in self._accumulators.items():
            mask = is_test_item == is_test
            accumulator.add_scores(items[name][mask], unit_keys[mask] if self._table.has_groups else None)

    def summarize_half(
        self, choice: DetectorChoice, confidence: float, *, is_test: bool
    ) -> ProductionPredictions:
        """Return one half's counts, with the design effects at the thresholds of `choice`."""

        def summarize_detector(name: str) -> ProductionScores:
            threshold = _get_threshold(choice, name)
            scores = self._accumulators[name, is_test].summarize_scores(threshold, confidence)
            if self._table.has_groups or self._table.summary.group is None:
                return scores
            design_effect = infer_design_effect(self._benign[name], threshold, scores.item_count)
            return replace(scores, design_effect=design_effect)

        return ProductionPredictions(*map(summarize_detector, self._benign))


def count_production_scores(
    table: ProductionTable,
    detector: Detector,
    validation_rows: ScoredSamples,
    choice: DetectorChoice,
    executor: TaskExecutor | None = None,
    on_progress: Callable[[int], None] | None = None,
) -> ProductionCounts:
    """Score every row of `table` with `detector` on `executor`. `on_progress` receives the rows done."""
    counts, row_count = ProductionCounts(table, validation_rows, choice), 0
    with CaseReducer() as reducer:
        add_rows = reducer.add_rows if table.summary.case_columns else counts.add_items
        for batch, rows in table.iter_batches():
            existing_scores = batch.existing_scores
            rows["detector"] = detector.predict(batch.features, existing_scores, executor=executor).score
            rows["existing"] = np.nan if existing_scores is None else existing_scores
            add_rows(rows)
            row_count += len(rows)
            if on_progress:
                on_progress(row_count)
        for cases in reducer.iter_cases():
            counts.add_items(cases)
    return counts


def infer_design_effect(samples: ScoredSamples, threshold: float | None, item_count: int) -> float:
    """Return the design effect of `item_count` items from as many groups as `samples` has (Kish's formula).

    This is for production rows without the group column, whose groups cannot be counted.
    """
    assert samples.cluster is not None
    sizes = np.bincount(samples.cluster)
    mean_size = np.square(sizes).sum() / max(len(samples), 1)
    if mean_size <= 1:
        return 1.0
    counter = GroupCounter(select_probe_thresholds(samples.score, threshold))
    counter.add_scores(samples.score, samples.cluster.astype(np.uint64))
    correlation = min((counter.estimate_design_effect(threshold) - 1) / (mean_size - 1), 1)
    return float(1 + max(mean_size * item_count / len(samples) - 1, 0) * correlation)


def _get_threshold(choice: DetectorChoice, detector_name: str) -> float | None:
    return choice.threshold if detector_name == "detector" else choice.options.get("existing")
