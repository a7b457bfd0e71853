"""The default day has 50 attacks and 9,950 benign items. A miss costs 5,000 and a review 20."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import beta

from reportgen.evaluation.retirement import RetirementJudge
from reportgen.metrics.retirement import RetirementPricer
from reportgen.selection.constraints import ConstraintLimits
from reportgen.selection.detector_plan import plan_detectors
from tests.metrics.factories import make_context, make_samples

ROW_COUNT = 1000  # Per class.
COLUMN = {"direction": "higher", "is_binary": True, "threshold": 1, "missing_count": 0}


def make_detector_samples(*detectors, **fields):
    """Each of `detectors` is the range of attacks and the range of benign rows that it flags."""
    rows = np.arange(ROW_COUNT)
    scores = [np.concatenate([np.isin(rows, flagged) for flagged in pair]) * 1.0 for pair in detectors]
    return make_samples(rows, rows, member_scores=scores, **fields)


def make_detector_context(names, yearly_licenses=None, data=None, **job_sections):
    detector = COLUMN | {"column": "", "members": [COLUMN | {"column": name} for name in names]}
    return make_context(
        {"existing_detector": detector},
        data={"score": list(names)} | (data or {}),
        costs={"license": yearly_licenses or {}},
        **job_sections,
    )


def judge_detectors(context, validation, test=None):
    plan = plan_detectors(context, validation, ConstraintLimits(), None)
    judge = RetirementJudge(context, plan, validation, test or validation, {})
    return judge, [judge.get_reason(index) for index in range(len(plan.thresholds))]


def test_estimate_effect_prices_unique_rows_and_license():
    samples = make_detector_samples((range(900), range(10)), (range(890, 910), range(5, 40)))
    pricer = RetirementPricer(make_detector_context("ab", {"b": 36_500}), samples, [1, 1])
    effect = pricer.estimate_effect(1, {0, 1}, 0.95)
    assert (effect.added_misses, effect.added_loss) == pytest.approx((0.5, 2500))
    assert effect.alert_saving == pytest.approx((0.5 + 0.03 * 9950) * 20)
    assert effect.saving.value == pytest.approx(100 + 5980 - 2500)
    assert effect == pricer.estimate_effect(1, {0}, 0.95)


def test_estimate_effect_with_damage_and_weights_prices_the_weighted_loss():
    damage, weight = np.full(2 * ROW_COUNT, 100.0), np.ones(2 * ROW_COUNT)
    damage[900], weight[900] = 1e6, 3
    samples = make_detector_samples((range(900), []), ([900], []), damage=damage, weight=weight)
    pricer = RetirementPricer(make_detector_context("ab", data={"damage": "loss"}), samples, [1, 1])
    assert pricer.estimate_effect(1, {0, 1}, 0.95).added_loss == pytest.approx(50 * 3e6 / 1002)


@pytest.mark.parametrize(("factor", "expected"), [(0.99, "unproven"), (1.01, "saving")])
def test_judge_without_unique_rows_requires_license_above_the_corrected_bound(factor, expected):
    max_yearly_loss = 365 * 50 * 5000 * beta.ppf(1 - 0.05 / 2, 1, 2 * ROW_COUNT)
    context = make_detector_context("ab", {"b": factor * max_yearly_loss})
    judge, reasons = judge_detectors(
        context, make_detector_samples((range(900), range(10)), (range(500), []))
    )
    assert reasons == ["useful", expected]
    assert judge.estimate_required_attacks(1) == (2021 if factor < 1 else None)


@pytest.mark.parametrize(
    ("yearly_licenses", "expected"), [({}, ["useful", "duplicate"]), ({"a": 10}, ["duplicate", "useful"])]
)
def test_judge_with_duplicates_retires_only_the_costlier_or_later(yearly_licenses, expected):
    samples = make_detector_samples(*[(range(900), range(10))] * 2)
    assert judge_detectors(make_detector_context("ab", yearly_licenses), samples)[1] == expected


def test_judge_with_two_flawless_detectors_assumes_no_duplicate():
    samples = make_detector_samples(*[(range(ROW_COUNT), [])] * 2)
    assert judge_detectors(make_detector_context("ab", {"a": 10, "b": 10}), samples)[0].kept == {0, 1}


def test_judge_with_loss_on_test_rows_vetoes_the_retirement():
    validation = make_detector_samples((range(900), []), ([], range(200)))
    test = make_detector_samples((range(900), []), (range(900, 920), range(20)))
    context = make_detector_context("ab")
    assert judge_detectors(context, validation)[1] == ["useful", "saving"]
    judge, reasons = judge_detectors(context, validation, test)
    assert judge.estimate_pooled_effect(1).saving.low > 0
    assert reasons == ["useful", "unproven"]


def test_judge_with_recall_floor_keeps_the_detector_that_reaches_it():
    samples = make_detector_samples((range(900), []), (range(900, 990), range(500)))
    assert judge_detectors(make_detector_context("ab"), samples)[1] == ["useful", "saving"]
    context = make_detector_context("ab", selection={"min_recall": 0.95})
    assert judge_detectors(context, samples)[1] == ["useful", "min_recall"]


def test_judge_with_few_clusters_proves_no_saving():
    samples = make_detector_samples((range(900), range(10)), (range(500), []))
    context = make_detector_context("ab", {"b": 500_000})
    assert judge_detectors(context, samples)[0].kept == {0}
    assert judge_detectors(context, replace(samples, cluster=samples.row_index // 50))[0].kept == {0, 1}
