"""Checks on the test rows: their number, and their independence from the development rows."""

from collections.abc import Iterator

import numpy as np

from reportgen.dataset.checks.base import (
    CheckContext,
    CheckOutcome,
    CheckPassed,
    CheckSkipped,
    CheckWarning,
    define_check,
)
from reportgen.dataset.columns.slices import EMPTY_NAME, POOLED_UNSEEN_NAME
from reportgen.dataset.splitting.planning import ADEQUATE_CLASS_ROWS, ADEQUATE_GROUPS
from reportgen.formatting import format_count, format_list, format_names, format_whole_percent, quote_name
from reportgen.schema.dataset import BetterSplit, SplitObstacle
from reportgen.schema.reasons import SPLIT_OBSTACLE_PHRASES

_MIN_CLASS_ROWS = 100  # The 95% interval of a rate is then within about 10 points.
_MIN_GROUPS = 30
_SERIOUS_SHARED_FRACTION = 0.01
_SERIOUS_UNSEEN_FRACTION = 0.02


@define_check("test-size", title="Size of the test", advice="Label more rows to narrow the ranges.")
def check_test_size(context: CheckContext) -> CheckOutcome:
    test = context.summary.test
    counts = {"attack": test.attacks, "benign row": test.benign}
    if test.cases is not None:
        attack_count = test.attack_cases or 0
        counts = {"attack case": attack_count, "benign case": test.cases - attack_count}
    if not context.summary.has_attacks:
        counts = {"row": test.rows}
    finding = f"The test holds {format_list(format_count(count, noun) for noun, count in counts.items())}"
    finding += "." if test.groups is None else f", from {format_count(test.groups, 'group')}."
    row_count, group_count = min(counts.values()), test.groups or _MIN_GROUPS
    if row_count >= _MIN_CLASS_ROWS and group_count >= _MIN_GROUPS:
        return CheckPassed(finding)
    detail = f"{finding} With so few, rely on the ranges rather than on the single figures."
    if (better_split := context.summary.better_split) is not None:
        detail = f"{detail} {_describe_better_split(better_split)}"
    is_serious = row_count < ADEQUATE_CLASS_ROWS or group_count < ADEQUATE_GROUPS
    return CheckWarning("The test is small", detail, is_serious=is_serious)


def _describe_better_split(split: BetterSplit) -> str:
    column = quote_name(split.column or "")
    description = {
        "hash": "A random split (data.time = false and data.group = false)",
        "group": f"A split by the groups in {column} (data.time = false)",
        "time": f"A split by the times in {column} (data.group = false)",
    }[split.method]
    return f"{description} would test {format_count(split.test_attacks, 'attack')}."


@define_check(
    "time-order",
    title="Time order",
    advice="To test on the latest rows, name the time of observation in data.time.",
)
def check_time_order(context: CheckContext) -> CheckOutcome:
    summary = context.summary
    if summary.time is None:
        return CheckSkipped("The table has no time column, so the test cannot show how the detector ages.")
    column, obstacle = quote_name(summary.time.column), summary.time.obstacle
    if summary.split == "time":
        return CheckPassed(f"The test holds the latest rows, according to {column}.")
    if summary.split != "given":
        cause = f", because {SPLIT_OBSTACLE_PHRASES[obstacle]}" if obstacle else ""
        # The other check reports disjoint periods.
        is_known = context.job.data.time is False or obstacle == SplitObstacle.CLASSES_IN_DIFFERENT_PERIODS
        return CheckWarning(
            "The detector was not tested on later rows than it was trained on",
            f"The test was not split by {column}{cause}. Results on future attacks are usually worse.",
            is_serious=context.is_trained and not is_known,
        )
    test_start, development_end = summary.test.first_date, summary.development.last_date
    if test_start is None or development_end is None:
        return CheckSkipped(f"The times in {column} could not be compared between the tables.")
    if test_start >= development_end:
        return CheckPassed("No test row is older than a training row.")
    return CheckWarning(
        "Some test rows are older than the training rows",
        f"The test rows start on {test_start:%Y-%m-%d}, and the training rows run until "
        f"{development_end:%Y-%m-%d}.",
    )


