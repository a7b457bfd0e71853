import logging

import numpy as np
import pytest

from reportgen.models.registry import resolve_model_spec
from reportgen.schema.job import ALL_MODELS
from reportgen.training.estimators import TrainingBatch, fit_model
from tests.models.factories import fit_detector, get_model_spec


@pytest.mark.parametrize("name", ALL_MODELS)
def test_fit_model_higher_attack_weight_raises_scores(name):
    rng = np.random.default_rng(0)
    target = np.arange(300) % 2
    matrix, unseen = (rng.normal(size=(300, 2)) + 0.5 * target[:, None] for _ in range(2))
    # The leaves of a fully grown tree are pure, so class weights would not change their scores.
    spec = resolve_model_spec(
        name, {"min_samples_leaf": 5} if name in ("random_forest", "extra_trees") else {}, {}
    )

    def compute_mean_score(weight):
        model, _ = fit_model(spec, TrainingBatch(matrix, target, np.where(target, weight, 1.0), []), seed=0)
        return model.predict_class_scores(unseen, 2)[:, 1].mean()

    assert compute_mean_score(4) > compute_mean_score(1)


@pytest.mark.parametrize("name", [*ALL_MODELS, "textbook"])
def test_fit_model_default_parameters_make_no_deprecated_call(name, caplog):
    caplog.set_level(logging.INFO, "reportgen")
    fit_detector(get_model_spec(name), class_count=3)
    assert caplog.messages == []


@pytest.mark.filterwarnings("error")
def test_fit_model_convergence_warning_is_logged(caplog):
    caplog.set_level(logging.INFO, "reportgen")
    fit_detector(get_model_spec("logistic", {"max_iter": 1, "C": 5}))
    assert [message.partition(":")[0] for message in caplog.messages] == ["ConvergenceWarning"]
