"""Converts HTML to tagged PDF/A-3a with WeasyPrint."""

import os
import re
from base64 import b64decode
from collections.abc import Mapping, Sequence
from datetime import datetime
from html import escape
from xml.etree import ElementTree

import pydyf
from weasyprint import CSS, HTML, Attachment, Document
from weasyprint.text.ffi import ffi, fontconfig, pangoft2
from weasyprint.text.fonts import FontConfiguration
from weasyprint.urls import URLFetcher, URLFetcherResponse

from reportgen.logo import SVG_MEDIA_TYPE
from reportgen.report.pdf.fallback_fonts import FontFace, select_fallback_faces
from reportgen.report.pdf.fonts import (
    escape_characters,
    find_unsupported_characters,
    use_bundled_fonts,
)
from reportgen.report.templating import load_stylesheet

PDF_OPTIONS = {"pdf_variant": "pdf/a-3a", "pdf_tags": True}
GZIP_MAGIC = b"\x1f\x8b"
FIGURE_SCHEME = "figure:"
SVG_LOGO_SOURCE = re.compile(rf'src="data:{re.escape(SVG_MEDIA_TYPE)};base64,([^"]*)"')


class _FigureFetcher(URLFetcher):
    """Resolves `figure:NAME` and data URIs. Files and network URLs are rejected."""

    def __init__(self, images: Mapping[str, bytes]) -> None:
        super().__init__(allowed_protocols={"data"})
        self._images = images

    def fetch(self, url: str, headers: dict[str, str] | None = None) -> URLFetcherResponse:
        if url.startswith(FIGURE_SCHEME):
            svg = self._images[url.removeprefix(FIGURE_SCHEME)]
            return URLFetcherResponse(url, svg, {"Content-Type": SVG_MEDIA_TYPE})
        return super().fetch(url, headers)


def _adjust_streams(document: Document, pdf: pydyf.PDF) -> None:
    for pdf_object in pdf.objects:
        if isinstance(pdf_object, pydyf.Stream):
            # PDF/A forbids interpolation, which WeasyPrint sets on every raster image, even inside an SVG.
            pdf_object.extra.pop("Interpolate", None)
            is_attachment = pdf_object.extra.get("Type") == "/EmbeddedFile"
            if is_attachment and pdf_object.stream[0].startswith(GZIP_MAGIC):
                pdf_object.compress = False  # Recompressing a large score table takes seconds.


class _FallbackFontConfiguration(FontConfiguration):
    """The bundled fonts, followed by `faces`. An @font-face rule cannot select one face of a collection."""

    def __init__(self, faces: Sequence[FontFace]) -> None:
        with use_bundled_fonts():
            super().__init__()
        # A collection is added whole, so its other faces are reduced to the space character.
        test = '<test name="family" qual="all" compare="not_eq"><string>{}</string></test>'
        tests = "".join(test.format(escape(face.families[0])) for face in faces)
        edit = '<edit name="charset" mode="assign_replace"><charset><int>32</int></charset></edit>'
        rules = f'<fontconfig><match target="scan">{tests}{edit}</match></fontconfig>'
        fontconfig.FcConfigParseAndLoadFromMemory(self._config, rules.encode(), True)
        for path in dict.fromkeys(face.path for face in faces):
            fontconfig.FcConfigAppFontAddFile(self._config, os.fsencode(path))
        pangoft2.pango_fc_font_map_config_changed(ffi.cast("PangoFcFontMap *", self.font_map))


class PdfWriter:
    """Holds the font configurations and the parsed print stylesheet, which all documents share."""

    def __init__(self) -> None:
        self._font_configs: dict[tuple[FontFace, ...], FontConfiguration] = {(): FontConfiguration()}
        self._stylesheet = CSS(
            string=str(load_stylesheet("print")),
            font_config=self._font_configs[()],
            url_fetcher=_FigureFetcher({}),
        )
        self.preferred_font: FontFace | str | None = None  # `report.font`; see `select_fallback_faces`.
        self.needs_system_fonts = False  # Whether the last document has characters outside the bundled fonts.

    def lay_out_html(self, html: str, images: Mapping[str, bytes]) -> Document:
        """Paginate `html`. `images` maps the NAME of each `figure:NAME` URL to its SVG."""
        svg_texts = {name: svg.decode() for name, svg in images.items()}
        if logo := SVG_LOGO_SOURCE.search(html):  # Its text needs glyphs too, in whatever encoding.
            svg_texts["logo"] = ElementTree.tostring(ElementTree.fromstring(b64decode(logo[1])), "unicode")
            html = html.replace(logo[0], f'src="{FIGURE_SCHEME}logo"')
        characters = find_unsupported_characters("".join([html, *svg_texts.values()]))
        self.needs_system_fonts = bool(characters)
        faces = tuple(select_fallback_faces(characters, self.preferred_font)) if characters else ()
        if faces not in self._font_configs:
            self._font_configs[faces] = _FallbackFontConfiguration(faces)
        uncovered = {one for one in characters if not any(ord(one) in face.code_points for face in faces)}
        images = {name: escape_characters(text, uncovered).encode() for name, text in svg_texts.items()}
        source = HTML(string=escape_characters(html, uncovered), url_fetcher=_FigureFetcher(images))
        return source.render(self._font_configs[faces], stylesheets=[self._stylesheet], **PDF_OPTIONS)

    def write_pdf(self, document: Document, attachments: dict[str, bytes], created: datetime) -> bytes:
        """Serialize `document` with `attachments` (content by file name), which are dated `created`."""
        embedded_files = [
            Attachment(string=content, name=name, created=created, modified=created, relationship="Data")
            for name, content in sorted(attachments.items())
        ]
        return document.write_pdf(attachments=embedded_files, finisher=_adjust_streams, **PDF_OPTIONS)
