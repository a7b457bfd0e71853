"""A reproducible ZIP container, and the references from a JSON manifest to its binary members."""

import io
from collections.abc import Mapping
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np

from reportgen.models.validation import require_condition

MAX_UNCOMPRESSED_BYTES = 16 * 2**30
UNIX_SYSTEM = 3


def write_archive(members: Mapping[str, bytes]) -> bytes:
    """Return a ZIP file of `members`, with constant timestamps and attributes."""
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            entry = ZipInfo(name)
            entry.create_system, entry.external_attr = UNIX_SYSTEM, 0o644 << 16
            archive.writestr(entry, content, ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


def read_archive(content: bytes) -> dict[str, bytes]:
    with ZipFile(io.BytesIO(content)) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
        require_condition(
            size <= MAX_UNCOMPRESSED_BYTES,
            f"it expands to {size:,} bytes, over the limit of {MAX_UNCOMPRESSED_BYTES:,}",
        )
        return {name: archive.read(name) for name in archive.namelist()}


def parse_array(content: bytes) -> np.ndarray:
    """Parse a `.npy` file. An object array, which would need pickle, raises ValueError."""
    return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)


def extract_members(value: Any, path: str, members: dict[str, bytes]) -> Any:
    """Return `value` as JSON data, moving each array and bytes object into `members` under `path`."""
    match value:
        case np.ndarray():
            buffer = io.BytesIO()
            np.lib.format.write_array(buffer, np.asarray(value, order="C"), allow_pickle=False)
            members[f"{path}.npy"] = buffer.getvalue()
            return {"$array": f"{path}.npy"}
        case bytes():
            members[path] = value
            return {"$file": path}
        case Mapping():
            return {key: extract_members(item, f"{path}/{key}", members) for key, item in value.items()}
        case list():
            return [extract_members(item, f"{path}/{index}", members) for index, item in enumerate(value)]
    return value


def embed_members(value: Any, members: Mapping[str, bytes]) -> Any:
    """Invert `extract_members`."""
    match value:
        case {"$array": name}:
            return parse_array(members[name])
        case {"$file": name}:
            return members[name]
        case dict():
            return {key: embed_members(item, members) for key, item in value.items()}
        case list():
            return [embed_members(item, members) for item in value]
    return value
