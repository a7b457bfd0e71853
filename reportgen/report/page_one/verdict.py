"""What page one can advise."""

from enum import Enum, auto


class Verdict(Enum):
    """What page one advises, in order of precedence."""

    ONLY_ALERTS = auto()  # An evaluation's table holds nothing that the detector allowed.
    TOO_FEW_ROWS = auto()
    SAMPLED = auto()
    DECAYED = auto()  # This, UNCONFIRMED and AS_TESTED are for an evaluation.
    UNKNOWN_WORKLOAD = auto()
    RETIRE = auto()
    INVERTED = auto()
    KEEP = auto()
    CHANCE = auto()
    GATE = auto()
    UNCONFIRMED = auto()
    AS_TESTED = auto()
    CLASSIFY = auto()
    CONFLICT = auto()
    NO_ALERTS = auto()
    ALERT_ALL = auto()
    KEEP_THRESHOLD = auto()
    NO_SAVING = auto()
    REPLACE = auto()
    RETRAIN = auto()
    RISING_FALSE_ALARMS = auto()
    COSTLIER_THAN_NONE = auto()
    DEPLOY = auto()


DATA_VERDICTS = frozenset(
    {Verdict.ONLY_ALERTS, Verdict.TOO_FEW_ROWS, Verdict.SAMPLED, Verdict.UNKNOWN_WORKLOAD}
)
# Under these, the page tells nobody to start using the plan that it describes.
WITHHELD_VERDICTS = DATA_VERDICTS | {
    *(Verdict.INVERTED, Verdict.CHANCE, Verdict.GATE, Verdict.DECAYED, Verdict.UNCONFIRMED),
    *(Verdict.NO_SAVING, Verdict.RETRAIN, Verdict.RISING_FALSE_ALARMS, Verdict.COSTLIER_THAN_NONE),
}
