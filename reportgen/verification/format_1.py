"""The point estimates of a format 1 record, recomputed from its score table.

This module fixes the arithmetic of version 0.1. It reads the unmigrated record and imports nothing from
reportgen, so that a change to the current prices or estimators cannot invalidate a stored run.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

type Document = dict[str, Any]


class RateCurve(NamedTuple):
    """Rates by decreasing threshold, shape (n_thresholds,). Index 0 alerts on nothing."""

    recall: np.ndarray
    fpr: np.ndarray
    missed_loss: np.ndarray  # Per attack: in currency with data.damage, otherwise the miss rate.


def recompute_metrics(record: Document, score_table: pd.DataFrame) -> Document:
    """Return the counts, rates and daily figures in the structure of `record`, without the other keys."""
    rows = score_table[score_table["split"] == "test"]
    attack_count, data = int((rows["label"] == 1).sum()), record["data"]
    has_alerts = data["classes"] is None or data["benign_class"] is not None
    has_workload = has_alerts and record["job"]["report"]["workload"]
    thresholds = record["choice"]["options"] | {"chosen": record["choice"]["threshold"]} if has_alerts else {}
    options = {
        key: _evaluate_option(record["job"], rows, key, threshold, has_workload=has_workload)
        for key, threshold in thresholds.items()
    }
    test: Document = {"rows": len(rows), "chosen": None, "default": None, "roc_auc": None, "matrix": None}
    if has_alerts:
        curve = _build_rate_curve(rows, rows["score"].to_numpy(float), -np.inf)
        test |= {key: options[key]["test"] for key in ("chosen", "default")}
        test["roc_auc"] = float(np.trapezoid(np.append(curve.recall, 1), np.append(curve.fpr, 1)))
    if data["classes"] is not None:
        test |= _evaluate_classes(rows, len(data["classes"]))
    return {
        "data": {"test": {"rows": len(rows), "attacks": attack_count, "benign": len(rows) - attack_count}},
        "test": test,
        "daily": {key: options[key]["daily"] for key in ("chosen", "default")} if has_workload else None,
        "options": list(options.values()),
    }


def _evaluate_option(
    job: Document, rows: pd.DataFrame, key: str, threshold: float | None, *, has_workload: bool
) -> Document:
    scores, cutoff = rows["existing" if key == "existing" else "score"].to_numpy(float), threshold
    if key == "everything":  # Without a detector, all rows tie and all alert.
        scores, cutoff = np.zeros(len(rows)), 0.0
    option = {"key": key, "threshold": threshold, "test": _compute_binary_metrics(rows, scores, cutoff)}
    if not has_workload:
        return option | {"daily": None, "staffed": None}
    curve = _build_rate_curve(rows, scores, cutoff)
    return option | {
        "daily": _compute_daily_figures(job, curve, job["operations"]["analysts"]),
        "staffed": _compute_daily_figures(job, curve, None),
    }


def _find_alerts(scores: np.ndarray, threshold: float | None) -> np.ndarray:
    return np.zeros(len(scores), bool) if threshold is None else scores >= threshold


def _compute_rate(numerator: int, denominator: int) -> Document | None:
    return {"value": numerator / denominator} if denominator else None


def _compute_binary_metrics(rows: pd.DataFrame, scores: np.ndarray, threshold: float | None) -> Document:
    cell_indices = 2 * (rows["label"].to_numpy() == 1) + _find_alerts(scores, threshold)
    tn, fp, fn, tp = np.bincount(cell_indices, minlength=4).tolist()
    return {
        **{"threshold": threshold, "tp": tp, "fp": fp, "fn": fn, "tn": tn},
        "recall": _compute_rate(tp, tp + fn),
        "precision": _compute_rate(tp, tp + fp),
        "fpr": _compute_rate(fp, fp + tn),
        "specificity": _compute_rate(tn, fp + tn),
        "accuracy": _compute_rate(tp + tn, len(rows)),
        "error_rate": _compute_rate(fp + fn, len(rows)),
        "f1": _compute_rate(2 * tp, 2 * tp + fp + fn),
    }


def _evaluate_classes(rows: pd.DataFrame, class_count: int) -> Document:
    cell_indices = rows["class"].to_numpy(int) * class_count + rows["predicted"].to_numpy(int)
    matrix = np.bincount(cell_indices, minlength=class_count**2).reshape(class_count, class_count)
    per_class = [
        {
            "rows": int(matrix[index].sum()),
            "recall": _compute_rate(int(correct_count), int(matrix[index].sum())),
            "precision": _compute_rate(int(correct_count), int(matrix[:, index].sum())),
        }
        for index, correct_count in enumerate(matrix.diagonal())
    ]
    accuracy = _compute_rate(int(matrix.trace()), len(rows))
    return {"matrix": matrix.tolist(), "class_report": {"accuracy": accuracy, "per_class": per_class}}


def _build_rate_curve(rows: pd.DataFrame, scores: np.ndarray, threshold: float | None) -> RateCurve:
    """Return the rates at each distinct score that alerts at `threshold`. A missing score never alerts."""
    is_attack, is_alert = rows["label"].to_numpy() == 1, _find_alerts(scores, threshold)
    losses = np.where(is_attack, rows["damage"].to_numpy(float) if "damage" in rows else 1.0, 0.0)
    _, ranks = np.unique(-scores[is_alert], return_inverse=True)

    def sum_by_rank(values: np.ndarray) -> np.ndarray:
        return np.bincount(ranks, weights=values[is_alert])

    # Summing from the lowest score leaves exactly 0 where nothing is missed.
    missed_loss = np.append(sum_by_rank(losses)[::-1].cumsum()[::-1], 0) + losses[~is_alert].sum()
    return RateCurve(
        recall=np.append(0, sum_by_rank(is_attack).cumsum()) / is_attack.sum(),
        fpr=np.append(0, sum_by_rank(~is_attack).cumsum()) / (~is_attack).sum(),
        missed_loss=missed_loss / is_attack.sum(),
    )


def _compute_daily_figures(job: Document, curve: RateCurve, shift_count: float | None) -> Document:
    """Return one day at the last point of `curve`. Analysts review by decreasing score, and ties pro rata."""
    operations, costs = job["operations"], job["costs"]
    attacks = operations["items_per_day"] * operations["attack_share"]
    false_alarms = operations["items_per_day"] * (1 - operations["attack_share"]) * curve.fpr
    alerts = attacks * curve.recall + false_alarms
    alerts_per_shift = 60 * operations["hours_per_analyst"] / operations["minutes_per_alert"]
    reviewed = alerts[-1] if shift_count is None else min(alerts[-1], shift_count * alerts_per_shift)
    reviewed_recall = np.interp(reviewed, alerts, curve.recall)
    loss_unit = costs["miss"] if job["data"]["damage"] is None else 1
    cost_terms = {
        "miss_cost": attacks * np.interp(reviewed, alerts, curve.missed_loss) * loss_unit,
        "review_cost": reviewed * operations["minutes_per_alert"] / 60 * costs["analyst_hour"],
        "false_alarm_cost": false_alarms[-1] * costs["false_alarm"],
    }
    estimates = {
        "alerts": alerts[-1],
        "analysts": alerts[-1] / alerts_per_shift,
        "false_alarms": false_alarms[-1],
        "misses": attacks * (1 - reviewed_recall),
        "cost": sum(cost_terms.values()),
    }
    scalars = {"reviewed": reviewed, "unreviewed_attacks": attacks * (curve.recall[-1] - reviewed_recall)}
    return {
        **{key: {"value": float(value)} for key, value in estimates.items()},
        **{key: float(value) for key, value in (scalars | cost_terms).items()},
    }
