import json

import pytest
from scipy.stats import binomtest

from reportgen.evaluation.recommendation import recommend_detector
from reportgen.schema import migration_1_to_2
from reportgen.schema.dataset import ColumnExclusion, RowExclusion
from reportgen.schema.documents import rename_keys, select_values
from reportgen.schema.migration_1_results import WAGE_KEYS
from reportgen.schema.migrations import CURRENT_FORMAT, InvalidDocumentError, UnsupportedFormatError
from reportgen.schema.record import Record, load_choice, load_record
from reportgen.schema.redaction import REDACTED, redact_absolute_paths
from reportgen.store.layout import CURRENT_LAYOUT, get_layout
from reportgen.verification.recompute import LEGACY_RECOMPUTERS
from tests.compatibility.archive import extract_archive, get_run_directory
from tests.helpers import read_record


@pytest.fixture
def document():
    return read_record(get_run_directory("signed-py315"))


def load_document(document):
    return load_record(json.dumps(document).encode())


def list_numbers(value):
    if isinstance(value, dict | list):
        children = value.values() if isinstance(value, dict) else value
        return [number for child in children for number in list_numbers(child)]
    return [value] if type(value) in (int, float) else []


def test_current_format_has_layout_and_recomputer_for_each_predecessor():
    assert Record.model_fields["format"].default == CURRENT_FORMAT
    assert get_layout(CURRENT_FORMAT) is CURRENT_LAYOUT
    assert sorted(LEGACY_RECOMPUTERS) == list(range(1, CURRENT_FORMAT))


def test_load_record_every_stored_run_keeps_numbers_and_drops_directories():
    for path in extract_archive().glob("**/record.json"):
        original, record = json.loads(path.read_bytes()), load_record(path.read_bytes())
        content = record.model_dump_json()
        migrated = json.loads(content)
        assert (record.format, record.stored_format) == (CURRENT_FORMAT, 1)
        for path_pattern, keys in WAGE_KEYS.items():  # Format 2 has one price, and no separate wages.
            for parent in select_values(original, path_pattern.replace("conflict_resolutions", "ways_out")):
                parent.update(dict.fromkeys(keys))
        for key in original.keys() & migrated.keys():
            assert set(list_numbers(original[key])) <= set(list_numbers(migrated[key])) or key == "format"
        for source_path in select_values(original, "data.sources.*.path"):
            assert source_path.rpartition("/")[0] not in content
        assert load_choice(path.with_name("choice.json").read_bytes(), 1) == record.choice
        reloaded = load_record(content.encode())
        assert (reloaded.stored_format, reloaded.model_dump()) == (CURRENT_FORMAT, record.model_dump())


def test_load_record_format_1_renames_keys(document):
    record = load_document(document)
    assert record.choice.threshold_grid == document["choice"]["ladder"]
    assert record.choice.alpha == document["choice"]["risk"]
    assert record.daily.chosen.precision == document["daily"]["chosen"]["real_share"]
    assert record.data.feature_types == document["data"]["kinds"]
    assert record.job.signing.key == REDACTED


def test_load_record_format_1_converts_reasons_to_codes(document):
    reasons = [*migration_1_to_2.COLUMN_EXCLUSION_CODES, "missing from a and b.csv and 1,200 other files"]
    document["data"]["excluded"] = {str(index): reason for index, reason in enumerate(reasons)}
    document["data"]["rows_set_aside"] = {"no label": 2, "a copy of another row": 3}
    document["validation"]["candidates"][0]["note"] = "trained on about 20,000 of 1,000,000 rows"
    record = load_document(document)
    assert len(set(record.data.excluded.values())) == len(reasons)
    assert record.data.excluded["0"] is ColumnExclusion.DROPPED
    (unshared,) = record.data.unshared_columns.values()
    assert (unshared.first_file, unshared.other_file_count) == ("a and b.csv", 1200)
    assert record.data.rows_set_aside == {RowExclusion.MISSING_LABEL: 2, RowExclusion.DUPLICATE: 3}
    candidate = record.validation.candidates[0]
    assert (candidate.sampled_rows, candidate.sampled_from_rows) == (20_000, 1_000_000)


