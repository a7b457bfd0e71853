"""Runs the commands of docs/year.md on a synthetic population whose attacks change in the autumn."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd

from tests.helpers import FAST_MODEL_OPTIONS, PROJECT_ROOT, invoke_cli, patch_renderer, read_record

MONTH_ROWS, ATTACK_SHARE = 30_000, 0.02


def make_period(seed, row_count, attack_share, *, has_changed=False):
    """Attacks stand out in `a` or, once they have changed, in `b`."""
    rng = np.random.default_rng(seed)
    is_attack = rng.random(row_count) < attack_share
    a, b = rng.normal(size=(2, row_count)) + np.outer([1.5, 4] if has_changed else [4, 0], is_attack)
    return pd.DataFrame({"a": a, "b": b, "verdict": np.where(is_attack, "attack", "benign")}).round(6)


def test_year_page_commands_detect_decay_and_replace_the_champion(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (PROJECT_ROOT / "docs" / "year.md").read_text()
    for text, name in re.findall(r"```toml\n(# (\S+)\n.*?)```", page, re.S):
        Path(name).write_text(text)
    make_period(0, 8000, 0.3).to_csv("history.csv", index=False)
    Path("production").mkdir()
    months = {
        name: make_period(seed, MONTH_ROWS, ATTACK_SHARE, has_changed=name != "february")
        for seed, name in enumerate(["february", "october", "november"], start=1)
    }
    for name, month in months.items():
        month.drop(columns="verdict").to_csv(f"production/{name}.csv", index=False)

    lines = "".join(re.findall(r"```sh\n(.*?)```", page, re.S)).splitlines()
    evaluations, champions = [], []
    for line in lines:
        _, command, *arguments = shlex.split(line, comments=True)
        with patch_renderer():
            result = invoke_cli(command, *arguments, *(FAST_MODEL_OPTIONS if command == "run" else ()))
        expected_codes = re.findall(r"\d", line.partition("# exit")[2]) or ["0"]
        assert str(result.exit_code) in expected_codes, (line, result.stderr)
        if command == "sample":
            sample = pd.read_csv(path := Path(arguments[-1]))
            verdicts = months[path.stem]["verdict"].to_numpy()[sample["row"]]
            sample.assign(verdict=verdicts).to_csv(path, index=False)
        elif command == "evaluate":
            evaluations.append(read_record(Path("output/detector/latest-evaluation")))
        elif command == "accept":
            champions.append(Path("output/detector/champion").resolve())

    february, autumn = evaluations
    assert february["monitoring"]["comparison"]["verdict"] != "worse"
    assert autumn["monitoring"]["comparison"]["verdict"] == "worse"
    share = february["data"]["weighted_attack_share"]
    assert share["low"] < ATTACK_SHARE < share["high"]
    assert february["daily"]["attack_share"] == share["value"]
    assert autumn["monitoring"]["source"]["run"] == champions[0].name != champions[1].name
    retrained = read_record(champions[1])
    assert retrained["data"]["features"] == ["a", "b"]
    assert retrained["baseline"]["comparison"]["saving"]["value"] > 0
    assert retrained["reuse"]["other_choices"] == 0
