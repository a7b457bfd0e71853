import io
from contextlib import nullcontext
from functools import cache
from unittest.mock import patch

import pypdf
import pytest

from reportgen.report.pdf.client import ReportRenderer
from tests.helpers import StubRenderer
lazy from reportgen.report.builder import create_placeholder_images, load_report_view, render_html


class HtmlRenderer(StubRenderer):
    """Renders the real view model and HTML, with empty figures and a blank PDF."""

    def render_reports(self, record_json, attachments):
        view = load_report_view(record_json)
        html = render_html(view, create_placeholder_images(view)).encode()
        return super().render_reports(record_json, attachments)._replace(html=html)


@pytest.fixture(scope="module")
def renderer_process():
    with ReportRenderer() as renderer:
        yield renderer


@pytest.fixture
def use_shared_renderer(renderer_process, monkeypatch):
    monkeypatch.setattr("reportgen.cli.commands.ReportRenderer", lambda: nullcontext(renderer_process))


@pytest.fixture
def use_html_renderer(use_shared_renderer, monkeypatch):
    monkeypatch.setattr("reportgen.cli.commands.ReportRenderer", HtmlRenderer)


@pytest.fixture(scope="module")
def cache_pdf_readers():
    """Parse each distinct PDF once: parsing dominates the time of `verify` on a stored run."""
    reader_class = pypdf.PdfReader
    parse_pdf = cache(lambda content: reader_class(io.BytesIO(content)))
    with patch("pypdf.PdfReader", lambda stream: parse_pdf(stream.read())):
        yield
