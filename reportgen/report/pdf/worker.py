"""The rendering subprocess of `ReportRenderer`.

It reads pickled (record_json, attachments, font) requests from standard input and writes pickled responses
to standard output: first None, once ready, then the reports or a ReportgenError for each request.
"""

import gc
import json
import logging
import os
import pickle
import sys
import threading
import traceback
from queue import SimpleQueue
from typing import IO

from reportgen.exceptions import MachineError, ReportgenError

# Lazy, so that the watchdog starts first and Fontconfig loads before matplotlib.
lazy from reportgen.report.builder import build_reports, warm_caches
lazy from reportgen.report.pdf.client import RenderedReports
lazy from reportgen.report.pdf.fallback_fonts import FontFace
lazy from reportgen.report.pdf.fonts import use_bundled_fonts
lazy from reportgen.report.pdf.writer import PdfWriter

MISSING_PANGO_MESSAGE = """The PDF needs the Pango library, which could not be loaded. Install it with one of:
  Debian, Ubuntu:  sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0
  Fedora:          sudo dnf install pango
  macOS:           brew install pango"""

type RequestQueue = SimpleQueue[tuple[bytes, dict[str, bytes], FontFace | None]]


def _read_requests(requests: RequestQueue) -> None:
    """Queue requests until standard input closes, then exit.

    This is the watchdog: the kernel closes the pipe when the parent dies, even by SIGKILL.
    """
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _send_response(responses: IO[bytes], response: object) -> None:
    pickle.dump(response, responses)
    responses.flush()


def _wrap_current_exception() -> ReportgenError:
    return ReportgenError(f"The report could not be rendered.\n{traceback.format_exc()}")


def _render_request(
    writer: PdfWriter, record_json: bytes, attachments: dict[str, bytes], font: FontFace | None
) -> RenderedReports:
    """Without `font`, the record's `report.font` is matched against installed fonts, and never opened."""
    writer.preferred_font = font or json.loads(record_json)["job"]["report"].get("font")
    reports = build_reports(record_json, attachments, writer)
    return reports._replace(needs_system_fonts=writer.needs_system_fonts)


def _handle_requests(requests: RequestQueue, responses: IO[bytes]) -> None:
    try:
        with use_bundled_fonts():
            writer = PdfWriter()  # Imports WeasyPrint, which loads Pango.
    except OSError as error:
        raise MachineError(f"{MISSING_PANGO_MESSAGE}\n({error})") from error
    _send_response(responses, None)

    warm_caches(writer)
    gc.freeze()
    while True:
        request = requests.get()
        try:
            _send_response(responses, _render_request(writer, *request))
        except Exception:
            _send_response(responses, _wrap_current_exception())
        gc.collect()


def main() -> None:
    gc.disable()  # Layout allocates many small objects, all of which live until it ends.
    responses = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A library's print must not corrupt the responses.
    logging.basicConfig(level=logging.WARNING, format="%(name)s: %(message)s")
    requests: RequestQueue = SimpleQueue()
    threading.Thread(target=_read_requests, args=(requests,), daemon=True).start()
    try:
        _handle_requests(requests, responses)
    except MachineError as error:
        _send_response(responses, error)
    except Exception:
        _send_response(responses, _wrap_current_exception())
    os._exit(1)  # Interpreter shutdown would block on the reader thread's lock on standard input.


if __name__ == "__main__":
    main()
