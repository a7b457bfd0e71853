import pandas as pd
import pytest

from reportgen.dataset.demo import generate_demo_table, get_demo_settings
from tests.dataset.helpers import load_job


def test_load_dataset_demo_is_synthetic_seeded_and_has_no_warning():
    dataset = load_job(get_demo_settings())
    assert (dataset.summary.synthetic, dataset.summary.sources[0].origin) == (True, "demo")
    assert [result.code for result in dataset.checks if result.result == "warned"] == []
    pd.testing.assert_frame_equal(generate_demo_table(100, seed=3), generate_demo_table(100, seed=3))
    assert (generate_demo_table(20_000, attack_fraction=0.1).verdict == "malware").mean() == pytest.approx(
        0.1, abs=0.01
    )
