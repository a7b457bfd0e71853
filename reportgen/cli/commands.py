"""The commands.

Imports are lazy for two reasons: --help and job file errors load no numerical library, and the renderer
subprocess starts before the slow imports, so that its own imports run concurrently.
"""

from pathlib import Path
from typing import Annotated
lazy import shlex
lazy from importlib import metadata

import typer

from reportgen.cli.options import (
    JsonOption,
    LabelOption,
    NegativeOption,
    PositiveOption,
    QuietOption,
    RunArgument,
    RunDirectoryArgument,
    SettingsOption,
    TablesArgument,
    VerboseOption,
    list_overrides,
)
from reportgen.cli.runner import CommandOutput, run_process
from reportgen.console import open_progress_reporter, print_stderr, print_stdout
lazy from reportgen.cli.output import build_run_payload
lazy from reportgen.cli.rendering import render_run
lazy from reportgen.cli.scoring import open_scorer
lazy from reportgen.cli.summary import format_run_summary
lazy from reportgen.config.loader import load_job
lazy from reportgen.history.acceptance import accept_run
lazy from reportgen.history.compare import compare_runs
lazy from reportgen.history.listing import read_history
lazy from reportgen.history.trend_page import write_trend_page
lazy from reportgen.inference.csv_output import write_scores
lazy from reportgen.inference.sampling import write_sample
lazy from reportgen.pipeline.evaluation_job import load_evaluation_job
lazy from reportgen.pipeline.evaluation_runner import run_evaluation
lazy from reportgen.pipeline.runner import Run, run_job
lazy from reportgen.pipeline.source_run import FrozenRun
lazy from reportgen.report.pdf.client import ReportRenderer
lazy from reportgen.scaffold.job_file import write_job_file
lazy from reportgen.verification.verifier import verify_run

app = typer.Typer(
    help="Evaluate an attack detector: what it misses, what it costs and how many analysts it needs.",
    epilog="Exit codes: 0 success; 1 internal or environment error; 2 invalid input; "
    "3 a gate condition or a check failed; 4 it was undecided.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print_stdout([f"reportgen {metadata.version('reportgen')}"])
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command("run")
def execute_run(
    sources: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE", help="A job file, or tables. Default: the demo.")
    ] = None,
    label: LabelOption = None,
    positive: PositiveOption = None,
    negative: NegativeOption = None,
    test: Annotated[list[Path] | None, typer.Option(metavar="TABLE", help="An external test set.")] = None,
    settings: SettingsOption = None,
    output: Annotated[Path, typer.Option(metavar="DIR", help="The output directory.")] = Path("output"),
    as_json: JsonOption = False,
    quiet: QuietOption = False,
    verbose: VerboseOption = False,
) -> CommandOutput:
    """Train, select and evaluate a detector, and write the report."""
    job = load_job(
        sources or [], list_overrides(settings, label=label, positive=positive, negative=negative, test=test)
    )
    with ReportRenderer() as renderer, open_progress_reporter(quiet=quiet) as progress:
        run = run_job(job, output, renderer, progress, classifiers={})
    return _report_run(run, as_json=as_json, quiet=quiet)


@app.command("evaluate")
def execute_evaluate(
    run_path: RunDirectoryArgument,
    sources: Annotated[list[Path], typer.Argument(metavar="TABLE", help="Labelled tables, or a job file.")],
    label: LabelOption = None,
    positive: PositiveOption = None,
    negative: NegativeOption = None,
    settings: SettingsOption = None,
    output: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The output directory. Default: that of RUN.")
    ] = None,
    as_json: JsonOption = False,
    quiet: QuietOption = False,
    verbose: VerboseOption = False,
) -> CommandOutput:
    """Test a run's detector on new labelled rows, and write the report."""
    overrides = list_overrides(settings, label=label, positive=positive, negative=negative)
    with ReportRenderer() as renderer, open_progress_reporter(quiet=quiet) as progress:
        source = FrozenRun.from_path(run_path)
        run = run_evaluation(
            source, load_evaluation_job(source, sources, overrides), output, renderer, progress
        )
    return _report_run(run, as_json=as_json, quiet=quiet)


def _report_run(run: Run, *, as_json: bool, quiet: bool) -> CommandOutput:
    if run.exit_code or not quiet:
        print_stderr(*format_run_summary(run))
    return CommandOutput(build_run_payload(run) if as_json else {}, exit_code=run.exit_code)


