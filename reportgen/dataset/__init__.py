"""Turns input tables into a typed, split and checked `Dataset`.

`loader` runs the stages in order: `table_loader` reads and types the inputs, `splitting` partitions the rows,
`builder` assembles the result and `checks` inspects it. `preparation` holds the steps that depend on the
protocol, and `schema` types later tables in the same way as the training table. `evaluation_set` reads
labelled tables as the test rows of a stored detector.
"""

lazy from reportgen.dataset.container import FOLD_COUNT, TEST_FOLD, Dataset
lazy from reportgen.dataset.loader import load_dataset, load_unlabeled_table
lazy from reportgen.dataset.preparation import DefaultPreparation, PreparationStrategy, TextbookPreparation
lazy from reportgen.dataset.schema import DatasetSchema, TransformedTable

__all__ = [
    "FOLD_COUNT",
    "TEST_FOLD",
    "Dataset",
    "DatasetSchema",
    "DefaultPreparation",
    "PreparationStrategy",
    "TextbookPreparation",
    "TransformedTable",
    "load_dataset",
    "load_unlabeled_table",
]
