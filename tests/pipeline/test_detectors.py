import numpy as np
import pandas as pd
import pytest

from reportgen.exceptions import InputError
from reportgen.pipeline import run_experiment
from reportgen.schema.job import Job
from tests.helpers import invoke_cli, invoke_verify, patch_renderer, read_record
from tests.metrics.factories import get_option

NAMES = ["risk", "trust", "scanner", "copy", "noise"]
LICENSES = {"risk": 36_500, "copy": 73_000, "noise": 365_000}


def make_table(seed=0, row_count=5000):
    """`risk`, `trust` and `scanner` each detect one attack family. `copy` is the verdict of `risk`."""
    rng = np.random.default_rng(seed)
    family = rng.choice(4, row_count, p=[0.7, 0.1, 0.1, 0.1])
    risk = 50 + 10 * (rng.normal(size=row_count) + 5 * (family == 1))
    trust = -rng.normal(size=row_count) - 5 * (family == 2)
    return pd.DataFrame(
        {
            "label": (family > 0).astype(int),
            "risk": risk,
            "trust": np.where(rng.random(row_count) < 0.05, np.nan, trust),
            "scanner": np.where((family == 3) & (rng.random(row_count) < 0.9), "Trojan.Gen", None),
            "copy": np.where(risk >= 75, "yes", "no"),
            "noise": rng.random(row_count),
            "size": rng.normal(size=row_count) + 5 * (family > 1),
        }
    )


def run_detectors(table, candidates=(), costs=None, production=None, **data):
    data = {"label": "label", "score": NAMES, "score_threshold": {"risk": 75, "noise": 0.9}} | data
    job = {
        "data": data,
        "costs": costs or {"license": LICENSES},
        "models": {"candidates": list(candidates), "weights": 1},
    }
    return run_experiment(Job.model_validate(job), (table, None, production))


def get_reasons(experiment):
    return {entry.name: (entry.advice, entry.reason) for entry in experiment.evaluation.detectors}


EXPECTED_REASONS = dict.fromkeys(NAMES[:3], ("keep", "useful")) | {
    "copy": ("retire", "duplicate"),
    "noise": ("retire", "saving"),
}


@pytest.fixture(scope="module")
def experiment():
    return run_detectors(make_table())


def test_run_experiment_with_mixed_columns_retires_the_duplicate_and_the_noise(experiment):
    assert get_reasons(experiment) == EXPECTED_REASONS
    assert [entry.is_threshold_selected for entry in experiment.evaluation.detectors] == [0, 1, 0, 0, 0]
    assert experiment.evaluation.detector_comparison.combination.names == NAMES[:3]


def test_run_experiment_with_several_detectors_counts_as_the_table_does(experiment):
    result, test = experiment.evaluation, make_table().iloc[experiment.output.test_samples.row_index]
    alerts = [test.risk >= 75, -test.trust >= result.detectors[1].threshold, test.scanner.notna()]
    flags = pd.concat([*alerts, test["copy"] == "yes", test.noise >= 0.9], axis=1, keys=NAMES)
    attacks, comparison = flags[test.label == 1], result.detector_comparison
    assert [entry.alone.test.tp for entry in result.detectors] == attacks.sum().tolist()
    assert [entry.unique_attacks for entry in result.detectors] == attacks[
        attacks.sum(axis=1) == 1
    ].sum().tolist()
    assert comparison.any_of.test.tp == attacks.any(axis=1).sum()
    assert comparison.kept.test.fp == flags.loc[test.label == 0, NAMES[:3]].any(axis=1).sum()
    assert np.allclose(comparison.shared_recall, attacks.T.astype(int) @ attacks.astype(int) / len(attacks))
    counts = {
        tuple(name in one.names for name in NAMES): one.attacks for one in comparison.patterns if one.attacks
    }
    assert counts == attacks.value_counts().to_dict()


def test_run_experiment_with_licenses_gives_each_option_one_price(experiment):
    result = experiment.evaluation
    comparison, existing = result.detector_comparison, get_option(result, "existing").daily
    assert comparison.any_of.daily == existing
    assert existing.cost.value == pytest.approx(existing.miss_cost + existing.review_cost + 1300)
    assert (comparison.kept.daily.license_cost, get_option(result, "nothing").daily.license_cost) == (100, 0)


def test_run_experiment_with_score_as_feature_pays_its_license_and_keeps_it():
    experiment = run_detectors(make_table(), ["lightgbm"], keep=["risk", "noise"], production=make_table(1))
    result = experiment.evaluation
    assert (experiment.dataset.summary.features, result.recommendation.detector) == (
        ["risk", "noise", "size"],
        "candidate",
    )
    assert (result.daily.chosen.license_cost, result.incumbent.reference.daily.license_cost) == (1100, 1300)
    assert get_reasons(experiment) == EXPECTED_REASONS | {"noise": ("keep", "feature")}
    assert result.detector_comparison.any_of.daily.license_cost == 1300


def test_run_experiment_with_production_rows_prices_every_setup_on_labelled_rows():
    table = make_table()
    evaluation = run_detectors(table, production=make_table(1).query("label == 0")).evaluation
    today = evaluation.detector_comparison.any_of
    false_positive_rate = today.test.fp / (today.test.fp + today.test.tn)
    assert today.daily.false_alarms.value == pytest.approx(9950 * false_positive_rate)
    assert today.daily != get_option(evaluation, "existing").daily


def test_run_experiment_with_only_noise_retires_every_detector():
    table = make_table().assign(risk=np.random.default_rng(5).uniform(0, 100, 5000))
    experiment = run_detectors(table, costs={"license": {"risk": 2e7, "noise": 2e7}}, score=["risk", "noise"])
    assert get_reasons(experiment) == dict.fromkeys(["risk", "noise"], ("retire", "saving"))
    assert experiment.evaluation.detector_comparison.kept.daily.cost.value == 50 * 5000


