"""Decodes the subset of Universal Binary JSON in which XGBoost pickles a booster.

XGBoost's own reader would load the trees before their indices could be checked.
"""

import io
import struct
from typing import Any

from reportgen.models.validation import require_condition

NUMBER_FORMATS = {b"i": "b", b"U": "B", b"I": "h", b"l": "i", b"L": "q", b"d": "f", b"D": "d"}
CONSTANTS = {b"Z": None, b"T": True, b"F": False}


def parse_ubjson(content: bytes) -> Any:
    stream = io.BytesIO(content)
    return _read_value(stream, stream.read(1))


def _read_value(stream: io.BytesIO, marker: bytes) -> Any:
    if marker in NUMBER_FORMATS:
        return _read_numbers(stream, marker, 1)[0]
    if marker in CONSTANTS:
        return CONSTANTS[marker]
    if marker == b"S":
        return _read_string(stream, stream.read(1))
    if marker == b"[":
        return _read_array(stream)
    require_condition(marker == b"{", f"unexpected UBJSON marker {marker!r}")
    result = {}
    while (marker := stream.read(1)) != b"}":
        key = _read_string(stream, marker)
        result[key] = _read_value(stream, stream.read(1))
    return result


def _read_array(stream: io.BytesIO) -> list[Any]:
    marker, item_marker = stream.read(1), None
    if marker == b"$":
        item_marker, marker = stream.read(1), stream.read(1)
    require_condition(marker == b"#", "a UBJSON array has no length")
    length = _read_length(stream, stream.read(1))
    if item_marker:
        return _read_numbers(stream, item_marker, length)
    return [_read_value(stream, stream.read(1)) for _ in range(length)]


def _read_string(stream: io.BytesIO, length_marker: bytes) -> str:
    return stream.read(_read_length(stream, length_marker)).decode()


def _read_length(stream: io.BytesIO, marker: bytes) -> int:
    (length,) = _read_numbers(stream, marker, 1)
    require_condition(isinstance(length, int) and length >= 0, f"invalid UBJSON length {length}")
    return length


def _read_numbers(stream: io.BytesIO, marker: bytes, count: int) -> list[Any]:
    require_condition(marker in NUMBER_FORMATS, f"unexpected UBJSON marker {marker!r}")
    layout = struct.Struct(f">{count}{NUMBER_FORMATS[marker]}")
    return list(layout.unpack(stream.read(layout.size)))
