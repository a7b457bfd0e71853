"""Format 1 to format 2: the results that format 2 adds, derived from those that format 1 stored.

Stored figures keep their values, so an alert keeps its format 1 price: its minutes at `analyst_hour`.
"""

from statistics import NormalDist

lazy from scipy.special import betaincinv

from reportgen.schema.documents import Document, select_values

DIFFERENCE_CONFIDENCE = 0.99  # Of a comparison's `difference`.
WAGE_KEYS = {
    "daily.teams.*": ("wages_per_day", "cost_per_day", "cost_per_year"),
    "daily.conflict_resolutions.*": ("extra_wages",),
}


def derive_results(record: Document) -> None:
    """Add the new keys to `record`, whose existing keys already have their format 2 names."""
    job, test_size = record["job"], record["data"]["test"]
    confidence = job["selection"]["confidence"]
    # The intervals allowed for groups, but their effect was not stored; the group count bounds it.
    max_count = test_size["groups"] or test_size["rows"]
    for name in ("attacks", "benign"):
        record["test"][f"effective_{name}"] = min(test_size[name], max_count)
    if daily := record["daily"]:
        daily["attack_share"] = job["operations"]["attack_share"]
        daily["alert_cost"] = job["operations"]["minutes_per_alert"] / 60 * job["costs"]["analyst_hour"]
    for path, keys in WAGE_KEYS.items():
        for parent in select_values(record, path):
            for key in keys:
                del parent[key]
    for path in ("incumbent", "baseline.comparison"):
        for comparison in select_values(record, path):
            comparison["saving"] = _derive_saving(comparison, confidence)
    for run in select_values(record, "baseline.reference_run"):
        run["accuracy"] = _estimate_rate(run.pop("correct_rows"), run.pop("rows"), confidence)
        if counts := run["test"]:
            run["recall"] = _estimate_rate(counts["tp"], counts["tp"] + counts["fn"], confidence)
            run["fpr"] = _estimate_rate(counts["fp"], counts["fp"] + counts["tn"], confidence)
    record["recommendation"] = dict(zip(("detector", "reason"), _derive_recommendation(record), strict=True))


def _derive_saving(comparison: Document, confidence: float) -> Document:
    """Rescale the margin of `difference` to `confidence`, and widen it by the effect of a full queue."""
    difference, value = (
        comparison["difference"],
        comparison["reference"]["cost"] - comparison["candidate"]["cost"],
    )
    z, stored_z = (-NormalDist().inv_cdf((1 - level) / 2) for level in (confidence, DIFFERENCE_CONFIDENCE))
    paired_margin = (difference["high"] - difference["low"]) / 2 * z / stored_z
    margin = (paired_margin**2 + (value + difference["value"]) ** 2) ** 0.5
    return {"value": value, "low": value - margin, "high": value + margin}


def _estimate_rate(count: int | None, total: int | None, confidence: float) -> Document | None:
    """Return `count / total` with its Clopper-Pearson interval."""
    if count is None or not total:
        return None
    alpha = (1 - confidence) / 2
    return {
        "value": count / total,
        "low": float(betaincinv(count, total - count + 1, alpha)) if count else 0.0,
        "high": float(betaincinv(count + 1, total - count, 1 - alpha)) if count < total else 1.0,
    }


def _derive_recommendation(record: Document) -> tuple[str, str]:
    """Return (detector, reason). The rules are fixed here, so that a stored run's meaning never changes."""
    comparisons = {}
    if (baseline := record["baseline"]) and baseline["reference_run"]:
        comparisons["baseline"] = baseline["comparison"]
    if record["incumbent"]:
        comparisons["existing"] = record["incumbent"]
    in_use = next(iter(comparisons), None)
    if not record["test"]["better_than_chance"]:
        return in_use or "none", "chance"
    for detector, comparison in comparisons.items():
        if comparison is None:
            return detector, "not_comparable"
        if comparison["verdict"] != "better":
            return detector, "worse" if comparison["verdict"] == "worse" else "not_better"
    if in_use and record["gate"]["status"] != "passed":
        return in_use, "gate"
    return "candidate", "better" if in_use else "only_detector"
