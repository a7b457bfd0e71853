"""skrub's default pipeline, with a threshold from out-of-fold scores. Arguments: TRAIN TEST SEED."""

import sys

import numpy as np
import pandas as pd
from common import print_counts, select_threshold
from sklearn.model_selection import cross_val_predict
from skrub import tabular_pipeline

np.random.seed(int(sys.argv[3]))  # noqa: NPY002 - The pipeline's steps use the global generator.
train, test = (pd.read_csv(path) for path in sys.argv[1:3])
features, labels = train.drop(columns="label"), train["label"]
pipeline = tabular_pipeline("classifier")
scores = cross_val_predict(pipeline, features, labels, cv=5, method="predict_proba")[:, 1]
_, threshold = select_threshold(labels, scores)
test_scores = pipeline.fit(features, labels).predict_proba(test.drop(columns="label"))[:, 1]
print_counts(test["label"], test_scores >= threshold)
