import io
import shutil
import subprocess
from datetime import UTC, datetime
from functools import partial

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from pypdf import PdfReader

from reportgen.exceptions import InputError
from reportgen.logo import SVG_MEDIA_TYPE, encode_data_uri
from reportgen.report.pdf import fallback_fonts
from reportgen.report.pdf.client import ReportRenderer
from reportgen.report.pdf.fallback_fonts import list_installed_faces, resolve_font, select_fallback_faces
from reportgen.report.pdf.fonts import use_bundled_fonts
from reportgen.report.plots.style import draw_marker, render_svg
from tests.report.gallery import run_scenario
from tests.report.parsed_report import ParsedPdf, edit_record
lazy from reportgen.report.pdf.writer import PdfWriter

CJK_NAMES = ["恶意软件", "マルウェア", "악성코드"]

pytestmark = pytest.mark.skipif(not shutil.which("fc-list"), reason="Fontconfig's programs are not on PATH")


def write_font(path, characters, embedding_flags=0):
    """Write a TrueType font of the family "Test Squares", with a square for each of `characters`."""
    pen = TTGlyphPen(None)
    pen.moveTo((100, 0))
    for point in ((100, 700), (800, 700), (800, 0)):
        pen.lineTo(point)
    pen.closePath()
    character_map = {ord(character): f"g{ord(character)}" for character in characters}
    names, builder = [".notdef", *character_map.values()], FontBuilder(1000, isTTF=True)
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap(character_map)
    builder.setupGlyf(dict.fromkeys(names, pen.glyph()))
    builder.setupHorizontalMetrics(dict.fromkeys(names, (1000, 100)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Test Squares", "styleName": "Regular"})
    builder.setupOS2(fsType=embedding_flags)
    builder.setupPost()
    builder.save(path)
    return str(path)


def render_pdf(text, preferred_font=None, plot_label="A"):
    with use_bundled_fonts():
        writer = PdfWriter()
    writer.preferred_font = preferred_font
    html = f'<html lang="en"><title>T</title><p>{text}<p><b>{text}</b><img alt="A" src="figure:a">'
    document = writer.lay_out_html(html, {"a": render_svg(partial(draw_marker, x=0, y=0, label=plot_label))})
    return writer.write_pdf(document, {}, datetime(2027, 1, 1, tzinfo=UTC))


def extract_text(pdf):
    return "".join(PdfReader(io.BytesIO(pdf)).pages[0].extract_text().split())


def list_font_names(pdf):
    fonts = PdfReader(io.BytesIO(pdf)).pages[0]["/Resources"]["/Font"].values()
    return {font.get_object()["/BaseFont"].partition("+")[2] for font in fonts}


@pytest.fixture
def without_installed_fonts(monkeypatch):
    monkeypatch.setattr(fallback_fonts, "list_installed_faces", list)


@pytest.fixture(scope="module")
def noto_fonts():
    if not any(face.has_name("Noto Sans CJK SC") for face in list_installed_faces()):
        pytest.skip("fonts-noto-cjk is not installed")


@pytest.fixture(scope="module")
def cjk_pdf(noto_fonts):
    return render_pdf(" ".join(CJK_NAMES), plot_label="攻撃")


def test_lay_out_html_installed_font_prints_names_in_text_and_plots(cjk_pdf):
    text = extract_text(cjk_pdf)
    assert [text.count(name) for name in (*CJK_NAMES, "攻撃", "[U+")] == [2, 2, 2, 1, 0]


def test_lay_out_html_named_family_selects_that_face_of_collection(noto_fonts):
    assert "Noto-Sans-CJK-TC" in list_font_names(render_pdf("惡意", "noto sans cjk tc"))


def test_lay_out_html_font_file_covers_its_characters_only(tmp_path, without_installed_fonts):
    pdf = render_pdf("攻撃", resolve_font(write_font(tmp_path / "squares.ttf", "攻")), plot_label="撃")
    assert [extract_text(pdf).count(text) for text in ("攻[U+6483]", "[U+6483]")] == [2, 3]
    assert "Test-Squares" in list_font_names(pdf)


def test_lay_out_html_svg_logo_text_without_glyph_prints_code_point(without_installed_fonts):
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="99" height="30"><text y="20">&#x653B;</text></svg>'
    image = f'<img alt="Logo" src="{encode_data_uri(SVG_MEDIA_TYPE, svg.encode("utf-16"))}">'
    assert "[U+653B]" in extract_text(render_pdf(image))


def test_lay_out_html_recorded_font_is_absent_prints_code_points(without_installed_fonts):
    assert "[U+653B][U+6483]" in extract_text(render_pdf("攻撃", "squares.ttf"))


def test_lay_out_html_bundled_characters_do_not_query_installed_fonts(monkeypatch):
    monkeypatch.delattr(fallback_fonts, "list_installed_faces")
    assert "Ωжé" in extract_text(render_pdf("Ωжé", "Noto Sans CJK SC"))


@pytest.mark.skipif(not shutil.which("verapdf"), reason="veraPDF is not on PATH")
def test_write_pdf_fallback_fonts_conform_to_pdfa_3a(cjk_pdf, tmp_path):
    font = resolve_font(write_font(tmp_path / "squares.ttf", "攻"))
    paths = [tmp_path / "installed.pdf", tmp_path / "file.pdf"]
    for path, pdf in zip(paths, (cjk_pdf, render_pdf("攻撃 🦠", font)), strict=True):
        path.write_bytes(pdf)
    output = subprocess.run(["verapdf", "-f", "3a", "--format", "text", *paths], capture_output=True).stdout
    assert [line.split()[0] for line in output.splitlines() if line] == [b"PASS"] * 2


@pytest.mark.parametrize(("text", "region"), [("恶意", "SC"), ("攻撃する", "JP"), ("악성", "KR")])
def test_select_fallback_faces_script_selects_regional_face(noto_fonts, text, region):
    (face,) = select_fallback_faces(set(text), None)
    assert region in face.families[0].split()


def test_resolve_font_unusable_setting_raises_input_error(tmp_path):
    (tmp_path / "text.ttf").write_text("not a font")
    messages = {
        "No Such Family": "is not installed",
        str(tmp_path / "absent.ttf"): "is not a file",
        str(tmp_path): "is not a file",
        str(tmp_path / "text.ttf"): "cannot use report.font",
        write_font(tmp_path / "restricted.ttf", "攻", embedding_flags=2): "permits embedding",
    }
    for setting, message in messages.items():
        with pytest.raises(InputError, match=message):
            resolve_font(setting)


def test_render_reports_selected_font_file_reaches_worker(tmp_path):
    record_json = edit_record(
        run_scenario("chance_level").record_json, lambda record: record["job"].update(name="攻撃")
    )
    with ReportRenderer() as renderer:
        renderer.select_font(write_font(tmp_path / "squares.ttf", "攻撃"))
        reports = renderer.render_reports(record_json, {})
    assert reports.needs_system_fonts
    assert "攻撃" in ParsedPdf(reports).extract_page_text(0)
    assert "Test-Squares" in list_font_names(reports.pdf)
