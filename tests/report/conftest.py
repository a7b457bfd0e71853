import fcntl
import os
import pickle
from functools import cache

import pytest

from reportgen.report.pdf.client import ReportRenderer
from tests.report.gallery import run_scenario
from tests.report.parsed_report import ParsedPdf, ParsedReport


@pytest.fixture(scope="session")
def renderer():
    with ReportRenderer() as shared_renderer:
        yield shared_renderer


@pytest.fixture(scope="session")
def get_request(tmp_path_factory):
    """Return a function from a scenario name to its RenderRequest, which xdist workers compute only once."""
    directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        directory = directory.parent

    def load_request(name):
        with (directory / f"scenario-{name}.pickle").open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if file.seek(0, os.SEEK_END) == 0:
                file.write(pickle.dumps(run_scenario(name)))
            file.seek(0)
            return pickle.load(file)

    return load_request


@pytest.fixture(scope="session")
def get_report(get_request):
    """Return a function from a scenario name to its ParsedReport. It draws no figure and renders no PDF."""
    return cache(lambda name: ParsedReport(get_request(name).record_json))


@pytest.fixture(scope="session")
def get_pdf(renderer, get_request):
    """Return a function from a scenario name to its ParsedPdf, rendered once by the worker process."""
    return cache(lambda name: ParsedPdf(renderer.render_reports(*get_request(name))))
