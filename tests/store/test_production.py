import numpy as np
import pytest

from reportgen.metrics.production import ProductionPredictions, ProductionScores
from reportgen.store.production import deserialize_production_scores, serialize_production_scores


def make_scores(rng, level_count):
    levels = np.unique(rng.normal(size=level_count) * 10.0 ** rng.integers(-300, 300, level_count))[::-1]
    counts = rng.integers(1, 2**40, len(levels))
    return ProductionScores(
        levels, counts, int(counts.sum() + rng.integers(3)), rng.choice([1, 1 + rng.random()])
    )


@pytest.mark.parametrize("level_count", [0, 1, 200])
@pytest.mark.parametrize("has_existing", [False, True])
def test_serialize_production_scores_random_distributions_round_trip(level_count, has_existing):
    rng = np.random.default_rng(level_count)
    halves = [
        ProductionPredictions(*(make_scores(rng, level_count) for _ in range(1 + has_existing)))
        for _ in range(2)
    ]
    restored = deserialize_production_scores(serialize_production_scores(*halves))
    for expected_half, half in zip(halves, restored, strict=True):
        for expected, actual in zip(expected_half, half, strict=True):
            np.testing.assert_equal(actual and vars(actual), expected and vars(expected))
