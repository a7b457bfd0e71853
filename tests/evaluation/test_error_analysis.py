import numpy as np

from reportgen.evaluation.error_analysis import build_error_analysis
from tests.metrics.factories import DEFAULT_POLICY, make_context, make_samples

ATTACK_SCORES, BENIGN_SCORES = [0.9, 0.4, np.nan, 0.2], [0.6, 0.8, 0.1]


def test_build_error_analysis_sorts_slices_and_rows_by_severity():
    context = make_context({"slices": [{"column": "port", "values": ["web", "dns"], "unseen_codes": [1]}]})
    samples = make_samples(ATTACK_SCORES, BENIGN_SCORES, slices=[np.array([0, 0, 1, 1, 1, 0, 0])])
    analysis = build_error_analysis(context, samples, samples, DEFAULT_POLICY)
    slices = [(result.name, result.unseen, result.fn, result.fp) for result in analysis.slices[0].values]
    assert slices == [("dns", True, 2, 1), ("web", False, 1, 1)]
    assert [(miss.row, miss.score) for miss in analysis.worst_misses] == [(2, None), (3, 0.2), (1, 0.4)]
    assert [false_alarm.row for false_alarm in analysis.worst_false_alarms] == [5, 4]


def test_build_error_analysis_with_damage_sums_losses_by_year():
    damage, years = np.array([1.0, 20, 3, 400, 9, 9, 9]), np.array([2025, 2025, 0, 2026, 2025, 2026, 2026])
    samples = make_samples(ATTACK_SCORES, BENIGN_SCORES, damage=damage, year=years)
    analysis = build_error_analysis(make_context(), samples, samples, DEFAULT_POLICY)
    assert [miss.damage for miss in analysis.worst_misses] == [400, 20, 3]
    totals = [
        (entry.year, entry.attacks, entry.missed, entry.loss, entry.missed_loss) for entry in analysis.years
    ]
    assert totals == [(2025, 2, 1, 21, 20), (2026, 1, 1, 400, 400)]


def test_build_error_analysis_with_only_light_rows_in_slice_allows_for_heavy_miss():
    context = make_context({"slices": [{"column": "port", "values": ["web", "dns"]}]})
    weights, codes = np.r_[np.ones(70), [200] * 10], np.r_[np.zeros(70, int), np.ones(10, int)]
    samples = make_samples([0.9] * 60, [0.9] * 10 + [0.1] * 10, weight=weights, slices=[codes])
    web, _ = build_error_analysis(context, samples, samples, DEFAULT_POLICY).slices[0].values
    assert web.recall.value == 1
    assert web.recall.low < 60 / (60 + 200)
