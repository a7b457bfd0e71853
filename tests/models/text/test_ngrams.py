import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from reportgen.models.text import characters
from reportgen.models.text.characters import compute_statistics
from reportgen.models.text.ngrams import ANALYZERS, extract_ngrams
from reportgen.models.text.scorer import NgramScorer, score_texts


def make_texts(seed):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(list("abÉЖ漢😀_1 .-"), rng.integers(25))) for _ in range(80)]


def list_character_ngrams(text):
    text = f"\n{text.lower()}\n"
    return [text[start : start + size] for size in range(1, 6) for start in range(len(text) - size + 1)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("analyzer", "options"),
    [
        ("characters", {"analyzer": list_character_ngrams}),
        ("words", {"token_pattern": r"[^\W_]+"}),
        ("word_pairs", {"token_pattern": r"[^\W_]+", "ngram_range": (1, 2)}),
    ],
)
def test_extract_ngrams_random_text_shares_ngrams_as_count_vectorizer(analyzer, options, seed, monkeypatch):
    monkeypatch.setattr(characters, "MAX_CHUNK_CHARACTERS", 100)
    texts = make_texts(seed)
    expected = CountVectorizer(binary=True, **options).fit_transform(texts)
    values = extract_ngrams(pa.array(texts), ANALYZERS[analyzer]).values
    actual = (values > 0).astype(int)
    np.testing.assert_array_equal((actual @ actual.T).toarray(), (expected @ expected.T).toarray())
    np.testing.assert_allclose(values.power(2).sum(axis=1), actual.sum(axis=1) > 0, rtol=1e-5)


def test_extract_ngrams_word_hash_equals_splitmix64_arithmetic():
    """Stored models depend on these hashes."""

    def mix_bits(value):
        value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        value = (value ^ value >> 27) * 0x94D049BB133111EB % 2**64
        return value ^ value >> 31

    def list_hashes(first, second):
        return {first >> 32, second >> 32, (first * 0x9E3779B97F4A7C15 + second) % 2**64 >> 32}

    words = extract_ngrams(pa.array(["Ab c"]), ANALYZERS["word_pairs"]).hashes
    assert set(words) == list_hashes((mix_bits(97) + mix_bits(2**32 + 98)) % 2**64, mix_bits(99))
    letters = extract_ngrams(pa.array(["Ab"]), ANALYZERS["characters"]).hashes
    assert set(letters) > list_hashes(mix_bits(97), mix_bits(98))


def test_extract_ngrams_combining_marks_stay_within_word():
    assert len(extract_ngrams(pa.array(["हिन्दी"]), ANALYZERS["words"]).hashes) == 1


@pytest.mark.parametrize("analyzer", ANALYZERS)
def test_score_texts_single_rows_equal_batch(analyzer):
    hashes = extract_ngrams(pa.array(make_texts(0)), ANALYZERS[analyzer]).hashes
    coefficients = np.random.default_rng(0).normal(size=(len(hashes), 3)).astype(np.float32)
    scorers = [NgramScorer(hashes, coefficients, np.ones(3, np.float32))]
    column = pd.Series([*make_texts(1)[:20], None, "", "\0\n", "ab " * 50_000], dtype="str")
    rows = [score_texts(column[index : index + 1], analyzer, scorers) for index in range(len(column))]
    np.testing.assert_array_equal(np.concatenate(rows, axis=1), score_texts(column, analyzer, scorers))
    assert score_texts(column[:0], analyzer, scorers).shape == (1, 0, 3)


def test_compute_statistics_counts_characters_in_any_script():
    statistics = compute_statistics(pd.Series(["Aa1-Ж 漢漢.7", None]))
    assert statistics.tolist() == [[10, 4, 9, 20, 20, 20], [0] * 6]