def test_load_record_format_1_copies_file_options_to_sources(document):
    def make_entry(path, label=None, sheet=None):
        return {"path": path, "label": label, "member": None, "sheet": sheet}

    document["job"]["data"]["files"] = [
        make_entry("/data/[x]/bad/*.csv", label="attack"),
        make_entry("/data/book.xlsx", sheet="May"),
        make_entry("/data/book.xlsx", sheet="June"),
    ]
    paths = ["/data/[x]/bad/1.csv", "/data/book.xlsx", "/data/book.xlsx"]
    document["data"]["sources"] = [document["data"]["sources"][0] | {"path": path} for path in paths]
    assert [(s.path, s.label, s.sheet) for s in load_document(document).data.sources] == [
        ("1.csv", "attack", None),
        ("book.xlsx", None, "May"),
        ("book.xlsx", None, "June"),
    ]


@pytest.mark.parametrize("is_migrated", [False, True])
def test_load_record_job_outside_current_bounds_is_accepted(document, is_migrated):
    document = load_document(document).model_dump(mode="json") if is_migrated else document
    document["job"]["operations"]["hours_per_analyst"] = 25.0
    document["job"]["data"] |= {"drop": ["a"], "keep": ["a"]}
    job = load_document(document).job
    assert (job.operations.hours_per_analyst, job.data.keep) == (25, ["a"])
    assert job.model_dump()["data"]["files"][0]["path"] == job.data.files[0].path


@pytest.mark.parametrize(
    "edit",
    [
        lambda document: document.pop("format"),
        lambda document: document.update(format=True),
        lambda document: document.update(format=0),
        lambda document: document.pop("choice"),
        lambda document: document.update(data=[]),
        lambda document: document["data"]["excluded"].update(column="an unknown reason"),
        lambda document: document["job"]["costs"].update(miss="high"),
        lambda document: document["test"].update(roc_auc=float("nan")),
    ],
)
def test_load_record_malformed_document_raises(document, edit):
    edit(document)
    with pytest.raises(InvalidDocumentError):
        load_document(document)


def test_load_record_newer_format_raises(document):
    with pytest.raises(UnsupportedFormatError):
        load_document(document | {"format": CURRENT_FORMAT + 1})


def test_rename_keys_wildcards_skip_null_and_absent_parents():
    document = {"a": [{"old": 1}, None, {}], "b": None, "c": {"x": {"old": None}}}
    rename_keys(document, dict.fromkeys(("a.*.old", "b.old", "c.*.old", "d.old"), "new"))
    assert document == {"a": [{"new": 1}, None, {}], "b": None, "c": {"x": {"new": None}}}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cannot open '/home/a user/lib.so': denied", f"cannot open '{REDACTED}': denied"),
        ("cache=~/models", f"cache={REDACTED}"),
        ("unix:///run/user/socket", f"unix://{REDACTED}"),
        ("tcp://scheduler:8786", "tcp://scheduler:8786"),
        ("bytes/second is 1 / 2", "bytes/second is 1 / 2"),
    ],
)
def test_redact_absolute_paths_replaces_only_paths(text, expected):
    assert redact_absolute_paths({"key": [text]}) == {"key": [expected]}


def test_load_record_format_1_recommendation_follows_current_rules():
    for path in extract_archive().glob("**/record.json"):
        record = load_record(path.read_bytes())
        expected = recommend_detector(record.test, record.gate, record.incumbent, record.baseline)
        assert record.recommendation == expected


def test_load_record_format_1_derives_price_saving_and_baseline_rates():
    path = sorted(extract_archive().glob("output/nightly-py315/2*/record.json"))[-1]
    record = load_record(path.read_bytes())
    daily, reference, comparison = record.daily, record.baseline.reference_run, record.baseline.comparison
    assert daily.alert_cost * daily.chosen.reviewed == pytest.approx(daily.chosen.review_cost)
    assert daily.attack_share * record.job.operations.items_per_day == pytest.approx(daily.attacks)
    assert comparison.saving.value == comparison.reference.cost - comparison.candidate.cost
    expected = binomtest(reference.test.tp, reference.test.tp + reference.test.fn).proportion_ci()
    assert (reference.recall.low, reference.recall.high) == pytest.approx(tuple(expected))
    assert record.test.effective_attacks == record.data.test.attacks
