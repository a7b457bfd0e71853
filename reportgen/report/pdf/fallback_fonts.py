"""Finds the fonts for characters that the bundled fonts lack: `report.font`, then installed CJK fonts."""

import os
import subprocess
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

lazy from fontTools.ttLib import TTFont

from reportgen.exceptions import InputError
from reportgen.formatting import quote_name, suggest_name

FONT_SUFFIXES = (".ttf", ".otf", ".ttc", ".otc")
FONTCONFIG_FORMAT = "%{index}\t%{weight}\t%{slant}\t%{color}\t%{family}\t%{charset}\t%{file}\n"
FONTCONFIG_TIMEOUT_SECONDS = 120  # The first call on a machine builds the font cache.
REGULAR_WEIGHT = 80  # On Fontconfig's scale.
FACE_INDEX_MASK = 0xFFFF  # The higher bits of an index select an instance of a variable font.
# OS/2 fsType: bit 1 alone forbids embedding; bits 8 and 9 forbid subsetting and outlines.
PERMISSION_MASK, RESTRICTED_LICENSE, NO_SUBSET_MASK = 0x000E, 0x0002, 0x0300
# The suffix of a family whose Han glyphs suit a script, by the first word of a character's name.
REGION_SUFFIXES = {"HIRAGANA": "JP", "KATAKANA": "JP", "HANGUL": "KR", "BOPOMOFO": "TC"}


@dataclass(frozen=True)
class FontFace:
    """One face of a font file, as Fontconfig describes it."""

    path: Path
    index: int
    families: tuple[str, ...]  # The family name in each language.
    style_distance: float  # 0 for an upright face of regular weight.
    charset: str  # Hexadecimal code points and ranges: "20-7e a0".

    @cached_property
    def code_points(self) -> frozenset[int]:
        ranges = (part.split("-") for part in self.charset.split())
        return frozenset(
            code_point for ends in ranges for code_point in range(int(ends[0], 16), int(ends[-1], 16) + 1)
        )

    @cached_property
    def is_embeddable(self) -> bool:
        """Whether the face has TrueType or CFF outlines, and a license that permits an embedded subset."""
        try:
            with TTFont(self.path, fontNumber=self.index & FACE_INDEX_MASK, lazy=True) as font:
                flags = font["OS/2"].fsType if "OS/2" in font else 0
                has_outlines = font.flavor is None and ("glyf" in font or "CFF " in font)
        except Exception:  # fontTools raises many types for a damaged file.
            return False
        return has_outlines and flags & PERMISSION_MASK != RESTRICTED_LICENSE and not flags & NO_SUBSET_MASK

    def has_name(self, name: str) -> bool:
        """Whether `name` is the file name or a family name, ignoring case."""
        return name.casefold() in (known.casefold() for known in (self.path.name, *self.families))


def resolve_font(setting: str) -> FontFace:
    """Return the face that `report.font` names, by path or family. Raise InputError if it is unusable."""
    if os.sep in setting or setting.lower().endswith(FONT_SUFFIXES):
        if not Path(setting).is_file():
            raise InputError(f"{setting}: report.font is not a file. Give a font file or a family name.")
        faces = _query_fontconfig("fc-query", str(Path(setting).absolute()))
    else:
        faces = [face for face in list_installed_faces() if face.has_name(setting)]
        if not faces:
            families = (family for face in list_installed_faces() for family in face.families)
            raise InputError(
                f"report.font: the family {quote_name(setting)} is not installed."
                f"{suggest_name(setting, families)} Give a family that `fc-list : family` prints, or the "
                "path of a font file."
            )
    faces.sort(key=lambda face: face.style_distance)
    if face := next((face for face in faces if face.is_embeddable), None):
        return face
    raise InputError(
        f"{setting}: cannot use report.font: it is not a monochrome TrueType or OpenType font that permits "
        f"embedding. Give another font ({', '.join(FONT_SUFFIXES)})."
    )


@cache
def list_installed_faces() -> Sequence[FontFace]:
    """Return the system's monochrome outline faces; empty if Fontconfig's programs are not installed."""
    return _query_fontconfig("fc-list", ":outline=true")


def select_fallback_faces(characters: set[str], preferred: FontFace | str | None) -> list[FontFace]:
    """Return faces that cover as many of `characters` as possible, in order of priority.

    `preferred` is a face, or the name of an installed one, and serves any script. Other installed faces
    serve only CJK characters, whose glyphs each map back to text, as PDF/A-3a requires.
    """
    if isinstance(preferred, str):
        named_faces = (face for face in list_installed_faces() if face.has_name(preferred))
        preferred = min(named_faces, key=lambda face: face.style_distance, default=None)
    faces = [preferred] if preferred and preferred.is_embeddable else []
    missing = {ord(character) for character in characters if _is_cjk(character)}
    missing = missing.difference(*(face.code_points for face in faces))
    candidates = _iter_preferred_faces(characters)
    while missing and (face := next(candidates, None)):
        if not missing.isdisjoint(face.code_points) and face.is_embeddable:
            faces.append(face)
            missing -= face.code_points
    return faces


def _get_script(character: str) -> str:
    return unicodedata.name(character, "").partition(" ")[0]


def _is_cjk(character: str) -> bool:
    return unicodedata.east_asian_width(character) in ("W", "F", "H") or _get_script(character) == "HANGUL"


def _iter_preferred_faces(characters: set[str]) -> Iterator[FontFace]:
    """Yield the installed faces: regular before bold, sans-serif first, then by region and by coverage."""
    scripts = set(map(_get_script, characters))
    region = next((suffix for script, suffix in REGION_SUFFIXES.items() if script in scripts), "SC")

    def compute_sort_key(face: FontFace) -> tuple[float, bool, bool, bool, int]:
        words = face.families[0].split()
        is_sans, is_mono = "Sans" in words or "Gothic" in words, "Mono" in words
        return face.style_distance, not is_sans, is_mono, region not in words, -len(face.charset)

    yield from sorted(list_installed_faces(), key=compute_sort_key)


def _query_fontconfig(program: str, argument: str) -> list[FontFace]:
    command = [program, "--format", FONTCONFIG_FORMAT, argument]
    try:
        output = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=FONTCONFIG_TIMEOUT_SECONDS
        ).stdout
    except OSError, subprocess.TimeoutExpired:
        return []
    faces = []
    for line in os.fsdecode(output).split("\n"):
        match line.split("\t", 6):
            # A variable font has a range of weights; its named instances are listed separately.
            case [index, weight, slant, color, families, charset, path] if (
                color != "True" and weight.replace(".", "", 1).isdigit() and slant.isdigit()
            ):
                distance = abs(float(weight) - REGULAR_WEIGHT) + int(slant)
                faces.append(FontFace(Path(path), int(index), tuple(families.split(",")), distance, charset))
    return sorted(faces, key=lambda face: (face.path.name, face.index))
