"""Synthetic rows stored with their scores, to detect a library that scores a model differently."""

import logging

import numpy as np
import pandas as pd

from reportgen.exceptions import InputError
from reportgen.models.detector import Detector, EnsembleDetector, ModelDetector
from reportgen.models.encoding import FeatureEncoder, TextInput
from reportgen.models.validation import State, get_array, get_strings
lazy from reportgen.models.estimator_structure import find_fitted_categories
lazy from reportgen.models.table_detector import TableDetector

logger = logging.getLogger(__name__)

PROBE_ROW_COUNT = 16
PROBE_TOLERANCE = 1e-4  # Absolute. Float32 logarithms differ in the last bit between processors.
MISSING_FRACTION = 0.1
WORDS_PER_TEXT = 5
# Short fragments in several scripts, which share n-grams with most training text.
PROBE_WORDS = ["the", "in", "Error", "http://www.", ".com/", "cmd.exe", "-a", "10", "qx7z", "é", "на", "的一"]


def create_probe(detector: Detector) -> State | None:
    """Return probe rows with their class scores, or None if `detector` has no model that can score them."""
    if not isinstance(detector, ModelDetector):
        return None
    rows = generate_probe_rows(detector)
    try:
        return {**rows, "class_scores": score_probe_rows(detector, rows)}
    except (
        ValueError,
        InputError,
    ) as error:  # A caller's classifier may reject outliers, as a radius search does.
        logger.info("The model is stored without probe rows, which it rejected: %s", error)
        return None


def check_probe(detector: Detector, probe: State | None) -> None:
    """Raise InputError unless `detector` reproduces the class scores in `probe`."""
    if probe is None or not isinstance(detector, ModelDetector):
        return
    actual = score_probe_rows(detector, probe)
    difference = np.abs(actual - get_array(probe, "class_scores", actual.shape)).max()
    if not difference <= PROBE_TOLERANCE:
        raise InputError(
            f"The installed libraries score the stored model differently: its probe rows differ by up to "
            f"{difference:.2g} (tolerance {PROBE_TOLERANCE}). Install the versions listed in the run's "
            "record.json, or train again."
        )


def generate_probe_rows(detector: ModelDetector) -> State:
    """Draw rows from a fixed seed and the encoder's vocabularies. No input row is used."""
    encoder, rng = _get_encoder(detector), np.random.default_rng(0)
    shape = (PROBE_ROW_COUNT, len(encoder.numeric_columns))
    transformer = detector.models[0].transformer if isinstance(detector, EnsembleDetector) else None
    if transformer and (scaler := transformer.scaler):
        # Values far from the training mean would saturate every score at 0 or 1.
        start = sum(transformer.one_hot_counts)
        mean, scale = scaler.mean[start : start + shape[1]], scaler.scale[start : start + shape[1]]
        logarithms = mean + scale * rng.normal(size=shape)
    else:  # Trees split at any magnitude.
        logarithms = np.geomspace(0.5, 12, PROBE_ROW_COUNT)[:, None] * rng.normal(0.5, size=shape)
    numbers = np.copysign(np.expm1(np.abs(logarithms)), logarithms).astype(np.float32)
    if transformer:  # A caller's Pipeline may have no imputer.
        numbers[rng.random(shape) < MISSING_FRACTION] = np.nan

    def draw_strings(values: list[str], word_count: int) -> list[str]:
        indices = rng.integers(max(len(values), 1), size=(PROBE_ROW_COUNT, word_count))
        return [" ".join(values[index] for index in row) if values else "" for row in indices]

    texts = encoder.vocabularies | dict.fromkeys(encoder.text_columns, PROBE_WORDS)
    strings = [
        {"column": name, "values": draw_strings(values, word_count)}
        for columns, word_count in ((encoder.categories, 1), (texts, WORDS_PER_TEXT))
        for name, values in columns.items()
    ]
    return {"numbers": numbers, "strings": strings}


def score_probe_rows(detector: ModelDetector, rows: State) -> np.ndarray:
    """Return class scores of shape (models, PROBE_ROW_COUNT, classes)."""
    names = _get_encoder(detector).numeric_columns
    numbers = pd.DataFrame(get_array(rows, "numbers", (PROBE_ROW_COUNT, len(names))), columns=names)
    strings = {entry["column"]: get_strings(entry, "values") for entry in rows["strings"]}
    table = pd.concat([numbers, pd.DataFrame(strings, index=numbers.index, dtype=object)], axis=1)
    return detector.predict_class_scores(table)


def _get_encoder(detector: ModelDetector) -> FeatureEncoder:
    """Return the encoder of `detector` or, for a TableDetector, one that only describes its columns."""
    if isinstance(detector, EnsembleDetector):
        return detector.encoder
    assert isinstance(detector, TableDetector)
    known, types = find_fitted_categories(detector.models[0].predictor.estimator), detector.feature_types
    return FeatureEncoder(
        {name: list(map(str, known.get(name, PROBE_WORDS))) for name in types if types[name] == "category"},
        [name for name in types if types[name] == "number"],
        {},
        text_inputs=[TextInput(name, "") for name in types if types[name] == "text"],
    )
