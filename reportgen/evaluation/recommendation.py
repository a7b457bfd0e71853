"""Which detector should be in use after a run. A detector in use is replaced only by a proven improvement."""

from typing import Literal

from reportgen.schema.comparison import BaselineResult, DetectorComparison, GateResult, Recommendation
from reportgen.schema.evaluation import PerformanceSummary


def recommend_detector(
    test: PerformanceSummary,
    gate: GateResult,
    incumbent: DetectorComparison | None,
    baseline: BaselineResult | None,
) -> Recommendation:
    """Compare the candidate with the baseline first, since that is what an earlier run recommended."""
    references: dict[Literal["baseline", "existing"], DetectorComparison | None] = {}
    if baseline and baseline.reference_run:
        references["baseline"] = baseline.comparison
    if incumbent:
        references["existing"] = incumbent
    in_use = next(iter(references), None)
    if not test.better_than_chance:
        return Recommendation(detector=in_use or "none", reason="chance")
    for detector, comparison in references.items():
        if comparison is None:
            return Recommendation(detector=detector, reason="not_comparable")
        if comparison.verdict != "better":
            reason: Literal["worse", "not_better"] = (
                "worse" if comparison.verdict == "worse" else "not_better"
            )
            return Recommendation(detector=detector, reason=reason)
    if in_use and gate.status != "passed":
        return Recommendation(detector=in_use, reason="gate")
    return Recommendation(detector="candidate", reason="better" if in_use else "only_detector")
