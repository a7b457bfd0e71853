"""Checks of whether the test results can be expected to hold in production.

To add one, decorate a function `(CheckContext) -> CheckOutcome` with `define_check`, list it in
`registry.CHECKS`, and add its code to docs/data-checks.md.
"""

lazy from reportgen.dataset.checks.base import CheckContext, DataCheck, define_check
lazy from reportgen.dataset.checks.registry import CHECKS, run_checks

__all__ = ["CHECKS", "CheckContext", "DataCheck", "define_check", "run_checks"]
