import numpy as np
import pytest

from reportgen.exceptions import InputError
from reportgen.models.detector import DecisionRule
from tests.metrics.factories import CLASS_NAMES, make_context


def test_class_costs_make_decision_rule_minimize_expected_cost():
    context = make_context({"classes": CLASS_NAMES}, costs={"matrix": {"Ransomware": {"benign": 50}}})
    probabilities = np.array([[[0.9, 0.1, 0, 0, 0], [0.99, 0.01, 0, 0, 0]]])
    prediction = DecisionRule(context.class_costs, benign_class=0).predict(probabilities)
    assert prediction.predicted_class.tolist() == [1, 0]
    assert prediction.score == pytest.approx([0.1, 0.01])


def test_from_job_with_unknown_class_suggests_name():
    with pytest.raises(InputError, match='Did you mean "ransomware"'):
        make_context({"classes": CLASS_NAMES}, costs={"matrix": {"ransomwar": {"benign": 5}}})


def test_from_job_with_cost_for_pooled_class_names_the_pool():
    with pytest.raises(InputError, match='Set the cost of "worm"'):
        make_context(
            {"classes": CLASS_NAMES, "pooled_classes": ["rare"]}, costs={"matrix": {"Rare": {"benign": 5}}}
        )


def test_class_costs_for_unlisted_pool_use_median_of_other_errors():
    matrix = {"benign": {"ransomware": 10, "spyware": 20, "trojan": 90}, "trojan": {"worm": 7}}
    context = make_context({"classes": CLASS_NAMES, "pooled_classes": ["rare"]}, costs={"matrix": matrix})
    assert context.class_costs[:, -1].tolist() == [20, 1, 1, 7, 0]
