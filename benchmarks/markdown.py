"""Markdown output of benchmark results."""

from collections.abc import Iterable

type ResultRow = dict[str, str]  # Column heading: formatted value.


def print_table(rows: Iterable[ResultRow]) -> None:
    """Print each row as soon as it is produced, under the first row's headings."""
    for index, row in enumerate(rows):
        if index == 0:
            print(f"| {' | '.join(row)} |\n|{'---|' * len(row)}")
        print(f"| {' | '.join(row.values())} |", flush=True)
