"""The phrase for each reason code, for the report and for messages. Records store only the codes."""

from reportgen.schema.comparison import BaselineErrorCode
from reportgen.schema.dataset import ColumnExclusion, RowExclusion, SplitObstacle

COLUMN_EXCLUSION_PHRASES: dict[ColumnExclusion, str] = {
    ColumnExclusion.DROPPED: "listed in data.drop",
    ColumnExclusion.MISSING_IN_SOME_FILES: "missing from some files",
    ColumnExclusion.EMPTY: "empty in every row",
    ColumnExclusion.SOURCE_COLUMN: "names the row's source",
    ColumnExclusion.NOT_TRAINED: "not needed: nothing is trained",
    ColumnExclusion.ROLE_TIME: "gives the rows' dates (data.time)",
    ColumnExclusion.ROLE_GROUP: "groups the rows (data.group)",
    ColumnExclusion.ROLE_DAMAGE: "gives the cost of a miss (data.damage)",
    ColumnExclusion.ROLE_SCORE: "the existing detector's score (data.score)",
    ColumnExclusion.ROLE_ID: "names the rows (data.id)",
    ColumnExclusion.ROLE_SLICE: "breaks the results down (data.slices)",
    ColumnExclusion.ROLE_WEIGHT: "gives the rows' weights (data.weight)",
    ColumnExclusion.ROLE_CASE: "groups the rows into cases (data.case)",
    ColumnExclusion.COUNTER: "a row counter or serial number",
    ColumnExclusion.TIMESTAMP: "a date or time",
    ColumnExclusion.NETWORK_ADDRESS: "a network address",
    ColumnExclusion.FLOW_ID: "a flow id",
    ColumnExclusion.HASH: "a hash",
    ColumnExclusion.FILE_NAME: "a file name",
    ColumnExclusion.UNIQUE_ID: "an id: most rows have a value of their own",
    ColumnExclusion.LEAK_PREDICTS_LABEL: "gives the label away",
    ColumnExclusion.LEAK_COARSER_LABEL: "gives the label away: it is a coarser form of it",
    ColumnExclusion.LEAK_ATTACKS_ONLY: "gives the label away: it is filled only for attacks",
    ColumnExclusion.LEAK_ONE_CLASS_PER_VALUE: (
        "gives the label away: rows that share a value share a class (it may suit data.group)"
    ),
    ColumnExclusion.LEAK_POST_TRIAGE: (
        "may be filled in after triage: it is empty for one class far more often than for the other"
    ),
}
ROW_EXCLUSION_PHRASES: dict[RowExclusion, str] = {
    RowExclusion.MISSING_LABEL: "no label",
    RowExclusion.UNLISTED_LABEL: "a label that is in neither data.positive nor data.negative",
    RowExclusion.MISSING_DATE: "no value in the time column",
    RowExclusion.DUPLICATE: "a copy of another row",
    RowExclusion.GROUP_SPANS_TIME_SPLIT: "its group or its copies are on the other side of a cut in time",
    RowExclusion.ZERO_WEIGHT: "a weight of 0",
}
# Each completes "The test was not split by this column, because ...".
SPLIT_OBSTACLE_PHRASES: dict[SplitObstacle, str] = {
    SplitObstacle.TOO_FEW_ROWS: "that split would leave too few attacks or benign rows to judge",
    SplitObstacle.CLASSES_IN_DIFFERENT_PERIODS: "the attacks and the benign rows come from different periods",
    SplitObstacle.MISSING_TIMES: "too many rows have no time",
    SplitObstacle.COPIED_ROWS: "copies of the same rows would be on both sides of a cut in time",
    SplitObstacle.GROUP_IS_GIVEN: "the job splits by data.group",
    SplitObstacle.PINNED: "earlier runs of this job were split another way",
    SplitObstacle.DETECTION_IS_OFF: "the job does not name it in data.time",
}
BASELINE_ERROR_PHRASES: dict[BaselineErrorCode, str] = {
    "model_unloadable": "its model cannot be loaded safely by this version",
    "missing_columns": "today's table lacks columns that it needs",
    "score_column_mismatch": "today's job does not name the same score column",
    "benign_class_mismatch": "only one of the two jobs tells attacks from harmless rows",
    "id_column_mismatch": "its training rows cannot be recognised, since data.id is used differently today",
}
