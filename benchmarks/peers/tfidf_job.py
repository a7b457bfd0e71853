"""TF-IDF with logistic regression, its penalty tuned by cross-validation. Arguments: TRAIN TEST."""

import json
import sys

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score

train, test = (pd.read_csv(path, keep_default_na=False) for path in sys.argv[1:3])
roc_areas = {}
for name, options in {"characters": {"analyzer": "char", "ngram_range": (1, 4)}, "words": {}}.items():
    vectorizer = TfidfVectorizer(sublinear_tf=True, **options)
    model = LogisticRegressionCV(cv=3, scoring="roc_auc", solver="newton-cg", alphas=[1, 0.1, 0.01])
    model.fit(vectorizer.fit_transform(train["text"]), train["label"])
    scores = model.decision_function(vectorizer.transform(test["text"]))
    roc_areas[name] = roc_auc_score(test["label"], scores)
print(json.dumps(roc_areas))
