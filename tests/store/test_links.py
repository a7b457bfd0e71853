import shutil

import pytest

from reportgen.schema.comparison import Recommendation
from reportgen.schema.dataset import SplitPins
from reportgen.store.ledger import RunAcceptedEntry, get_utc_now, lock_ledger
from reportgen.store.links import load_job_ledger
from reportgen.store.writer import RunWriter
from tests.compatibility.archive import extract_archive
from tests.history.nightly import read_links
from tests.store.test_writer import TEST_ROWS, complete_run


def publish_run(writer, detector="candidate", exit_code=0, *, has_baseline=False):
    with writer:
        writer.freeze_choice(b"choice", TEST_ROWS)
        writer.recommendation = Recommendation(detector=detector, reason="better")
        writer.has_baseline = has_baseline
        return complete_run(writer, exit_code).name


@pytest.mark.parametrize(
    ("detector", "exit_code", "is_moved"),
    [("candidate", 0, True), ("existing", 0, True), ("baseline", 0, False), ("none", 0, False)]
    + [("candidate", code, False) for code in (3, 4)],
)
def test_publish_run_recommendation_and_exit_code_decide_champion(tmp_path, detector, exit_code, is_moved):
    names = publish_run(RunWriter(tmp_path)), publish_run(RunWriter(tmp_path), detector, exit_code)
    assert read_links(tmp_path)["champion"] == names[is_moved]


@pytest.mark.parametrize("has_baseline", [False, True])
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_publish_run_concurrent_runs_never_replace_an_uncompared_champion(tmp_path, order, has_baseline):
    writers = sorted((RunWriter(tmp_path) for _ in range(2)), key=lambda writer: writer.name)
    for index in order:
        publish_run(writers[index], has_baseline=has_baseline)
    assert read_links(tmp_path)["champion"] == writers[order[0] if has_baseline else 1].name


def test_publish_run_approval_during_run_keeps_champion(tmp_path):
    name, writer = publish_run(RunWriter(tmp_path)), RunWriter(tmp_path)
    with lock_ledger(tmp_path / "ledger.jsonl") as ledger:
        details = {"by": "Analyst A", "reason": None, "record": "", "entries": ""}
        ledger.append_entry(
            RunAcceptedEntry(previous=ledger.head_hash, time=get_utc_now(), run=name, **details)
        )
    publish_run(writer)
    assert read_links(tmp_path)["champion"] == name


def test_load_job_ledger_lost_or_wrong_links_are_restored(tmp_path):
    results = (("candidate", 0), ("baseline", 0), ("baseline", 3))
    names = [publish_run(RunWriter(tmp_path), *result) for result in results]
    for name in ("champion", "latest-passed", "latest"):
        (tmp_path / name).unlink()
    (tmp_path / "champion").symlink_to(names[2])
    (tmp_path / "latest").write_text(names[0])
    load_job_ledger(tmp_path)
    assert read_links(tmp_path) == dict(zip(("champion", "latest-passed", "latest"), names, strict=True))


def test_load_job_ledger_link_to_archived_run_is_kept(tmp_path):
    job_directory = tmp_path / "job"
    archived = (job_directory / publish_run(RunWriter(job_directory))).rename(tmp_path / "archived")
    (job_directory / "champion").unlink()
    (job_directory / "champion").symlink_to(archived)
    load_job_ledger(job_directory)
    assert (job_directory / "champion").resolve() == archived


def test_load_job_ledger_interrupted_publication_is_completed(tmp_path):
    name = publish_run(RunWriter(tmp_path))
    (tmp_path / name).rename(tmp_path / f".{name}")
    load_job_ledger(tmp_path)
    assert (tmp_path / "champion" / "record.json").is_file()


@pytest.mark.parametrize("is_first_run_deleted", [False, True])
def test_load_job_ledger_format_1_ledger_restores_links(tmp_path, is_first_run_deleted):
    source = extract_archive() / "output/nightly-py315"
    directory = shutil.copytree(source, tmp_path / "job", ignore=shutil.ignore_patterns("latest*"))
    first, second = sorted(directory.glob("2*"))  # The second was not better than the first.
    if is_first_run_deleted:
        shutil.rmtree(first)
    load_job_ledger(directory)
    assert read_links(directory) == read_links(source) | {
        "champion": (first, second)[is_first_run_deleted].name
    }


def test_run_writer_split_pins_are_the_latest_frozen_ones(tmp_path):
    pins = [SplitPins(job_keys={}, hashed_columns={name: "number"}) for name in "ab"]
    assert RunWriter(tmp_path).split_pins is None
    for item in (*pins, None):
        with RunWriter(tmp_path) as writer:
            writer.freeze_choice(b"choice", TEST_ROWS, item)
    assert RunWriter(tmp_path).split_pins == pins[1]
