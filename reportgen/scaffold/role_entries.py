"""The entries of a generated job file for the optional column roles, such as time, group and weight."""

import logging
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd
import tomlkit

from reportgen.dataset.loader import load_dataset
from reportgen.dataset.parsing.conversion import try_convert_to_dates
from reportgen.exceptions import InputError
from reportgen.formatting import format_list
from reportgen.protocols import get_protocol
from reportgen.scaffold.document import TomlEntry, format_name, make_disabled_setting
from reportgen.scaffold.role_inference import infer_column_roles
from reportgen.schema.dataset import DataSummary, RoleColumn, SplitObstacle
from reportgen.schema.job import DataConfig, Job
from reportgen.schema.reasons import SPLIT_OBSTACLE_PHRASES

logger = logging.getLogger(__name__)

_DETECTED_ROLES = ("time", "group", "weight")
_ROLE_DESCRIPTIONS = {
    "time": "Train on the past and test on the future",
    "group": "Treat the rows of each group as related",
    "weight": "The number of production rows that each row stands for",
    "case": "Count the rows that an analyst handles together as one case",
    "slices": "Break the results down by these columns",
    "id": "Identify the worst misses in the report",
    "damage": "The cost of missing each row",
    "score": "An existing detector to compare with",
}


def load_data_summary(configs: Sequence[DataConfig]) -> DataSummary | None:
    """Load the table as a run would, with the first of `configs` that is valid; None if none is."""
    for config in configs:
        job = Job(data=config)
        try:
            return load_dataset(job, get_protocol(job).preparation).summary
        except InputError as error:
            logger.debug("Cannot preview the detected columns: %s", error)
    return None


def generate_role_entries(
    frame: pd.DataFrame, column_types: Mapping[str, str], summary: DataSummary | None
) -> Iterator[TomlEntry]:
    """Yield a disabled setting per role: the column that a run detects by `summary`, or else a guess."""
    guesses = infer_column_roles(frame, column_types)
    for role in _ROLE_DESCRIPTIONS:
        detected: RoleColumn | None = getattr(summary, role) if summary and role in _DETECTED_ROLES else None
        if detected and detected.obstacle is not SplitObstacle.DETECTION_IS_OFF:
            yield from _generate_detected_entries(role, detected)
        elif columns := guesses.get(role):
            is_detectable = summary is None and role in _DETECTED_ROLES
            yield from _generate_guessed_entries(role, columns, is_detectable=is_detectable)
            if role == "time" and try_convert_to_dates(frame[columns[0]], DataConfig()) is None:
                note = 'Required with time; "%m/%d/%Y" if the month comes first.'
                yield make_disabled_setting("date_format", "%d/%m/%Y", note)


def _generate_detected_entries(role: str, detected: RoleColumn) -> Iterator[TomlEntry]:
    yield tomlkit.nl()
    if detected.obstacle:
        reason = SPLIT_OBSTACLE_PHRASES[detected.obstacle]
        yield tomlkit.comment(f"Detected, but it does not split the table, because {reason}.")
    else:
        yield tomlkit.comment(f"Detected, and in use without this line. {_ROLE_DESCRIPTIONS[role]}.")
    yield make_disabled_setting(role, detected.column, "false turns the detection off.")


def _generate_guessed_entries(role: str, columns: list[str], *, is_detectable: bool) -> Iterator[TomlEntry]:
    alternatives = [] if role == "slices" else [format_name(name) for name in columns[1:]]
    suffix = f" (or {format_list(alternatives, 3)})" if alternatives else ""
    status = "Guess; a run detects this column if it is evident" if is_detectable else "Guess, not yet in use"
    yield tomlkit.nl()
    yield tomlkit.comment(f"{status}. {_ROLE_DESCRIPTIONS[role]}{suffix}.")
    yield make_disabled_setting(role, columns[:3] if role == "slices" else columns[0])
