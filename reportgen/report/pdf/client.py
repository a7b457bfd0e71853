"""The client of the rendering subprocess, whose slow imports overlap with the caller's work."""

import logging
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Any, NamedTuple, Self, cast

from reportgen.exceptions import MachineError, ReportgenError
from reportgen.formatting import escape_non_printing
lazy from reportgen.report.pdf.fallback_fonts import FontFace, resolve_font

logger = logging.getLogger(__name__)

# -P keeps the working directory out of sys.path.
WORKER_COMMAND = (sys.executable, "-P", "-m", "reportgen.report.pdf.worker")
WORKER_ENVIRONMENT = {"MPLBACKEND": "svg", "OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
LOG_DRAIN_TIMEOUT_SECONDS = 2


class RenderedReports(NamedTuple):
    html: bytes
    pdf: bytes
    needs_system_fonts: bool = False  # The text and layout of `pdf` depend on the machine's fonts.


class ReportRenderer:
    """Starts the worker process, which exits with the `with` block or when this process dies.

    Each line of the worker's standard error is logged as a warning.
    """

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            WORKER_COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | WORKER_ENVIRONMENT,
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._responses = cast(IO[bytes], self._process.stdout)
        self._is_ready = False
        self._font: FontFace | None = None
        self._log_thread = threading.Thread(target=_log_lines, args=(self._process.stderr,), daemon=True)
        self._log_thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._process.kill()
        with suppress(BrokenPipeError):
            self._requests.close()
        self._responses.close()
        self._wait_for_exit()

    def wait_until_ready(self) -> None:
        """Block until the worker has loaded Pango. Raise MachineError with install commands on failure."""
        if not self._is_ready:
            self._read_response()
            self._is_ready = True

    def select_font(self, setting: str) -> None:
        """Use the path or family `setting` for `report.font`, since a record holds no directory.

        Raise InputError if the font is missing or cannot be embedded.
        """
        self._font = resolve_font(setting)

    def render_reports(self, record_json: bytes, attachments: dict[str, bytes]) -> RenderedReports:
        """Render `record_json`, of any supported format. `attachments` maps file names to embedded bytes."""
        self.wait_until_ready()
        with suppress(BrokenPipeError):  # _read_response reports a dead worker.
            pickle.dump((record_json, attachments, self._font), self._requests)
            self._requests.flush()
        return RenderedReports(*self._read_response())

    def _read_response(self) -> Any:
        try:
            response = pickle.load(self._responses)
        except EOFError, pickle.UnpicklingError:
            raise MachineError(
                f"The report rendering process exited with status {self._wait_for_exit()}. "
                "The machine may have run out of memory; --verbose prints the process's errors."
            ) from None
        if isinstance(response, ReportgenError):
            raise response
        return response

    def _wait_for_exit(self) -> int:
        status = self._process.wait()
        # A child of the worker, such as matplotlib's fc-list, may still hold the pipe open.
        self._log_thread.join(LOG_DRAIN_TIMEOUT_SECONDS)
        return status


def _log_lines(stream: IO[bytes]) -> None:
    with stream:
        for line in stream:
            logger.warning("%s", escape_non_printing(line.decode(errors="replace").rstrip()))
