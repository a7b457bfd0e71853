"""Pure functions that detect what a job leaves unset: the group, time and weight columns, and sampling.

`groups` selects among the columns that `entities` classifies as addresses, names or ids, with the test in
`similarity`. `times`, `weights` and `sampling` are independent of these.
"""

lazy from reportgen.dataset.detection.groups import detect_group_column
lazy from reportgen.dataset.detection.sampling import detect_sampling_jump
lazy from reportgen.dataset.detection.times import (
    TimeDetection,
    are_class_periods_disjoint,
    detect_time_column,
)
lazy from reportgen.dataset.detection.weights import detect_weight_column

__all__ = [
    "TimeDetection",
    "are_class_periods_disjoint",
    "detect_group_column",
    "detect_sampling_jump",
    "detect_time_column",
    "detect_weight_column",
]
