"""Terminal output: messages, log records and progress. Non-printing characters are always escaped."""

import logging
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

lazy import rich.console
lazy import rich.progress

from reportgen.formatting import NO_BREAK_SPACE, escape_non_printing


def print_stderr(*lines: str) -> None:
    """Print a message. OSError is ignored, so that a closed or full log file does not abort a run."""
    with suppress(OSError):
        print(_escape_lines(lines), file=sys.stderr, flush=True)


def print_stdout(lines: Sequence[str]) -> None:
    """Print a command's result."""
    print(_escape_lines(lines))


def align_columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return one line per row, with cells left-justified to the width of their column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]


def _escape_lines(lines: Sequence[str]) -> str:
    return "\n".join(escape_non_printing(line.replace(NO_BREAK_SPACE, " ")) for line in lines)


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            message = self.format(record)
        except Exception:
            self.handleError(record)
        else:
            # The prefix on every line keeps a newline in user text from imitating another message.
            print_stderr(*(f"{record.levelname} {record.name}: {line}" for line in message.splitlines()))


@contextmanager
def capture_logging(*, verbose: bool) -> Iterator[None]:
    """Route all log records and Python warnings to stderr if `verbose`, and discard them otherwise.

    With `verbose`, reportgen logs at DEBUG level; libraries keep the root logger's level.
    """
    root_logger, package_logger = logging.getLogger(), logging.getLogger("reportgen")
    handler = _StderrHandler() if verbose else logging.NullHandler()
    previous_level = package_logger.level
    root_logger.addHandler(handler)
    package_logger.setLevel(logging.DEBUG if verbose else previous_level)
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        package_logger.setLevel(previous_level)
        root_logger.removeHandler(handler)


class ProgressReporter:
    """Receives a run's progress events. This base class prints nothing."""

    def start_stage(self, name: str) -> None:
        """End the current stage and start the stage `name`."""

    def update_progress(self, completed_count: int, total_count: int | None = None) -> None:
        """Report `completed_count` of the current stage's `total_count` steps (None: unknown)."""


class LineProgressReporter(ProgressReporter):
    """Prints one line per stage, and a heartbeat line during a long stage. Suitable for log files."""

    HEARTBEAT_SECONDS = 30

    def __init__(self) -> None:
        self._start_time = self._last_output_time = time.monotonic()

    def start_stage(self, name: str) -> None:
        self._print_line(name)

    def update_progress(self, completed_count: int, total_count: int | None = None) -> None:
        if time.monotonic() - self._last_output_time >= self.HEARTBEAT_SECONDS:
            total = "" if total_count is None else f" of {total_count:,}"
            self._print_line(f"  {completed_count:,}{total} done")

    def _print_line(self, text: str) -> None:
        self._last_output_time = time.monotonic()
        print_stderr(f"[{self._last_output_time - self._start_time:6.1f} s] {text}")


class BarProgressReporter(ProgressReporter):
    """Draws one progress bar per stage on a terminal."""

    def __init__(self) -> None:
        self.display = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.TimeElapsedColumn(),
            console=rich.console.Console(stderr=True),
            refresh_per_second=5,
            redirect_stdout=False,
        )

    def start_stage(self, name: str) -> None:
        self.finish_stage()
        self.display.add_task(name, total=None)

    def update_progress(self, completed_count: int, total_count: int | None = None) -> None:
        self.display.update(self.display.task_ids[-1], completed=completed_count, total=total_count)

    def finish_stage(self) -> None:
        if self.display.task_ids:
            self.update_progress(1, 1)


@contextmanager
def open_progress_reporter(*, quiet: bool) -> Iterator[ProgressReporter]:
    """Yield a silent reporter if `quiet`; otherwise bars if stderr is a terminal, and lines if it is not."""
    if quiet or not sys.stderr.isatty():
        yield ProgressReporter() if quiet else LineProgressReporter()
        return
    reporter = BarProgressReporter()
    with reporter.display:
        yield reporter
        reporter.finish_stage()
