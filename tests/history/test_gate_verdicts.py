"""End-to-end verdicts of the gate against a baseline."""

import numpy as np
import pytest

from tests.factories import write_csv
from tests.helpers import invoke_verify
from tests.history.nightly import get_reference_name, make_night_table, read_links, run_night


def test_run_ten_test_attacks_with_six_more_misses_does_not_pass(tmp_path):
    training, test = make_night_table(0, separation=5), make_night_table(1, separation=5)
    attack_indices = test.index[test["verdict"] == "attack"]
    test = test.drop(attack_indices[10:])
    test.loc[attack_indices[:10], ["c", "d"]] = np.arange(20).reshape(10, 2) + 14.0
    test.loc[attack_indices[:10], ["a", "b"]] = [[-1.0, -1.0]] * 6 + [
        [4.0, 4.0]
    ] * 4  # Only c and d reveal the first six.
    test_setting = f"data.test={write_csv(test, tmp_path / 'test.csv')}"
    first = run_night(tmp_path, training, test_setting, "data.drop=vendor")
    second = run_night(tmp_path, training, test_setting, "data.drop=[vendor, c, d]")
    comparison = second.record["baseline"]["comparison"]
    assert [comparison[side]["metrics"]["fn"] for side in ("candidate", "reference")] == [6, 0]
    assert second.exit_code in (3, 4)
    assert read_links(tmp_path / "output/job")["champion"] == first.run_directory.name


@pytest.mark.parametrize("is_score_only", [False, True])
def test_run_both_detectors_worsen_fails_every_night(tmp_path, is_score_only):
    results = [
        run_night(
            tmp_path,
            make_night_table(seed, separation=separation, vendor_separation=separation, row_count=5000),
            baseline="latest-passed",
            is_score_only=is_score_only,
        )
        for seed, separation in enumerate((4.5, 2.5, 1.8, 1.2))
    ]
    assert [result.exit_code for result in results] == [0, 3, 3, 3]
    assert {get_reference_name(result) for result in results[1:]} == {results[0].run_directory.name}


@pytest.mark.parametrize("link_name", ["latest", "latest-passed", "champion"])
def test_run_lost_link_and_shuffled_labels_fails_against_ledger_baseline(tmp_path, link_name):
    first = run_night(tmp_path, make_night_table(0), baseline=link_name).run_directory
    (first.parent / link_name).unlink()
    shuffled = make_night_table(1)
    shuffled["verdict"] = np.random.default_rng(0).permutation(shuffled["verdict"])
    second = run_night(tmp_path, shuffled, baseline=link_name)
    assert (second.exit_code, get_reference_name(second)) == (3, first.name)
    expected = {"latest": second.run_directory.name, "latest-passed": first.name, "champion": first.name}
    assert read_links(first.parent) == expected


@pytest.mark.parametrize("link_name", ["latest", "latest-passed"])
def test_run_rejected_challenger_is_not_the_next_baseline(tmp_path, link_name):
    results = [run_night(tmp_path, make_night_table(seed), baseline=link_name) for seed in (0, 0, 0)]
    first_name = results[0].run_directory.name
    assert [result.exit_code for result in results] == [0, 0, 0]
    assert results[1].record["recommendation"] == {"detector": "baseline", "reason": "not_better"}
    assert get_reference_name(results[2]) == read_links(tmp_path / "output/job")["champion"] == first_name


@pytest.mark.parametrize("threshold_settings", [["data.score_threshold=2"], []])
def test_run_recommended_existing_detector_is_the_next_baseline(tmp_path, threshold_settings):
    frame = make_night_table(0, separation=1, vendor_separation=4)
    settings = ("data.score=vendor", *threshold_settings)
    first, second, third = (run_night(tmp_path, frame, *settings, baseline="latest") for _ in range(3))
    assert (first.exit_code, first.record["recommendation"]["detector"]) == (0, "existing")
    assert read_links(tmp_path / "output/job")["champion"] == first.run_directory.name
    [option] = [option for option in first.record["options"] if option["key"] == "existing"]
    for result in (second, third):
        reference, comparison = (result.record["baseline"][key] for key in ("reference_run", "comparison"))
        assert (reference["run"], reference["model"]) == (first.run_directory.name, "score")
        assert (reference["threshold"], reference["recall"]) == (
            option["threshold"],
            option["test"]["recall"],
        )
        assert comparison["reference"]["metrics"] == option["test"]
    assert invoke_verify(third.run_directory).exit_code == 0


def test_run_that_recommended_no_detector_is_no_baseline(tmp_path):
    noise = make_night_table(0).assign(a=lambda frame: frame.index // 2 * 0.37 % 1, b=0, c=0, d=0)
    useless = run_night(tmp_path, noise, "data.keep=a", "data.drop=vendor", baseline=None)
    assert (useless.exit_code, useless.record["recommendation"]["detector"]) == (0, "none")
    assert "champion" not in read_links(tmp_path / "output/job")
    useful = run_night(tmp_path, make_night_table(1), baseline="latest-passed")
    assert (useful.exit_code, get_reference_name(useful)) == (0, None)
    run_night(tmp_path, noise, "data.keep=a", "data.drop=vendor", baseline=None)
    later = run_night(tmp_path, make_night_table(1), baseline="latest-passed")
    assert get_reference_name(later) == useful.run_directory.name


def test_run_better_detector_becomes_champion(tmp_path):
    frame = make_night_table(0, separation=4)
    run_night(tmp_path, frame, "data.drop=[vendor, b, c, d]")
    better = run_night(tmp_path, frame)
    assert (better.exit_code, better.record["recommendation"]["reason"]) == (0, "better")
    assert set(read_links(tmp_path / "output/job").values()) == {better.run_directory.name}


@pytest.mark.parametrize("link_name", ["latest-passed", "champion"])
def test_run_baseline_is_gone_exits_2_until_it_is_restored(tmp_path, link_name):
    holder, _ = (run_night(tmp_path, make_night_table(0)).run_directory for _ in range(2))
    archived = holder.rename(tmp_path / "archived")
    (holder.parent / "champion").unlink()
    result = run_night(tmp_path, make_night_table(0), baseline=link_name)
    assert result.exit_code == 2
    assert holder.name in result.stderr and "reportgen accept" in result.stderr
    archived.rename(holder.parent / "March")
    assert get_reference_name(run_night(tmp_path, make_night_table(0), baseline=link_name)) == holder.name
    assert read_links(holder.parent)["champion"] == "March"
