"""Draws a stratified random sample from a stream, before the sample size of each stratum is known."""

from itertools import pairwise

import numpy as np

from reportgen.dataset.splitting.hashing import hash_to_uniform, mix_bits, sample_bottom_k
from reportgen.inference.allocation import Allocation, ScoreBins


class StratifiedReservoir:
    """Keeps, in each of `bins`, the `max_size` items with the lowest seeded hash.

    The lowest hashes of any union of bins are a simple random sample of it, whatever the order and the
    batches of the stream.

    Attributes:
        item_counts: The items added to each bin.
    """

    def __init__(self, bins: ScoreBins, max_size: int, seed: int) -> None:
        self._bins, self._max_size, self._seed = bins, max_size, seed
        self.item_counts = np.zeros(len(bins), np.int64)
        self._keys = [np.empty(0, np.uint64)] * len(bins)
        self._max_priorities = np.ones(len(bins))

    def add_items(self, keys: np.ndarray, scores: np.ndarray) -> None:
        """Add items with the unique uint64 `keys`, and `scores`. Both have shape (n_items,)."""
        bin_indices = self._bins.assign_bins(scores)
        self.item_counts += np.bincount(bin_indices, minlength=len(self._bins))
        is_candidate = self._hash_keys(keys, "sample") <= self._max_priorities[bin_indices]
        keys, bin_indices = keys[is_candidate], bin_indices[is_candidate]
        for index in np.unique(bin_indices):
            retained = np.concatenate([self._keys[index], keys[bin_indices == index]])
            if len(retained) > 2 * self._max_size:  # The slack amortizes the selection.
                retained = self._select_lowest(retained, self._max_size)
                self._max_priorities[index] = self._hash_keys(retained[-1:], "sample")[0]
            self._keys[index] = retained

    def draw_sample(self, allocation: Allocation) -> tuple[np.ndarray, np.ndarray]:
        """Return the keys and the weights of the drawn items, in a random order."""
        bounds = pairwise([*allocation.first_bins, len(self._bins)])
        keys = np.concatenate(
            [
                self._select_lowest(np.concatenate(self._keys[start:stop]), size)
                for (start, stop), size in zip(bounds, allocation.sample_sizes, strict=True)
            ]
        )
        # Another hash, since the priorities of a stratum with a large weight are all small.
        order = np.argsort(self._hash_keys(keys, "sample order"), kind="stable")
        return keys[order], np.repeat(allocation.weights, allocation.sample_sizes)[order]

    def _hash_keys(self, keys: np.ndarray, salt: str) -> np.ndarray:
        return hash_to_uniform(mix_bits(keys), self._seed, salt)

    def _select_lowest(self, keys: np.ndarray, count: int) -> np.ndarray:
        return keys[sample_bottom_k(self._hash_keys(keys, "sample"), np.arange(len(keys)), count)]
