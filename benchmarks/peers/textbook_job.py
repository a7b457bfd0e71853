"""The textbook protocol, implemented with scikit-learn alone. Arguments: TRAIN TEST SEED."""

import sys

import numpy as np
import pandas as pd
from common import load_splits, print_counts
from sklearn.impute import SimpleImputer
from sklearn.metrics import f1_score, recall_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

seed = int(sys.argv[3])
train, validation, test = load_splits(sys.argv[1], sys.argv[2], seed, encode_text=False)


def build_tree(weight):
    model = DecisionTreeClassifier(
        max_depth=4, min_samples_leaf=10, class_weight={0: 1, 1: weight}, random_state=seed
    )
    return make_pipeline(SimpleImputer(strategy="median", add_indicator=True), model)


def compute_metrics(alerts):
    """Return the validation recall, specificity and F1 score."""
    labels = validation.labels
    return recall_score(labels, alerts), recall_score(labels, alerts, pos_label=0), f1_score(labels, alerts)


scores = {
    weight: build_tree(weight).fit(*train).predict_proba(validation.features)[:, 1] for weight in (1, 2, 4)
}
weight = max(scores, key=lambda weight: compute_metrics(scores[weight] >= 0.5))
metrics = {
    threshold: compute_metrics(scores[weight] >= threshold) for threshold in np.arange(20, 81, 5) / 100
}
feasible = [threshold for threshold in metrics if metrics[threshold][0] >= 0.98]
threshold = (
    max(feasible, key=lambda t: metrics[t][1:]) if feasible else max(metrics, key=lambda t: metrics[t][0])
)
final_model = build_tree(weight).fit(*(pd.concat(arrays) for arrays in zip(train, validation, strict=True)))
print_counts(test.labels, final_model.predict_proba(test.features)[:, 1] >= threshold)
