"""Builds the existing detector, today's setup, from the columns of `data.score`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.dataset.columns.detector_scores import fit_existing_detector, normalize_score_direction
from reportgen.dataset.columns.row_metadata import list_score_columns
from reportgen.dataset.container import TEST_FOLD
from reportgen.dataset.detection.sampling import detect_sampling_jump
from reportgen.metrics.detector_sets import ANY_OF_POLICY, apply_thresholds, combine_scores
from reportgen.metrics.samples import Prediction, Samples
from reportgen.schema.dataset import DataSummary, ExistingDetector, SamplingJump
from reportgen.schema.job import Job
lazy from reportgen.metrics.context import EvaluationContext
lazy from reportgen.selection.threshold import select_standalone_threshold


def add_existing_detector(
    job: Job,
    rows: pd.DataFrame,
    columns: Sequence[str],
    samples: Samples,
    summary: DataSummary,
    *,
    detects_sampling: bool,
    frozen: ExistingDetector | None = None,
) -> tuple[Samples, DataSummary]:
    """Return `samples` and `summary` with the detector of the score `columns`; unchanged if there are none.

    `rows` is the `RowMetadata` frame of `samples`. Directions and unset thresholds are those of `frozen`, a
    stored run's detector with the same columns, or else are fitted on the non-test rows.
    """
    raw_scores = [rows[name].to_numpy(np.float64) for name in list_score_columns(rows)]
    if not raw_scores:
        return samples, summary
    members = frozen.column_detectors if frozen else _fit_members(job, columns, raw_scores, samples, summary)
    members = [
        member.model_copy(update={"missing_count": int(np.isnan(scores).sum())})
        for member, scores in zip(members, raw_scores, strict=True)
    ]
    scores = list(map(normalize_score_direction, raw_scores, members, strict=True))
    detector = members[0] if len(members) == 1 else _join_members(members, scores)
    samples = replace(
        samples,
        existing_score=combine_scores(detector, scores),
        member_scores=scores if detector.members else [],
    )
    jump = _detect_jump(members, samples) if detects_sampling and samples.weight is None else None
    return samples, summary.model_copy(update={"existing_detector": detector, "sampling_jump": jump})


def _fit_members(
    job: Job, columns: Sequence[str], raw_scores: list[np.ndarray], samples: Samples, summary: DataSummary
) -> list[ExistingDetector]:
    """A sole column may remain without a threshold: selection gives it one under the job's constraints."""
    is_development = np.asarray(samples.fold != TEST_FOLD)
    members = [
        fit_existing_detector(
            column, scores[is_development], samples.is_attack[is_development], job.data, index
        )
        for index, (column, scores) in enumerate(zip(columns, raw_scores, strict=True))
    ]
    if len(members) == 1 or not summary.has_attacks:
        return members
    context = EvaluationContext.from_job(job, job.get_assumed_keys(), summary)
    development = samples.select(is_development)
    if (damage := development.damage) is not None:
        development = replace(development, damage=np.where(np.isnan(damage), context.default_damage, damage))
    for index, member in enumerate(members):
        if member.threshold is None:
            scores = normalize_score_direction(raw_scores[index][is_development], member)
            threshold = select_standalone_threshold(
                development.with_prediction(Prediction(scores)), context.scenario
            )
            members[index] = member.model_copy(update={"threshold": threshold, "is_threshold_selected": True})
    return members


def _join_members(members: list[ExistingDetector], scores: list[np.ndarray]) -> ExistingDetector:
    return ExistingDetector(
        column=", ".join(member.column for member in members),
        direction="higher",
        is_binary=False,
        threshold=ANY_OF_POLICY.threshold,
        missing_count=int(np.isnan(np.stack(scores)).all(axis=0).sum()),
        members=members,
    )


def _detect_jump(members: list[ExistingDetector], samples: Samples) -> SamplingJump | None:
    """Test each column on the rows that no other flags, since an export holds the others' alerts in full."""
    is_flagged = apply_thresholds(
        samples.column_scores,
        [member.threshold if member.has_given_thresholds else None for member in members],
    )
    for member, scores, flags in zip(members, samples.column_scores, is_flagged, strict=True):
        if member.threshold is None or member.is_binary or member.is_threshold_selected:
            continue
        is_distinct = (is_flagged != flags).any(axis=1)  # Neither this column nor a duplicate of it.
        is_tested = ~is_flagged[is_distinct].any(axis=0)
        if jump := detect_sampling_jump(scores[is_tested], member.threshold, samples.is_attack[is_tested]):
            return jump
    return None
