"""Readers for containers: compressed files and zip archives."""

import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from compression import zstd
from functools import partial
from pathlib import PurePosixPath
from typing import Any, BinaryIO

from reportgen.dataset.io.base import (
    InputStream,
    ParsedTable,
    ReadRequest,
    TableReader,
    make_corrupt_file_error,
)
from reportgen.dataset.io.excel import read_workbook
from reportgen.dataset.io.limits import check_size
from reportgen.dataset.io.table_selection import select_table
from reportgen.dataset.io.workbook_limits import check_workbook_limits

_DECOMPRESSION_ERRORS = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
    RuntimeError,
    ValueError,
)
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_BLOCK_BYTES = 2**24


def read_compressed(
    open_compressed: Callable[[BinaryIO], Any],
    read_nested: TableReader,
    source: InputStream,
    request: ReadRequest,
) -> ParsedTable:
    """Decompress `source` with `open_compressed`, such as `gzip.open`, and pass it to `read_nested`."""
    return read_nested(
        _decompress_stream(source, source.name, partial(open_compressed, source.stream)), request
    )


def read_zip(read_nested: TableReader, source: InputStream, request: ReadRequest) -> ParsedTable:
    """Read a zip-based workbook, or pass the archive member that matches `request` to `read_nested`."""
    try:
        archive = zipfile.ZipFile(source.stream)
        member_sizes = {info.filename: info.file_size for info in archive.infolist() if _is_data_member(info)}
        is_workbook = not _WORKBOOK_MEMBERS.isdisjoint(member_sizes)
        if is_workbook or request.member is None:  # Every member may be decompressed.
            check_size(source.name, sum(member_sizes.values()), source.size)
        if is_workbook:
            check_workbook_limits(source.name, archive)
            return read_workbook(source, request)
    except _DECOMPRESSION_ERRORS as error:
        raise make_corrupt_file_error(source.name, "zip archive or workbook", error) from None

    def read_member(member: str) -> ParsedTable:
        check_size(source.name, member_sizes[member], source.size)
        name = source.name if len(member_sizes) == 1 else f"{source.name} ({member})"
        return read_nested(_decompress_stream(source, name, partial(archive.open, member)), request)

    return select_table(source.name, "member", list(member_sizes), read_member, request)


def _is_data_member(info: zipfile.ZipInfo) -> bool:
    path = PurePosixPath(info.filename)
    return not info.is_dir() and not path.name.startswith(".") and "__MACOSX" not in path.parts


def _decompress_stream(container: InputStream, name: str, open_stream: Callable[[], Any]) -> InputStream:
    """Read `open_stream()` into memory, checking the size limits after each block."""
    buffer = io.BytesIO()
    try:
        with open_stream() as stream:
            while block := stream.read(_BLOCK_BYTES):
                check_size(name, buffer.tell() + len(block), container.size)
                buffer.write(block)
    except _DECOMPRESSION_ERRORS as error:
        raise make_corrupt_file_error(name, "compressed file", error) from None
    # A BytesIO that is created from bytes returns them from read() without a copy.
    return container.make_nested_stream(name, io.BytesIO(buffer.getvalue()))
