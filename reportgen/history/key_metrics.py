"""The metrics by which runs are listed and compared."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from reportgen.formatting import (
    NumberFormatter,
    format_amount,
    format_estimate,
    format_money,
    format_percent,
    format_range,
)
from reportgen.schema.metrics import ConfidenceInterval
from reportgen.schema.record import Record


@dataclass(frozen=True)
class KeyMetric:
    title: str
    unit: Literal["rate", "amount", "money"]

    def get_formatter(self, currency: str) -> NumberFormatter:
        if self.unit == "money":
            return partial(format_money, currency=currency)
        return format_percent if self.unit == "rate" else format_amount

    def format_value(self, interval: ConfidenceInterval, currency: str) -> str:
        return format_estimate(interval, self.get_formatter(currency))

    def format_cells(self, interval: ConfidenceInterval, currency: str) -> tuple[str, str]:
        """Return the estimate, and the bounds in parentheses."""
        return self.format_value(
            interval, currency
        ), f"({format_range(interval, self.get_formatter(currency))})"


KEY_METRICS = {
    "recall": KeyMetric("Recall", "rate"),
    "fpr": KeyMetric("False-positive rate", "rate"),
    "accuracy": KeyMetric("Accuracy", "rate"),
    "misses": KeyMetric("Missed a day", "amount"),
    "alerts": KeyMetric("Alerts a day", "amount"),
    "blocks": KeyMetric("Blocked a day", "amount"),
    "false_blocks": KeyMetric("Wrongly blocked a day", "amount"),
    "analysts": KeyMetric("Shifts a day", "amount"),
    "cost": KeyMetric("Cost a day", "money"),
}


def extract_key_metrics(record: Record) -> dict[str, ConfidenceInterval]:
    """Return the KEY_METRICS of the candidate that are defined in `record`."""
    block_keys = ("blocks", "false_blocks") if record.job.costs.false_block is not None else ()
    sections = (
        (record.test.chosen, ("recall", "fpr")),
        (record.test.class_report, ("accuracy",)),
        (record.daily and record.daily.chosen, ("misses", "alerts", *block_keys, "analysts", "cost")),
    )
    return {
        key: value
        for section, keys in sections
        if section
        for key in keys
        if (value := getattr(section, key))
    }
