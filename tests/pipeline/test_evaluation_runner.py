import json
import shutil

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.exceptions import InputError
from tests.factories import copy_run, get_shared_run, make_table, write_csv
from tests.helpers import invoke_cli, patch_renderer, read_record, run_cli_subprocess, run_fast_job
from tests.history.nightly import make_night_table, read_links, run_night
from tests.verification.tampering import edit_json, rewrite_all_hashes, run_checks

FAST = {"models.candidates": "logistic", "models.weights": 1}
COUNT_KEYS = ("tp", "fp", "fn", "tn")


@pytest.fixture(autouse=True)
def use_stub_renderer():
    with patch_renderer():
        yield


def train_run(directory, frame, **settings):
    settings = FAST | {key.replace("__", "."): value for key, value in settings.items()}
    return reportgen.run(frame, label="verdict", settings=settings, output=directory)


def evaluate_table(run_path, frame, directory, *arguments):
    return invoke_cli("evaluate", run_path, write_csv(frame, directory / "new.csv"), *arguments, "--json")


def count_outcomes(is_attack, is_flagged):
    return [int(np.sum((is_attack == actual) & (is_flagged == flag))) for flag in (1, 0) for actual in (1, 0)]


def get_counts(metrics):
    return [dict(metrics)[key] for key in COUNT_KEYS]


@pytest.fixture(scope="module")
def nightly_run(tmp_path_factory):
    return run_night(tmp_path_factory.mktemp("nightly"), make_night_table(0, row_count=6000)).run_directory


@pytest.fixture
def source(nightly_run, tmp_path):
    """A copy of a job directory with one gated run, which is the champion."""
    return shutil.copytree(nightly_run.parent, tmp_path / "output" / "job", symlinks=True) / "champion"


def test_evaluate_new_rows_gives_the_counts_of_score_and_verifies(source, tmp_path):
    frame = make_night_table(1, row_count=4000)
    result = evaluate_table(source, frame, tmp_path)
    record, original = result.record, read_record(source)
    alerts = reportgen.load(source).predict(frame)["alert"].to_numpy()
    assert get_counts(record["test"]["chosen"]) == count_outcomes(frame["verdict"] == "attack", alerts)
    assert record["choice"] == original["choice"]
    assert record["hashes"]["model.zip"] == original["hashes"]["model.zip"]
    comparison = record["monitoring"]["comparison"]
    assert comparison["original_metrics"] == original["test"]["chosen"]
    for key in ("cost", "misses", "alerts"):
        assert comparison[key]["before"] == pytest.approx(original["daily"]["chosen"][key])
        assert comparison[key]["after"] == pytest.approx(record["daily"]["chosen"][key])
    assert result.json["monitoring"]["seen_rows"] == 0
    assert run_checks(result.run_directory, "--data") == (0, {})
    assert reportgen.load(result.run_directory).predict(frame)["alert"].tolist() == alerts.tolist()
    assert invoke_cli("compare", source, result.run_directory).exit_code == 0


@pytest.mark.parametrize(("separation", "verdict", "exit_code"), [(1, "worse", 3), (6, "better", 0)])
def test_evaluate_changed_population_reports_verdict_and_gate(
    source, tmp_path, separation, verdict, exit_code
):
    result = evaluate_table(source, make_night_table(1, separation=separation), tmp_path)
    comparison = result.record["monitoring"]["comparison"]
    assert (comparison["verdict"], comparison["misses"]["verdict"]) == (verdict, verdict)
    assert result.exit_code == exit_code
    assert f"Against its original test: {verdict} than tested." in result.stderr


def test_evaluate_other_scenario_reprices_both_tests_at_the_frozen_threshold(source, tmp_path):
    options = ("--set", "operations.items_per_day=30000", "--set", "operations.analysts=400")
    result, original = evaluate_table(source, make_night_table(1), tmp_path, *options), read_record(source)
    record = result.record
    before = record["monitoring"]["comparison"]["misses"]["before"]["value"]
    assert before == pytest.approx(3 * original["daily"]["chosen"]["misses"]["value"])
    assert record["choice"]["threshold"] == original["choice"]["threshold"]
    assert [team["daily"] for team in record["daily"]["teams"] if team["current"]] == [
        record["daily"]["chosen"]
    ]
    assert set(original["assumed"]) - set(record["assumed"]) == {"operations.items_per_day"}
    assert run_checks(result.run_directory) == (0, {})


