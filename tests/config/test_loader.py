from pathlib import Path

import pytest

from reportgen.config.loader import apply_scoring_settings, derive_job_name, load_job, parse_setting
from reportgen.exceptions import InputError

DATA_SECTION = '[data]\nfiles = ["t.csv"]\n'


@pytest.fixture(autouse=True)
def use_temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load_job_text(text, *settings, name="jobs/nightly.toml"):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_job([path], [parse_setting(setting) for setting in settings])


def get_error_message(text, *settings):
    with pytest.raises(InputError) as exception_info:
        load_job_text(text, *settings)
    return str(exception_info.value)


@pytest.mark.parametrize(
    ("text", "key", "value"),
    [
        ("seed=7", ("seed",), 7),
        ("costs.miss = 9e3", ("costs", "miss"), 9000),
        ("name=mail gateway", ("name",), "mail gateway"),
        ("name=2026-03-01", ("name",), "2026-03-01"),
        ("name=7 # of 9", ("name",), "7 # of 9"),
        ("gate.min_recall=.5", ("gate", "min_recall"), 0.5),
        ("name=a=b", ("name",), "a=b"),
        ("data.positive=007", ("data", "positive"), "007"),
        ("data.header=false", ("data", "header"), False),
        ("models.candidates=[]", ("models", "candidates"), []),
        ("models.candidates=[tree, knn]", ("models", "candidates"), ["tree", "knn"]),
        ('costs.matrix."normal.".dos=5', ("costs", "matrix", "normal.", "dos"), 5),
        ("costs.matrix.Web Attack.ok=5", ("costs", "matrix", "Web Attack", "ok"), 5),
    ],
)
def test_parse_setting_value_is_toml_or_string(text, key, value):
    assert parse_setting(text) == (key, value)


@pytest.mark.parametrize("text", ["seed", "=7"])
def test_parse_setting_without_key_or_value_raises(text):
    with pytest.raises(InputError, match="KEY=VALUE"):
        parse_setting(text)


def test_load_job_relative_paths_resolve_against_their_source(tmp_path):
    text = '[data]\nfiles = [{ path = "../a.csv", label = 0 }]\n[report]\nlogo = "logo.png"'
    job = load_job_text(text, "data.test=b.csv", "signing.key=keys/k.pem", "gate.no_worse_than=latest-passed")
    assert (job.data.files[0].path, job.data.files[0].label) == (str(tmp_path / "a.csv"), "0")
    assert job.report.logo == str(tmp_path / "jobs/logo.png")
    assert job.data.test[0].path == str(tmp_path / "b.csv")
    assert job.signing.key == str(tmp_path / "keys/k.pem")
    assert job.gate.no_worse_than == "latest-passed"


def test_load_job_override_keeps_other_section_keys():
    job = load_job_text(
        DATA_SECTION + "[costs]\nmiss = 1\nanalyst_hour = 2", "costs={miss=3}", "seed=1", "seed=2"
    )
    assert (job.costs.miss, job.costs.analyst_hour, job.seed) == (3, 2, 2)


def test_get_assumed_keys_excludes_configured_keys():
    assumed = load_job_text(
        DATA_SECTION + "[costs]\nmiss = 5000", "operations.attack_share=0.005"
    ).get_assumed_keys()
    assert {"costs.analyst_hour", "operations.items_per_day"} <= set(assumed)
    assert not {"costs.miss", "operations.attack_share"} & set(assumed)


def test_load_job_default_name_is_job_file_or_first_table():
    assert load_job_text(DATA_SECTION).name == "nightly"
    assert load_job_text('name = "gateway"\n' + DATA_SECTION).name == "gateway"
    assert load_job([Path("flows.csv.gz"), Path("more.csv")]).name == "flows"
    assert [derive_job_name(path) for path in ("/d/flows-*.csv", "/d/train/*.csv")] == ["flows", "train"]


def test_load_job_accepts_bom_and_crlf():
    assert load_job_text(b"\xef\xbb\xbfseed = 3\r\n" + DATA_SECTION.encode()).seed == 3


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (DATA_SECTION + 'lable = "x"', '"data.lable" is not a known key. Did you mean "data.label"?'),
        (DATA_SECTION + "[cost]\nmiss = 1", 'Did you mean "costs"?'),
        (
            DATA_SECTION + "[operations]\nmiss = 1",
            'Did you mean "costs.miss"? In a job file it belongs under [costs]',
        ),
        (DATA_SECTION + "seed = 1", "at the top, before any [section]"),
        (DATA_SECTION + "[gate]\nmin_recal = 0.9", 'Did you mean "gate.min_recall"?'),
        (DATA_SECTION + "[signing]\nzzz = 1", "Valid keys at this level: key."),
        ('data.files = [{ pth = "t.csv" }]', 'Did you mean "data.files.path"?'),
        (
            DATA_SECTION + "[operations]\nattack_share = 5",
            "operations.attack_share must be less than 1; got 5.",
        ),
        (DATA_SECTION + '[gate]\nmin_recall = "95%"', "for 5%, write 0.05"),
        (DATA_SECTION + "[operations]\nminutes_per_alert = 0", "minutes_per_alert must be greater than 0"),
        (DATA_SECTION + "[costs]\nmiss = nan", "costs.miss must be"),
        (DATA_SECTION + '[costs]\nmiss = "9,000"', "costs.miss must be a number"),
        (DATA_SECTION + "header = 3", "data.header must be true, false or a list of column names; got 3."),
        (DATA_SECTION + '[selection]\nprotocol = "best"', "must be 'cost' or 'textbook'"),
        (DATA_SECTION + "score_threshold = 1", "data.score_threshold requires data.score"),
        (DATA_SECTION + '[models]\ncandidates = ["lightgmb"]', 'Did you mean "lightgbm"?'),
        (DATA_SECTION + "[models.params.forest]\nmax_depth = 1", 'models.params: unknown model "forest"'),
        (DATA_SECTION + "label = verdict", "line 3"),
        ("seed = 1", "data.files is empty"),
        (DATA_SECTION.encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_load_job_invalid_file_error_names_file_key_and_cause(text, expected):
    message = get_error_message(text)
    assert message.startswith("jobs/nightly.toml: ")
    assert expected in message


def test_load_job_invalid_override_error_omits_file_name():
    assert (
        get_error_message(DATA_SECTION, "costs.mis=1")
        == '"costs.mis" is not a known key. Did you mean "costs.miss"?'
    )


@pytest.mark.parametrize("setting", ["data.label=x", "data.test=t.csv", "data.files=[]"])
def test_load_job_data_keys_without_table_raises(setting):
    with pytest.raises(InputError, match="No table was given"):
        load_job([], [parse_setting(setting)])


def test_load_job_job_file_with_tables_raises():
    with pytest.raises(InputError, match="one job file or tables, not both"):
        load_job([Path("a.toml"), Path("t.csv")])


def test_apply_scoring_settings_accepts_only_reader_and_compute_keys():
    job = load_job_text(DATA_SECTION + 'id = "hash"')
    settings = [parse_setting("data.sheet=March"), parse_setting("compute.cores=1")]
    actual = apply_scoring_settings(job.data, settings)
    assert (actual.data.sheet, actual.data.id, actual.compute.cores) == ("March", "hash", 1)
    with pytest.raises(InputError, match="cannot be set here"):
        apply_scoring_settings(job.data, [parse_setting("costs.miss=1")])
