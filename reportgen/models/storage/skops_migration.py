"""Converts the `model.skops` of a format 1 run to a detector. The keys read here are that file's."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from reportgen.exceptions import InputError
from reportgen.models.detector import Detector, EnsembleDetector, ScoreColumnDetector
from reportgen.models.predictors.conversion import UnsupportedEstimatorError, convert_estimator
from reportgen.models.storage.probe import generate_probe_rows, score_probe_rows
from reportgen.models.storage.skops_archive import ArchivedObject, SkopsArchive
from reportgen.models.validation import State


def migrate_skops_model(members: Mapping[str, bytes]) -> Detector:
    """Return the detector in `members`. skops loads only a classifier without a built-in predictor."""
    archive = SkopsArchive(members)
    content = archive.decode_node(archive.root)
    for model in content["members"]:
        if isinstance(model, ArchivedObject):
            raise InputError(
                f"model.skops is not loaded, since it holds untrusted types: {model.class_path}."
            )
    if not content["members"]:
        return ScoreColumnDetector()
    encoder, outcomes = content["encoder"], content["outcomes"]
    detector = EnsembleDetector.from_state(
        {
            "features": [{"column": name, "type": value} for name, value in content["kinds"].items()],
            "encoder": {
                "categories": _list_columns(encoder["categories"]),
                "numeric_columns": encoder["numbers"],
                "vocabularies": _list_columns(encoder["words"]),
                "dtype": encoder["dtype"],
                "text_inputs": [],
            },
            "models": [_migrate_model(model) for model in content["members"]],
            "decision_rule": {"class_costs": outcomes["costs"], "benign_class": outcomes["benign"]},
        }
    )
    # There are no stored probe scores, but a classifier from another library version must fail here, with
    # AttributeError or TypeError, and not in the middle of a job. ValueError means a rejected outlier.
    with suppress(ValueError):
        score_probe_rows(detector, generate_probe_rows(detector))
    return detector


def _list_columns(values_by_column: Mapping[str, list[str]]) -> list[State]:
    return [{"column": name, "values": values} for name, values in values_by_column.items()]


def _migrate_model(model: Mapping[str, Any]) -> State:
    transformer, estimator, scaler = model["shaper"], model["estimator"], None
    if transformer["gaps"] is not None:
        scaler = {
            "missing_columns": transformer["gaps"],
            "mean": transformer["centre"],
            "scale": transformer["spread"],
        }
    try:
        predictor = convert_estimator(estimator)
    except UnsupportedEstimatorError:
        predictor = {"type": "estimator", "model.skops": estimator.archive.export_node(estimator.node)}
    return {
        "transformer": {"one_hot_counts": transformer["indicators"], "scaler": scaler},
        "predictor": predictor,
        "class_indices": model["classes"],
        "text_scorers": [],
    }
