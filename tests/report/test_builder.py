"""Properties of every HTML report."""

import re
from hashlib import sha256
from xml.etree import ElementTree

import pytest

from reportgen.report.builder import render_figures
from tests.compatibility.archive import extract_archive
from tests.report.parsed_report import ACTION_VERBS, ParsedReport
from tests.report.scenarios import SCENARIO_FACTORIES

UNFORMATTED_VALUE_PATTERN = (
    r"\b(nan|inf|None(?! of)|null)\b"
    r"|(?<![\w-])[\d.]+e[+-]\d\d\b"
    r"|(?<![\d.,])1 (analyst shifts|attacks|items|rows)"
)


@pytest.mark.parametrize("name", SCENARIO_FACTORIES)
def test_render_html_any_scenario_has_no_unformatted_value(get_report, name):
    assert not re.search(UNFORMATTED_VALUE_PATTERN, get_report(name).text)


@pytest.mark.parametrize("name", SCENARIO_FACTORIES)
def test_render_figures_any_scenario_draws_each_image_with_finite_coordinates(get_report, name):
    report = get_report(name)
    images = render_figures(report.view)
    figure_titles = {figure.title for figure in report.view.collect_figures().values()}
    assert len(images) == len(figure_titles) == len(set(re.findall(r'<img [^>]*alt="(.*?)"', report.html)))
    for svg in images.values():
        assert ElementTree.fromstring(svg).tag == "{http://www.w3.org/2000/svg}svg"
        assert not re.search(rb"\b(nan|inf)\b", svg)


@pytest.mark.parametrize("name", SCENARIO_FACTORIES)
def test_render_html_any_scenario_gives_each_named_figure_one_value(get_report, name):
    figures = get_report(name).get_named_figures()
    assert {figure: values for figure, values in figures.items() if len(values) > 1} == {}
    assert bool(figures) or get_report(name).record.daily is None


def test_render_html_demo_repeats_its_named_figures_after_page_one(get_report):
    page_one, _, later_pages = get_report("demo").html.partition("</section>")
    for name in ("chosen.misses", "chosen.alerts", "chosen.yearly_cost", "existing.misses"):
        assert f'data-figure="{name}"' in page_one
        assert f'data-figure="{name}"' in later_pages


def test_render_html_any_record_states_its_digest(get_report):
    report = get_report("within_capacity")
    digest = sha256(report.record_json).hexdigest()
    assert f'<meta name="reportgen-record" content="{digest}">' in report.html
    assert digest in report.text


def test_render_html_special_characters_are_escaped(get_report):
    report = get_report("special_characters")
    assert not re.search(r"<script|<u>|<b>SECRET|\u202e|\x07", report.html)
    assert all(source.startswith("data:") for source in re.findall(r'\bsrc="(.*?)"', report.html))
    for expected in ("<script>alert(1)</script>", "{{ 7*7 }}", "a[U+202E]b[U+0007]c", "攻撃"):
        assert expected in report.page_one


def test_render_html_path_in_fit_error_is_not_printed(get_report):
    report = get_report("all_models")
    assert "fit failed" in report.text
    assert not re.search("/home|analyst/|private", report.html)


def test_render_html_format_1_records_state_stored_results_and_omit_directories():
    run_directories = [path.parent for path in extract_archive(1).rglob("record.json")]
    assert len(run_directories) > 40
    for directory in run_directories:
        report = ParsedReport((directory / "record.json").read_bytes())
        stored_html = (directory / "report.html").read_text("utf-8")
        assert report.record.stored_format == 1
        assert report.headline.startswith(ACTION_VERBS), directory
        stored_page_one = re.search(r"<section.*?</section>", stored_html, re.S)[0]
        stored_counts = re.findall(r'<td class="[^"]*"><b>([\d,]+)</b>', stored_page_one)
        assert len(stored_counts) == (4 if report.record.test.chosen else 0), directory
        assert set(stored_counts) <= set(report.text.split()), directory
        assert all(len(values) == 1 for values in report.get_named_figures().values()), directory
        assert not re.search(r"""(?<![\w/])/[\w.-]+/""", report.text), directory
        assert not re.search(UNFORMATTED_VALUE_PATTERN, report.text), directory
