"""The built-in models: how to construct each estimator, and the input that it needs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from typing import Any, Literal

lazy from sklearn.base import clone
lazy from sklearn.impute import SimpleImputer
lazy from sklearn.pipeline import Pipeline

from reportgen.exceptions import InputError, MachineError
from reportgen.formatting import suggest_name
from reportgen.schema.model import SCORE_COLUMN_MODEL
lazy from reportgen.models.estimator_structure import (
    has_frozen_part,
    has_pipeline,
    is_fitted,
    unwrap_frozen,
)
lazy from reportgen.models.preprocessing import InputFormat

type Estimator = Any  # A scikit-learn classifier; the library declares no type for one.
type Parameters = Mapping[str, Any]

# Boosting grows one tree per class per round. From this class count, fewer rounds at a higher learning
# rate give the same cost in a third of the time.
MIN_CLASSES_FOR_FEWER_ROUNDS = 6
FEWER_ROUNDS = {"n_estimators": 50, "learning_rate": 0.2}

# Not in `get_params()`. LightGBM ignores an unknown keyword, so the accepted ones are listed.
LIGHTGBM_EXTRA_PARAMETERS = (
    *("max_bin", "extra_trees", "feature_fraction_bynode", "path_smooth", "max_delta_step"),
    *("cat_smooth", "cat_l2", "max_cat_to_onehot", "min_data_per_group"),
)
# These index the columns of the one-hot encoded matrix, in which no categorical feature remains.
UNSUPPORTED_PARAMETERS = ("categorical_features", "feature_types")


@dataclass(frozen=True)
class ModelSpec:
    """One kind of model, with the job's parameters for it."""

    name: str
    estimator_factory: Callable[[], Estimator]
    input_format: InputFormat | Literal["table"]  # "table" is the named columns, not encoded.
    max_training_rows: int = 1_000_000  # A larger training set is sampled.
    has_continuous_scores: bool = True  # False if scores take a few values that differ between folds.
    multiclass_parameters: Parameters = field(default_factory=dict)  # See MIN_CLASSES_FOR_FEWER_ROUNDS.
    extra_parameter_names: tuple[str, ...] = ()  # Accepted in addition to `get_params()`.
    translate_parameters: Callable[[Parameters], Parameters] = dict  # From job keys to the estimator's.
    thread_parameter: str | None = None  # Set only if the fit is identical for every thread count.
    categorical_parameter: str | None = None  # The `fit` keyword that takes the category columns' indices.
    is_builtin: bool = True
    is_pretrained: bool = False  # `estimator_factory` returns a fitted estimator, which is never refitted.
    fallback_format: InputFormat | None = None  # Tried if a fit on `input_format` fails.
    user_parameters: Parameters = field(default_factory=dict)

    @property
    def is_small_tree(self) -> bool:
        """Whether the model is a tree of the default depth, whose leaves can be listed as rules."""
        return self.name == "tree" and "max_depth" not in self.user_parameters

    @property
    def reads_table(self) -> bool:
        return self.input_format == "table"

    def build_estimator(self, class_count: int, seed: int, thread_count: int) -> Estimator:
        """Return an unfitted estimator, in which every unset `random_state` is `seed`."""
        estimator = self.estimator_factory()
        if class_count >= MIN_CLASSES_FOR_FEWER_ROUNDS:
            estimator.set_params(**self.multiclass_parameters)
        parameters = {
            key: seed
            for key, value in estimator.get_params().items()
            if key.endswith("random_state") and value is None
        }
        parameters |= self.translate_parameters(self.user_parameters)
        if self.thread_parameter:
            parameters[self.thread_parameter] = thread_count
        return estimator.set_params(**parameters)


def _create_estimator(class_path: str, **parameters: Any) -> Estimator:
    module_name, class_name = class_path.rsplit(".", 1)
    return getattr(import_module(module_name), class_name)(**parameters)


def _make_factory(class_path: str, **parameters: Any) -> Callable[[], Estimator]:
    """Return a factory that imports the library of `class_path` only when it is called."""
    return partial(_create_estimator, class_path, **parameters)


def _translate_logistic_parameters(parameters: Parameters) -> Parameters:
    """Replace `C`, which scikit-learn has deprecated, by the equivalent `alpha = 1 / C`."""
    translated = dict(parameters)
    if "C" in translated:
        if "alpha" in translated:
            raise ValueError("Set either the 'C' parameter or 'alpha' (1 / C), not both.")
        value = translated.pop("C")
        if not isinstance(value, int | float) or not value > 0:
            raise ValueError(f"The 'C' parameter must be a positive number; got {value!r}.")
        translated["alpha"] = 1 / value
    return translated


_create_small_tree = _make_factory("sklearn.tree.DecisionTreeClassifier", max_depth=4, min_samples_leaf=10)
_create_lightgbm = _make_factory(
    "lightgbm.LGBMClassifier",
    n_estimators=150,
    learning_rate=0.1,
    num_leaves=31,
    min_child_samples=10,
    colsample_bytree=0.5,
    subsample=0.8,
    subsample_freq=1,
    max_delta_step=3,  # Unbounded leaf values diverge on a rare class.
    max_bin=127,
    importance_type="gain",
    deterministic=True,
    force_col_wise=True,
    verbose=-1,
)
_create_xgboost = _make_factory(
    "xgboost.XGBClassifier", n_estimators=150, learning_rate=0.15, colsample_bytree=0.5, max_bin=127, n_jobs=1
)


