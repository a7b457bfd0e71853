import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from reportgen.models.encoding import FeatureEncoder


def test_transform_rare_or_unseen_category_is_missing():
    table = pd.DataFrame({"port": ["b", "a", "b", "a", "b", "once"]})
    encoder = FeatureEncoder.fit(table, {"port": "category"})
    codes = encoder.transform(pd.DataFrame({"port": pd.Categorical(["a", "new", "b", "once"])}))[:, 0]
    np.testing.assert_array_equal(codes, [1, np.nan, 0, np.nan])


def test_transform_format_1_vocabulary_matches_count_vectorizer():
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("abÉİß漢_1 .-\n"), 30)) for _ in range(300)]
    table = pd.DataFrame({"note": [*texts, None]})
    encoder = FeatureEncoder({}, [], {"note": CountVectorizer().fit(texts).get_feature_names_out().tolist()})
    expected = CountVectorizer(vocabulary=encoder.vocabularies["note"], binary=True).transform([*texts, ""])
    assert expected.nnz
    np.testing.assert_array_equal(encoder.transform(table), expected.toarray())
