"""The registry of input formats. A format is detected from the content, never from the file name."""

import bz2
import codecs
import gzip
import logging
import lzma
import re
from collections.abc import Iterator
from compression import zstd
from dataclasses import dataclass
from functools import partial

from reportgen.dataset.io.archives import read_compressed, read_zip
from reportgen.dataset.io.arff import ARFF_SIGNATURE, read_arff
from reportgen.dataset.io.base import (
    BatchReader,
    InputStream,
    ParsedTable,
    ReadRequest,
    TableMismatchError,
    TableReader,
)
from reportgen.dataset.io.delimited import iter_delimited_batches, read_delimited
from reportgen.dataset.io.encoding import get_codec_name, is_utf8
from reportgen.dataset.io.excel import read_workbook
from reportgen.dataset.io.json_records import JSON_SIGNATURE, read_json
from reportgen.dataset.io.limits import check_archive_depth, check_size
from reportgen.dataset.io.parquet import iter_parquet_batches, read_parquet
from reportgen.dataset.io.zeek import ZEEK_SIGNATURE, read_zeek
from reportgen.formatting import format_list

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TableFormat:
    """An input format: how to detect it, and its reader."""

    name: str
    signature: bytes  # A regular expression, matched at the start of the input.
    read: TableReader
    is_text: bool = False  # Match `signature` against the content as UTF-8, not against the raw prefix.
    is_streamed: bool = False  # The reader never holds the whole file in memory, so MAX_BYTES does not apply.
    iter_batches: BatchReader | None = None  # For a text format, it requires UTF-8.


def read_stream(source: InputStream, request: ReadRequest) -> ParsedTable:
    """Detect the format of `source`, read its table, and check that it has the requested label column."""
    check_archive_depth(source.name, source.depth)
    table_format = _detect_format(source)
    logger.debug("%s: detected format %s", source.name, table_format.name)
    table = table_format.read(source, request)
    if table_format.is_text:
        table.encoding = source.decoded_text.encoding
    request.check_label_column(table.source_name, table.column_names)
    return table


def iter_stream_batches(source: InputStream, request: ReadRequest) -> Iterator[ParsedTable]:
    """Yield the table of `source` in parts of bounded size if its format allows it, and otherwise whole."""
    table_format = _find_format(source.prefix, is_text=False) or _detect_utf8_format(source)
    if table_format is None or table_format.iter_batches is None:
        yield read_stream(source, request)
        return
    for table in table_format.iter_batches(source, request):
        table.encoding = get_codec_name(None) if table_format.is_text else None
        yield table


def _detect_utf8_format(source: InputStream) -> TableFormat | None:
    """Return the text format of `source` without loading it whole, or None if it is not UTF-8."""
    _reject_unsupported_format(source)
    is_configured_utf8 = get_codec_name(source.encoding).startswith("utf_8")
    if not is_configured_utf8 or not all(map(is_utf8, source.iter_line_blocks())):
        return None
    first_block = next(source.iter_line_blocks(), b"").removeprefix(codecs.BOM_UTF8)
    return _find_format(first_block, is_text=True) or _DEFAULT_FORMAT


def _detect_format(source: InputStream) -> TableFormat:
    binary_format = _find_format(source.prefix, is_text=False)
    if binary_format is None or not binary_format.is_streamed:
        check_size(source.name, source.size)
    if binary_format is not None:
        return binary_format
    _reject_unsupported_format(source)
    return _find_format(source.utf8_content, is_text=True) or _DEFAULT_FORMAT


def _find_format(content: bytes, *, is_text: bool) -> TableFormat | None:
    candidates = (table_format for table_format in FORMATS if table_format.is_text == is_text)
    return next((candidate for candidate in candidates if re.match(candidate.signature, content)), None)


def _reject_unsupported_format(source: InputStream) -> None:
    for signature, description in _UNSUPPORTED_FORMATS.items():
        if re.match(signature, source.prefix):
            supported = format_list(table_format.name for table_format in (_DEFAULT_FORMAT, *FORMATS))
            raise TableMismatchError(
                f"{source.name} is {description}. The supported formats are {supported}."
            )


FORMATS = (
    TableFormat("Parquet", rb"PAR1\x15", read_parquet, is_streamed=True, iter_batches=iter_parquet_batches),
    TableFormat("JSON Lines", JSON_SIGNATURE, read_json, is_text=True),
    TableFormat("ARFF", ARFF_SIGNATURE, read_arff, is_text=True),
    TableFormat("Zeek log", ZEEK_SIGNATURE, read_zeek, is_text=True),
    TableFormat("xls", rb"\xd0\xcf\x11\xe0", read_workbook),
    TableFormat("xlsx, ods, zip", rb"PK\x03\x04|PK\x05\x06", partial(read_zip, read_stream)),
    TableFormat("gzip", rb"\x1f\x8b", partial(read_compressed, gzip.open, read_stream)),
    TableFormat("bzip2", rb"BZh\d1AY", partial(read_compressed, bz2.open, read_stream)),
    TableFormat("xz", rb"\xfd7zXZ", partial(read_compressed, lzma.open, read_stream)),
    # A stream may start with a skippable frame, as the output of pzstd does.
    TableFormat(
        "Zstandard",
        rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
        partial(read_compressed, zstd.open, read_stream),
    ),
)
# Delimited text has no signature: it is any text that matches no other format.
_DEFAULT_FORMAT = TableFormat(
    "CSV, TSV", b"", read_delimited, is_text=True, iter_batches=iter_delimited_batches
)
_UNSUPPORTED_FORMATS = {
    rb"(?s).{257}ustar": "a tar archive",
    rb"7z\xbc\xaf|Rar!\x1a": "a 7z or RAR archive",
    rb"%PDF-": "a PDF",
    rb"\x80[\x02-\x05]": "a pickle, which is never loaded",
    rb"SQLite format|ARROW1|\x89HDF|\x89PNG|\x93NUMPY": "in an unsupported binary format",
    rb"\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\x0a\x0d\x0d\x0a.{4}(M<\+|\x1a\+<)": "a packet capture",
    rb"(?i)\s*<(!doctype|html|\?xml)": "a web page or XML, possibly from a failed download",
    rb"version https://git-lfs": "a Git LFS pointer to a file that was not fetched",
}
