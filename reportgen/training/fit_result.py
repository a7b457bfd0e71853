"""Runs one fit and scores its validation rows. A failure is a result, not an exception."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.metrics.samples import Prediction
from reportgen.models.detector import DecisionRule, concatenate_predictions
from reportgen.models.fitted_model import FittedModel
lazy from reportgen.models.table_model import TableModel

logger = logging.getLogger(__name__)

MAX_ERROR_LENGTH = 200

type Fit = Callable[[], tuple[FittedModel | TableModel, np.ndarray | None]]  # The model and its importances.


@dataclass(frozen=True)
class FitResult:
    """The outcome of a FitTask: `model` and `prediction`, or `error`."""

    seconds: float
    model: FittedModel | TableModel | None = None
    prediction: Prediction | None = None
    native_importances: np.ndarray | None = None  # By encoder column.
    error: str | None = None


def run_fit(fit: Fit, rule: DecisionRule, validation_inputs: list[Any], thread_count: int) -> FitResult:
    """Call `fit`, and score each of `validation_inputs` with its model as the only one under `rule`."""
    start_time = time.perf_counter()
    try:
        model, importances = fit()
        seconds = time.perf_counter() - start_time
        predictions = [
            rule.predict(model.predict_class_scores(inputs, rule.class_count, thread_count)[None])
            for inputs in validation_inputs
        ]
        return FitResult(seconds, model, concatenate_predictions(predictions), importances)
    except Exception as error:  # The record reports the failure, and the other candidates continue.
        logger.debug("A fit raised an exception", exc_info=True)
        message = " ".join(f"{type(error).__name__}: {error}".split())[:MAX_ERROR_LENGTH]
        return FitResult(time.perf_counter() - start_time, error=message)