def test_evaluate_between_training_runs_leaves_the_next_run_unaffected(source, tmp_path):
    links, frame = read_links(source.parent), make_night_table(1)
    first, second = (evaluate_table(source, frame, tmp_path) for _ in range(2))
    assert read_links(source.parent) == links | {"latest-evaluation": second.run_directory.name}
    assert (first.record["previous"], second.record["previous"]["run"]) == (None, first.run_directory.name)
    for link in source.parent.glob("latest*"):
        link.unlink()
    record = run_night(tmp_path, frame, baseline="latest-passed").record
    assert record["previous"]["run"] == record["baseline"]["reference_run"]["run"] == links["champion"]
    assert record["data"]["pins"] == read_record(source.parent / links["champion"])["data"]["pins"]
    assert record["reuse"]["other_choices"] == 0
    history = invoke_cli("history", source.parent, "--json").json["runs"]
    assert [run["evaluates"] for run in history] == [None, links["champion"], links["champion"], None]
    assert "an evaluation" in invoke_cli("accept", first.run_directory, "--by", "lead").stderr
    assert "an evaluation" in run_night(tmp_path, frame, baseline=first.run_directory).stderr


def test_evaluate_two_detectors_on_one_table_counts_the_reuse(source, tmp_path):
    challenger, frame = run_night(tmp_path, make_night_table(2)).run_directory, make_night_table(1)
    counts = [
        evaluate_table(path, frame, tmp_path).record["reuse"]["other_choices"]
        for path in (source, challenger)
    ]
    assert counts == [0, 1]


def test_evaluate_job_file_and_evaluation_as_source_apply_the_same_detector(source, tmp_path):
    first = evaluate_table(source, make_night_table(1), tmp_path)
    job_file = tmp_path / "monthly.toml"
    job_file.write_text('[data]\nfiles = ["new.csv"]\nid = "name"\n[gate]\nmin_recall = 0.9999\n')
    second = invoke_cli("evaluate", first.run_directory, job_file, "--output", tmp_path / "other", "--json")
    assert second.run_directory.parent == tmp_path / "other" / "job"
    assert second.record["monitoring"] == first.record["monitoring"]
    assert second.exit_code == 3


@pytest.mark.parametrize(
    ("edit_table", "setting", "message"),
    [
        (lambda frame: frame.drop(columns="b"), None, 'lacks "b", which the detector requires'),
        (lambda frame: frame.drop(columns="verdict"), None, "data.label"),
        (lambda frame: frame.assign(verdict=np.arange(len(frame)) % 2), None, "never saw as a label"),
        (lambda frame: frame.assign(verdict=None), None, "has no label in any row"),
        (lambda frame: frame[frame["verdict"] == "benign"], None, "no usable attack row"),
        (lambda frame: frame[frame["verdict"] == "attack"], None, "no usable benign row"),
        (None, "data.positive=benign", "opposite meaning"),
        (None, "data.slices=typo", "data.slices"),
        (None, "gate.no_worse_than=/other/run", "names another run"),
        *(
            (None, setting, f"{setting.partition('=')[0]} cannot be changed")
            for setting in ("models.candidates=logistic", "selection.min_recall=0.9", "costs.false_block=9")
        ),
    ],
)
def test_evaluate_invalid_input_exits_2_and_publishes_nothing(source, tmp_path, edit_table, setting, message):
    frame, ledger = make_night_table(1, row_count=100), (source.parent / "ledger.jsonl").read_bytes()
    options = ("--set", setting) if setting else ()
    result = evaluate_table(source, edit_table(frame) if edit_table else frame, tmp_path, *options)
    assert result.exit_code == 2
    assert message in result.stderr
    assert (source.parent / "ledger.jsonl").read_bytes() == ledger


def test_evaluate_listed_new_coding_gives_the_same_counts(source):
    frame = make_night_table(1)
    recoded = frame.assign(verdict=(frame["verdict"] == "attack").astype(int))
    expected = reportgen.evaluate(source, frame).record.test.chosen
    assert reportgen.evaluate(source, recoded, positive=1).record.test.chosen == expected


def test_evaluate_only_alerts_warns(source):
    frame = make_night_table(1)
    record = reportgen.evaluate(source, frame[reportgen.load(source).predict(frame)["alert"] == 1]).record
    assert "only-alerts" in [check.code for check in record.checks if check.serious]


@pytest.mark.parametrize("kind", ["score_only", "multiclass", "multiclass_with_benign"])
def test_evaluate_training_table_repeats_the_original_test(kind, tmp_path):
    run = get_shared_run(kind)
    table_path, original = run.parents[2] / "table.csv", read_record(run)
    result = invoke_cli("evaluate", run, table_path, "--output", tmp_path, "--json")
    assert result.record["monitoring"]["seen_rows"] == original["data"]["development"]["rows"]
    for key in ("chosen", "matrix", "roc_auc"):
        assert result.record["test"][key] == original["test"][key]
    assert "seen-rows" in result.json["warnings"]
    assert run_checks(result.run_directory, "--data") == (0, {})
    scores = pd.read_csv(run / "scores.csv.gz")
    seen_rows = pd.read_csv(table_path).iloc[scores.query("split == 'validation'")["row"]]
    with pytest.raises(InputError, match=f"trained or selected on all {len(seen_rows)} labelled rows"):
        reportgen.evaluate(run, seen_rows, output=tmp_path)