def test_run_experiment_with_unweighted_sample_of_non_alerts_retires_nothing():
    table = make_table(row_count=40_000)
    is_alert = (table.risk >= 75) | (table.noise >= 0.9) | table.scanner.notna()
    experiment = run_detectors(table[is_alert | (table.index % 20 == 0)], score_direction={"noise": "higher"})
    assert experiment.dataset.summary.sampling_jump is not None
    assert get_reasons(experiment) == dict.fromkeys(NAMES, ("keep", "unproven"))
    assert {entry.saving for entry in experiment.evaluation.detectors} == {None}


def test_run_experiment_with_cases_counts_cases():
    table = make_table()
    table["incident"] = table.groupby("label").cumcount() // 2 * 2 + table.label
    result = run_detectors(table, case="incident").evaluation
    patterns, any_of = result.detector_comparison.patterns, result.detector_comparison.any_of.test
    assert sum(pattern.attacks for pattern in patterns if pattern.names) == any_of.tp
    assert sum(pattern.attacks + pattern.benign for pattern in patterns) == result.test.cases.rows / 2


@pytest.mark.parametrize(
    ("threshold", "yearly_license", "expected"),
    [(75, 1e5, ("keep", "useful")), (75, 1e8, ("retire", "saving")), (40, 2.4e7, ("keep", "threshold"))],
)
def test_run_experiment_with_one_detector_prices_its_license(threshold, yearly_license, expected):
    experiment = run_detectors(
        make_table(), costs={"license": yearly_license}, score=["risk"], score_threshold=threshold
    )
    assert get_reasons(experiment) == {"risk": expected}
    assert experiment.evaluation.detector_comparison is None
    assert [name for name in experiment.build_score_table() if name.startswith("existing")] == ["existing"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"score_threshold": 70}, "data.score_threshold is one number, but data.score lists 5"),
        ({"score_direction": {"trusts": "lower"}}, 'data.score_direction names "trusts".*Did you mean'),
        ({"costs": {"license": {"size": 1}}}, 'costs.license names "size", which is not in data.score'),
        ({"score": [*NAMES, "RISK"]}, "lists the column .risk. twice"),
        ({"score": [*NAMES, "label"]}, "data.score is the label column"),
        ({"score": [], "score_threshold": None, "candidates": ["tree"]}, "costs.license requires data.score"),
    ],
)
def test_run_experiment_with_invalid_detector_keys_names_the_cause(settings, message):
    with pytest.raises(InputError, match=message):
        run_detectors(make_table(row_count=300), **settings)


def test_run_with_several_detectors_verifies_scores_and_serves_as_baseline(tmp_path):
    table_path, new_path, output = tmp_path / "table.csv", tmp_path / "new.csv", tmp_path / "output"
    make_table().to_csv(table_path, index=False)
    make_table(1).to_csv(new_path, index=False)
    (tmp_path / "job.toml").write_text(
        f"""data = {{ files = "table.csv", label = "label", score = {NAMES} }}
        models.candidates = []
        costs.license.noise = 1e6
        gate.no_worse_than = "champion"
        """
    )
    with patch_renderer():
        assert invoke_cli("run", tmp_path / "job.toml", "--output", output).exit_code == 0
        run_path = (output / "job" / "latest").resolve()
        assert invoke_verify(run_path, "--data").exit_code == 0
        assert invoke_cli("score", run_path, new_path, "--output", tmp_path / "scores.csv").exit_code == 0
        invoke_cli("run", tmp_path / "job.toml", "--output", output, "--set", f"data.files={new_path}")
    record, new_table = read_record(run_path), make_table(1)
    risk, trust, _, _, noise = (
        np.inf if value is None else value for value in record["choice"]["detectors"]["thresholds"]
    )
    alerts = [
        new_table.risk >= risk,
        -new_table.trust >= trust,
        new_table.scanner.notna(),
        new_table.risk >= 75,
    ]
    expected = np.sum([*alerts, new_table.noise >= noise], axis=0)
    assert pd.read_csv(tmp_path / "scores.csv").score.tolist() == expected.tolist()
    assert record["detectors"][-1]["advice"] == "retire"
    baseline = read_record(output / "job" / "latest")["baseline"]
    assert baseline["comparison"]["reference"]["daily"]["license_cost"] == pytest.approx(1e6 / 365)


def test_evaluate_with_several_detectors_keeps_the_plan_and_vetoes_on_new_evidence(tmp_path):
    make_table().to_csv(tmp_path / "table.csv", index=False)
    new_table = make_table(1)
    new_table["noise"] = np.where(new_table.label == 1, 0.95, 0.5)
    new_table.to_csv(tmp_path / "new.csv", index=False)
    (tmp_path / "job.toml").write_text(
        f"""data = {{ files = "table.csv", label = "label", score = {NAMES}, score_threshold.noise = 0.9 }}
        models.candidates = []
        """
    )
    latest = tmp_path / "output" / "job" / "latest"
    with patch_renderer():
        invoke_cli("run", tmp_path / "job.toml", "--output", tmp_path / "output")
        source = read_record(latest)
        result = invoke_cli("evaluate", latest, tmp_path / "new.csv", "--output", tmp_path / "new", "--json")
    assert result.exit_code == 0, result.stderr
    [record_path] = {path.resolve() for path in (tmp_path / "new").glob("*/*/record.json")}
    record = read_record(record_path.parent)
    assert record["choice"]["detectors"] == source["choice"]["detectors"]
    assert [one["detectors"][-1]["advice"] for one in (source, record)] == ["retire", "keep"]
    assert invoke_verify(record_path.parent, "--data").exit_code == 0
