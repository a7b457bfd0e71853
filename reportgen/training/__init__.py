"""Fits the candidates on the development rows and builds the selected detector. Reads no test row."""

lazy from reportgen.training.strategy import (
    DefaultTrainingStrategy,
    TextbookTrainingStrategy,
    TrainingStrategy,
)
lazy from reportgen.training.trainer import TrainingResult, train_detector

__all__ = [
    "DefaultTrainingStrategy",
    "TextbookTrainingStrategy",
    "TrainingResult",
    "TrainingStrategy",
    "train_detector",
]
