"""A stored run's detector with its input schema and decision policy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from reportgen.dataset.io.reader import RawTable
from reportgen.dataset.io.source import TableInput
from reportgen.dataset.io.stream import TableStream
from reportgen.dataset.parsing.column_names import match_names
from reportgen.dataset.schema import DatasetSchema, TransformedTable
from reportgen.exceptions import InputError
from reportgen.inference.short_frames import ShortFrameConverter
from reportgen.metrics.policy import ACTION_NAMES, DecisionPolicy
from reportgen.models.detector import Detector, ScoreColumnDetector
from reportgen.models.parallel import TaskExecutor
from reportgen.schema.job import DataConfig
from reportgen.schema.record import Record
from reportgen.store.approvals import is_run_accepted, stands_for_existing_detector
from reportgen.store.integrity import require_intact
from reportgen.store.model_loader import load_run_detector
from reportgen.store.reader import open_run

ACTION_DTYPE = pd.CategoricalDtype(list(ACTION_NAMES))


@dataclass(frozen=True)
class Scorer:
    """Maps unlabelled rows to the columns of `reportgen score`. It is immutable and thread-safe."""

    path: Path  # The run directory, with links resolved.
    record: Record
    detector: Detector
    schema: DatasetSchema
    config: DataConfig  # The reader options and `id`.
    policy: DecisionPolicy | None  # None if no class is benign.
    is_existing: bool = False  # The detector is the run's `data.score` column, not its candidate.
    is_endorsed: bool = True  # The run recommended this detector, or it was accepted.
    executor: TaskExecutor = field(default_factory=TaskExecutor)

    @classmethod
    def from_path(cls, path: Path) -> Self:
        """Check the hashes of the run at `path`, and load its candidate.

        The link `champion` stands for the detector that should be in use, so there a run that recommended
        its existing detector gives that one. Raises InputError if the run is modified or cannot be loaded.
        """
        run = open_run(path)
        require_intact(run)
        record = run.record
        data, config, recommended = record.data, record.job.data, record.recommendation.detector
        is_endorsed = recommended == "candidate" or is_run_accepted(run)
        if stands_for_existing_detector(path, run):
            schema = DatasetSchema({}, data.existing_detector)
            existing_policy = DecisionPolicy(record.choice.options["existing"])
            detector = ScoreColumnDetector()
            return cls(run.path, record, detector, schema, config, existing_policy, is_existing=True)
        if data.features:  # A trained model reads a score column only if it is a feature.
            scores = [name for name in config.score_columns if match_names([name], data.features)] or None
            update = {"score": scores, "score_threshold": None, "score_direction": None}
            config = config.model_copy(update=update)
            data = data.model_copy(update={"existing_detector": None})
        policy = DecisionPolicy.from_choice(record.choice) if data.has_attacks else None
        schema = DatasetSchema.from_summary(data)
        return cls(run.path, record, load_run_detector(run), schema, config, policy, is_endorsed=is_endorsed)

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the columns of `reportgen score` for `frame`, with its index. `frame` is not modified.

        Columns are matched by name, and others are ignored. Raises InputError if a feature is missing.
        """
        if not isinstance(frame, pd.DataFrame):
            raise InputError(
                f"frame must be a pandas DataFrame; got {type(frame).__name__}. "
                "For one row, pass pd.DataFrame([row])."
            )
        if not len(frame):  # The reader rejects an empty table, so a row of missing values gives the dtypes.
            return self.predict(frame.reindex([0])).iloc[:0].set_axis(frame.index)
        if rows := self._short_frame_converter.try_convert_frame(frame):
            result = self._score_rows(rows)
        else:
            [result] = self.score_stream(self.open_stream([frame]))
        result.index = frame.index
        return result

    @cached_property
    def _short_frame_converter(self) -> ShortFrameConverter:
        return ShortFrameConverter(self.schema, self.config.id)

    def __repr__(self) -> str:
        return f"Scorer(path={str(self.path)!r})"

    def open_stream(self, inputs: Sequence[TableInput], extra_columns: Sequence[str] = ()) -> TableStream:
        """Return the batches of `inputs`, with the detector's columns and `extra_columns`."""
        return TableStream(inputs, self.config, self.schema.feature_types, extra_columns=extra_columns)

    def validate_stream(self, stream: TableStream) -> None:
        """Raise InputError if the first rows of any input of `stream` cannot be scored."""
        for head in stream.iter_heads():
            self.schema.transform(head)

    def score_stream(self, stream: TableStream) -> Iterator[pd.DataFrame]:
        """Yield the result of `score_table` for each batch of `stream`, with consecutive row indices."""
        first_row = 0
        for table in stream:
            yield self.score_table(table, first_row)
            first_row += len(table.frame)

    def score_table(self, table: RawTable, first_row: int = 0) -> pd.DataFrame:
        """Return the columns row, id, score, alert, predicted and action, where each applies."""
        return self._score_rows(self.schema.transform(table), first_row)

    def _score_rows(self, rows: TransformedTable, first_row: int = 0) -> pd.DataFrame:
        scores, predicted = self.detector.predict(rows.features, rows.existing_scores, executor=self.executor)
        columns: dict[str, object] = {"row": np.arange(first_row, first_row + len(scores))}
        if rows.ids is not None:
            columns["id"] = rows.ids.array
        columns["score"] = scores.astype(np.float64, copy=False)
        if self.policy:
            columns["alert"] = self.policy.apply(scores).astype(np.int8)
        if predicted is not None:
            columns["predicted"] = pd.array(self.record.data.classes or [], "str").take(predicted)
        if self.policy:
            actions = self.policy.assign_actions(scores)
            columns["action"] = pd.Categorical.from_codes(actions, dtype=ACTION_DTYPE, validate=False)
        return pd.DataFrame(columns, copy=False)
