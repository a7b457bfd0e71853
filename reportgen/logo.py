"""Validation of the report logo, which the record embeds as a data URI, and its conversion for PDF/A."""

import io
from base64 import b64decode, b64encode
from pathlib import Path
lazy from xml.etree import ElementTree

lazy from PIL import Image, ImageOps

from reportgen.exceptions import InputError

MAX_LOGO_BYTES = 5 * 2**20
MAX_LOGO_PIXELS = (900, 300)  # About 600 dpi in print.
RASTER_FORMATS = ["PNG", "JPEG"]
SVG_MEDIA_TYPE = "image/svg+xml"


def encode_data_uri(media_type: str, content: bytes) -> str:
    """Return `content` as a base64 data URI."""
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def load_logo(path: Path) -> str:
    """Return the PNG, JPEG or SVG file at `path` as a data URI. Raise InputError if it is invalid."""
    try:
        if path.stat().st_size > MAX_LOGO_BYTES:
            raise InputError(f"{path}: report.logo is over {MAX_LOGO_BYTES >> 20} MiB. Save a smaller copy.")
        media_type = _validate_svg(path) if path.suffix.lower() == ".svg" else _validate_raster(path)
        return encode_data_uri(media_type, path.read_bytes())
    except (OSError, SyntaxError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "it is not a valid PNG, JPEG or SVG image"
        raise InputError(f"{path}: cannot use report.logo: {cause}. Give another file.") from None


def normalize_logo(uri: str) -> str:
    """Convert a raster data `uri` to an upright RGBA PNG within MAX_LOGO_PIXELS. An SVG is unchanged."""
    if uri.startswith(f"data:{SVG_MEDIA_TYPE}"):
        return uri
    with Image.open(io.BytesIO(b64decode(uri.partition(",")[2])), formats=RASTER_FORMATS) as original:
        image = ImageOps.exif_transpose(original).convert("RGBA")
    image.thumbnail(MAX_LOGO_PIXELS)
    output = io.BytesIO()
    image.save(output, "PNG", icc_profile=None)
    return encode_data_uri("image/png", output.getvalue())


def _validate_raster(path: Path) -> str:
    """Decode the whole image and return its media type."""
    try:
        with Image.open(path, formats=RASTER_FORMATS) as image:
            image.load()
            return "image/png" if image.format == "PNG" else "image/jpeg"
    except Image.DecompressionBombError as error:
        raise ValueError from error


def _validate_svg(path: Path) -> str:
    """Check that the file is a self-contained SVG document and return its media type."""
    root = ElementTree.parse(path).getroot()
    if root.tag.rpartition("}")[2] != "svg":
        raise ValueError
    for element in root.iter():
        links = [value for name, value in element.attrib.items() if name.endswith("href")]
        if not element.tag.endswith("}a") and not all(link.startswith(("#", "data:")) for link in links):
            raise InputError(f"{path}: report.logo links to other files. Embed them, or save it as PNG.")
    return SVG_MEDIA_TYPE
