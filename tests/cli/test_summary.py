import numpy as np

from reportgen.formatting import format_percent
from tests.factories import make_table, write_csv
from tests.helpers import run_fast_job
from tests.pipeline.populations import draw_hosts


def get_summary_lines(result):
    return [line for line in result.stderr.splitlines() if not line.startswith("[")]


def test_format_run_summary_existing_detector_recommended_shows_its_figures(tmp_path):
    frame = make_table(1500)
    frame["vendor"] += 30 * (frame["verdict"] == "attack")
    options = ("--set", "data.score=vendor", "--set", "data.score_threshold=75")
    result = run_fast_job(
        write_csv(frame, tmp_path / "t.csv"), *options, "--set", "operations.items_per_day=500"
    )
    recommendation, record, lines = result.json["recommendation"], result.record, get_summary_lines(result)
    [existing] = [option for option in record["options"] if option["key"] == "existing"]
    assert (recommendation["detector"], recommendation["reason"]) == ("existing", "worse")
    assert lines[0].startswith("Keep") and lines[0] == f"{recommendation['headline']}."
    assert 'existing detector (column "vendor")' in lines[1]
    assert format_percent(existing["test"]["recall"]["value"]) in lines[2]
    assert recommendation["figures"]["cost"] == existing["daily"]["cost"]
    assert result.json["figures"]["cost"] == record["daily"]["chosen"]["cost"]


def test_format_run_summary_names_detected_columns_and_gate_limit(tmp_path):
    frame = draw_hosts(np.random.default_rng(0), 300, 6).rename(columns={"label": "verdict"})
    frame = frame.assign(name=frame.index, sample_weight=2)
    result = run_fast_job(write_csv(frame, tmp_path / "t.csv"), "--set", "gate.max_fpr=0.0001")
    assert 'Detected "src_ip" as the group column' in result.stderr
    assert 'Detected "sample_weight" as the weight column' in result.stderr
    assert "set data.group and data.weight to false" in result.stderr
    [line] = [line for line in get_summary_lines(result) if line.startswith("Gate max_fpr: ")]
    assert line.endswith("and the job requires at most 0.01%.")
