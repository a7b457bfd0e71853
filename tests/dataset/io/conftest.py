import pytest

from reportgen.dataset.io import json_records


@pytest.fixture(params=["json module", "arrow"])
def json_parser(request, monkeypatch):
    if request.param == "arrow":
        monkeypatch.setattr(json_records, "_SAMPLE_BYTES", 1)
