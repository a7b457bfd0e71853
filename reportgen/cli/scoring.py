"""Chooses the detector that `reportgen score` applies, and reports where it is not the recommended one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from reportgen.config.loader import Setting, apply_scoring_settings
from reportgen.console import print_stderr
from reportgen.formatting import quote_name
from reportgen.inference.scorer import Scorer
from reportgen.models.parallel import TaskExecutor
from reportgen.store.layout import CHAMPION_LINK


def open_scorer(run_path: Path, settings: Sequence[Setting]) -> Scorer:
    """Return the scorer of `run_path` with `settings` applied. Only they can select a Dask scheduler."""
    scorer = Scorer.from_path(run_path)
    job = apply_scoring_settings(scorer.config, settings)
    if notice := _describe_recommendation(scorer):
        print_stderr(f"Note: {notice}")
    return replace(scorer, config=job.data, executor=TaskExecutor.from_config(job.compute))


def _describe_recommendation(scorer: Scorer) -> str | None:
    """Return None if the scorer applies the run's own detector, and that was recommended or accepted."""
    record = scorer.record
    existing, detector = record.data.existing_detector, record.recommendation.detector
    existing_name = f"the existing detector (column {quote_name(existing.column)})" if existing else ""
    if scorer.is_existing:
        return (
            f"the champion is {existing_name}, so its scores and threshold are applied. To apply the new "
            f"detector of that run instead, name its directory, {record.run}."
        )
    if scorer.is_endorsed:
        return None
    applied = "These scores come from the run's own new detector"
    if detector == "none":
        return f"this run did not recommend any detector. {applied}, which may be no better than guessing."
    reference = record.baseline.reference_run if record.baseline else None
    kept = f"the detector of run {reference.run}" if detector == "baseline" and reference else existing_name
    return f"this run recommended keeping {kept}. {applied}; the link {CHAMPION_LINK} gives the one in use."
