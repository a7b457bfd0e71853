"""Renders a serialized record as HTML and PDF. A run calls it in the worker process."""

from collections.abc import Mapping
from functools import partial
from hashlib import sha256

lazy from weasyprint import Document

from reportgen.logo import SVG_MEDIA_TYPE, encode_data_uri
from reportgen.report.context import ReportContext
from reportgen.report.pdf.client import RenderedReports
from reportgen.report.pdf.fonts import get_supported_code_points
from reportgen.report.pdf.page_fit import PageFit, estimate_page_fit, lay_out_fitted
from reportgen.report.plots.style import draw_marker, render_svg
from reportgen.report.sections.document import build_report_view
from reportgen.report.templating import get_environment, load_stylesheet, render_template
from reportgen.report.view import ReportView
from reportgen.schema.record import Record, load_record
lazy from reportgen.report.pdf.writer import FIGURE_SCHEME, PDF_OPTIONS, PdfWriter

EMPTY_SVG = b'<svg xmlns="http://www.w3.org/2000/svg"/>'

type FigureImages = Mapping[str, bytes]  # SVG by figure name.


def build_reports(record_json: bytes, attachments: dict[str, bytes], writer: PdfWriter) -> RenderedReports:
    """Render `record_json`, a record of any supported format. `attachments` are embedded in the PDF."""
    view = load_report_view(record_json)
    images = render_figures(view)
    page_fit = estimate_page_fit(view)
    lay_out_report = partial(_lay_out_report, view, writer, images, page_one_only=False)
    document = lay_out_fitted(view.decision, page_fit, lay_out_report)
    pdf = writer.write_pdf(document, attachments, view.created)
    return RenderedReports(render_html(view, images).encode(), pdf)


def load_report_view(record_json: bytes) -> ReportView:
    """Migrate and validate `record_json`, and return its view model."""
    return build_report_view(ReportContext(load_record(record_json)), sha256(record_json).hexdigest())


def render_figures(view: ReportView) -> FigureImages:
    """Draw each figure of `view` once."""
    return {name: render_svg(figure.draw) for name, figure in view.collect_figures().items()}


def create_placeholder_images(view: ReportView) -> FigureImages:
    """Return an empty image per figure of `view`. The stylesheet fixes the size, so the layout is equal."""
    return dict.fromkeys(view.collect_figures(), EMPTY_SVG)


def render_html(view: ReportView, images: FigureImages) -> str:
    """Return report.html, with `images` and the stylesheet inlined. It does not need WeasyPrint."""
    return render_template(
        "report.html.j2",
        report=view,
        image_urls={name: encode_data_uri(SVG_MEDIA_TYPE, svg) for name, svg in images.items()},
        screen_stylesheet=load_stylesheet("screen"),
        page_fit=PageFit(),
        page_one_only=False,
    )


def lay_out_page_one(view: ReportView, writer: PdfWriter, page_fit: PageFit) -> Document:
    """Paginate the decision section alone, with placeholder images."""
    return _lay_out_report(view, writer, create_placeholder_images(view), page_fit, page_one_only=True)


def _lay_out_report(
    view: ReportView, writer: PdfWriter, images: FigureImages, page_fit: PageFit, *, page_one_only: bool
) -> Document:
    html = render_template(
        "report.html.j2",
        report=view,
        image_urls={name: FIGURE_SCHEME + name for name in images},
        screen_stylesheet=None,
        page_fit=page_fit,
        page_one_only=page_one_only,
    )
    return writer.lay_out_html(html, images)


def warm_caches(writer: PdfWriter) -> None:
    """Build the validators, templates and font caches, while the parent process trains its models."""
    Record.model_rebuild()
    get_supported_code_points()
    environment = get_environment()
    for name in environment.list_templates(extensions=["j2"]):
        environment.get_template(name)
    svg = render_svg(partial(draw_marker, x=0, y=0, label="A"))
    html = f'<html lang="en"><h1>A</h1><table><tr><td>1</table><img alt="A" src="{FIGURE_SCHEME}">'
    writer.lay_out_html(html, {"": svg}).write_pdf(**PDF_OPTIONS)
