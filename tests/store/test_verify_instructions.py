import re
import shutil
import subprocess

import pytest

from tests.factories import RUN_KINDS, copy_run, get_shared_run
from tests.helpers import (
    read_record,
)


def run_instructions(run):
    commands = re.findall(r"^ +(\S.*)$", (run / "VERIFY.txt").read_text(), re.M)
    return [
        subprocess.run(line, shell=True, cwd=run, capture_output=True, text=True).stdout for line in commands
    ]


@pytest.mark.parametrize("kind", RUN_KINDS)
def test_build_verify_instructions_commands_print_documented_output(kind, tmp_path):
    run, test = copy_run(get_shared_run(kind), tmp_path), read_record(get_shared_run(kind))["test"]
    if kind == "signed":
        shutil.copy(get_shared_run(kind).parents[2] / "public.pem", run)
    checksum_output, *outputs = run_instructions(run)
    assert checksum_output.count(": OK\n") == len((run / "SHA256SUMS").read_text().splitlines())
    if test["classes"]:
        cells = {tuple(map(int, line.split())) for line in outputs.pop().splitlines()}
        assert cells == {(n, i, j) for i, row in enumerate(test["matrix"]) for j, n in enumerate(row) if n}
    if test["chosen"]:
        assert outputs.pop() == "{tp} {fp} {fn} {tn}\n".format(**test["chosen"])
    assert outputs == ["1\n"] * 7 + ["Signature Verified Successfully\n"] * (kind == "signed")


def test_build_verify_instructions_swapped_model_is_detected(tmp_path):
    run = copy_run(get_shared_run("plain"), tmp_path)
    shutil.copy(get_shared_run("multiclass") / "model.zip", run)
    checksum_output, *outputs = run_instructions(run)
    assert "model.zip: FAILED" in checksum_output
    assert "0\n" in outputs
