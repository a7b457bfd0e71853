"""Detectors: the model registry, feature preprocessing, scoring, inspection and `model.zip`."""

lazy from reportgen.models.detector import DecisionRule, Detector, EnsembleDetector, ScoreColumnDetector
lazy from reportgen.models.parallel import TaskExecutor
lazy from reportgen.models.persistence import StoredModel, deserialize_model, serialize_model
lazy from reportgen.models.registry import MODEL_REGISTRY, ModelSpec, check_native_libraries

__all__ = [
    "MODEL_REGISTRY",
    "DecisionRule",
    "Detector",
    "EnsembleDetector",
    "ModelSpec",
    "ScoreColumnDetector",
    "StoredModel",
    "TaskExecutor",
    "check_native_libraries",
    "deserialize_model",
    "serialize_model",
]
