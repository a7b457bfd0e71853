"""Checks on the meaning, origin and distribution of the labels."""

import numpy as np

from reportgen.dataset.checks.base import (
    NO_BENIGN_CLASS,
    CheckContext,
    CheckOutcome,
    CheckPassed,
    CheckSkipped,
    CheckWarning,
    define_check,
)
from reportgen.dataset.columns.label_vocabulary import match_label_keys, normalize_label, parse_attack_word
from reportgen.formatting import format_count, format_list, format_names, format_whole_percent, quote_name

_SUSPICIOUS_EXISTING_RECALL = 0.97


@define_check(
    "label-sides",
    title="Meaning of the labels",
    advice="List every attack label in data.positive, or every benign one in data.negative.",
)
def check_label_meanings(context: CheckContext) -> CheckOutcome:
    summary, config = context.summary, context.job.data
    if not summary.has_attacks:
        return NO_BENIGN_CLASS
    keys = set(map(normalize_label, [*summary.attack_values, *summary.benign_values]))
    configured_keys = match_label_keys([*config.positive, *config.negative], keys)
    mismatches = [
        f"{quote_name(value)} counts as {'an attack' if is_attack else 'benign'}"
        for values, is_attack in ((summary.attack_values, True), (summary.benign_values, False))
        for value in values
        if (key := normalize_label(value)) not in configured_keys
        and parse_attack_word(key) is (not is_attack)
    ]
    if not mismatches:
        return CheckPassed("No label is counted against its plain meaning.")
    detail = f"{format_list(mismatches, max_items=5)}, as does every label that the job does not name."
    return CheckWarning("A label may be counted as the wrong class", detail, is_serious=True)


@define_check(
    "label-source",
    title="Source of the labels",
    advice="Say who labelled the rows, and how, in report.label_source.",
)
def check_label_source(context: CheckContext) -> CheckOutcome:
    if context.job.report.label_source:
        return CheckPassed("The job says where the labels came from.")
    return CheckWarning(
        "The job does not say where the labels came from",
        "Every figure in this report assumes that the labels are right.",
    )


@define_check(
    "existing-labels",
    title="Labels from the existing detector",
    advice="Label a random sample of the items that the existing detector did not alert on.",
)
def check_detector_labels(context: CheckContext) -> CheckOutcome:
    detector, samples = context.summary.existing_detector, context.dataset.samples
    if detector is None or samples.existing_score is None or detector.threshold is None:
        return CheckSkipped("No existing detector is given with its threshold.")
    if not context.summary.has_attacks:
        return NO_BENIGN_CLASS
    attacks = samples.select(samples.is_attack & ~context.dataset.is_test)
    assert attacks.existing_score is not None
    recall = float(np.average(attacks.existing_score >= detector.threshold, weights=attacks.weight))
    finding = (
        f"{format_names(member.column for member in detector.column_detectors)} alerted on "
        f"{format_whole_percent(recall)} of the labelled attacks outside the test."
    )
    if recall < _SUSPICIOUS_EXISTING_RECALL:
        return CheckPassed(finding)
    detail = f"{finding} If the labels came from its alerts, the attacks that it misses are not in the table."
    return CheckWarning(
        "The existing detector found nearly all labelled attacks, so this table may not show what it misses",
        detail,
        is_serious=True,
    )


@define_check(
    "classes-by-file", title="Classes and files", advice="Collect all classes from the same place and time."
)
def check_classes_by_file(context: CheckContext) -> CheckOutcome:
    dataset, summary = context.dataset, context.summary
    first_rows = [source.first_row for source in summary.sources if source.role == "data"]
    if len(first_rows) < 2:
        return CheckSkipped("The table is one file.")
    is_from_data_files = ~dataset.is_test | (summary.split != "given")
    file_indices = np.searchsorted(first_rows, dataset.samples.row_index[is_from_data_files], side="right")
    classes = (dataset.samples.is_attack if summary.has_attacks else dataset.target)[is_from_data_files]
    if ((np.diff(file_indices) == 0) & (classes[1:] != classes[:-1])).any():
        return CheckPassed("The classes share at least one file.")
    detail = "No file holds more than one class. The results may reflect how each file was collected."
    return CheckWarning("The classes come from different files", detail, is_serious=context.is_trained)


