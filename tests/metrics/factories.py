"""Factories for synthetic samples and contexts, which test the arithmetic without a table or a model."""

from datetime import UTC, datetime

import numpy as np
from scipy.special import expit
from scipy.stats import binomtest

from reportgen.evaluation.comparison import ScoredDetector
from reportgen.evaluation.evaluator import evaluate_scores
from reportgen.metrics.context import EvaluationContext
from reportgen.metrics.forecast import Forecaster
from reportgen.metrics.operating_curve import OperatingCurve
from reportgen.metrics.policy import DecisionPolicy
from reportgen.metrics.samples import CandidatePredictions, ScoredSamples, ValidationPredictions
from reportgen.schema.dataset import DataSummary, SplitSize
from reportgen.schema.job import Job
from reportgen.schema.selection import CandidateFit
from reportgen.selection.selector import select_detector
from reportgen.selection.strategy import CostSelection

NOW = datetime(2027, 1, 2, tzinfo=UTC)
DEFAULT_POLICY = DecisionPolicy(0.5)
CLASS_NAMES = ["benign", "ransomware", "spyware", "trojan", "worm"]


def make_samples(attack_scores, benign_scores, **fields):
    """Return the attack rows followed by the benign rows. `fields` are other fields of ScoredSamples."""
    scores = np.concatenate([attack_scores, benign_scores]).astype(float)
    row_indices = np.arange(len(scores))
    return ScoredSamples(
        row_index=row_indices, is_attack=row_indices < len(attack_scores), score=scores, **fields
    )


def make_samples_from_counts(tp, fn, fp, tn, **fields):
    """Return samples with this confusion matrix under DEFAULT_POLICY."""
    return make_samples([0.9] * tp + [0.1] * fn, [0.9] * fp + [0.1] * tn, **fields)


def make_gaussian_samples(rng, attack_count, benign_count, separation=4.0):
    """At threshold t, the true recall is Φ(separation/2 - logit t) and the FPR Φ(-separation/2 - logit t)."""
    attack_scores = expit(rng.normal(separation / 2, 1, attack_count))
    return make_samples(attack_scores, expit(rng.normal(-separation / 2, 1, benign_count)))


def make_multiclass_samples(actual, predicted):
    """Return samples of a job without a benign class, from two arrays of class indices."""
    return make_samples(np.ones(len(actual)), [], class_index=actual, predicted_class=predicted)


def make_context(summary_fields=None, **job_sections):
    """Return the context of a job with `job_sections`, for a DataSummary with `summary_fields`.

    The default day has 50 attacks and 9,950 benign items. A miss costs 5,000 and a review 20. A shift
    reviews 24 alerts and costs 480.
    """
    job, size = Job.model_validate(job_sections), SplitSize(rows=1000, attacks=250, benign=750)
    summary = DataSummary(
        sources=[],
        label="y",
        attack_values=[],
        benign_values=[],
        rows_read=0,
        rows_set_aside={},
        features=[],
        feature_types={},
        excluded={},
        split="hash",
        development=size,
        test=size,
        **summary_fields or {},
    )
    return EvaluationContext.from_job(job, job.get_assumed_keys(), summary)


def make_detector(samples, policy=DEFAULT_POLICY):
    curve = OperatingCurve.from_samples(samples).with_block_threshold(policy.block_threshold)
    return ScoredDetector(curve, policy)


def predict_day(samples, threshold=0.5, block_threshold=None, **job_sections):
    forecaster = Forecaster(*make_detector(samples, DecisionPolicy(threshold, block_threshold)), 0.95)
    return forecaster.predict_day(make_context(**job_sections).scenario)


def assert_coverage(intervals, expected, level=0.95):
    """Fail if a one-sided binomial test rejects the coverage `level` at 1%."""
    covered_count = sum(interval.low <= expected <= interval.high for interval in intervals)
    assert binomtest(covered_count, len(intervals), level, alternative="less").pvalue > 0.01


def make_predictions(*candidates, has_probabilities=True):
    """Return a holdout in which each ScoredSamples of `candidates` is a finalist, `model_<index>`."""
    entries = [
        CandidatePredictions(
            CandidateFit(model=f"model_{index}", weight=1, has_probabilities=has_probabilities),
            screening=samples.prediction,
            final=samples.prediction,
        )
        for index, samples in enumerate(candidates)
    ]
    return ValidationPredictions(candidates[0], np.ones(len(candidates[0]), dtype=bool), entries)


def run_selection(context, *candidates, has_probabilities=True):
    predictions = make_predictions(*candidates, has_probabilities=has_probabilities)
    return select_detector(context, predictions, CostSelection())


def run_evaluation(context, validation, test):
    """Select on `validation`, and return the EvaluationResult on `test`."""
    return evaluate_scores(context, run_selection(context, validation), validation, test, NOW)


def get_option(evaluation, key):
    return next(option for option in evaluation.options if option.key == key)
