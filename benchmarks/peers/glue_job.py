"""A typical scikit-learn model selection script. Arguments: TRAIN TEST SEED [skore|evidently REPORT.html]."""

import sys

from common import load_splits, print_counts, select_threshold
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

seed = int(sys.argv[3])
train, validation, test = load_splits(sys.argv[1], sys.argv[2], seed)
candidates = []
for weight in (1, 2, 4):
    parameters = {"class_weight": {0: 1, 1: weight}, "random_state": seed}
    for model in (
        DecisionTreeClassifier(max_depth=4, min_samples_leaf=10, **parameters),
        RandomForestClassifier(n_jobs=-1, **parameters),
        HistGradientBoostingClassifier(**parameters),
    ):
        model.fit(*train)
        candidates.append(
            (*select_threshold(validation.labels, model.predict_proba(validation.features)[:, 1]), model)
        )
_, threshold, model = min(candidates, key=lambda candidate: candidate[0])
scores = model.predict_proba(test.features)[:, 1]

if sys.argv[4:5] == ["skore"]:
    from pathlib import Path

    from skore import EstimatorReport

    Path(sys.argv[5]).write_text(
        EstimatorReport(model, X_test=test.features, y_test=test.labels)._repr_html_()
    )
elif sys.argv[4:5] == ["evidently"]:
    from evidently import BinaryClassification, DataDefinition, Dataset, Report
    from evidently.presets import ClassificationPreset

    task = BinaryClassification(target="label", prediction_probas="score")
    scored = test.labels.to_frame().assign(score=scores)
    dataset = Dataset.from_pandas(scored, data_definition=DataDefinition(classification=[task]))
    preset = ClassificationPreset(probas_threshold=float(threshold))
    Report([preset]).run(dataset).save_html(sys.argv[5])

print_counts(test.labels, scores >= threshold)
