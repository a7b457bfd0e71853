"""Maps `selection.protocol` to the strategy of each stage. No other module branches on that key."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from reportgen.config.validation import reject_cost_protocol_keys
from reportgen.dataset.preparation import DefaultPreparation, PreparationStrategy, TextbookPreparation
from reportgen.exceptions import InputError
from reportgen.schema.job import Job
from reportgen.selection.strategy import CostSelection, SelectionStrategy
from reportgen.selection.textbook import TextbookSelection
from reportgen.training.strategy import DefaultTrainingStrategy, TextbookTrainingStrategy, TrainingStrategy


@dataclass(frozen=True)
class EvaluationProtocol:
    """One strategy per stage: data preparation, candidate training and detector selection."""

    preparation: PreparationStrategy
    training: TrainingStrategy
    selection: SelectionStrategy
    is_fixed: bool = False  # The protocol prescribes the split, the model and the selection rule.

    def validate_job(self, job: Job, classifiers: Mapping[str, Any]) -> None:
        """Raise InputError if this protocol cannot apply a key of `job`, or train `classifiers`."""
        if self.is_fixed:
            reject_cost_protocol_keys(job)
        if self.is_fixed and (classifiers or not job.models.candidates or job.models.params):
            raise InputError(
                f'selection.protocol = "{job.selection.protocol}" trains a fixed model; '
                "remove models.candidates and models.params."
            )
        self.training.resolve_model_specs(job, classifiers)


_PROTOCOLS = {
    "cost": EvaluationProtocol(DefaultPreparation(), DefaultTrainingStrategy(), CostSelection()),
    "textbook": EvaluationProtocol(
        TextbookPreparation(), TextbookTrainingStrategy(), TextbookSelection(), is_fixed=True
    ),
}


def get_protocol(job: Job) -> EvaluationProtocol:
    """Return the protocol that `job.selection.protocol` names."""
    return _PROTOCOLS[job.selection.protocol]
