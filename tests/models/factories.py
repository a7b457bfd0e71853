"""Factories for synthetic matrices, detectors and modified model archives."""

import io
import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.dataset.schema import DatasetSchema
from reportgen.models.detector import DecisionRule, EnsembleDetector
from reportgen.models.encoding import FeatureEncoder, append_margins
from reportgen.models.registry import TEXTBOOK_MODEL, resolve_model_spec
from reportgen.models.storage.archive import parse_array, read_archive, write_archive
from reportgen.models.text.scorer import count_margins, score_texts
from reportgen.training.estimators import TrainingBatch, fit_model
from reportgen.training.ngram_regression import fit_ngram_scorer

FEATURE_TYPES = {"port": "category", "a": "number", "b": "number", "note": "text"}
SCHEMA = DatasetSchema(FEATURE_TYPES)
FAST_PARAMETERS = {
    name: {"n_estimators": 6} for name in ("lightgbm", "xgboost", "random_forest", "extra_trees")
}


def make_features(row_count=240, class_count=2, seed=0):
    """Return (features of FEATURE_TYPES, class indices). Column `b` has missing values."""
    rng = np.random.default_rng(seed)
    target = np.arange(row_count) % class_count
    words = np.array(["opened", "file", "sent", "mail", "macro", "script"])
    features = pd.DataFrame(
        {
            "port": np.where(rng.random(row_count) < 0.6, target, rng.integers(6, size=row_count)).astype(
                str
            ),
            "a": rng.normal(target, 1),
            "b": np.where(rng.random(row_count) < 0.1 + 0.1 * target, np.nan, rng.lognormal(target / 2)),
            "note": [" ".join(rng.choice(words, 3)) for _ in target],
        }
    )
    return features, target


def get_model_spec(name, parameters=None):
    """`name` is a registry name or "textbook". `parameters` override FAST_PARAMETERS."""
    if name == "textbook":
        return TEXTBOOK_MODEL
    return resolve_model_spec(name, FAST_PARAMETERS.get(name, {}) | (parameters or {}), {})


def fit_detector(spec, class_count=2):
    features, target = make_features(class_count=class_count)
    encoder = FeatureEncoder.fit(features, FEATURE_TYPES, margin_count=count_margins(class_count))
    texts, weights = pa.array(features["note"].tolist()), np.ones((len(target), 1))
    targets = target[:, None] == np.arange(class_count)[-encoder.margin_count :]
    scorers = {name: fit_ngram_scorer(texts, name, targets, weights) for _, name in encoder.text_inputs}
    margins = [score_texts(features["note"], name, [scorer])[0] for name, scorer in scorers.items()]
    matrix = append_margins(encoder.transform(features), margins)
    batch = TrainingBatch(matrix, target, weights[:, 0], encoder.category_counts)
    spec = replace(spec, input_format=spec.fallback_format or spec.input_format)
    model, _ = fit_model(spec, batch, seed=0, text_scorers=tuple(scorers.values()))
    rule = DecisionRule() if class_count == 2 else DecisionRule(1 - np.eye(class_count))
    return EnsembleDetector(FEATURE_TYPES, encoder, [model], rule)


@cache
def get_detector(name, class_count=2):
    return fit_detector(get_model_spec(name), class_count)


def replace_member(content, name_suffix, transform):
    """Return the archive `content` with `transform` applied to the first member ending in `name_suffix`.

    `transform` modifies an array or JSON data in place or returns a new one; other members are bytes.
    """
    members = read_archive(content)
    name = next(name for name in members if name.endswith(name_suffix))
    parse = {"npy": parse_array, "json": json.loads}.get(name.rpartition(".")[2], bytes)
    value = parse(members[name])
    if (result := transform(value)) is not None:
        value = result
    if isinstance(value, np.ndarray):
        np.save(buffer := io.BytesIO(), value)
        value = buffer.getvalue()
    return write_archive(members | {name: value if isinstance(value, bytes) else json.dumps(value).encode()})
