"""A point for or against trusting page one."""

from dataclasses import dataclass
from enum import IntEnum, auto

from reportgen.report.view import RichText


class Severity(IntEnum):
    """In the order in which findings are listed."""

    DISQUALIFYING = auto()  # The rating is "very little".
    SUPPORTING = auto()  # A reason for trust.
    CAUTION = auto()  # The rating is at most "moderately".
    NOTICE = auto()  # It changes no rating, but belongs on page one.
    DETAIL = auto()  # The first to move to the next page.


@dataclass(frozen=True)
class Finding:
    title: str
    text: RichText
    severity: Severity
    next_step: str | None = None  # An imperative sentence, without its capital.