@define_check(
    "shared-rows",
    title="Test rows seen in training",
    advice="To judge the detector on new patterns, use the results for the other test rows.",
)
def check_shared_rows(context: CheckContext) -> CheckOutcome:
    summary, is_shared = context.summary, context.dataset.samples.is_shared
    if is_shared is None or not is_shared.any():
        return CheckPassed("No test row is a copy of a training row.")
    finding = (
        f"{format_count(summary.shared_test_rows, 'test row has', 'test rows have')} the same features as a "
        f"training row ({format_whole_percent(summary.shared_test_rows / summary.test.rows)} of the test)."
    )
    copied_count = 0 if summary.coarse else int(np.sum(is_shared & ~context.is_recurring))
    if not copied_count:
        return CheckPassed(f"{finding} Those patterns recur, so they can be expected in production too.")
    # Within one table, such rows differ in time, group or case, and so are separate events.
    is_serious = summary.split == "given" and copied_count / summary.test.rows >= _SERIOUS_SHARED_FRACTION
    return CheckWarning(
        "Some test rows repeat training rows",
        f"{finding} A detector does better on rows that it has seen than on new ones.",
        is_serious=is_serious,
    )


@define_check(
    "shared-groups",
    title="Groups",
    advice="To test on new hosts, users or campaigns, name their column in data.group.",
)
def check_shared_groups(context: CheckContext) -> CheckOutcome:
    summary, groups, is_test = context.summary, context.dataset.samples.cluster, context.dataset.is_test
    if summary.group is None or groups is None:
        return CheckSkipped("No column groups the rows, so they are taken to be independent.")
    column = quote_name(summary.group.column)
    group_count = int(np.isin(np.unique(groups[is_test]), groups[~is_test]).sum())
    if not group_count:
        return CheckPassed(f"No value of {column} has rows in both training and the test.")
    subject = format_count(group_count, "value", "values")
    finding = (
        f"{subject} of {column} {'has' if group_count == 1 else 'have'} rows in training and in the test"
    )
    if summary.group.is_detected and summary.split == "time":
        return CheckPassed(f"{finding}, as they will in production. The ranges allow for similar rows.")
    if summary.group.obstacle and summary.split != "given":
        finding += f", because {SPLIT_OBSTACLE_PHRASES[summary.group.obstacle]}"
    detail = f"{finding}. The detector may do worse on new ones."
    return CheckWarning("The test includes groups that the detector was trained on", detail, is_serious=True)


@define_check(
    "unseen-attacks", title="New attack types", advice="Add labelled examples of those attacks to training."
)
def check_unseen_attacks(context: CheckContext) -> CheckOutcome:
    summary = context.summary
    if not summary.slices and not summary.classes:
        return CheckSkipped("No column names the types of attack.")
    column, counts = max(_iter_unseen_attack_counts(context), key=lambda entry: sum(entry[1].values()))
    if not summary.has_attacks and column != summary.label:
        return CheckSkipped("The job names no class as benign, so the slices are not types of attack.")
    if not counts:
        return CheckPassed("Every type of attack in the test also occurs in training.")
    row_count = sum(counts.values())
    fraction = row_count / summary.test.attacks
    attribute = "label" if column == summary.label else f"value of {quote_name(column)}"
    names = [name for name in counts if name != POOLED_UNSEEN_NAME][:3]
    examples = f", such as {format_names(names)}" if names else ""
    subject = format_count(row_count, "attack row in the test has", "attack rows in the test have")
    return CheckWarning(
        "The test has types of attack that training lacks",
        f"{subject} a {attribute} that training lacks ({format_whole_percent(fraction)} of them){examples}. "
        "Detectors often miss new types of attack.",
        is_serious=fraction >= _SERIOUS_UNSEEN_FRACTION,
    )


def _iter_unseen_attack_counts(context: CheckContext) -> Iterator[tuple[str, dict[str, int]]]:
    """Yield (column, {value: row count}) for the values that only test attacks have."""
    yield context.summary.label or "label", context.unseen_class_counts
    samples, group = context.dataset.samples, context.summary.group
    for names, codes in zip(context.summary.slices, samples.slices, strict=True):
        if group is not None and names.column == group.column:  # Test groups are unseen by construction.
            continue
        row_counts, attack_counts = np.bincount(codes), np.bincount(codes, samples.is_attack)
        counts = {
            names.values[code]: int(row_counts[code])
            for code in names.unseen_codes
            if attack_counts[code] == row_counts[code] and names.values[code] != EMPTY_NAME
        }
        yield names.column, counts
