"""FLAML with 60 seconds on all cores, then the minimum-cost threshold. Arguments: TRAIN TEST SEED."""

import sys

from common import load_splits, print_counts, select_threshold
from flaml import AutoML

seed = int(sys.argv[3])
train, validation, test = load_splits(sys.argv[1], sys.argv[2], seed)
search = AutoML()
search.fit(*train, task="classification", metric="roc_auc", time_budget=60, seed=seed, verbose=0)
_, threshold = select_threshold(validation.labels, search.predict_proba(validation.features)[:, 1])
print_counts(test.labels, search.predict_proba(test.features)[:, 1] >= threshold)
