"""The data checks, in the order of the record and the report."""

from reportgen.dataset.checks import columns, drift, labels, rows, split
from reportgen.dataset.checks.base import CheckContext, DataCheck
from reportgen.schema.dataset import CheckResult

# In descending order of their effect on the results.
CHECKS: tuple[DataCheck, ...] = (
    labels.check_label_meanings,
    split.check_unseen_attacks,
    columns.check_leaks,
    labels.check_sampling,
    split.check_shared_rows,
    split.check_shared_groups,
    labels.check_detector_labels,
    columns.check_near_leaks,
    labels.check_classes_by_file,
    labels.check_classes_by_period,
    split.check_test_size,
    drift.check_drift,
    split.check_time_order,
    columns.check_existing_scores,
    rows.check_label_conflicts,
    rows.check_excluded_rows,
    rows.check_duplicates,
    columns.check_identifiers,
    labels.check_base_rate,
    labels.check_label_source,
    labels.check_rare_classes,
    columns.check_unseen_categories,
    columns.check_unshared_columns,
    columns.check_missing_values,
)


def run_checks(context: CheckContext) -> list[CheckResult]:
    """Return the result of every check, in the order of CHECKS."""
    return [check.compute_result(context) for check in CHECKS]
