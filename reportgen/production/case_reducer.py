"""Aggregates streamed rows into cases, through temporary files once they exceed a memory limit."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import pairwise
from typing import IO, Self

import numpy as np

from reportgen.exceptions import MachineError

MAX_BUFFERED_CASES = 2_000_000
PARTITION_BITS = 7

# `key` is a uniform hash of the case or row. A NaN score is missing.
ITEM_DTYPE = np.dtype([("key", "u8"), ("group", "u8"), ("detector", "f8"), ("existing", "f8")])


def merge_cases(items: np.ndarray) -> np.ndarray:
    """Return one item per distinct key, in key order, with its highest scores and its lowest group hash."""
    if not len(items):
        return items
    order = np.argsort(items["key"])
    keys = items["key"][order]
    starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
    cases = np.empty(len(starts), ITEM_DTYPE)
    cases["key"] = keys[starts]
    for name, function in (("group", np.minimum), ("detector", np.fmax), ("existing", np.fmax)):
        cases[name] = function.reduceat(items[name][order], starts)
    return cases


class CaseReducer:
    """Collects rows of ITEM_DTYPE in any order. Leaving the `with` block deletes the temporary files."""

    def __init__(self) -> None:
        self._buffer: list[np.ndarray] = []
        self._partitions: list[IO[bytes]] = []  # By the highest bits of the key.
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def add_rows(self, rows: np.ndarray) -> None:
        self._buffer.append(merge_cases(rows))
        if sum(map(len, self._buffer)) > MAX_BUFFERED_CASES:
            self._merge_buffer()
            if len(self._buffer[0]) > MAX_BUFFERED_CASES // 2:
                self._flush_buffer()

    def iter_cases(self) -> Iterator[np.ndarray]:
        """Yield every case once, in key order."""
        self._merge_buffer()
        if not self._partitions:
            yield self._buffer[0]
            return
        self._flush_buffer()
        for file in self._partitions:
            file.seek(0)
            yield merge_cases(np.frombuffer(file.read(), ITEM_DTYPE))

    def _merge_buffer(self) -> None:
        self._buffer = [merge_cases(np.concatenate([np.empty(0, ITEM_DTYPE), *self._buffer]))]

    def _flush_buffer(self) -> None:
        cases, partition_count = self._buffer.pop(), 1 << PARTITION_BITS
        indices = (cases["key"] >> np.uint64(64 - PARTITION_BITS)).astype(np.int64)
        bounds = np.searchsorted(indices, np.arange(partition_count + 1))
        try:
            while len(self._partitions) < partition_count:
                self._partitions.append(self._cleanup.enter_context(tempfile.TemporaryFile(buffering=0)))  # noqa: SIM115
            for file, (start, stop) in zip(self._partitions, pairwise(bounds), strict=True):
                cases[start:stop].tofile(file)
        except OSError as error:
            raise MachineError(
                f"Cannot write the cases of data.production to {tempfile.gettempdir()}: "
                f"{error.strerror or error}. Free disk space, or set TMPDIR to another directory."
            ) from error
