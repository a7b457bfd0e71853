"""Cross-fits the n-gram scorers of each validation fold, inside that fold's training rows.

A model that learned from in-sample text scores would trust them far too much. So the training rows are
divided into inner folds, and each row is scored by the scorer that was fitted without its inner fold.
"""

from collections.abc import Iterable
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.dataset.container import Dataset
from reportgen.models.encoding import TextInput
from reportgen.models.parallel import TaskExecutor
from reportgen.models.text.characters import factorize_texts, get_lengths
from reportgen.models.text.ngrams import ANALYZERS
from reportgen.models.text.scorer import NgramScorer, count_margins, score_texts
from reportgen.training.ngram_regression import fit_ngram_scorer
from reportgen.training.sampling import draw_by_unit, normalize_weights, subsample_rows

INNER_FOLD_COUNT = 4
MAX_TRAINING_NGRAMS = 30_000_000  # Occurrences in the rows of one fit; more rows are subsampled.
MAX_SCORING_ROWS = 50_000  # Per task.


class TextFit(NamedTuple):
    """One text input's scorer for one validation fold."""

    scorer: NgramScorer  # The mean of the inner folds' scorers.
    margins: np.ndarray  # Shape (dataset rows, margins), out of sample; 0 for a test row.


class TextFitter:
    """Fits and caches the scorers, which all candidates share."""

    def __init__(self, dataset: Dataset, class_count: int, executor: TaskExecutor, seed: int) -> None:
        self._dataset, self._executor, self._seed = dataset, executor, seed
        self._class_count, self._margin_count = class_count, count_margins(class_count)
        self._fits: dict[tuple[int, TextInput], TextFit] = {}

    def get_fits(self, fold: int, inputs: Iterable[TextInput]) -> list[TextFit]:
        return [self._fits[fold, text_input] for text_input in inputs]

    def fit_scorers(self, table: pd.DataFrame, inputs: Iterable[TextInput], folds: Iterable[int]) -> None:
        """Fit each of `inputs`, whose columns are in `table`, for each of `folds`, unless it is cached."""
        if not (keys := [key for key in product(folds, inputs) if key not in self._fits]):
            return
        dataset = self._dataset
        # The seed differs from the subsamples', whose draws would otherwise all fall in the first inner fold.
        inner_folds = (draw_by_unit(dataset.samples, self._seed + 1) * INNER_FOLD_COUNT).astype(np.int8)
        fits = (self._create_fit(table[text.column], text.analyzer, fold, inner_folds) for fold, text in keys)
        scorers = [_append_mean(scorer, self._margin_count) for scorer in self._executor.run_tasks(fits)]

        row_indices = np.flatnonzero(~dataset.is_test)
        batches = np.array_split(row_indices, -(-len(row_indices) // MAX_SCORING_ROWS))
        tasks = (
            partial(
                _select_margins,
                table[text.column].iloc[batch],
                text.analyzer,
                scorer,
                np.where(dataset.fold[batch] == fold, INNER_FOLD_COUNT, inner_folds[batch]),
            )
            for (fold, text), scorer in zip(keys, scorers, strict=True)
            for batch in batches
        )
        results = list(self._executor.run_tasks(tasks))
        for index, (key, scorer) in enumerate(zip(keys, scorers, strict=True)):
            margins = np.zeros((len(dataset), self._margin_count), np.float32)
            margins[row_indices] = np.concatenate(results[index * len(batches) : (index + 1) * len(batches)])
            mean = slice(-self._margin_count, None)
            final = NgramScorer(scorer.hashes, scorer.coefficients[:, mean].copy(), scorer.intercepts[mean])
            self._fits[key] = TextFit(final, margins)

    def _create_fit(
        self, column: pd.Series, analyzer: str, fold: int, inner_folds: np.ndarray
    ) -> partial[NgramScorer]:
        """Return the fit on the training rows of `fold`. Rows with equal text and class are merged."""
        dataset, spec = self._dataset, ANALYZERS[analyzer]
        row_indices = np.flatnonzero(~dataset.is_test & (dataset.fold != fold))
        text_indices, texts = factorize_texts(column.iloc[row_indices])
        pair_indices, pairs = pd.factorize(
            text_indices.astype(np.int64) * self._class_count + dataset.target[row_indices]
        )
        text_indices, target = np.divmod(pairs, self._class_count)
        fold_weights = np.zeros((len(pairs), INNER_FOLD_COUNT))
        row_weights = normalize_weights(dataset.samples.get_weights()[row_indices], target[pair_indices])
        np.add.at(fold_weights, (pair_indices, inner_folds[row_indices]), row_weights)

        lengths = np.minimum(get_lengths(texts), spec.max_length)[text_indices]
        max_rows = int(MAX_TRAINING_NGRAMS / (spec.ngrams_per_character * (lengths.mean() + 2)))
        indices, _ = subsample_rows(np.arange(len(pairs)), target, max_rows, self._seed)
        # The square root keeps a few frequent texts from dominating. The models on top use exact weights.
        weights = np.sqrt(fold_weights[indices] @ (1 - np.eye(INNER_FOLD_COUNT)))
        targets = target[indices, None] == np.arange(self._class_count)[-self._margin_count :]
        return partial(fit_ngram_scorer, texts.take(text_indices[indices]), analyzer, targets, weights)


def _append_mean(scorer: NgramScorer, margin_count: int) -> NgramScorer:
    """Return `scorer`, which has `margin_count` margins per inner fold, with their mean as one more set."""

    def append_mean(values: np.ndarray) -> np.ndarray:
        by_fold = values.reshape(*values.shape[:-1], INNER_FOLD_COUNT, margin_count)
        return np.concatenate([values, by_fold.mean(axis=-2)], axis=-1)

    return NgramScorer(scorer.hashes, append_mean(scorer.coefficients), append_mean(scorer.intercepts))


def _select_margins(column: pd.Series, analyzer: str, scorer: NgramScorer, sets: np.ndarray) -> np.ndarray:
    """Return, for each row, the set of margins at its entry of `sets`. `scorer` is from `_append_mean`."""
    margins = score_texts(column, analyzer, [scorer]).reshape(len(column), INNER_FOLD_COUNT + 1, -1)
    return margins[np.arange(len(column)), sets]
