from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from reportgen.dataset.io import parquet, stream
from reportgen.dataset.io.reader import read_tables
from reportgen.dataset.io.sample_file import add_formula_guards
from reportgen.exceptions import InputError
from reportgen.inference import Scorer, write_sample
from reportgen.schema.job import DataConfig, TableFile
from tests.factories import copy_run, get_shared_run, make_table, write_csv
from tests.helpers import invoke_cli, patch_renderer, run_fast_job


def make_production(row_count=3000):
    return make_table(row_count, seed=7).drop(columns="verdict")


def draw_sample(paths, size=200, run_directory=None, **options):
    """Return (summary, the file's cells as text)."""
    scorer = Scorer.from_path(run_directory or get_shared_run("plain"))
    summary = write_sample(scorer, paths, size, paths[0].with_name("sample.csv"), **options)
    return summary, pd.read_csv(summary.output_path, dtype="str", keep_default_na=False)


@pytest.mark.parametrize("kind", ["plain", "score_only", "multiclass_with_benign"])
def test_write_sample_keeps_cells_and_adds_row_weight_and_label(kind, tmp_path):
    frame = make_production().astype("str").assign(code="007", size="1.50", note='a,"b"\nc')
    paths = [write_csv(frame[:1000], tmp_path / "a.csv"), write_csv(frame[1000:], tmp_path / "b.csv")]
    summary, sample = draw_sample(paths, run_directory=get_shared_run(kind))
    assert list(sample) == [*frame, "row", "sample_weight", "verdict"]
    assert (
        sample[list(frame)].to_numpy().tolist() == frame.iloc[sample["row"].astype(int)].to_numpy().tolist()
    )
    assert sample["sample_weight"].astype(float).sum() == pytest.approx(3000)
    assert set(sample["verdict"]) == {""}
    assert (summary.to_dict()["size"], summary.to_dict()["population"]) == (200, 3000)
    assert "Drew 200 of 3,000 rows" in summary.format_lines()[0]


def test_write_sample_parquet_in_batches_draws_same_rows_as_csv(tmp_path, monkeypatch):
    frame = make_production()
    _, expected = draw_sample([write_csv(frame, tmp_path / "t.csv")])
    frame.astype({"port": "category"}).to_parquet(tmp_path / "t.parquet")
    for module in (parquet, stream):
        monkeypatch.setattr(module, "STREAM_BATCH_CELLS", 5000)
    _, sample = draw_sample([tmp_path / "t.parquet"])
    numbers = dict.fromkeys(["a", "b", "vendor"], float)
    assert sample.astype(numbers).equals(expected.astype(numbers))
    assert draw_sample([tmp_path / "t.parquet"], seed=1)[1]["row"].tolist() != sample["row"].tolist()


def test_write_sample_formulas_are_guarded_and_read_back_equal(tmp_path):
    values = ["=1+1", "'=1+1", "''@x", " +cmd", "-enc abc", "-5", "'-5", "-", "'quoted'", "a=b"]
    frame = make_production(100).assign(**{"@command": values * 10})
    summary, sample = draw_sample([write_csv(frame, tmp_path / "t.csv")], size=100)
    assert {value for value in sample["'@command"] if value.lstrip()[0] in "=+-@"} == {"-5", "-"}
    table = read_tables([TableFile(path=str(summary.output_path))], DataConfig(), "data").frame
    assert table.sort_values("row")["@command"].tolist() == values * 10


def test_read_tables_guards_of_other_files_are_kept():
    guarded = add_formula_guards(pa.array(["=a", "@b"])).to_pylist()
    frame = read_tables([pd.DataFrame({"text": guarded, "row": [0, 1]})], DataConfig(), "data").frame
    assert frame["text"].tolist() == ["'=a", "'@b"]


def test_write_sample_decimal_commas_read_back_as_the_same_numbers(tmp_path):
    frame = make_production(300)
    frame.to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False)
    summary = write_sample(
        Scorer.from_path(get_shared_run("plain")), [tmp_path / "t.csv"], 50, tmp_path / "s"
    )
    table = read_tables([TableFile(path=str(summary.output_path))], DataConfig(), "data").frame
    assert table["a"].tolist() == frame["a"][table["row"].astype(int)].tolist()