@define_check(
    "classes-by-period",
    title="Classes and periods",
    advice="Collect attacks and benign rows over the same period.",
)
def check_classes_by_period(context: CheckContext) -> CheckOutcome:
    time = context.summary.time
    if time is None:
        return CheckSkipped("The table has no time column.")
    if not context.summary.has_attacks:
        return NO_BENIGN_CLASS
    if not context.has_disjoint_periods:
        return CheckPassed("The attacks and the benign rows come from overlapping periods.")
    return CheckWarning(
        "The attacks and the benign rows come from different periods",
        f"According to {quote_name(time.column)}, the two classes were mostly collected at different times. "
        "A detector can then score well by recognising the period instead of the attack.",
        is_serious=context.is_trained,
    )


@define_check(
    "sampling",
    title="Sampling of the rows",
    advice="Give each row the number of production rows that it stands for, in data.weight.",
)
def check_sampling(context: CheckContext) -> CheckOutcome:
    summary, weights = context.summary, context.dataset.samples.weight
    if weights is not None:
        origin = f"the column {quote_name(summary.weight.column)}" if summary.weight else "their files"
        low, high = (
            np.format_float_positional(w, 4, fractional=False, trim="-")
            for w in (weights.min(), weights.max())
        )
        return CheckPassed(f"Every rate weights the rows by {origin}, from {low} to {high}.")
    if summary.existing_detector is None or summary.existing_detector.threshold is None:
        return CheckSkipped("No weights are given, so every row is taken to stand for equally many items.")
    if summary.sampling_jump is None:
        return CheckPassed("The existing detector's alerts show no sign of having been sampled separately.")
    return CheckWarning(
        "The table seems to hold the existing detector's alerts and only a sample of the other rows",
        f"Rows are {summary.sampling_jump.density_ratio:,.1f} times as frequent just above its threshold as "
        "just below it. Without weights, the rates in this table are not those of production.",
        is_serious=True,
    )


@define_check(
    "rare-classes",
    title="Rare classes",
    advice="Label at least 10 rows of each class, or merge related classes.",
)
def check_rare_classes(context: CheckContext) -> CheckOutcome:
    summary = context.summary
    if summary.classes is None:
        return CheckSkipped("There are two classes.")
    if not summary.pooled_classes:
        return CheckPassed("Every class has enough rows to split.")
    subject = format_count(len(summary.pooled_classes), "class has", "classes have")
    finding = f"{subject} too few training rows: {format_names(summary.pooled_classes)}."
    if len(summary.classes) > 3 or summary.has_attacks:
        return CheckWarning("Rare classes were merged into one", finding)
    fix = "If only two classes were meant, correct those labels, or set data.positive and data.negative."
    return CheckWarning("A few unexpected labels formed a third class", f"{finding} {fix}", is_serious=True)


@define_check(
    "base-rate", title="Share of attacks", advice="Set operations.attack_share to the share in production."
)
def check_base_rate(context: CheckContext) -> CheckOutcome:
    job = context.job
    if not context.summary.has_attacks or not job.report.workload:
        return CheckSkipped("There are no daily figures.")
    parts, share = (context.summary.development, context.summary.test), context.summary.weighted_attack_share
    unit = "cases" if context.summary.case_columns else "rows"
    prevalence = np.average([p.attack_fraction for p in parts], weights=[p.cases or p.rows for p in parts])
    finding = f"Attacks are {format_whole_percent(float(prevalence))} of the table's {unit}."
    configured = f"{np.format_float_positional(job.operations.attack_share * 100, 6, trim='-')}%"
    if "operations.attack_share" not in job.get_assumed_keys():
        return CheckPassed(f"{finding} Daily figures use the job's share in production, {configured}.")
    if share is not None:
        return CheckPassed(f"{finding} Daily figures use the weighted share, {100 * share.value:.3g}%.")
    detail = f"{finding} Daily figures assume {configured} in production."
    return CheckWarning("The share of attacks in production is an assumption", detail)
