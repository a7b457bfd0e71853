"""Which detectors flag the same rows. `is_flagged` is always bool, shape (n_detectors, n_samples)."""

from collections.abc import Sequence

import numpy as np

from reportgen.metrics.samples import Samples
from reportgen.schema.detectors import OverlapPattern

MAX_PATTERNS = 32  # All patterns of up to five detectors.


def list_overlap_patterns(
    names: Sequence[str], is_flagged: np.ndarray, samples: Samples
) -> list[OverlapPattern]:
    """Return the most frequent sets of detectors that flag a row together."""
    bit_masks = sum(flags.astype(np.int64) << index for index, flags in enumerate(is_flagged))
    patterns, codes = np.unique(bit_masks, return_inverse=True)
    classes, weights = (samples.is_attack, ~samples.is_attack), samples.get_weights()
    attacks, benign = (np.bincount(codes[mask], minlength=len(patterns)) for mask in classes)
    attack_fractions, benign_fractions = (
        np.bincount(codes, weights * mask) / (weights[mask].sum() or 1) for mask in classes
    )
    return [
        OverlapPattern(
            names=[name for index, name in enumerate(names) if patterns[code] >> index & 1],
            attacks=int(attacks[code]),
            benign=int(benign[code]),
            attack_fraction=attack_fractions[code],
            benign_fraction=benign_fractions[code],
        )
        for code in np.argsort(-attack_fractions - benign_fractions, kind="stable")[:MAX_PATTERNS]
    ]


def compute_shared_rates(is_flagged: np.ndarray, weights: np.ndarray) -> list[list[float]]:
    """Return the fraction of `weights`, shape (n_samples,), that each pair of detectors both flag."""
    is_counted = is_flagged.any(axis=0) & (weights > 0)
    flags, fractions = is_flagged[:, is_counted], weights[is_counted] / (weights.sum() or 1)
    return [[float(fractions[first & second].sum()) for second in flags] for first in flags]
