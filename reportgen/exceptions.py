"""Exceptions that terminate a command, each with its exit code."""


class ReportgenError(Exception):
    """Base class of errors whose message is printed to the user without a traceback."""

    exit_code = 1


class MachineError(ReportgenError):
    """An environment failure: disk full, missing shared library or unreachable Dask scheduler.

    Exit code 1.
    """


class InputError(ReportgenError):
    """Invalid input data or configuration. Exit code 2.

    The message names the file, the column or key, the cause and the fix.
    """

    exit_code = 2