def test_evaluate_new_class_is_pooled_and_counts_as_error(tmp_path):
    frame = make_table(seed=1, classes=("benign", "=worm", "spy", "wiper"))
    result = evaluate_table(get_shared_run("multiclass_with_benign"), frame, tmp_path, "--output", tmp_path)
    matrix = np.array(result.record["test"]["matrix"])
    assert (matrix[-1].sum(), matrix[:, -1].sum()) == ((frame["verdict"] == "wiper").sum(), 0)
    assert run_checks(result.run_directory, "--data") == (0, {})


def test_evaluate_champion_is_existing_detector_applies_its_threshold(tmp_path):
    options = {"separation": 0.5, "vendor_separation": 4}
    run = run_night(tmp_path, make_night_table(0, **options), "data.score=vendor", "data.score_threshold=2")
    frame = make_night_table(1, **options)[["name", "vendor", "verdict"]]
    result = evaluate_table(run.run_directory.parent / "champion", frame, tmp_path)
    record = result.record
    assert get_counts(record["test"]["chosen"]) == count_outcomes(
        frame["verdict"] == "attack", frame["vendor"] >= 2
    )
    assert (record["choice"]["model"], record["monitoring"]["source"]["is_existing"]) == ("score", True)
    assert (
        record["monitoring"]["comparison"]["original_metrics"]
        == run.record["incumbent"]["reference"]["metrics"]
    )
    assert run_checks(result.run_directory, "--data") == (0, {})
    assert reportgen.load(result.run_directory).predict(frame)["alert"].sum() == (frame["vendor"] >= 2).sum()


def make_incident_table(seed):
    """Return rows with hosts, cases of four rows, damage, dates and two existing detectors."""
    frame, rng = make_night_table(seed, separation=4, vendor_separation=2), np.random.default_rng(seed)
    frame = frame.sort_values("verdict", ignore_index=True)
    cases = np.arange(len(frame)) // 4
    return frame.assign(
        incident=[f"case-{seed}-{case}" for case in cases],
        host=[f"host-{case % 100}" for case in cases],
        loss=rng.integers(100, 9000, len(frame)),
        other=frame["vendor"] + rng.normal(size=len(frame)),
        kind=rng.choice(["x", "y"], len(frame)),
    )


@pytest.mark.parametrize("dropped_columns", [[], ["other", "kind", "name"]])
def test_evaluate_cases_blocking_damage_and_production_match_independent_counts(tmp_path, dropped_columns):
    settings = ["data.case=incident", "data.group=host", "data.damage=loss", "costs.false_block=0.1"]
    settings += ["data.score=[vendor, other]", "data.slices=kind", "costs.license.other=900"]
    options = [part for setting in settings for part in ("--set", setting)]
    run = run_fast_job(write_csv(make_incident_table(0), tmp_path / "t.csv"), *options)
    frame = make_incident_table(1).drop(columns=dropped_columns).assign(sample_weight=3)
    production = write_csv(make_incident_table(2).drop(columns="verdict"), tmp_path / "production.csv")
    result = evaluate_table(run.run_directory, frame, tmp_path, "--set", f"data.production={production}")
    record, actions = result.record, reportgen.load(run.run_directory).predict(frame)["action"]
    flags = {"chosen": actions != "allow", "blocked": actions == "block"}
    cases = pd.DataFrame(flags | {"attack": frame["verdict"] == "attack"}).groupby(frame["incident"]).any()
    for key in flags:
        assert get_counts(record["test"][key]) == count_outcomes(cases["attack"], cases[key])
    assert record["daily"]["attack_share"] == pytest.approx(0.5)
    assert record["daily"]["production"] is not None
    assert len(record["detectors"]) == (0 if dropped_columns else 2)
    assert run_checks(result.run_directory, "--data") == (0, {})
    assert "data.group" in evaluate_table(run.run_directory, frame.drop(columns="host"), tmp_path).stderr


def make_repetitive_table(seed, *, is_coarse):
    """Half of the benign rows are one recurring event; with `is_coarse`, every pattern recurs."""
    frame = make_night_table(seed)[["a", "b", "verdict"]]
    frame.loc[::4, ["a", "b"]] = 0.25
    return frame.round() if is_coarse else frame


