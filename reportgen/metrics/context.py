"""The plain values that selection and evaluation need from a job and its data."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Self

import numpy as np

from reportgen.exceptions import InputError
from reportgen.formatting import suggest_name
from reportgen.metrics.costs import DAYS_PER_YEAR, Scenario
from reportgen.schema.dataset import DataSummary
from reportgen.schema.job import CostsConfig, Job


@dataclass(frozen=True, kw_only=True)
class StaffingParameters:
    """The values that convert alerts to analyst time and people."""

    minutes_per_alert: float
    shifts_per_person: float  # Per year.
    busy_day_factor: float  # The volume of a busy day divided by the mean volume.


@dataclass(frozen=True, kw_only=True)
class EvaluationContext:
    """The scenario, limits and confidence level under which detectors are compared."""

    data: DataSummary
    scenario: Scenario  # With the licenses that the candidate needs.
    licenses: dict[str, float]  # Per year, for each column of `data.score` in its order.
    staffing: StaffingParameters
    confidence: float
    min_recall: float | None  # `min_recall` and `max_fpr` constrain selection.
    max_fpr: float | None
    can_block: bool  # costs.false_block is set.
    max_false_blocks: float | None  # Per day.
    gate_margin: float  # The relative rise in cost that gate.no_worse_than tolerates.
    gate_limits: dict[str, float]  # By key of [gate].
    has_baseline_gate: bool  # gate.no_worse_than is set.
    has_daily_scenario: bool  # If false, `scenario` describes one row instead of one day.
    has_trained_candidates: bool  # If false, the existing detector is the only candidate.
    default_damage: float  # The loss of an attack whose damage cell is empty.
    class_costs: np.ndarray  # Shape (n_classes, n_classes), rows actual; (0, 0) with two classes.
    unlisted_confusion_cost: float

    @property
    def has_workload(self) -> bool:
        """Whether the run has daily figures. A table that was sampled with unknown weights gives none."""
        return self.has_daily_scenario and self.data.sampling_jump is None

    def with_licenses(self, columns: Collection[str]) -> Self:
        """Return the context of a detector that reads `columns`, and pays the licenses among them."""
        yearly_cost = sum(cost for name, cost in self.licenses.items() if name in columns)
        return replace(self, scenario=replace(self.scenario, license_cost=yearly_cost / DAYS_PER_YEAR))

    @classmethod
    def from_job(cls, job: Job, assumed_keys: list[str], data_summary: DataSummary) -> Self:
        """Build the context. `assumed_keys` are the scenario keys that the user did not set.

        Raises InputError if costs.matrix names a class that `data_summary` lacks.
        """
        operations, costs = job.operations, job.costs
        detectors = data_summary.existing_detector.column_detectors if data_summary.existing_detector else []
        yearly_costs = zip_longest(detectors, job.data.list_by_score_column(costs.license)[: len(detectors)])
        licenses = {detector.column: cost or 0.0 for detector, cost in yearly_costs}
        return cls(
            data=data_summary,
            licenses=licenses,
            scenario=_build_daily_scenario(job, assumed_keys, data_summary)
            if job.report.workload
            else _build_row_scenario(job, assumed_keys, data_summary),
            staffing=StaffingParameters(
                minutes_per_alert=operations.minutes_per_alert,
                shifts_per_person=operations.shifts_per_person,
                busy_day_factor=operations.busy_day,
            ),
            confidence=job.selection.confidence,
            min_recall=job.selection.min_recall,
            max_fpr=job.selection.max_fpr,
            can_block=costs.false_block is not None,
            max_false_blocks=job.selection.max_false_blocks_per_day,
            gate_margin=job.gate.margin,
            gate_limits=job.gate.model_dump(exclude_none=True, exclude={"no_worse_than", "margin"}),
            has_baseline_gate=job.gate.no_worse_than is not None,
            has_daily_scenario=job.report.workload and data_summary.has_attacks,
            has_trained_candidates=bool(job.models.candidates),
            default_damage=costs.miss,
            class_costs=_build_class_costs(costs, data_summary),
            unlisted_confusion_cost=costs.other_error,
        ).with_licenses(data_summary.features if job.models.candidates else licenses)


def _build_daily_scenario(job: Job, assumed_keys: list[str], data: DataSummary) -> Scenario:
    operations, costs = job.operations, job.costs
    estimate = data.weighted_attack_share if "operations.attack_share" in assumed_keys else None
    alerts_per_shift = 60 * operations.hours_per_analyst / operations.minutes_per_alert
    return Scenario(
        volume=operations.items_per_day,
        prevalence=estimate.value if estimate else operations.attack_share,
        prevalence_bounds=(estimate.low, estimate.high) if estimate else (),
        miss_cost=costs.miss if job.data.damage is None else 1,
        review_cost=max(operations.shift_hours, operations.hours_per_analyst)
        * costs.analyst_hour
        / alerts_per_shift,
        false_alarm_cost=costs.false_alarm,
        false_block_cost=costs.false_block or 0,
        alerts_per_shift=alerts_per_shift,
        shift_count=operations.analysts,
    )


def _build_row_scenario(job: Job, assumed_keys: list[str], data: DataSummary) -> Scenario:
    """Return the scenario of one row: the table's prevalence and unit error costs, unless `job` sets them."""
    prevalence = job.operations.attack_share
    if "operations.attack_share" in assumed_keys:
        estimate = data.weighted_attack_share
        prevalence = estimate.value if estimate else data.development.attack_fraction
    return Scenario(
        volume=1,
        prevalence=prevalence,
        miss_cost=1 if "costs.miss" in assumed_keys or job.data.damage is not None else job.costs.miss,
        review_cost=0,
        false_alarm_cost=1 if "costs.false_alarm" in assumed_keys else job.costs.false_alarm,
        alerts_per_shift=1,
    )


def _build_class_costs(costs: CostsConfig, data: DataSummary) -> np.ndarray:
    if data.classes is None:
        return np.empty((0, 0))
    matrix = costs.other_error * (1 - np.eye(len(data.classes)))
    listed_costs = {
        (_find_class_index(actual, data), _find_class_index(predicted, data)): cost
        for actual, by_predicted in costs.matrix.items()
        for predicted, cost in by_predicted.items()
    }
    for cell, cost in listed_costs.items():
        matrix[cell] = cost
    # Users cannot anticipate the pooled class. If it cost less than the listed errors, it would always
    # be the minimum-cost prediction.
    pooled_index = len(matrix) - 1
    for actual_index in range(pooled_index) if data.pooled_classes else ():
        median_cost = np.median(np.delete(matrix[actual_index], [actual_index, pooled_index]))
        matrix[actual_index, pooled_index] = listed_costs.get((actual_index, pooled_index), median_cost)
    return matrix


def _find_class_index(name: str, data: DataSummary) -> int:
    class_names, key = data.classes or [], name.strip().casefold()
    indices = {class_name.strip().casefold(): index for index, class_name in enumerate(class_names)}
    if key in indices:
        return indices[key]
    if key in (pooled_name.casefold() for pooled_name in data.pooled_classes):
        raise InputError(
            f'costs.matrix: class "{name}" has too few rows and is pooled into "{class_names[-1]}". '
            f'Set the cost of "{class_names[-1]}" instead.'
        )
    raise InputError(
        f'costs.matrix: unknown class "{name}".{suggest_name(name, class_names)} '
        f"The classes are: {', '.join(class_names)}."
    )
