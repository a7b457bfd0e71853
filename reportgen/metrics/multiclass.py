"""Metrics for more than two classes."""

from math import sqrt

import numpy as np

from reportgen.metrics.binary import estimate_f1
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.rates import estimate_rate
from reportgen.metrics.samples import Samples, ScoredSamples
from reportgen.schema.evaluation import ClassConfusion, ClassMetrics, ClassResult, MulticlassReport
from reportgen.schema.metrics import ConfidenceInterval

MAX_LISTED_CONFUSIONS = 6


def compute_confusion_matrix(
    samples: ScoredSamples, class_count: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return row counts, or sums of `weights`; shape (class_count, class_count), rows actual."""
    assert samples.class_index is not None and samples.predicted_class is not None
    cells = samples.class_index.astype(np.int64) * class_count + samples.predicted_class
    return np.bincount(cells, weights, minlength=class_count**2).reshape(class_count, class_count)


def find_majority_class(samples: Samples) -> int:
    """Return the index of the class with the largest total weight."""
    return int(np.bincount(samples.target, samples.weight).argmax())


def compute_confusion_costs(context: EvaluationContext, samples: ScoredSamples) -> np.ndarray:
    """Return each row's term of the mean confusion cost; shape (n_samples,).

    A predicted class of -1, a baseline's class that this table lacks, costs `unlisted_confusion_cost`.
    """
    costs = np.pad(context.class_costs, ((0, 0), (0, 1)), constant_values=context.unlisted_confusion_cost)
    weights = samples.get_weights()
    return costs[samples.class_index, samples.predicted_class] * weights / weights.sum()


def compute_macro_averages(samples: ScoredSamples, class_count: int) -> dict[str, float]:
    """Return accuracy and macro-averaged precision, recall and F1.

    As in scikit-learn, the average is over the classes that occur or are predicted, and 0 / 0 counts as 0.
    """
    matrix = compute_confusion_matrix(samples, class_count, samples.weight)
    correct, actual, predicted = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    denominators = {"precision": predicted, "recall": actual, "f1": (actual + predicted) / 2}
    return {"accuracy": float(correct.sum() / matrix.sum())} | {
        name: float((correct / np.where(denominator, denominator, 1))[actual + predicted > 0].mean())
        for name, denominator in denominators.items()
    }


def build_multiclass_report(
    context: EvaluationContext, samples: ScoredSamples, majority_class: int, confidence: float
) -> MulticlassReport:
    """Return per-class and averaged metrics. `majority_class` is the trivial model's class index."""
    class_names = context.data.classes or []
    row_counts = compute_confusion_matrix(samples, len(class_names))
    matrix = compute_confusion_matrix(samples, len(class_names), samples.weight)
    results = [_evaluate_class(samples, index, name, confidence) for index, name in enumerate(class_names)]
    present = [result for result in results if result.f1 is not None]
    accuracy = estimate_rate(samples, samples.is_correct, confidence=confidence)
    assert accuracy is not None
    costs = matrix * context.class_costs
    error_cells = np.argwhere(matrix * (1 - np.eye(len(class_names)))).tolist()
    error_cells.sort(key=lambda cell: -costs[*cell])
    return MulticlassReport(
        accuracy=accuracy,
        majority_accuracy=float(matrix[majority_class].sum() / matrix.sum()),
        cost_per_row=float(costs.sum() / matrix.sum()),
        per_class=results,
        macro=_compute_averages(present, [1] * len(present)),
        weighted=_compute_averages(results, matrix.sum(axis=1).tolist()),
        costliest=[
            ClassConfusion(
                actual=class_names[actual],
                predicted=class_names[predicted],
                rows=int(row_counts[actual, predicted]),
                cost=costs[actual, predicted],
            )
            for actual, predicted in error_cells[:MAX_LISTED_CONFUSIONS]
        ],
    )


def compute_balanced_accuracy(report: MulticlassReport) -> ConfidenceInterval | None:
    """Return the mean recall of the classes that occur; macro recall also counts those only predicted."""
    occurring = [result for result in report.per_class if result.rows]
    return _compute_averages(occurring, [1] * len(occurring)).recall


def _evaluate_class(samples: ScoredSamples, class_index: int, name: str, confidence: float) -> ClassResult:
    is_actual = np.asarray(samples.class_index) == class_index
    is_predicted = np.asarray(samples.predicted_class) == class_index
    return ClassResult(
        name=name,
        rows=int(is_actual.sum()),
        precision=estimate_rate(samples, is_actual, is_predicted, confidence=confidence),
        recall=estimate_rate(samples, is_predicted, is_actual, confidence=confidence),
        specificity=estimate_rate(samples, ~is_predicted, ~is_actual, confidence=confidence),
        f1=estimate_f1(samples, is_actual, is_predicted, confidence),
    )


def _compute_averages(results: list[ClassResult], weights: list[float]) -> ClassMetrics:
    """Return the weighted mean of each metric, adding the margins in quadrature (Zou and Donner)."""
    fractions = [weight / sum(weights) for weight in weights]
    undefined = ConfidenceInterval(value=0, low=0, high=1)

    def compute_average(metric: str) -> ConfidenceInterval:
        terms = [
            (fraction, getattr(result, metric) or undefined)
            for fraction, result in zip(fractions, results, strict=True)
        ]
        value = sum(fraction * rate.value for fraction, rate in terms)
        lower_margin = sqrt(sum((fraction * (rate.value - rate.low)) ** 2 for fraction, rate in terms))
        upper_margin = sqrt(sum((fraction * (rate.high - rate.value)) ** 2 for fraction, rate in terms))
        return ConfidenceInterval(
            value=min(value, 1), low=max(value - lower_margin, 0), high=min(value + upper_margin, 1)
        )

    return ClassMetrics(**{metric: compute_average(metric) for metric in ClassMetrics.model_fields})
