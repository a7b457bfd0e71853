"""Scenarios that concern only the sections after page one."""

from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np

from tests.report.gallery import run_scenario
from tests.report.parsed_report import ParsedReport
from tests.report.scenarios import SCENARIO_FACTORIES, make_scenario
from tests.report.tables import make_case_table, make_table


def make_combined_scenario():
    """Blocking, cases, weights, production rows and a slice. The rule "noisy" has benign rows only."""
    frame, rng = make_case_table(), np.random.default_rng(0)
    is_noisy = (frame.label == 0) & (frame.a + frame.b > 2)
    frame["rule"] = np.where(is_noisy, "noisy", rng.choice(["exploit", "beacon"], len(frame)))
    frame["sample_weight"] = np.where(frame.incident % 3 == 0, 5, 1)
    production = make_case_table(20000).query("label == 0 or incident % 80 == 0").drop(columns="label")
    scenario = make_scenario(
        frame,
        data__case="incident",
        data__slices=["rule"],
        data__drop=["rule"],
        operations__attack_share=0.005,
        operations__analysts=3,
        costs__false_block=50,
    )
    return replace(scenario, production_frame=production)


SECTION_SCENARIO_FACTORIES = {
    "combined": make_combined_scenario,
    "unprovable_blocking": lambda: make_scenario(
        make_table(), costs__false_block=20, selection__max_false_blocks_per_day=0.5
    ),
}


@cache
def get_section_report(name):
    with patch.dict(SCENARIO_FACTORIES, SECTION_SCENARIO_FACTORIES):
        return ParsedReport(run_scenario(name).record_json)
