"""Transcoding of text files to UTF-8."""

import codecs
from typing import NamedTuple

import numpy as np
import pyarrow as pa
lazy from charset_normalizer import from_bytes

from reportgen.exceptions import InputError

# A numeric table has too few non-ASCII characters to distinguish among all single-byte code pages.
_CANDIDATE_ENCODINGS = ["utf_16", "utf_16_le", "utf_32", "cp1252", "gb18030", "cp932", "cp949", "big5"]
_SAMPLE_CHUNK_BYTES = 2**14  # The default of 512 bytes often holds only numbers.


class DecodedText(NamedTuple):
    content: bytes  # UTF-8, without a byte order mark.
    encoding: str  # The codec of the original bytes, spelled as in the `encodings` package.


def transcode_to_utf8(source_name: str, content: bytes, encoding: str | None) -> DecodedText | None:
    """Decode `content`. If `encoding` is None it is detected, and the result is None if no candidate fits."""
    if encoding is not None:
        try:
            content = content.decode(encoding).encode()
        except (LookupError, ValueError) as error:
            raise InputError(
                f'{source_name} cannot be read with data.encoding = "{encoding}": {error}.'
            ) from None
    elif not is_utf8(content):
        best_match = from_bytes(
            content, chunk_size=_SAMPLE_CHUNK_BYTES, cp_isolation=_CANDIDATE_ENCODINGS, threshold=0.9
        ).best()
        if best_match is None:
            return None
        content, encoding = str(best_match).encode(), best_match.encoding
    return DecodedText(content.removeprefix(codecs.BOM_UTF8), get_codec_name(encoding))


def get_codec_name(encoding: str | None) -> str:
    """Return the canonical name of `encoding`, by default UTF-8, or `encoding` itself if it is unknown."""
    try:
        return codecs.lookup(encoding or "utf_8").name.replace("-", "_")
    except LookupError, ValueError:
        return str(encoding)


def is_utf8(content: bytes) -> bool:
    """Validate `content` in place; decoding a large file would double its memory."""
    offsets = pa.py_buffer(np.array([0, len(content)], np.int64))
    try:
        pa.LargeStringArray.from_buffers(1, offsets, pa.py_buffer(content)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return b"\0" not in content[:4]  # ASCII text in UTF-16 or UTF-32 is also valid UTF-8.
