"""Writes and reads `model.zip`: the detector and the schema of its input."""

import json
from typing import NamedTuple

from reportgen.dataset.schema import DatasetSchema
from reportgen.exceptions import InputError, ReportgenError
from reportgen.models.detector import Detector, load_detector
from reportgen.models.storage.archive import embed_members, extract_members, read_archive, write_archive
from reportgen.models.storage.probe import check_probe, create_probe
from reportgen.models.storage.skops_archive import SCHEMA_MEMBER
from reportgen.models.validation import get_value, require_condition
lazy from reportgen.models.storage.skops_migration import migrate_skops_model

MODEL_FORMAT = 1  # The version of the manifest, independent of the record's.
MANIFEST_MEMBER = "manifest.json"


class StoredModel(NamedTuple):
    detector: Detector
    schema: DatasetSchema | None  # None for `model.skops`, whose schema is in its run's record.


def serialize_model(detector: Detector, schema: DatasetSchema) -> bytes:
    """Return the content of `model.zip`. Equal arguments give equal bytes."""
    members: dict[str, bytes] = {}
    manifest = {
        "format": MODEL_FORMAT,
        "schema": schema.to_dict(),
        "detector": extract_members(detector.to_state(), "detector", members),
        "probe": extract_members(create_probe(detector), "probe", members),
    }
    return write_archive({MANIFEST_MEMBER: json.dumps(manifest, allow_nan=False).encode()} | members)


def deserialize_model(content: bytes) -> StoredModel:
    """Load `model.zip`, or the `model.skops` of a run in record format 1.

    Raises InputError if `content` is malformed, holds an untrusted type, has a newer format, or scores its
    probe rows differently with the installed libraries.
    """
    try:
        members = read_archive(content)
        if MANIFEST_MEMBER not in members and SCHEMA_MEMBER in members:
            return StoredModel(migrate_skops_model(members), None)
        return _load_manifest(members)
    except ReportgenError:
        raise
    except Exception as error:  # The parsers of five libraries raise unrelated types for malformed input.
        reason = f"{error} is missing" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise InputError(
            f"The stored model cannot be loaded: {reason.rstrip('.') or type(error).__name__}. "
            "Restore the run directory from a copy, or install the versions listed in its record.json."
        ) from error


def _load_manifest(members: dict[str, bytes]) -> StoredModel:
    manifest = json.loads(members[MANIFEST_MEMBER])
    version = get_value(manifest, "format", int)
    if version > MODEL_FORMAT:
        raise InputError(
            f"model.zip has format {version}; this version of reportgen reads up to format {MODEL_FORMAT}. "
            "Upgrade reportgen."
        )
    require_condition(version == MODEL_FORMAT, f"unknown format {version}")
    schema = DatasetSchema.from_dict(manifest["schema"])
    detector = load_detector(embed_members(manifest["detector"], members))
    require_condition(
        detector.feature_types.items() <= schema.feature_types.items(),
        "the detector reads a column that is not in the schema",
    )
    check_probe(detector, embed_members(manifest["probe"], members))
    return StoredModel(detector, schema)
