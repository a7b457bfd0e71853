"""Assigns rows to training, validation and test, and detects the duplicates and leaks that would bias them.

Splits are derived from row hashes, so a change to `hashing` or to a salt redraws the split of every job.
"""

lazy from reportgen.dataset.splitting.hashing import hash_rows, hash_values
lazy from reportgen.dataset.splitting.partition import Partition, partition_table
lazy from reportgen.dataset.splitting.splitters import SplitIndices, Splitter

__all__ = ["Partition", "SplitIndices", "Splitter", "hash_rows", "hash_values", "partition_table"]
