"""Runs the scenarios in this process.

`python -m tests.report.gallery DIRECTORY [NAME...] [--pdf]` writes their reports to DIRECTORY.
"""

import argparse
import tempfile
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import NamedTuple

from reportgen.config.loader import load_job, parse_key
from reportgen.console import ProgressReporter
from reportgen.pipeline import run_job
from reportgen.pipeline.evaluation_job import load_evaluation_job
from reportgen.pipeline.evaluation_runner import run_evaluation
from reportgen.pipeline.experiment import InputFrames
from reportgen.pipeline.source_run import FrozenRun
from reportgen.report.builder import load_report_view, render_figures, render_html
from reportgen.report.pdf.client import RenderedReports, ReportRenderer
from tests.report.scenarios import SCENARIO_FACTORIES

BASE_SETTINGS = {
    "data.label": "label",
    "models.candidates": ["logistic"],
    "models.weights": [1],
    "compute.cores": 1,
}


class RenderRequest(NamedTuple):
    record_json: bytes
    attachments: dict


class RecordingRenderer:
    """Keeps the pipeline's last request and renders nothing."""

    def wait_until_ready(self):
        pass

    def render_reports(self, record_json, attachments):
        self.request = RenderRequest(record_json, attachments)
        return RenderedReports(b"", b"")


@cache
def run_scenario(name):
    """Run the scenario `name` in this process, and return the RenderRequest of its last run."""
    scenario, renderer = SCENARIO_FACTORIES[name](), RecordingRenderer()
    settings = {"name": name} | BASE_SETTINGS | scenario.settings
    earlier_frames = [] if scenario.earlier_frame is None else [scenario.earlier_frame]
    with tempfile.TemporaryDirectory(prefix="reportgen-gallery-") as output_directory:
        if scenario.production_frame is not None:
            settings["data.production"] = str(Path(output_directory, "production.parquet"))
            scenario.production_frame.to_parquet(settings["data.production"])
        overrides = [(parse_key(key), value) for key, value in settings.items()]
        job = load_job([], overrides, has_frame=True, classifiers=scenario.classifiers)
        for frame in (*earlier_frames, scenario.frame):
            inputs = {"frames": (frame, scenario.test_frame), "classifiers": scenario.classifiers}
            run = run_job(job, Path(output_directory), renderer, ProgressReporter(), **inputs)
        if scenario.evaluation_frame is not None:
            source, frames = FrozenRun.from_path(run.path), InputFrames(files=scenario.evaluation_frame)
            job = load_evaluation_job(source, [], [], has_frame=True)
            run_evaluation(source, job, None, renderer, ProgressReporter(), frames)
    return renderer.request


def write_reports(name, output_directory, renderer=None):
    """Write NAME.html and, with a `renderer`, NAME.pdf. Return the path of the last file written."""
    request, path = run_scenario(name), output_directory / f"{name}.html"
    if renderer is None:
        view = load_report_view(request.record_json)
        path.write_text(render_html(view, render_figures(view)), "utf-8")
        return path
    reports = renderer.render_reports(*request)
    path.write_bytes(reports.html)
    path.with_suffix(".pdf").write_bytes(reports.pdf)
    return path.with_suffix(".pdf")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("names", nargs="*", choices=SCENARIO_FACTORIES, metavar="NAME")
    parser.add_argument("--pdf", action="store_true", help="also render PDFs")
    arguments = parser.parse_intermixed_args()
    arguments.output_directory.mkdir(parents=True, exist_ok=True)
    with ReportRenderer() if arguments.pdf else nullcontext() as renderer:
        for name in arguments.names or SCENARIO_FACTORIES:
            print(write_reports(name, arguments.output_directory, renderer))


if __name__ == "__main__":
    main()
