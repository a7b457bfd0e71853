import numpy as np
import pytest

from reportgen.history.significance import PairedSamples, compute_changes
from reportgen.metrics.samples import ScoredSamples
from reportgen.store.reader import open_run
from tests.compatibility.archive import extract_archive, get_run_directory
from tests.factories import get_shared_run
from tests.helpers import invoke_cli, patch_renderer

INDICES = np.arange(200)


@pytest.mark.parametrize(
    ("design", "expected"),
    [
        ({}, True),
        ({"weight": np.full(200, 9.0)}, True),
        ({"cluster": INDICES // 20}, False),  # All 20 new misses are one group.
        ({"cluster": INDICES % 20}, True),
        ({"weight": np.where(INDICES == 0, 200.0, 1)}, False),  # One row carries nearly all the change.
    ],
)
def test_compute_changes_paired_rows_allow_for_weights_and_clusters(design, expected):
    record = open_run(get_shared_run("plain")).record
    before, after = (
        ScoredSamples(row_index=INDICES, is_attack=np.ones(200, bool), score=scores, **design)
        for scores in (np.full(200, 2.0), np.where(INDICES < 20, -1.0, 2.0))
    )
    changes = {change.key: change for change in compute_changes(record, record, PairedSamples(before, after))}
    assert changes["recall"].significant == expected


def test_compare_runs_across_formats_names_the_change_of_price(tmp_path):
    with patch_renderer():
        result = invoke_cli("run", extract_archive() / "jobs/tree-py315.toml", "--output", tmp_path, "--json")
    comparison = invoke_cli("compare", get_run_directory("tree-py315"), result.run_directory, "--json").json
    assert "The cost of reviewing one alert went from 15 USD to 20 USD." in comparison["differences"]["job"]
    assert [change["key"] for change in comparison["changes"] if not change["same_assumptions"]] == ["cost"]