@pytest.mark.parametrize("is_coarse", [False, True])
def test_evaluate_recurring_patterns_are_skipped_only_in_the_training_table(tmp_path, is_coarse):
    frame = make_repetitive_table(0, is_coarse=is_coarse)
    run = train_run(tmp_path, frame)
    new_frame = make_repetitive_table(1, is_coarse=is_coarse)
    assert reportgen.evaluate(run, new_frame).record.monitoring.seen_rows == 0
    grown = reportgen.evaluate(run, pd.concat([frame, new_frame.iloc[:500]])).record
    assert grown.monitoring.seen_rows == run.record.data.development.rows


def test_evaluate_equal_features_at_a_later_date_are_unseen(tmp_path):
    frame = make_night_table(0).drop(columns="name")
    dates = pd.date_range("2025-01-01", periods=len(frame), freq="h")
    run = train_run(tmp_path, frame.assign(seen=dates), data__time="seen")
    later = reportgen.evaluate(run, frame.assign(seen=dates + pd.Timedelta(days=365))).record
    assert (later.monitoring.seen_rows, later.test.rows) == (0, len(frame))
    assert later.data.shared_test_rows == run.record.data.development.rows
    assert reportgen.evaluate(run, frame.assign(seen=dates)).record.test.chosen == run.record.test.chosen


def test_evaluate_sample_file_ignores_the_format_and_weights_of_the_run(tmp_path):
    make_night_table(0).assign(w=2).to_csv(tmp_path / "t.csv", sep="|", index=False)
    run = run_fast_job(tmp_path / "t.csv", "--set", "data.separator=|", "--set", "data.weight=w")
    frame = make_night_table(1, row_count=400)
    weights = np.where(frame["verdict"] == "attack", 1, 9)
    result = evaluate_table(run.run_directory, frame.assign(row=frame.index, sample_weight=weights), tmp_path)
    assert result.record["daily"]["attack_share"] == pytest.approx(0.1)
    assert run_checks(result.run_directory, "--data") == (0, {})
    with pytest.raises(InputError, match=r"data\.weight = false"):
        reportgen.evaluate(run.run_directory, frame)
    unweighted = reportgen.evaluate(run.run_directory, frame, settings={"data.weight": False}).record
    assert unweighted.daily.attack_share == run.record["daily"]["attack_share"]


def test_evaluate_partly_labelled_sample_of_run_with_file_labels_keeps_the_total_weight(tmp_path):
    files = [
        {"path": str(write_csv(rows.drop(columns="verdict"), tmp_path / f"{label}.csv")), "label": label}
        for label, rows in make_night_table(0).groupby("verdict")
    ]
    run = reportgen.run(settings=FAST | {"name": "job", "data.files": files}, output=tmp_path)
    month, path = make_night_table(1, row_count=5000), tmp_path / "sample.csv"
    production = write_csv(month.drop(columns="verdict"), tmp_path / "month.csv")
    assert invoke_cli("sample", run.path, production, "--size", 1000, "--output", path).exit_code == 0
    sample = pd.read_csv(path)
    labels = pd.Series(month["verdict"].to_numpy()[sample["row"]]).where(sample.index < 800)
    evaluation = reportgen.evaluate(run, write_csv(sample.assign(label=labels), path))
    rows = pd.read_csv(evaluation.path / "scores.csv.gz").query("split == 'test'")
    assert (len(rows), rows["weight"].sum()) == (800, pytest.approx(len(month)))


def test_evaluate_real_report_verifies_as_lone_pdf(source, tmp_path):
    table_path = write_csv(make_night_table(1), tmp_path / "new.csv")
    evaluation = run_cli_subprocess("evaluate", source, table_path, "--json").run_directory
    pdf_path = shutil.copy(evaluation / "report.pdf", tmp_path / "alone.pdf")
    assert run_cli_subprocess("verify", pdf_path).exit_code == 0
    assert str(tmp_path) not in (evaluation / "record.json").read_text()


def test_verify_evaluation_with_edited_verdict_or_source_fails(source, tmp_path):
    evaluation = evaluate_table(source, make_night_table(1, separation=1), tmp_path).run_directory
    copy = copy_run(evaluation, tmp_path / "verdict")
    edit_json(copy / "record.json", "monitoring.comparison.verdict", lambda _: "same")
    rewrite_all_hashes(copy)
    assert list(run_checks(copy)[1]) == ["figures"]
    record_path = source / "record.json"
    record_path.write_text(json.dumps(read_record(source)))
    assert list(run_checks(evaluation)[1]) == ["source"]
