"""Record types of `reportgen evaluate`: the evaluated run, and the comparison with its original test."""

from pydantic import AwareDatetime

from reportgen.schema.base import FrozenModel
from reportgen.schema.dataset import DataSummary
from reportgen.schema.evaluation import TrendVerdict
from reportgen.schema.metrics import BinaryMetrics, ConfidenceInterval


class SourceRun(FrozenModel):
    """The training run whose detector was evaluated."""

    run: str
    created: AwareDatetime
    record_sha256: str
    is_existing: bool = False  # The detector is its `data.score` column, not its candidate.
    data: DataSummary  # `data.test` describes the original test.


class PerformanceChange(FrozenModel):
    """A figure for which lower is better, in the original test and on the evaluated rows.

    Both are in the evaluation's scenario and come from the labelled rows alone, without projected drift.
    """

    before: ConfidenceInterval
    after: ConfidenceInterval
    change: ConfidenceInterval  # `after` minus `before`.
    # "worse": significantly above (1 + gate.margin) * before. "better": significantly below `before`.
    # "inconclusive": the estimate exceeds the margin over `before.high`, or a doubling cannot be excluded.
    verdict: TrendVerdict


class OriginalTestComparison(FrozenModel):
    """Figures are per day or, where the record has no `daily`, per row."""

    verdict: TrendVerdict  # That of `cost`; also "worse" if misses or alerts are, unless `cost` is better.
    cost: PerformanceChange  # Where no class is benign, the confusion cost per row.
    misses: PerformanceChange | None  # This and the next three are null where no class is benign.
    alerts: PerformanceChange | None
    false_alarms: PerformanceChange | None
    original_metrics: BinaryMetrics | None  # The counterpart of `test.chosen`.
    class_cost: PerformanceChange | None = None  # With many classes; it counts towards `verdict` like misses.
    original_accuracy: ConfidenceInterval | None = None  # With many classes.


class MonitoringResult(FrozenModel):
    source: SourceRun
    seen_rows: int  # Labelled rows that were skipped, because the detector was trained or selected on them.
    comparison: OriginalTestComparison
