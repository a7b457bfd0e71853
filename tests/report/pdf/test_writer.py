"""Properties of the PDF, as the worker process renders it."""

import io
import re
import shutil
import subprocess
from hashlib import sha256

import pytest
from PIL import Image

from reportgen.logo import SVG_MEDIA_TYPE, encode_data_uri
from reportgen.report.pdf.client import ReportRenderer
from tests.report.gallery import run_scenario
from tests.report.parsed_report import ParsedPdf, ParsedReport, edit_record

SVG_LOGO = (
    b'<svg xmlns="http://www.w3.org/2000/svg" width="120" height="40"><circle cx="20" cy="20" r="18"/></svg>'
)
WIDE_SCENARIOS = ["special_characters", "longest_page", "fifty_classes", "alert_all", "all_models"]


def encode_raster_logo(mode, image_format):
    output = io.BytesIO()
    Image.new(mode, (300, 120)).save(output, image_format)
    return encode_data_uri(f"image/{image_format}", output.getvalue())


@pytest.fixture(scope="module")
def logo_pdfs(renderer):
    """Return PDFs with a PNG, a JPEG and an SVG logo. Their records are marked as synthetic."""

    def render_with_logo(logo_uri):
        def add_logo(record):
            record["logo"], record["data"]["synthetic"] = logo_uri, True

        record_json = edit_record(run_scenario("chance_level").record_json, add_logo)
        return ParsedPdf(renderer.render_reports(record_json, {}))

    raster_uris = encode_raster_logo("RGBA", "png"), encode_raster_logo("CMYK", "jpeg")
    return [render_with_logo(uri) for uri in (*raster_uris, encode_data_uri(SVG_MEDIA_TYPE, SVG_LOGO))]


@pytest.mark.parametrize("name", ["within_capacity", "multiclass", *WIDE_SCENARIOS])
def test_render_reports_first_page_holds_whole_decision_only(get_pdf, name):
    text = get_pdf(name).extract_page_text(0)
    assert "Source of the labels" in text
    assert "A typical day with" not in text


def test_render_reports_pdf_states_digest_and_attaches_record(get_pdf, get_request):
    reader, record_json = get_pdf("within_capacity").reader, get_request("within_capacity").record_json
    assert reader.metadata["/Keywords"] == f"reportgen-record:{sha256(record_json).hexdigest()}"
    assert reader.attachments["record.json"] == [record_json]


def test_render_reports_other_process_and_environment_gives_same_bytes(
    get_pdf, get_request, tmp_path, monkeypatch
):
    expected = get_pdf("within_capacity")
    attachments = {name: content for name, (content,) in expected.reader.attachments.items()}
    (tmp_path / "matplotlibrc").write_text("font.size: 30\ntext.usetex: True\nxtick.direction: in")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    with ReportRenderer() as other_renderer:
        reports = other_renderer.render_reports(get_request("within_capacity").record_json, attachments)
    assert reports == (expected.html.encode(), expected.content, False)


def test_render_reports_contents_and_bookmarks_give_same_pages(get_pdf):
    pdf = get_pdf("within_capacity")
    bookmarks = [item for item in pdf.reader.outline if isinstance(item, dict) and item.title[0].isdigit()]
    contents = pdf.extract_page_text(0) + pdf.extract_page_text(1)
    assert len(bookmarks) == 8
    for bookmark in bookmarks:
        page_number = pdf.reader.get_destination_page_number(bookmark) + 1
        assert re.search(rf"{bookmark.title.split(maxsplit=1)[1]}[ .]+{page_number}\b", contents)


def test_render_reports_every_page_has_paper_size_classification_and_number(get_pdf):
    pdf = get_pdf("longest_page")
    for page_index, page in enumerate(pdf.pages):
        text = pdf.extract_page_text(page_index)
        assert (page.mediabox.width, page.mediabox.height) == (612, 792)
        assert "CONFIDENTIAL" in text
        assert f"Page {page_index + 1} of {len(pdf.pages)}" in text


def test_render_reports_latin_text_uses_bundled_fonts_only(get_pdf):
    fonts = get_pdf("within_capacity").pages[0]["/Resources"]["/Font"].values()
    font_names = {font.get_object()["/BaseFont"].partition("+")[2] for font in fonts}
    assert font_names == {"DejaVu-Sans", "DejaVu-Sans-Bold"}


def test_render_reports_special_characters_print_literally_or_as_code_points(get_pdf):
    text = get_pdf("special_characters").extract_page_text(0)
    for expected in ("<script>alert(1)</script>", "{{ 7*7 }}", "a[U+202E]b[U+0007]c", "[U+1F9A0]"):
        assert expected in text


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on PATH")
@pytest.mark.parametrize("name", WIDE_SCENARIOS)
def test_render_reports_wide_content_stays_within_margin(get_pdf, name):
    pdf = get_pdf(name)
    boxes = subprocess.check_output(["pdftotext", "-bbox", "-", "-"], input=pdf.content)
    max_x = max(map(float, re.findall(rb'xMax="([\d.]+)"', boxes)))
    assert max_x <= pdf.pages[0].mediabox.width - 40


def test_render_reports_fifty_classes_take_under_25_pages(get_pdf):
    assert len(get_pdf("fifty_classes").pages) < 25


def test_render_reports_large_counts_print_in_full_and_column_lists_are_truncated(get_pdf, renderer):
    def enlarge_record(record):
        columns = [f"column {index}" for index in range(30970)]
        record["test"]["chosen"]["tn"] = record["test"]["matrix"][0][0] = 1250001
        record["data"] |= {
            "features": columns,
            "suspected_columns": columns,
            "excluded": dict.fromkeys(columns, "missing_in_some_files"),
            "unshared_columns": {column: {"first_file": column} for column in columns},
        }

    record_json = edit_record(run_scenario("multiclass").record_json, enlarge_record)
    pdf = ParsedPdf(renderer.render_reports(record_json, {}))
    text = " ".join(map(pdf.extract_page_text, range(len(pdf.pages))))
    assert "1,250,001" in text
    assert ParsedReport(record_json).get_rows("grid")[0][1] == "1,250,001"
    assert "30,970 columns were left out" in text
    assert "record.json lists all 30,970 of these columns" in text
    assert len(pdf.pages) <= len(get_pdf("multiclass").pages) + 1


def test_render_reports_synthetic_data_is_marked_on_every_page(logo_pdfs):
    pdf = logo_pdfs[0]
    assert "SYNTHETIC DATA" in pdf.html.partition("<h1")[0]
    assert all("Synthetic data" in pdf.extract_page_text(index) for index in range(len(pdf.pages)))


def test_render_reports_logo_appears_in_html_and_pdf(logo_pdfs):
    assert all('class="logo" src="data:image/' in pdf.html for pdf in logo_pdfs)
    assert all(pdf.pages[0].images for pdf in logo_pdfs[:2])


@pytest.mark.skipif(not shutil.which("verapdf"), reason="veraPDF is not on PATH")
def test_render_reports_output_conforms_to_pdfa_3a(get_pdf, logo_pdfs, tmp_path):
    for index, pdf in enumerate([*map(get_pdf, ("damage", "special_characters", "multiclass")), *logo_pdfs]):
        (tmp_path / f"{index}.pdf").write_bytes(pdf.content)
    command = ["verapdf", "--flavour", "3a", "--format", "text", *sorted(tmp_path.iterdir())]
    lines = subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
    assert [line.split()[0] for line in lines if line] == ["PASS"] * 6
