"""The PDF's bundled fonts: the DejaVu files that matplotlib ships, which are the same on every machine."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path

lazy from matplotlib.ft2font import FT2Font

from reportgen.formatting import format_code_point
from reportgen.report.templating import TEMPLATE_DIRECTORY

FONT_FILES = ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf")


def _find_font_directory() -> Path:
    spec = find_spec("matplotlib")  # An import would take half a second.
    assert spec and spec.origin
    return Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf"


@contextmanager
def use_bundled_fonts() -> Iterator[None]:
    """Point Fontconfig at FONT_FILES only. Exit before importing matplotlib, which caches the font list."""
    original_environment = dict(os.environ)
    os.environ.update(
        FONTCONFIG_FILE=str(TEMPLATE_DIRECTORY / "fonts.conf"),
        XDG_DATA_HOME=str(_find_font_directory().parent),
    )
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(original_environment)


@cache
def get_supported_code_points() -> frozenset[int]:
    """Return the code points that have a glyph in all of FONT_FILES."""
    directory = _find_font_directory()
    return frozenset.intersection(
        *(frozenset(FT2Font(str(directory / name)).get_charmap()) for name in FONT_FILES)
    )


def find_unsupported_characters(text: str) -> set[str]:
    """Return the characters of `text` that FONT_FILES lack."""
    supported = get_supported_code_points()
    return {
        character for character in set(re.findall(r"[^\x00-\x7f]", text)) if ord(character) not in supported
    }


def escape_characters(text: str, characters: set[str]) -> str:
    """Replace each of `characters` by its code point, since PDF/A forbids the .notdef glyph."""
    replacements = {ord(character): format_code_point(character) for character in characters}
    return text.translate(replacements) if replacements else text