def test_write_sample_input_with_label_and_row_columns_reports_both(tmp_path):
    frame = make_table(300).assign(row="x")
    summary, sample = draw_sample([write_csv(frame, tmp_path / "t.csv")])
    assert (set(sample["verdict"]), set(sample["input_row"]), len(summary.notes)) == ({""}, {"x"}, 2)


def test_write_sample_with_cases_draws_whole_adjacent_cases(tmp_path):
    training = make_table(900).assign(
        incident=lambda frame: frame["verdict"] + (frame.index // 6).astype(str)
    )
    run = run_fast_job(write_csv(training, tmp_path / "t.csv"), "--set", "data.case=incident").run_directory
    frame = make_production().assign(incident=np.random.default_rng(0).integers(800, size=3000))
    summary, sample = draw_sample([write_csv(frame, tmp_path / "p.csv")], 100, run)
    incidents = sample["incident"].astype(int)
    assert sorted(sample["row"].astype(int)) == frame.index[frame["incident"].isin(incidents)].tolist()
    assert np.count_nonzero(np.diff(incidents, prepend=-1)) == incidents.nunique() == 100
    weights = sample.drop_duplicates(["incident", "sample_weight"])["sample_weight"].astype(float)
    assert weights.sum() == pytest.approx(frame["incident"].nunique())
    assert summary.item_noun == "case"


@pytest.mark.parametrize(
    ("kind", "frame", "size", "cause"),
    [
        ("plain", make_production(50), 0, "--size must be"),
        ("plain", make_production(50), 10**7, "--size must be"),
        ("plain", make_production(50).drop(columns="a"), 20, 'lacks "a"'),
        ("plain", make_production(50).assign(sample_weight=range(50)), 20, "unequal weights"),
        ("multiclass", make_production(50), 20, "no benign class"),
    ],
)
def test_write_sample_invalid_input_raises_and_writes_nothing(kind, frame, size, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        draw_sample([write_csv(frame, tmp_path / "t.csv")], size, get_shared_run(kind))
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


def test_write_sample_output_never_overwrites_input(tmp_path):
    path = Path(write_csv(make_production(50), tmp_path / "sample.csv"))
    with pytest.raises(InputError, match="is an input table"):
        draw_sample([path])


def test_sample_command_file_labelled_from_the_top_runs_with_weights_of_the_population(tmp_path):
    frame, path = make_table(3000, seed=7), tmp_path / "sample.csv"
    production = write_csv(frame.drop(columns="verdict"), tmp_path / "p.csv")
    result = invoke_cli(
        "sample", get_shared_run("plain"), production, "--size", 600, "--output", path, "--json"
    )
    assert (result.exit_code, result.json["size"]) == (0, 600)
    sample = pd.read_csv(path)
    labels = frame["verdict"].take(sample["row"]).reset_index(drop=True)
    run = run_fast_job(write_csv(sample.assign(verdict=labels[:400]), path))
    assert run.record["data"]["features"] == ["a", "b", "port", "vendor"]
    assert pd.read_csv(run.run_directory / "scores.csv.gz")["weight"].sum() == pytest.approx(3000)
    refused = run_fast_job(write_csv(sample.assign(verdict=labels[labels.index % 3 > 0]), path))
    assert (refused.exit_code, "between labelled ones" in refused.stderr) == (2, True)


def test_write_sample_labelled_file_evaluates_and_evaluation_can_be_sampled(tmp_path):
    run_directory, frame = copy_run(get_shared_run("plain"), tmp_path / "job"), make_table(3000, seed=7)
    paths = [write_csv(frame.drop(columns="verdict"), tmp_path / "p.csv")]
    summary, sample = draw_sample(paths, 600, run_directory)
    write_csv(
        sample.assign(verdict=frame["verdict"].to_numpy()[sample["row"].astype(int)]), summary.output_path
    )
    with patch_renderer():
        result = invoke_cli(
            "evaluate", run_directory, summary.output_path, "--output", tmp_path / "o", "--json"
        )
    recall = result.record["test"]["chosen"]["recall"]
    expected = Scorer.from_path(run_directory).predict(frame)["alert"][frame["verdict"] == "attack"].mean()
    assert recall["low"] <= expected <= recall["high"]
    assert len(draw_sample(paths, 100, result.run_directory)[1]) == 100
