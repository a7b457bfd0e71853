"""The entry points: load a job's labelled table, or unlabelled rows for a stored detector."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from reportgen.dataset.io.reader import read_tables
from reportgen.dataset.io.source import TableInput
from reportgen.dataset.schema import DatasetSchema, TransformedTable
from reportgen.schema.dataset import ColumnExclusion, SplitPins
from reportgen.schema.job import DataConfig, Job
lazy from reportgen.dataset.builder import build_dataset
lazy from reportgen.dataset.container import Dataset
lazy from reportgen.dataset.demo import generate_demo_table
lazy from reportgen.dataset.preparation import PreparationStrategy
lazy from reportgen.dataset.splitting.partition import append_test_table, partition_table
lazy from reportgen.dataset.table_loader import TableLoader

logger = logging.getLogger(__name__)

_DEMO_SOURCE_FIELDS = {"name": "synthetic demo table", "origin": "demo"}


def load_dataset(
    job: Job,
    strategy: PreparationStrategy,
    frame: pd.DataFrame | None = None,
    test_frame: pd.DataFrame | None = None,
    *,
    baseline_schema: DatasetSchema | None = None,
    pins: SplitPins | None = None,
) -> Dataset:
    """Read, split and check the tables of `job`.

    `frame` replaces `data.files` and `test_frame` replaces `data.test`; with neither `frame` nor files, the
    demo table is used. With `baseline_schema`, the rows are also typed and hashed as that schema's run did.
    `pins`, from an earlier run of the job, keep that run's test rows in the test.
    """
    is_demo, is_trained = frame is None and not job.data.files, bool(job.models.candidates)
    if is_demo:
        frame = generate_demo_table()
    inputs: Sequence[TableInput] = job.data.files if frame is None else [frame]
    test_inputs: Sequence[TableInput] = job.data.test if test_frame is None else [test_frame]
    loader = TableLoader(job, strategy, baseline_schema, pins)

    # Each stage rebinds `table`, so that the frames of the previous stage are freed.
    table, layout = loader.read_training_table(inputs, has_external_test=bool(test_inputs))
    strategy.downcast_features(table.features)
    table, layout, partition = partition_table(
        job, table, layout, strategy, has_external_test=bool(test_inputs)
    )
    if test_inputs:  # Opened only now, so that it cannot influence types, exclusions, classes or folds.
        table = append_test_table(
            table, loader.read_test_table(test_inputs, table, layout), layout, partition, strategy
        )
        strategy.downcast_features(table.features)
    if not is_trained:
        unused_columns = dict.fromkeys(layout.selection.feature_types, ColumnExclusion.NOT_TRAINED)
        layout = replace(layout, selection=layout.selection.exclude_columns(unused_columns))
        table = replace(table, features=table.features[[]])
    if is_demo:
        demo_source = table.sources[0].model_copy(update=_DEMO_SOURCE_FIELDS)
        table = replace(table, sources=[demo_source, *table.sources[1:]])
    table = table.compact_rows()
    for name, reason in layout.selection.excluded.items():
        logger.debug("Excluded column %r: %s", name, reason)
    return build_dataset(job, strategy, table, layout, partition)


def load_unlabeled_table(
    inputs: Sequence[TableInput], config: DataConfig, schema: DatasetSchema
) -> TransformedTable:
    """Read every row of `inputs` with the reader options of `config`, and apply `schema`."""
    return schema.transform(read_tables(inputs, config, "data", column_types=schema.feature_types))
