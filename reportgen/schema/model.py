"""Model identifiers and the record's description of the trained detector. Holds no value of a single row."""

from reportgen.schema.base import FrozenModel

SCORE_COLUMN_MODEL = "score"  # The model identifier of an existing detector's score column.

MODEL_DISPLAY_NAMES = {
    "tree": "small decision tree",
    "logistic": "logistic regression",
    "lightgbm": "boosted trees (LightGBM)",
    "knn": "nearest neighbours",
    "linear_svm": "linear support vector machine",
    "kernel_svm": "kernel support vector machine",
    "naive_bayes": "naive Bayes",
    "random_forest": "random forest",
    "extra_trees": "extra trees",
    "xgboost": "boosted trees (XGBoost)",
    SCORE_COLUMN_MODEL: "existing detector",
}


class FeatureImportance(FrozenModel):
    """The importance of one input column, measured without test rows."""

    column: str
    importance: float  # Fraction of the total over all columns.


class TreeRule(FrozenModel):
    """One leaf of the small decision tree."""

    conditions: list[str]  # The splits on the path from the root, as phrases.
    predicted_class: str  # "attack", "benign" or a class name.
    row_count: int  # Training rows that reach the leaf.
    precision: float  # Fraction of those rows whose class is `predicted_class`.


class ScreeningMetrics(FrozenModel):
    """One fit's result on the screening rows, at the threshold that selection would rank it by."""

    cost: float  # In `ValidationSummary.cost_unit`.
    recall: float | None  # `recall`, `fpr` and `roc_auc` are null if no class is benign.
    fpr: float | None
    roc_auc: float | None


class ColumnAblation(FrozenModel):
    """The selected candidate, fitted with and without one column that is excluded as a post-triage leak."""

    column: str
    with_column: ScreeningMetrics
    without_column: ScreeningMetrics


class ModelSummary(FrozenModel):
    """The size, training data and explanation of the selected detector."""

    ensemble_size: int  # Fitted models whose scores are combined; 0 for a score column.
    training_rows: int  # Per fitted model; approximate if sampled.
    sampled_from_rows: int | None = None  # Rows available for training, if `training_rows` is a sample.
    # The caller's fitted model, used as given. Its training rows are unknown, and may include test rows.
    is_pretrained: bool = False
    feature_importances: list[FeatureImportance] = []  # In descending order.
    rules: list[TreeRule] = []
    column_ablations: list[ColumnAblation] = []
