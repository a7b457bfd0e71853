import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from reportgen.exceptions import InputError
from reportgen.models.registry import MODEL_REGISTRY, resolve_model_spec
from reportgen.schema.job import ALL_MODELS
from reportgen.schema.model import MODEL_DISPLAY_NAMES


def test_model_registry_every_model_has_entry_and_display_name():
    assert set(ALL_MODELS) == set(MODEL_REGISTRY) == set(MODEL_DISPLAY_NAMES) - {"score"}


@pytest.mark.parametrize(
    ("name", "parameters", "classifiers", "message"),
    [
        ("lightgbm", {"num_leafs": 5}, {}, 'Did you mean "num_leaves"'),  # LightGBM itself would ignore it.
        ("lightgmb", {}, {}, 'Did you mean "lightgbm"'),
        ("xgboost", {"feature_types": ["c"]}, {}, "not supported"),
        ("tree", {}, {"tree": LogisticRegression()}, "built-in model"),
        ("custom", {}, {"custom": LogisticRegression}, "not an instance"),
    ],
)
def test_resolve_model_spec_invalid_argument_raises_input_error(name, parameters, classifiers, message):
    with pytest.raises(InputError, match=message):
        resolve_model_spec(name, parameters, classifiers)


@pytest.mark.parametrize(
    ("parameters", "inverse_penalty"), [({}, 0.3), ({"C": 0.01}, 0.01), ({"alpha": 4}, 0.25)]
)
def test_build_estimator_logistic_minimizes_loss_penalized_by_inverse_of_c(parameters, inverse_penalty):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(200, 3))
    target = matrix[:, 0] + rng.normal(size=200) > 0
    spec = resolve_model_spec("logistic", parameters | {"tol": 1e-10}, {})
    estimator = spec.build_estimator(2, seed=0, thread_count=1).fit(matrix, target)
    # The gradient of C * log_loss + |w|^2 / 2 is zero at the optimum.
    residuals = target - estimator.predict_proba(matrix)[:, 1]
    assert estimator.coef_[0] == pytest.approx(inverse_penalty * residuals @ matrix, abs=1e-4)


def test_build_estimator_logistic_with_c_and_alpha_raises_value_error():
    with pytest.raises(ValueError, match="not both"):
        resolve_model_spec("logistic", {"C": 1, "alpha": 1}, {}).build_estimator(2, seed=0, thread_count=1)
