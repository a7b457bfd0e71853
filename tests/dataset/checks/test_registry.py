from pathlib import Path

from reportgen.dataset.checks.registry import CHECKS
from tests.dataset.helpers import load_frame, make_table


def test_run_checks_small_table_has_unique_codes_and_advice():
    checks = load_frame(make_table(100)).checks
    assert len({result.code for result in checks}) == len(checks)
    assert all(result.advice.endswith(".") and result.detail.endswith(".") for result in checks)
    assert {result.code for result in checks if result.result == "warned"} == {
        "test-size",
        "base-rate",
        "label-source",
    }


def test_checks_codes_match_documented_table_in_order():
    page = (Path(__file__).parents[3] / "docs" / "data-checks.md").read_text().partition("## Checks")[2]
    documented_codes = [line.split("`")[1] for line in page.splitlines() if line.startswith("| `")]
    assert documented_codes == [check.code for check in CHECKS]
