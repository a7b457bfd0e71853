import json

import jsonschema
import pytest

from reportgen.schema.record import build_json_schema
from tests.factories import RUN_KINDS, get_shared_run
from tests.helpers import (
    PROJECT_ROOT,
    read_record,
)

PUBLISHED_SCHEMA = json.loads((PROJECT_ROOT / "docs/record.schema.json").read_text())


def test_build_json_schema_matches_published_file():
    assert build_json_schema() == PUBLISHED_SCHEMA, (
        "python -m reportgen.schema.record > docs/record.schema.json"
    )


@pytest.mark.parametrize("kind", RUN_KINDS)
def test_record_json_every_kind_is_strict_json_matching_schema(kind):
    record = json.loads((get_shared_run(kind) / "record.json").read_text(), parse_constant=pytest.fail)
    jsonschema.Draft202012Validator(PUBLISHED_SCHEMA).validate(record)


def test_json_schema_wrong_type_is_rejected():
    record = read_record(get_shared_run("plain"))
    record["test"]["chosen"]["tp"] = "many"
    assert not jsonschema.Draft202012Validator(PUBLISHED_SCHEMA).is_valid(record)
