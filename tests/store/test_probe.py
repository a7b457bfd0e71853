import errno
import os

import pytest

from reportgen.exceptions import MachineError
from reportgen.store.probe import check_job_directory
from tests.factories import make_table, write_csv
from tests.helpers import run_fast_job


@pytest.mark.parametrize(
    ("target", "error_number", "feature"),
    [("pathlib.Path.symlink_to", errno.EPERM, "symbolic links"), ("fcntl.flock", errno.ENOLCK, "file locks")],
)
def test_run_unsupported_file_system_exits_1_before_reading(
    tmp_path, monkeypatch, target, error_number, feature
):
    def raise_error(*_, **__):
        raise OSError(error_number, os.strerror(error_number))

    table_path = write_csv(make_table(), tmp_path / "table.csv")
    monkeypatch.setattr(target, raise_error)
    result = run_fast_job(table_path)
    assert result.exit_code == 1
    assert f"Cannot use {feature}" in result.stderr and "--output" in result.stderr
    assert "Reading" not in result.stderr
    assert list(tmp_path.iterdir()) == [table_path]


def test_check_job_directory_link_is_directory_raises(tmp_path):
    (tmp_path / "latest").mkdir()
    with pytest.raises(MachineError, match="must be a symbolic link"):
        check_job_directory(tmp_path)
