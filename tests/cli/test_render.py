import shutil

from tests.factories import copy_run, get_shared_run
from tests.helpers import invoke_cli, invoke_verify


def test_render_reproduces_identical_bytes(tmp_path):
    run_directory = get_shared_run("signed")
    assert invoke_cli("render", run_directory, "--output", tmp_path / "again").exit_code == 0
    for name in ("report.pdf", "report.html"):
        assert (tmp_path / "again" / name).read_bytes() == (run_directory / name).read_bytes()


def test_render_with_record_only_reproduces_html(tmp_path):
    run_directory = get_shared_run("signed")
    shutil.copy(run_directory / "record.json", tmp_path)
    assert invoke_cli("render", tmp_path, "--output", tmp_path).exit_code == 0
    assert (tmp_path / "report.html").read_bytes() == (run_directory / "report.html").read_bytes()


def test_render_never_overwrites_run_or_input_pdf(tmp_path):
    run_directory = copy_run(get_shared_run("plain"), tmp_path)
    standalone_pdf = shutil.copy(run_directory / "report.pdf", tmp_path)
    for source, output in ((get_shared_run("signed"), run_directory), (standalone_pdf, tmp_path)):
        result = invoke_cli("render", source, "--output", output)
        assert result.exit_code == 2
        assert "overwritten" in result.stderr
    assert invoke_verify(run_directory).exit_code == 0
