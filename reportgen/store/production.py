"""production.csv.gz: the score distributions of the unlabelled production rows. The encoding is lossless."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.metrics.production import ProductionPredictions, ProductionScores
from reportgen.schema.dataset import Source
from reportgen.store.score_table import deserialize_score_table, serialize_score_table

SPLIT_NAMES = ("validation", "test")
DETECTOR_NAMES = ("chosen", "existing")


class ProductionResult(NamedTuple):
    """The inputs of `data.production`, and the scores of the halves that serve selection and the test."""

    sources: list[Source]
    selection: ProductionPredictions
    test: ProductionPredictions


def serialize_production_scores(selection: ProductionPredictions, test: ProductionPredictions) -> bytes:
    """Return one row per half, detector and score level. The last level of each has the unscored items."""
    frames = [
        pd.DataFrame(
            {
                "split": split_name,
                "detector": detector_name,
                "score": np.append(scores.scores, np.nan),
                "count": np.append(scores.counts, scores.item_count - scores.counts.sum()).astype(np.int64),
                "design_effect": float(scores.design_effect),
            }
        )
        for split_name, half in zip(SPLIT_NAMES, (selection, test), strict=True)
        for detector_name, scores in zip(DETECTOR_NAMES, half, strict=True)
        if scores is not None
    ]
    return serialize_score_table(pd.concat(frames, ignore_index=True))


def deserialize_production_scores(content: bytes) -> tuple[ProductionPredictions, ProductionPredictions]:
    """Invert `serialize_production_scores`. Raises KeyError if a half or a column is missing."""
    groups = deserialize_score_table(content).groupby(["split", "detector"], observed=True)
    scores = {key: _parse_levels(levels) for key, levels in groups}
    selection, test = (
        ProductionPredictions(scores[name, "chosen"], scores.get((name, "existing"))) for name in SPLIT_NAMES
    )
    return selection, test


def _parse_levels(levels: pd.DataFrame) -> ProductionScores:
    scored = levels[levels["score"].notna()]
    return ProductionScores(
        scores=scored["score"].to_numpy(np.float64),
        counts=scored["count"].to_numpy(np.int64),
        item_count=int(levels["count"].sum()),
        design_effect=float(levels["design_effect"].iloc[0]),
    )
