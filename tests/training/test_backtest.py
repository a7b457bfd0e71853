from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from reportgen.metrics.context import EvaluationContext
from reportgen.protocols import get_protocol
from reportgen.training.backtest import run_backtest
from tests.training.factories import train_job

LOGISTIC = {"candidates": ["logistic"], "weights": [1]}


def make_table(degrees=120, row_count=3000):
    """Return a year of rows, in which the direction of the attacks turns by `degrees`."""
    rng = np.random.default_rng(0)
    days, is_attack = np.sort(rng.random(row_count)) * 365, rng.random(row_count) < 0.4
    angles = np.radians(degrees) * days / 365
    means = 3.5 * is_attack[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    table = pd.DataFrame(means + rng.normal(size=means.shape), columns=["a", "b"])
    return table.assign(label=is_attack.astype(int), seen=pd.Timestamp("2025") + pd.to_timedelta(days, "D"))


def backtest_trained_job(job, dataset, training):
    context, protocol = (
        EvaluationContext.from_job(job, job.get_assumed_keys(), dataset.summary),
        get_protocol(job),
    )
    return run_backtest(job, context, dataset, training, protocol.training, protocol.selection)


def backtest_table(table, data=None, classifiers=None, **sections):
    trained = train_job(
        table, classifiers, {"time": "seen", **(data or {})}, **{"models": LOGISTIC, **sections}
    )
    return backtest_trained_job(*trained)


@pytest.fixture(scope="module")
def drifting_result():
    return backtest_table(make_table())


def test_run_backtest_turning_attacks_advises_longer_interval_at_higher_cost(drifting_result):
    expensive = backtest_table(make_table(), costs={"retraining": 500_000})
    assert drifting_result.status == expensive.status == "decay"
    assert drifting_result.points[-1].increase.low > 0
    assert drifting_result.retrain_interval_days < 30 < expensive.retrain_interval_days


def test_run_backtest_stable_population_gives_no_interval():
    result = backtest_table(make_table(degrees=0))
    assert (result.status, result.retrain_interval_days) == ("no_decay", None)
    # At the best threshold, 4.5% of 50 attacks are missed at 5,000, and 403 alerts cost 20 each.
    assert result.points[0].cost.value == pytest.approx(19_300, rel=0.25)


def test_run_backtest_other_test_rows_and_core_count_give_same_result(drifting_result):
    job, dataset, training = train_job(
        make_table(), data={"time": "seen"}, models=LOGISTIC, compute={"cores": 1}
    )
    features = dataset.features.copy()
    features.loc[dataset.is_test] = 0
    samples = replace(dataset.samples, is_attack=dataset.samples.is_attack ^ dataset.is_test)
    result = backtest_trained_job(job, replace(dataset, features=features, samples=samples), training)
    assert result == drifting_result
    assert result.periods[-1].last_date.timestamp() < dataset.samples.time[dataset.is_test].min()


def test_run_backtest_damage_replaces_the_miss_cost():
    with_damage = backtest_table(make_table().assign(loss=800.0), {"damage": "loss"})
    expected = backtest_table(make_table(), costs={"miss": 800})
    assert with_damage.costs[0][1:] == pytest.approx(expected.costs[0][1:])


def test_run_backtest_weights_cases_blocking_and_capacity_detects_decay():
    table = make_table(row_count=4000).assign(
        incident=np.arange(4000) // 2, weight=np.arange(4000) // 2 % 3 + 1
    )
    result = backtest_table(
        table,
        {"case": "incident", "weight": "weight"},
        costs={"false_block": 100},
        operations={"attack_share": 0.005, "analysts": 20},
    )
    assert result.status == "decay"
    assert sum(period.attacks + period.benign for period in result.periods) <= 1600


def test_run_backtest_changing_words_and_many_classes_detects_decay():
    table, rng = make_table(), np.random.default_rng(1)
    words = np.array(["".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(110)])
    indices = rng.integers(100, size=(len(table), 6))
    is_marked = rng.random(len(table)) < np.where(table["label"], 0.9, 0.02)
    indices[is_marked, 0] = 100 + table.index[is_marked] // 500
    table["note"] = [" ".join(row) for row in words[indices]]
    table["label"] = np.where(table["label"], rng.choice(["worm", "spy"], len(table)), "normal")
    assert backtest_table(table[["note", "label", "seen"]], {"benign": "normal"}).status == "decay"


class LargeSampleClassifier(LogisticRegression):
    def fit(self, features, target, sample_weight=None):
        if len(target) < 500:
            raise ValueError("too few rows")
        return super().fit(features, target, sample_weight=sample_weight)


def test_run_backtest_failing_fit_gives_reason():
    models, classifiers = {"candidates": ["own"], "weights": [1]}, {"own": LargeSampleClassifier()}
    assert backtest_table(make_table(), classifiers=classifiers, models=models).skip_reason == "fit_failed"


@pytest.mark.parametrize(
    ("expected", "data", "sections"),
    [
        ("disabled", {}, {"models": LOGISTIC | {"backtest": False}}),
        ("textbook", {"time": None}, {"models": {}, "selection": {"protocol": "textbook"}}),
        ("score_only", {"score": "a"}, {"models": {"candidates": []}}),
        ("no_dates", {"time": False}, {}),
        ("numeric_time", {"time": "elapsed"}, {}),
        ("no_daily_cost", {}, {"report": {"workload": False}}),
        ("too_few_rows", {}, {}),
    ],
)
def test_run_backtest_unsuitable_job_gives_reason(expected, data, sections):
    result = backtest_table(make_table(row_count=300).assign(elapsed=np.arange(300)), data, **sections)
    assert (result.status, result.skip_reason, result.retrain_interval_days) == ("not_run", expected, None)


@pytest.mark.parametrize(("analysts", "is_applied"), [(3, False), (50, True)])
def test_run_backtest_capacity_applies_only_where_periods_can_measure_it(analysts, is_applied):
    # A period has about 100 benign rows, each 1% of 8,000 a day. A shift reviews 24 of the 2,000 attacks.
    table, operations = make_table(), {"attack_share": 0.2}
    limited = backtest_table(table, operations=operations | {"analysts": analysts})
    assert (limited.costs != backtest_table(table, operations=operations).costs) == is_applied


def test_run_backtest_pipeline_is_refitted_unless_it_is_fitted():
    table, models = make_table(), {"candidates": ["own"], "weights": [1]}
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["a", "b"])), LogisticRegression())
    assert backtest_table(table, classifiers={"own": pipeline}, models=models).status == "decay"
    pipeline.fit(table[["a", "b"]][:500], table["label"][:500])
    assert backtest_table(table, classifiers={"own": pipeline}, models=models).skip_reason == "score_only"
