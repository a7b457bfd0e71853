"""Reads a skops archive as plain data, without importing skops or any class that the archive names."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from reportgen.models.storage.archive import parse_array, write_archive

SCHEMA_MEMBER = "schema.json"

type Node = dict[str, Any]  # One object in `schema.json`.


@dataclass(frozen=True)
class ArchivedObject:
    """An object in the archive, of which only the class name and the pickled state are read."""

    archive: SkopsArchive
    node: Node

    @property
    def class_path(self) -> str:
        return f"{self.node['__module__']}.{self.node['__class__']}"

    def read_state(self) -> dict[str, Any]:
        return self.archive.decode_node(self.node["content"])


class SkopsArchive:
    """The members of a skops file, with its parsed `schema.json` as `root`."""

    def __init__(self, members: Mapping[str, bytes]) -> None:
        self._members = members
        self.root: Node = json.loads(members[SCHEMA_MEMBER])

    def decode_node(self, node: Node) -> Any:
        """Return JSON values, containers, arrays and bytes as such, and anything else as ArchivedObject."""
        match node["__loader__"]:
            case "JsonNode":
                return json.loads(node["content"])
            case "DictNode":
                return {key: self.decode_node(item) for key, item in node["content"].items()}
            case "ListNode" | "TupleNode":
                return [self.decode_node(item) for item in node["content"]]
            case "NdArrayNode" if node["type"] == "numpy":
                array = parse_array(self._members[node["file"]])
                return array if array.ndim else array.item()
            case "BytesNode" | "BytearrayNode":
                return self._members[node["file"]]
        return ArchivedObject(self, node)

    def export_node(self, node: Node) -> bytes:
        """Return a skops file of `node` alone.

        skops derives object ids and member names from memory addresses. They are renumbered here, so that
        equal objects give equal bytes.
        """
        root = json.loads(json.dumps(node)) | {key: self.root[key] for key in ("protocol", "_skops_version")}
        object_ids: dict[int, int] = {}
        member_names: dict[str, str] = {}
        for child in iterate_nodes(root):
            if "__id__" in child:
                child["__id__"] = object_ids.setdefault(child["__id__"], len(object_ids) + 1)
            if "file" in child:
                numbered_name = f"{len(member_names)}{PurePosixPath(child['file']).suffix}"
                child["file"] = member_names.setdefault(child["file"], numbered_name)
        members = {new_name: self._members[old_name] for old_name, new_name in member_names.items()}
        return write_archive({SCHEMA_MEMBER: json.dumps(root).encode()} | members)


def iterate_nodes(value: Any) -> Iterator[Node]:
    """Yield every node in the JSON data `value`, parents first."""
    if isinstance(value, dict):
        if isinstance(value.get("__loader__"), str):
            yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from iterate_nodes(item)
