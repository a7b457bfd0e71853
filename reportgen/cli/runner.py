"""Runs a command as a process: exit code, output streams, error reporting and signal handling."""

import atexit
import errno
import gc
import io
import json
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from contextlib import nullcontext, redirect_stdout, suppress
from typing import Any, NamedTuple, NoReturn

import typer

from reportgen.console import print_stderr, print_stdout
from reportgen.exceptions import ReportgenError

SIGNAL_EXIT_OFFSET = 128  # A shell reports termination by signal N as exit code 128 + N.


class CommandOutput(NamedTuple):
    """A command's result. Stdout receives `payload` with --json, and `lines` without it."""

    payload: dict[str, Any]
    lines: Sequence[str] = ()
    exit_code: int = 0


class SignalInterrupt(BaseException):
    """Raised by the signal handler, so that stack unwinding removes an unpublished run."""

    def __init__(self, signal_number: int) -> None:
        self.signal = signal.Signals(signal_number)


def run_process(app: typer.Typer) -> NoReturn:
    """Configure the process, execute the command in `sys.argv` and exit."""
    # The ML libraries create about a million long-lived objects on import, which the GC would rescan.
    gc.set_threshold(100_000, 20, 20)
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(signal_number) != signal.SIG_IGN:  # nohup ignores SIGHUP.
            signal.signal(signal_number, _handle_signal)
    _restore_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    exit_code = 1
    # Registered before the libraries' handlers, so it runs after them and skips only deallocation.
    atexit.register(lambda: os._exit(exit_code))
    exit_code = execute_command(app, sys.argv[1:])
    if exit_code > SIGNAL_EXIT_OFFSET:
        # Shells and systemd expect termination by the signal itself. This also avoids joining threads.
        signal.signal(exit_code - SIGNAL_EXIT_OFFSET, signal.SIG_DFL)
        signal.raise_signal(exit_code - SIGNAL_EXIT_OFFSET)
    sys.exit(exit_code)


def _restore_closed_streams() -> None:
    """Occupy each closed standard descriptor, which the next opened file would otherwise take.

    Stdout is opened read-only, so that writing a result to it still fails.
    """
    for name, flags in (("stdin", os.O_RDONLY), ("stdout", os.O_RDONLY), ("stderr", os.O_WRONLY)):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, flags)  # The lowest free descriptor.
            os.set_inheritable(descriptor, True)
            mode = "r" if name == "stdin" else "w"
            setattr(sys, name, os.fdopen(descriptor, mode, encoding="utf-8", errors="backslashreplace"))


def execute_command(app: typer.Typer, arguments: list[str]) -> int:
    """Execute a command, print its output or error, and return its exit code."""
    as_json = "--json" in arguments and not {"-h", "--help"} & set(arguments)
    # With --json, stdout must contain exactly one object, so library output is redirected.
    with redirect_stdout(sys.stderr) if as_json else nullcontext():
        output = _invoke_app(app, arguments)
    try:
        if as_json:
            print(json.dumps({**output.payload, "exit_code": output.exit_code}))
        elif output.lines:
            print_stdout(output.lines)
        sys.stdout.flush()
    except OSError as error:
        return output.exit_code or _report_error(error).exit_code
    return output.exit_code


def _invoke_app(app: typer.Typer, arguments: list[str]) -> CommandOutput:
    try:
        result = app(arguments or ["--help"], prog_name="reportgen", standalone_mode=False)
    except (Exception, SignalInterrupt) as error:
        return _report_error(error)
    if isinstance(result, CommandOutput):
        return result
    return CommandOutput({}, exit_code=result if arguments else 2)  # --help and --version return a code.


def _report_error(error: BaseException) -> CommandOutput:
    message, exit_code = _describe_error(error)
    if not isinstance(error, BrokenPipeError):  # A consumer such as `head` closed the pipe on purpose.
        print_stderr(*f"Error: {message}".split("\n"))
    return CommandOutput({"run": None, "error": message}, exit_code=exit_code)


def _describe_error(error: BaseException) -> tuple[str, int]:
    """Return (message, exit code). For an unexpected exception, also print the traceback."""
    match error:
        case ReportgenError():
            return str(error), error.exit_code
        case typer.TyperException():
            command = getattr(getattr(error, "ctx", None), "command_path", "reportgen")
            return f"{error.format_message()}\nSee `{command} --help`.", error.exit_code
        case SignalInterrupt():
            return f"Stopped by {error.signal.name}.", SIGNAL_EXIT_OFFSET + error.signal
        case MemoryError():
            return "Out of memory. Free memory, or use fewer rows or columns.", 1
        case OSError(errno=errno.EBADF, filename=None):
            return "Standard output is closed. Redirect it to a file, or to /dev/null.", 1
        case OSError() if error.strerror:
            return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}.", 1
    with suppress(OSError):
        print_stderr(*"".join(traceback.format_exception(error)).splitlines())
    return f"Internal error in reportgen; please report it with the traceback above. {error!r}", 1


def _handle_signal(signal_number: int, _frame: object) -> NoReturn:
    signal.signal(signal_number, signal.SIG_DFL)  # A second signal terminates without cleanup.
    raise SignalInterrupt(signal_number)