@app.command("init")
def execute_init(
    tables: TablesArgument,
    label: LabelOption = None,
    positive: PositiveOption = None,
    negative: NegativeOption = None,
    member: Annotated[str | None, typer.Option(metavar="NAME", help="The zip archive member.")] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The workbook sheet.")] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="JOB.toml", help="Default: TABLE.toml in the working directory.")
    ] = None,
    as_json: JsonOption = False,
    verbose: VerboseOption = False,
) -> CommandOutput:
    """Write a commented job file for the given tables."""
    label_values = {"positive": positive or (), "negative": negative or ()}
    path = write_job_file(tables, output, label=label, member=member, sheet=sheet, **label_values)
    print_stderr(f"Wrote {path}. Check its guesses, then: reportgen run {shlex.quote(str(path))}")
    return CommandOutput({"job": str(path.absolute())})


@app.command("render")
def execute_render(
    run_path: RunArgument,
    output: Annotated[Path, typer.Option(metavar="DIR", help="The directory for both reports.")],
    as_json: JsonOption = False,
    verbose: VerboseOption = False,
) -> CommandOutput:
    """Regenerate a run's reports from its record."""
    with ReportRenderer() as renderer:
        pdf_path, html_path = render_run(run_path, output, renderer)
    print_stderr(f"Report: {pdf_path}")
    return CommandOutput({"run": str(run_path.resolve()), "pdf": str(pdf_path), "html": str(html_path)})


@app.command("verify")
def execute_verify(
    run_path: RunArgument,
    keys: Annotated[
        list[Path] | None,
        typer.Option(
            "--key", metavar="PUBLIC.pem", help="Require this key's signature on the run or an approval."
        ),
    ] = None,
    data: Annotated[bool, typer.Option("--data", help="Also check the inputs and the model.")] = False,
    inputs: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="The inputs' current location. Implies --data.")
    ] = None,
    as_json: JsonOption = False,
    verbose: VerboseOption = False,
) -> CommandOutput:
    """Check a run's hashes and recompute its metrics."""
    with ReportRenderer() as renderer:
        result = verify_run(run_path, renderer, keys or None, inputs or ([] if data else None))
    return CommandOutput(result.to_dict(), result.format_lines(), result.exit_code)


@app.command("accept")
def execute_accept(
    run_path: RunDirectoryArgument,
    by: Annotated[str, typer.Option(metavar="NAME", help="The person who accepts the run.")],
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why it is accepted.")] = None,
    key: Annotated[Path | None, typer.Option(metavar="PRIVATE.pem", help="Sign the approval.")] = None,
    as_json: JsonOption = False,
    verbose: VerboseOption = False,
) -> CommandOutput:
    """Make a run's detector the champion, and record the approval."""
    acceptance = accept_run(run_path, by=by, reason=reason, key_path=key)
    return CommandOutput(acceptance.to_dict(), acceptance.format_lines())


@app.command("compare")
def execute_compare(
    before: RunArgument, after: RunArgument, as_json: JsonOption = False, verbose: VerboseOption = False
) -> CommandOutput:
    """List the changes between two runs, with their significance."""
    comparison = compare_runs(before, after)
    return CommandOutput(comparison.to_dict(), comparison.format_lines())


@app.command("history")
def execute_history(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A job directory, or its parent.")],
    output: Annotated[
        Path | None, typer.Option(metavar="PAGE.html", help="Default: DIR/history.html.")
    ] = None,
    as_json: JsonOption = False,
    verbose: VerboseOption = False,
) -> CommandOutput:
    """List the runs in a directory and write a trend page."""
    histories = read_history(directory)
    page_path = write_trend_page(histories, output or directory / "history.html")
    runs = [run for history in histories for run in history.to_dicts()]
    lines = [line for history in histories for line in history.format_lines()]
    return CommandOutput({"page": str(page_path), "runs": runs}, [*lines, f"Trend page: {page_path}"])


@app.command("score")
def execute_score(
    run_path: RunDirectoryArgument,
    tables: TablesArgument,
    output: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Default: standard output.")] = None,
    settings: SettingsOption = None,
    verbose: VerboseOption = False,
) -> CommandOutput:
    """Apply a run's detector to new rows, and write CSV."""
    write_scores(open_scorer(run_path, list_overrides(settings)), tables, output)
    return CommandOutput({})


@app.command("sample")
def execute_sample(
    run_path: RunDirectoryArgument,
    tables: TablesArgument,
    size: Annotated[int, typer.Option(metavar="N", help="The number of rows, or cases, to label.")],
    output: Annotated[Path, typer.Option(metavar="FILE.csv", help="The file for the drawn rows.")],
    seed: Annotated[int | None, typer.Option(metavar="N", help="Default: the run's seed.")] = None,
    settings: SettingsOption = None,
    as_json: JsonOption = False,
    verbose: VerboseOption = False,
) -> CommandOutput:
    """Draw the production rows to label, with their weights."""
    summary = write_sample(open_scorer(run_path, list_overrides(settings)), tables, size, output, seed)
    return CommandOutput(summary.to_dict(), summary.format_lines())


def main() -> None:
    run_process(app)
