"""Confirms or vetoes, with the test rows, the retirements that the validation rows proposed."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from math import ceil

import numpy as np

from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.retirement import DropEffect, RetirementPricer
from reportgen.metrics.samples import Samples
from reportgen.schema.detectors import AdviceReason, DetectorPlan

MAX_GROWTH_FACTOR = (
    1000  # A proof that needs more than this many times the attacks is reported as infeasible.
)


class RetirementJudge:
    """Decides on each detector of `plan`, by its index in `data.score`.

    A retirement is confirmed if the `test` cases alone show a saving, and all cases together prove one.
    `protected` maps the names that must stay to the reason.

    Attributes:
        kept: The indices of the detectors that stay.
    """

    def __init__(
        self,
        context: EvaluationContext,
        plan: DetectorPlan,
        validation: Samples,
        test: Samples,
        protected: Mapping[str, AdviceReason],
    ) -> None:
        self._names, self._protected = list(context.licenses), protected
        pooled = _pool_samples(validation, test)
        self._attack_count = int(pooled.is_attack.sum())
        self.test_pricer = RetirementPricer(context, test, plan.thresholds)
        self._pooled_pricer = RetirementPricer(context, pooled, plan.thresholds)
        self.kept = set(range(len(self._names)))
        for name in plan.retirement_order:
            if name not in protected and self._can_retire(index := self._names.index(name)):
                self.kept.remove(index)

    def estimate_pooled_effect(self, index: int, kept: Collection[int] | None = None) -> DropEffect:
        """Return the effect on all cases, with bounds that are corrected for the number of detectors."""
        pricer = self._pooled_pricer
        return pricer.estimate_effect(index, self.kept if kept is None else kept, pricer.corrected_confidence)

    def get_reason(self, index: int) -> AdviceReason:
        effect = self.estimate_pooled_effect(index)
        if index not in self.kept:
            return "saving" if effect.duplicate_index is None else "duplicate"
        if effect.saving.high < 0:
            return "useful"
        if reason := self._protected.get(self._names[index]):
            return reason
        if not effect.is_estimated_saving:
            return "no_saving"
        return "min_recall" if self._pooled_pricer.violates_recall_floor(index, self.kept) else "unproven"

    def estimate_required_attacks(self, index: int) -> int | None:
        """Return about how many labelled attacks prove the estimated saving; None if infeasible or proven."""
        effect = self.estimate_pooled_effect(index)
        saving = effect.saving
        if saving.value <= 0 or saving.low > 0:
            return None
        # The margin falls as 1 / n while no unique attack is observed, and otherwise as 1 / sqrt(n).
        growth_factor = ((saving.value - saving.low) / saving.value) ** (2 if effect.added_loss else 1)
        return ceil(self._attack_count * growth_factor) if growth_factor <= MAX_GROWTH_FACTOR else None

    def _can_retire(self, index: int) -> bool:
        """The detectors retired earlier are judged again, since each removal raises their value."""
        if self._pooled_pricer.violates_recall_floor(index, self.kept):
            return False
        remaining, test_pricer = self.kept - {index}, self.test_pricer

        def is_confirmed(retired_index: int) -> bool:
            pooled = self.estimate_pooled_effect(retired_index, remaining)
            if pooled.duplicate_index is not None:
                return True
            tested = test_pricer.estimate_effect(retired_index, remaining, test_pricer.corrected_confidence)
            return pooled.saving.low > 0 and tested.saving.value > 0

        return all(map(is_confirmed, set(range(len(self._names))) - remaining))


def _pool_samples(validation: Samples, test: Samples) -> Samples:
    """Concatenate the fields that pricing reads. In an evaluation the two come from different tables."""
    splits = validation, test
    pooled = Samples(
        row_index=np.concatenate([split.row_index for split in splits]),
        is_attack=np.concatenate([split.is_attack for split in splits]),
        member_scores=list(
            map(np.concatenate, zip(validation.column_scores, test.column_scores, strict=True))
        ),
    )
    if any(split.weight is not None for split in splits):
        pooled = replace(pooled, weight=np.concatenate([split.get_weights() for split in splits]))
    if validation.damage is not None and test.damage is not None:
        pooled = replace(pooled, damage=np.concatenate([validation.damage, test.damage]))
    if any(split.cluster is not None for split in splits):
        codes = [np.arange(len(split)) if split.cluster is None else split.cluster for split in splits]
        pooled = replace(pooled, cluster=np.concatenate(codes))
    return pooled
