"""The result of `reportgen sample`: the strata, the expected range of misses, and a useful budget."""

import math
import shlex
from bisect import bisect_left
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reportgen.formatting import format_amount, format_count, format_integer, format_range
from reportgen.inference.allocation import Allocation, BudgetAllocator
from reportgen.metrics.policy import ACTION_NAMES
from reportgen.schema.metrics import ConfidenceInterval

MIN_SAMPLE_SIZE = 20
USEFUL_BOUND_RATIO = (
    2  # A range of misses is useful if its upper bound is within this factor of the estimate.
)


def find_useful_size(allocator: BudgetAllocator, confidence: float, attack_share: float | None) -> int | None:
    """Return the least budget, to two digits, whose range is useful; None if all the items are too few."""

    def is_useful(size: int) -> bool:
        misses = allocator.allocate_budget(size).predict_missed_fraction(confidence, attack_share)
        return misses.high <= USEFUL_BOUND_RATIO * misses.value or not misses.value

    exponents = range(math.ceil(math.log10(allocator.item_count + 1)))
    sizes = [digits * 10**exponent for exponent in exponents for digits in range(10, 100)]
    sizes = [size for size in sizes if MIN_SAMPLE_SIZE <= size < allocator.item_count] + [
        allocator.item_count
    ]
    index = bisect_left(sizes, True, key=is_useful)
    return sizes[index] if index < len(sizes) else None


@dataclass(frozen=True, kw_only=True)
class SampleSummary:
    """A drawn sample. An item is a row or, with `data.case`, a case."""

    run_path: Path
    output_path: Path
    seed: int
    item_noun: str  # "row" or "case".
    label_column: str
    row_count: int  # In the output.
    allocation: Allocation
    missed_fraction: ConfidenceInterval  # Misses per item, if the detector performs as it did in its run.
    items_per_day: float | None  # None without workload figures.
    useful_size: int | None
    notes: list[str] = field(default_factory=list)

    def scale_misses(self, item_count: float) -> ConfidenceInterval:
        return ConfidenceInterval(**{key: value * item_count for key, value in self.missed_fraction})

    def to_dict(self) -> dict[str, Any]:
        allocation, volume = self.allocation, self.items_per_day
        item_count = int(allocation.item_counts.sum())
        strata = zip(allocation.actions, allocation.item_counts, allocation.sample_sizes, strict=True)
        return {
            "run": str(self.run_path),
            "output": str(self.output_path.absolute()),
            "seed": self.seed,
            "unit": self.item_noun,
            "population": item_count,
            "size": int(allocation.sample_sizes.sum()),
            "rows": self.row_count,
            "label": self.label_column,
            "strata": [
                {"action": ACTION_NAMES[action], "population": int(count), "size": int(size)}
                for action, count, size in strata
            ],
            "expected_misses": self.scale_misses(item_count).model_dump(),
            "expected_misses_per_day": self.scale_misses(volume).model_dump() if volume else None,
            "useful_size": self.useful_size,
            "notes": self.notes,
        }

    def format_lines(self) -> list[str]:
        allocation, noun = self.allocation, self.item_noun
        size, item_count = int(allocation.sample_sizes.sum()), int(allocation.item_counts.sum())
        row_count = f" ({format_count(self.row_count, 'row')})" if noun == "case" else ""
        alert_count = int(allocation.sample_sizes[allocation.actions > 0].sum())
        misses = self.scale_misses(self.items_per_day or item_count)
        if misses.low < misses.value / 100:  # Less than one expected miss gives a bound such as 1e-60.
            misses = misses.model_copy(update={"low": 0})
        period = "a day" if self.items_per_day else f"in these {noun}s"
        command = ["reportgen", "evaluate", str(self.run_path), str(self.output_path)]
        return [
            f"Drew {size:,} of {format_count(item_count, noun)}{row_count}, "
            f"including {format_count(alert_count, 'alert')}: {self.output_path}",
            f"If the detector performs as tested, their labels will show about {format_amount(misses.value)} "
            f"misses {period}, with a range of {format_range(misses)}.",
            self._describe_useful_size(size, item_count),
            *(f"Note: {note}" for note in self.notes),
            f'Fill in the column "{self.label_column}" from the top, and skip no row. Then run:',
            f"  {shlex.join(command)}",
        ]

    def _describe_useful_size(self, size: int, item_count: int) -> str:
        goal = "keep the top of that range within twice the estimate"
        if self.useful_size is None:
            return (
                f"Even labelling all {format_count(item_count, self.item_noun)} would not {goal}, because "
                "they hold too few misses. Export a longer period."
            )
        if self.useful_size <= size:
            return f"That is enough to {goal}, which takes about {format_integer(self.useful_size)} labels."
        return f"It would take about {format_integer(self.useful_size)} labels to {goal}."
