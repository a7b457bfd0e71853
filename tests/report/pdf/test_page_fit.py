from dataclasses import replace
from functools import partial

import pytest

from reportgen.report.builder import lay_out_page_one
from reportgen.report.pdf.fonts import use_bundled_fonts
from reportgen.report.pdf.page_fit import END_ANCHOR, PageFit, estimate_page_fit, lay_out_fitted
from reportgen.report.templating import render_template
from reportgen.report.view import Note, PagePart
from tests.report.scenarios import SCENARIO_FACTORIES
lazy from reportgen.report.pdf.writer import PdfWriter

POINTS_PER_PIXEL = 0.75


@pytest.fixture(scope="module")
def pdf_writer():
    with use_bundled_fonts():
        return PdfWriter()


def add_findings(view, finding_count):
    findings = [
        PagePart(1, [Note(f"Risk {index}.", "A long sentence. " * 15)]) for index in range(finding_count)
    ]
    return replace(view, decision=replace(view.decision, findings=[*view.decision.findings, *findings]))


@pytest.mark.parametrize("name", SCENARIO_FACTORIES)
def test_estimate_page_fit_any_scenario_fits_at_once_in_8_points_or_more(get_report, pdf_writer, name):
    report = get_report(name)
    (page,) = lay_out_page_one(report.view, pdf_writer, estimate_page_fit(report.view)).pages
    text_boxes = [box for box in page._page_box.descendants() if getattr(box, "text", "").strip()]
    assert END_ANCHOR in page.anchors
    assert min(round(box.style["font_size"] * POINTS_PER_PIXEL, 2) for box in text_boxes) >= 8
    assert "Source of the labels" in report.page_one


def test_estimate_page_fit_demo_moves_nothing(get_report):
    assert estimate_page_fit(get_report("demo").view) == PageFit()


def test_lay_out_fitted_wrong_estimate_moves_parts_until_the_page_fits(get_report, pdf_writer):
    view = add_findings(get_report("demo").view, 4)
    lay_out_page = partial(lay_out_page_one, view, pdf_writer)
    assert len(lay_out_page(PageFit()).pages) == 2
    assert len(lay_out_fitted(view.decision, PageFit(), lay_out_page).pages) == 1


def test_estimate_page_fit_excess_content_is_printed_once_after_page_one(get_report):
    view = add_findings(get_report("demo").view, 30)
    page_fit, image_urls = estimate_page_fit(view), dict.fromkeys(view.collect_figures(), "")
    variables = {"image_urls": image_urls, "screen_stylesheet": None, "page_one_only": False}
    html = render_template("report.html.j2", report=view, page_fit=page_fit, **variables)
    page_one, _, later_pages = html.partition(END_ANCHOR)
    assert all(html.count(f"Risk {index}.") == 1 for index in range(30))
    assert all(text in page_one for text in ("Risk 0.", "Next step:", "more on the next page"))
    assert all(text in later_pages for text in ("Risk 29.", "Doubling the alerts"))
