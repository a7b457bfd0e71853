"""Detect the column of sampling weights, by its name."""

import re
from collections.abc import Iterable

from reportgen.dataset.parsing.column_names import split_words

# Patterns of names without separators, most specific first. A bare "weight" is often a measurement.
_WEIGHT_NAMES = (
    re.compile(r"sampl(e|ing)(weights?|wgt|wt)"),
    re.compile(
        r"(row|instance|record|example|observation|obs|survey|design|inclusion|frequency|freq|importance"
        r"|inverse(sampling)?(probability|prob|propensity)|ipw)(weights?|wgt|wt)"
    ),
)


def detect_weight_column(names: Iterable[str]) -> str | None:
    """Return the one of `names` that is named like "sample_weight", or None. Their order is irrelevant."""
    keys = {name: "".join(split_words(name)) for name in names if "w" in name.lower()}
    for pattern in _WEIGHT_NAMES:
        if matches := [name for name, key in keys.items() if pattern.fullmatch(key)]:
            return min(matches)
    return None
