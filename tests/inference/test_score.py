import io

import pandas as pd
import pytest

from reportgen.inference.csv_output import escape_csv_text
from tests.factories import RUN_KINDS, copy_run, get_shared_run, make_table, write_csv
from tests.helpers import invoke_cli, read_record, run_fast_job


def invoke_score(*arguments):
    result = invoke_cli("score", *arguments)
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout))


@pytest.mark.parametrize("kind", RUN_KINDS)
def test_score_test_rows_match_stored_scores_and_alerts(kind):
    run_directory = get_shared_run(kind)
    stored = pd.read_csv(run_directory / "scores.csv.gz").query("split == 'test'")
    test = read_record(run_directory)["test"]
    actual = invoke_score(run_directory, run_directory.parents[2] / "table.csv").loc[stored["row"]]
    assert actual["score"].tolist() == stored["score"].tolist()
    if test["chosen"]:
        assert actual["alert"].sum() == test["chosen"]["tp"] + test["chosen"]["fp"]
    if test["classes"]:
        assert actual["predicted"].str.lstrip("'").tolist() == [
            test["classes"][index] for index in stored["predicted"]
        ]
        assert "'=worm" in set(actual["predicted"])


def test_score_matches_columns_by_name_without_label(tmp_path):
    run_directory, frame = get_shared_run("plain"), make_table(20, seed=5)
    shuffled = frame.drop(columns="verdict").iloc[:, ::-1].assign(extra=1)
    expected = invoke_score(run_directory, write_csv(frame, tmp_path / "a.csv"))
    assert invoke_score(run_directory, write_csv(shuffled, tmp_path / "b.csv")).equals(expected)
    assert expected["id"].tolist() == frame["name"].tolist()


def test_score_missing_column_error_names_it(tmp_path):
    result = invoke_cli(
        "score", get_shared_run("plain"), write_csv(make_table().drop(columns="port"), tmp_path / "t.csv")
    )
    assert (result.exit_code, result.stdout) == (2, "")
    assert "port" in result.stderr


def test_score_modified_model_or_record_exits_2(tmp_path):
    path = write_csv(make_table(), tmp_path / "t.csv")
    for name in ("model.zip", "record.json"):
        run_directory = copy_run(get_shared_run("plain"), tmp_path / name)
        (run_directory / name).write_bytes((run_directory / name).read_bytes() + b"\n")
        result = invoke_cli("score", run_directory, path)
        assert result.exit_code == 2
        assert name in result.stderr


def test_score_output_never_overwrites_input_or_run_file(tmp_path):
    run_directory = copy_run(get_shared_run("plain"), tmp_path)
    path = write_csv(make_table(), tmp_path / "t.csv")
    for target in (path, run_directory / "scores.csv.gz"):
        assert invoke_cli("score", run_directory, path, "--output", target).exit_code == 2
    assert invoke_cli("score", run_directory, path, "--output", tmp_path / "new/s.csv").exit_code == 0
    assert pd.read_csv(tmp_path / "new/s.csv").equals(invoke_score(run_directory, path))


def test_escape_csv_text_escapes_formulas_and_control_characters():
    values = pd.Series(["=1+1", "\t@SUM(A1)", "-2+3", "-5", "a=b", "\x1b[2J", None])
    expected = ["'=1+1", "' @SUM(A1)", "'-2+3", "-5", "a=b", "[U+001B][2J", ""]
    assert escape_csv_text(values).fillna("").tolist() == expected


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("plain", ["alert", "action"]),
        ("multiclass", ["predicted"]),
        ("multiclass_with_benign", ["alert", "predicted", "action"]),
    ],
)
def test_score_action_follows_the_other_columns_and_matches_alert(kind, expected):
    run_directory = get_shared_run(kind)
    actual = invoke_score(run_directory, run_directory.parents[2] / "table.csv")
    assert list(actual) == ["row", "id", "score", *expected]
    if "action" in expected:
        assert actual["action"].tolist() == actual["alert"].map({0: "allow", 1: "review"}).tolist()


def test_score_many_batches_give_the_output_of_one(tmp_path, monkeypatch):
    frame, run_directory = make_table(900, seed=5), get_shared_run("plain")
    for index in range(6):
        frame[index * 150 : (index + 1) * 150].to_parquet(tmp_path / f"{index}.parquet")
    expected = invoke_score(run_directory, write_csv(frame, tmp_path / "t.csv"))
    monkeypatch.setattr("reportgen.dataset.io.stream.STREAM_BATCH_CELLS", 100)
    assert invoke_score(run_directory, tmp_path / "*.parquet").equals(expected)


def test_score_column_missing_from_later_table_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("reportgen.dataset.io.stream.STREAM_BATCH_CELLS", 100)
    paths = [write_csv(make_table(seed=seed), tmp_path / f"{seed}.csv") for seed in range(3)]
    paths.append(write_csv(make_table().drop(columns="a"), tmp_path / "last.csv"))
    result = invoke_cli("score", get_shared_run("plain"), *paths)
    assert (result.exit_code, result.stdout) == (2, "") and "last.csv" in result.stderr


def test_score_champion_applies_recommended_existing_detector_until_candidate_is_accepted(tmp_path):
    frame = make_table()
    frame["vendor"] += 30 * (frame["verdict"] == "attack")
    path = write_csv(frame, tmp_path / "t.csv")
    run = run_fast_job(path, "--set", "data.score=vendor", "--set", "data.score_threshold=72")
    champion = run.run_directory.parent / "champion"
    assert run.json["recommendation"]["detector"] == "existing"
    assert "recommended keeping the existing detector" in invoke_cli("score", run.run_directory, path).stderr
    candidate, existing = invoke_score(run.run_directory, path), invoke_score(champion, path)
    assert candidate["score"].between(0, 1).all()
    assert existing["score"].tolist() == frame["vendor"].tolist()
    assert existing["alert"].tolist() == (frame["vendor"] >= 72).tolist()
    missing = invoke_cli("score", champion, write_csv(frame.drop(columns="vendor"), tmp_path / "u.csv"))
    assert missing.exit_code == 2 and "the champion is the existing detector" in missing.stderr

    accepted = invoke_cli("accept", run.run_directory, "--by", "Release manager", "--json")
    assert (accepted.exit_code, accepted.json["by"]) == (0, "Release manager")
    assert invoke_score(champion, path).equals(candidate)
    assert invoke_cli("score", champion, path).stderr == ""
