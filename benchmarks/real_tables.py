"""Run the example jobs in data/ and print the table of docs/results.md.

python -m benchmarks.real_tables [JOB_NAME]...
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.markdown import ResultRow, print_table
from reportgen.formatting import format_percent

EXAMPLES_DIRECTORY = Path(__file__).resolve().parents[1] / "data"
EVALUATED_JOBS = {"kronodroid_2020": "kronodroid_2019"}  # Each evaluation job, and the job that it evaluates.
PUBLISHED_EXIT_CODES = (0, 3, 4)  # A failed or undecided gate still publishes a run.


def format_interval(interval: dict[str, float] | None) -> str:
    if interval is None:
        return ""
    value, low, high = (format_percent(interval[key]) for key in ("value", "low", "high"))
    return f"{value} ({low} to {high})"


def format_record(record: dict[str, Any]) -> ResultRow:
    data, test = record["data"], record["test"]
    binary_metrics, class_metrics = test["chosen"] or {}, test["class_report"] or {}
    development_row_count = 0 if record["monitoring"] else data["development"]["rows"]
    return {
        "Rows read": f"{data['rows_read']:,}",
        "Rows used": f"{development_row_count + data['test']['rows']:,}",
        "Features": f"{len(data['features']):,}",
        "Split": data["split"],
        "Model": record["choice"]["model"],
        "Recall": format_interval(binary_metrics.get("recall")),
        "False-positive rate": format_interval(binary_metrics.get("fpr")),
        "ROC AUC": "" if test["roc_auc"] is None else f"{test['roc_auc']:.5f}",
        "Class accuracy": format_interval(class_metrics.get("accuracy")),
    }


def run_examples(names: list[str], output_directory: str, errors: list[str]) -> Iterator[ResultRow]:
    """Yield a row for each job in `names` that publishes a run, and append a line to `errors` for others."""
    for name in names:
        job_file = str(EXAMPLES_DIRECTORY / f"{name}.toml")
        source_name = EVALUATED_JOBS.get(name)
        action = ["evaluate", f"{output_directory}/{source_name}/latest"] if source_name else ["run"]
        options = ["--output", output_directory, "--json", "--quiet"]
        command = [sys.executable, "-m", "reportgen", *action, job_file, *options]
        process = subprocess.run(command, capture_output=True, text=True, check=False)
        if process.returncode not in PUBLISHED_EXIT_CODES:
            errors.append(f"- `{name}`, exit code {process.returncode}: {process.stderr.strip()}")
            continue
        record = json.loads((Path(json.loads(process.stdout)["run"]) / "record.json").read_text())
        yield {"Job": f"`{name}`", **format_record(record)}


def main() -> None:
    names = sys.argv[1:] or sorted(path.stem for path in EXAMPLES_DIRECTORY.glob("*.toml"))
    errors: list[str] = []
    with tempfile.TemporaryDirectory() as output_directory:
        print_table(run_examples(names, output_directory, errors))
    print("", *errors, sep="\n")


if __name__ == "__main__":
    main()
