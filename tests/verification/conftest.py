import pytest

from tests.factories import copy_run, get_shared_run
from tests.helpers import (
    read_record,
)


@pytest.fixture
def run(tmp_path, monkeypatch):
    original = get_shared_run("plain")
    # The source may be edited while the tests run.
    monkeypatch.setattr("reportgen.store.provenance.get_versions", read_record(original)["versions"].copy)
    return copy_run(original, tmp_path / "archive")