def _create_textbook_pipeline() -> Estimator:
    imputer = SimpleImputer(strategy="median", add_indicator=True)
    return Pipeline([("impute", imputer), ("tree", _create_small_tree())])


TEXTBOOK_MODEL = ModelSpec("tree", _create_textbook_pipeline, "ordinal")
_BUILTIN_MODELS = (
    ModelSpec("tree", _create_small_tree, "one_hot", 200_000, has_continuous_scores=False),
    ModelSpec(
        "logistic",
        _make_factory("sklearn.linear_model.LogisticRegression", alpha=1 / 0.3, max_iter=100, tol=1e-3),
        "scaled",
        200_000,
        extra_parameter_names=("C",),
        translate_parameters=_translate_logistic_parameters,
    ),
    ModelSpec(
        "lightgbm",
        _create_lightgbm,
        "ordinal",
        multiclass_parameters=FEWER_ROUNDS,
        extra_parameter_names=LIGHTGBM_EXTRA_PARAMETERS,
        thread_parameter="n_jobs",
        categorical_parameter="categorical_feature",
    ),
    ModelSpec(
        "knn",
        _make_factory("sklearn.neighbors.KNeighborsClassifier", n_neighbors=15, weights="distance"),
        "scaled",
        20_000,
        has_continuous_scores=False,
    ),
    ModelSpec(
        "linear_svm", _make_factory("sklearn.svm.LinearSVC", C=0.1, dual=False, tol=1e-3), "scaled", 100_000
    ),
    ModelSpec("kernel_svm", _make_factory("sklearn.svm.SVC", C=3), "scaled", 6_000),
    ModelSpec(
        "naive_bayes", _make_factory("sklearn.naive_bayes.GaussianNB", var_smoothing=0.01), "scaled", 200_000
    ),
    ModelSpec("random_forest", _make_factory("sklearn.ensemble.RandomForestClassifier"), "one_hot", 100_000),
    ModelSpec("extra_trees", _make_factory("sklearn.ensemble.ExtraTreesClassifier"), "one_hot", 100_000),
    ModelSpec("xgboost", _create_xgboost, "one_hot", multiclass_parameters=FEWER_ROUNDS),
)
MODEL_REGISTRY = {spec.name: spec for spec in _BUILTIN_MODELS}


def resolve_model_spec(name: str, parameters: Parameters, classifiers: Mapping[str, Estimator]) -> ModelSpec:
    """Return the model `name`, from `classifiers` or the registry, with `parameters` checked by name."""
    if name in classifiers:
        spec = _create_custom_spec(name, classifiers[name])
    elif name in MODEL_REGISTRY:
        spec = MODEL_REGISTRY[name]
    else:
        raise InputError(
            f'models.candidates: unknown model "{name}".{suggest_name(name, MODEL_REGISTRY)} '
            f"Choose from {', '.join(MODEL_REGISTRY)}."
        )
    if spec.is_pretrained and parameters:
        raise InputError(
            f'models.params.{name} cannot apply, because the classifier "{name}" is already fitted. '
            "Remove it, or pass sklearn.base.clone(classifier) to have it trained."
        )
    estimator = spec.estimator_factory()
    known_names = [*estimator.get_params(), *spec.extra_parameter_names]
    for key in parameters:
        if key not in known_names:
            raise InputError(
                f'models.params.{name}: unknown parameter "{key}" for {type(estimator).__name__}.'
                f"{suggest_name(key, known_names)}"
            )
        if spec.is_builtin and key in UNSUPPORTED_PARAMETERS:
            raise InputError(
                f'models.params.{name}: "{key}" is not supported, because category columns are one-hot '
                "encoded before this model is fitted. Remove it."
            )
    return replace(spec, user_parameters=parameters)


def _create_custom_spec(name: str, classifier: Estimator) -> ModelSpec:
    if name in MODEL_REGISTRY or name == SCORE_COLUMN_MODEL:
        raise InputError(f'The classifier name "{name}" belongs to a built-in model; choose another.')
    if isinstance(classifier, type) or not (hasattr(classifier, "fit") and hasattr(classifier, "get_params")):
        raise InputError(f'The classifier "{name}" is not an instance of a scikit-learn classifier.')
    if is_fitted(classifier):
        return ModelSpec(
            name, partial(unwrap_frozen, classifier), "table", is_builtin=False, is_pretrained=True
        )
    if unwrap_frozen(classifier) is not classifier:
        raise InputError(f'The frozen classifier "{name}" has no classes_. Fit it before you freeze it.')
    factory = partial(clone, classifier)
    spec = ModelSpec(name, factory, "scaled", 200_000, has_continuous_scores=False, is_builtin=False)
    if has_frozen_part(classifier):
        return replace(spec, input_format="table")
    # A Pipeline without an encoder or an imputer cannot read every table, but can read its scaled matrix.
    return replace(spec, input_format="table", fallback_format="scaled") if has_pipeline(classifier) else spec


def check_native_libraries() -> None:
    """Import LightGBM, and raise MachineError if its OpenMP runtime is missing."""
    try:
        import_module("lightgbm")
    except OSError as error:
        raise MachineError(
            f"LightGBM cannot load its OpenMP library ({error}). Install it with: "
            "sudo apt-get install libgomp1 (Debian, Ubuntu), sudo dnf install libgomp (Fedora) "
            "or brew install libomp (macOS)."
        ) from error
