from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from reportgen.evaluation.evaluator import evaluate_scores
from reportgen.metrics.production import ProductionPredictions, ProductionScores
from reportgen.selection.selector import select_detector
from reportgen.selection.strategy import CostSelection
from tests.metrics.factories import (
    NOW,
    make_context,
    make_gaussian_samples,
    make_predictions,
    make_samples_from_counts,
)


def make_production(scores):
    levels, counts = np.unique(scores, return_counts=True)
    return ProductionPredictions(ProductionScores(levels[::-1], counts[::-1], len(scores)))


def evaluate_with_production(samples, scores, **job_sections):
    context, production = make_context(**job_sections), make_production(scores)
    selection = select_detector(
        context, replace(make_predictions(samples), production=production), CostSelection()
    )
    return selection, evaluate_scores(context, selection, samples, samples, NOW, production=production)


@pytest.mark.parametrize(("flagged_count", "verdict"), [(1500, "same"), (6000, "higher")])
def test_evaluate_scores_with_production_rows_measures_alerts_on_them(flagged_count, verdict):
    scores = np.where(np.arange(100_000) < flagged_count, 0.9, 0.1)
    _, evaluation = evaluate_with_production(make_samples_from_counts(96, 4, 5, 495), scores)
    daily, expected = evaluation.daily.chosen, binomtest(flagged_count, 100_000).proportion_ci()
    assert daily.alerts.value == pytest.approx(flagged_count / 10)
    assert (daily.alerts.low, daily.alerts.high) == pytest.approx(
        (10_000 * expected.low, 10_000 * expected.high)
    )
    assert daily.false_alarms.value == pytest.approx(flagged_count / 10 - 48)
    assert (daily.misses.value, evaluation.daily.production.verdict) == (pytest.approx(2), verdict)


def test_evaluate_scores_with_fewer_production_alerts_than_attacks_follows_production():
    scores = np.where(np.arange(100_000) < 100, 0.9, 0.1)
    _, evaluation = evaluate_with_production(make_samples_from_counts(96, 4, 5, 495), scores)
    daily = evaluation.daily
    assert (daily.chosen.alerts.value, daily.chosen.false_alarms.value) == pytest.approx((10, 0))
    assert daily.chosen.alerts.high == pytest.approx(10_000 * binomtest(100, 100_000).proportion_ci().high)
    assert daily.production.verdict == "lower"


def test_select_detector_with_production_rows_proves_capacity():
    rng = np.random.default_rng(0)
    scores = make_gaussian_samples(rng, 500, 99_500, 5).score
    selection, _ = evaluate_with_production(
        make_gaussian_samples(rng, 1000, 1000, 5), scores, operations={"analysts": 3}
    )
    assert selection.choice.status == "met"
    assert 60 < 10_000 * np.mean(scores >= selection.choice.threshold) <= 72
