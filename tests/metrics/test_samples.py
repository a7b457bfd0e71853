import numpy as np
import pytest

from reportgen.metrics.samples import Prediction, ScoredSamples

ROW_COUNT = 12


@pytest.fixture
def samples():
    """Samples with a random value in every declared field."""
    rng, values = np.random.default_rng(0), {}
    for name, spec in ScoredSamples.get_column_specs().items():
        arrays = list(rng.integers(4, size=(2, ROW_COUNT)).astype(spec.dtype))
        values[name] = arrays if spec.is_list else arrays[0]
    return ScoredSamples(**values)


def test_to_columns_follows_score_table_order(samples):
    assert " ".join(samples.to_columns()) == (
        "row label score fold class predicted weight group case time period year damage existing "
        "existing_0 existing_1 shared slice_0 slice_1"
    )


def test_from_columns_inverts_to_columns(samples):
    restored = ScoredSamples.from_columns(samples.to_columns() | {"undeclared": np.zeros(ROW_COUNT)})
    for name in ScoredSamples.get_column_specs():
        np.testing.assert_array_equal(getattr(restored, name), getattr(samples, name), strict=True)


@pytest.mark.parametrize("indexer", [np.array([7, 0, 3]), np.arange(ROW_COUNT) % 3 == 0])
def test_select_subsets_every_field(samples, indexer):
    expected = {name: values[indexer] for name, values in samples.to_columns().items()}
    np.testing.assert_equal(samples.select(indexer).to_columns(), expected)


def test_with_prediction_replaces_only_the_prediction(samples):
    scores = np.linspace(0, 1, ROW_COUNT)
    expected = samples.to_columns() | {"score": scores}
    del expected["predicted"]
    np.testing.assert_equal(samples.with_prediction(Prediction(scores)).to_columns(), expected)
