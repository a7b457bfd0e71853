"""`verify --data`: compares the stored production scores with those that the inputs and the model give."""

import numpy as np

from reportgen.metrics.production import ProductionScores
from reportgen.metrics.samples import ScoredSamples
from reportgen.models.detector import Detector
from reportgen.production.scoring import count_production_scores
from reportgen.production.table import ProductionTable
from reportgen.schema.job import Job
from reportgen.store.layout import PRODUCTION_FILE
from reportgen.store.production import deserialize_production_scores
from reportgen.store.reader import StoredRun

SCORE_TOLERANCE = 1e-6  # Relative, as for the test scores.
# Relative. Levels are merged within this error, and rounding may change which of them are retained.
COUNT_TOLERANCE = 0.002


def compare_production_scores(
    run: StoredRun, job: Job, detector: Detector, validation_rows: ScoredSamples
) -> str | None:
    """Score `job.data.production` again. Describe the difference from the stored counts, if any."""
    record = run.record
    table = ProductionTable(job.data.production, job, record.data)
    counts = count_production_scores(table, detector, validation_rows, record.choice)
    stored_halves = deserialize_production_scores(run.read_file(PRODUCTION_FILE))
    for is_test, stored_half in zip((False, True), stored_halves, strict=True):
        rebuilt_half = counts.summarize_half(record.choice, job.selection.confidence, is_test=is_test)
        if not all(map(_have_equal_counts, stored_half, rebuilt_half, strict=True)):
            return f"the production rows give other scores than those in {PRODUCTION_FILE}"
    return None


def _have_equal_counts(stored: ProductionScores | None, rebuilt: ProductionScores | None) -> bool:
    if stored is None or rebuilt is None:
        return stored is rebuilt
    is_covered = _covers_counts(stored, rebuilt) and _covers_counts(rebuilt, stored)
    return is_covered and stored.item_count == rebuilt.item_count


def _covers_counts(first: ProductionScores, second: ProductionScores) -> bool:
    """Return whether `first` flags at least as many items as `second` at each level, within tolerance."""
    counts = first.count_flagged(second.scores - SCORE_TOLERANCE * np.abs(second.scores))
    return bool((counts >= second.count_flagged(second.scores) * (1 - COUNT_TOLERANCE)).all())
