import numpy as np
import pytest

from reportgen.exceptions import InputError
from tests.dataset.helpers import get_check, load_frame, make_scored_table, make_table


def test_parse_scores_numbers_keep_precision_and_missing_are_counted():
    frame = make_scored_table()
    frame.loc[:2, "vendor"] = np.nan
    dataset = load_frame(frame, score="vendor", score_threshold=55.1)
    np.testing.assert_array_equal(dataset.samples.existing_score, frame.vendor)
    existing = dataset.summary.existing_detector
    assert (existing.direction, existing.threshold, existing.missing_count) == ("higher", 55.1, 3)
    assert "vendor" not in dataset.features


def test_fit_existing_detector_inverts_only_significant_reversal():
    frame = make_scored_table().assign(vendor=lambda frame: 100 - frame.vendor)
    dataset = load_frame(frame, score="vendor", score_threshold=40)
    np.testing.assert_array_equal(dataset.samples.existing_score, -frame.vendor)
    assert dataset.summary.existing_detector.threshold == -40
    assert get_check(dataset, "existing-scores").serious
    assert (
        load_frame(frame, score="vendor", score_direction="higher").summary.existing_detector.direction
        == "higher"
    )
    for seed in range(10):
        noise = frame.assign(vendor=np.random.default_rng(seed + 1).random(1000))
        assert load_frame(noise, score="vendor").summary.existing_detector.direction == "higher"


@pytest.mark.parametrize(
    ("alert_value", "pass_value"),
    [(1, 0), (True, False), ("Yes", "no"), ("malicious", "clean"), ("BLOCK", "allow"), (0, 1)],
)
def test_parse_scores_verdicts_become_one_and_zero(alert_value, pass_value):
    is_alert = make_table().a > 0.5
    dataset = load_frame(make_table().assign(av=np.where(is_alert, alert_value, pass_value)), score="av")
    assert dataset.samples.existing_score.tolist() == is_alert.astype(float).tolist()
    assert (dataset.summary.existing_detector.is_binary, dataset.summary.existing_detector.threshold) == (
        True,
        1,
    )


def test_parse_scores_unknown_verdict_raises():
    with pytest.raises(InputError, match=r'data.score column "av" contains "[XZ]"'):
        load_frame(make_table().assign(av=np.where(make_table().a > 0, "X", "Z")), score="av")


@pytest.mark.parametrize("word", ["malicious", "high"])
def test_parse_scores_many_words_among_numbers_raises(word):
    frame = make_scored_table().astype({"vendor": str})
    frame.loc[:199, "vendor"] = word
    with pytest.raises(InputError, match=f'contains "{word}"'):
        load_frame(frame, score="vendor")
    frame.loc[:199, "vendor"] = ["timeout"] * 199 + [word]
    assert load_frame(frame, score="vendor").summary.existing_detector.missing_count == 200


def test_fit_existing_detector_percent_threshold_for_fractions_raises():
    frame = make_table().assign(vendor=[f"{index % 100}%" for index in range(1000)])
    with pytest.raises(InputError, match=r"70% is read as 0\.7"):
        load_frame(frame, score="vendor", score_threshold=70)
    assert (load_frame(frame, score="vendor", score_threshold=0.7).samples.existing_score >= 0.7).sum() == 300


@pytest.mark.parametrize("dtype", [float, str])
def test_parse_scores_infinities_are_the_extreme_scores(dtype):
    frame = make_scored_table()
    frame.loc[:1, "vendor"] = [np.inf, -np.inf]
    dataset = load_frame(frame.astype({"vendor": dtype}), score="vendor")
    scores = dataset.samples.existing_score
    assert (scores.argmax(), scores.argmin(), dataset.summary.existing_detector.missing_count) == (0, 1, 0)
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("nothing", [None, "-", "Undetected", "No threats found"])
@pytest.mark.parametrize(
    "names", [["Trojan.Win32.Emotet", "W32/Agent!tr"], ["Emotet", "Qakbot"], ["malicious"]]
)
def test_parse_scores_threat_name_or_nothing_is_a_verdict(names, nothing):
    is_alert = make_table().a > 0.5
    verdicts = np.where(is_alert, np.resize(names, len(is_alert)), nothing)
    dataset = load_frame(make_table().assign(av=verdicts), score="av")
    assert dataset.samples.existing_score.tolist() == is_alert.astype(float).tolist()
    assert dataset.summary.existing_detector.is_binary


@pytest.mark.parametrize("values", [["low", "high", None], ["B", "S", None], ["red", "green"]])
def test_parse_scores_levels_or_codes_are_not_threat_names(values):
    with pytest.raises(InputError, match="a threat name or nothing"):
        load_frame(make_table().assign(av=np.resize(values, 1000)), score="av")
