"""Run time of the other commands, each file format, multiclass jobs and the widest table."""

import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.markdown import ResultRow
from benchmarks.paths import RUNS_DIRECTORY, WORK_DIRECTORY
from benchmarks.reportgen_runner import EXECUTABLE, measure_command, measure_job
from benchmarks.scale import generate_flow_table

FORMAT_ROW_COUNT = 50_000
HISTORY_RUN_COUNT = 1000
REPEAT_COUNT = 3


def _write_format_tables() -> list[Path]:
    """Write one synthetic table in each input format, unless the files exist, and return their paths."""
    directory, table = WORK_DIRECTORY / "formats", generate_flow_table(FORMAT_ROW_COUNT, 20)
    if not (directory / "table.xlsx").exists():
        directory.mkdir(parents=True, exist_ok=True)
        for name in ("table.csv", "table.csv.gz"):
            table.to_csv(directory / name, index=False)
        with zipfile.ZipFile(directory / "table.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(directory / "table.csv", "table.csv")
        table.to_parquet(directory / "table.parquet")
        table.to_json(directory / "table.jsonl", orient="records", lines=True)
        arff_types = ["string"] * 2 + ["numeric"] * (table.shape[1] - 2)
        attributes = "".join(
            f"@attribute {name} {arff_type}\n" for name, arff_type in zip(table, arff_types, strict=True)
        )
        (directory / "table.arff").write_text(
            f"@relation t\n{attributes}@data\n{table.to_csv(index=False, header=False)}"
        )
        zeek_log = "#separator \\x09\n#fields\t" + table.to_csv(index=False, sep="\t")
        (directory / "table.log").write_text(zeek_log)
        table.to_excel(directory / "table.xlsx", index=False)
    return sorted(directory.iterdir())


def _create_history(run_directory: Path) -> Path:
    """Return a job directory with HISTORY_RUN_COUNT copies of the record in `run_directory`."""
    job_directory = RUNS_DIRECTORY / "history"
    for index in range(HISTORY_RUN_COUNT):
        (copy := job_directory / f"{run_directory.name[:-8]}{index:08x}").mkdir(parents=True, exist_ok=True)
        shutil.copy(run_directory / "record.json", copy)
    return job_directory


def run_suite(data_directory: Path) -> Iterator[ResultRow]:
    clamp = data_directory / "clamp/ClaMP_Integrated-5184.csv"
    first_run, second_run = (
        measure_job(clamp, "--label", "class", "--set", f"seed={seed}")[1] for seed in (1, 2)
    )
    (invalid_job := WORK_DIRECTORY / "invalid.toml").write_text("[costs]\nmis = 1\n")
    commands: dict[str, list[object]] = {
        "`--help`": ["--help"],
        "A mistyped job file": ["run", invalid_job],
        "`verify`, ClaMP": ["verify", first_run],
        "`verify`, ClaMP's PDF": ["verify", first_run / "report.pdf"],
        "`verify --data`, ClaMP": ["verify", first_run, "--data"],
        "`render`, ClaMP": ["render", first_run, "--output", RUNS_DIRECTORY / "rendered"],
        "`score`, ClaMP's 5,210 rows": ["score", first_run, clamp],
        "`compare`": ["compare", first_run, second_run],
        f"`history`, {HISTORY_RUN_COUNT:,} runs": ["history", _create_history(first_run)],
    }
    for name, arguments in commands.items():
        exit_code = 2 if invalid_job in arguments else 0
        seconds = median(
            measure_command(EXECUTABLE, *arguments, expected_exit_code=exit_code).seconds
            for _ in range(REPEAT_COUNT)
        )
        yield {"Task": name, "Time": f"{seconds:.2f} s"}
    malmem = data_directory / "malmem2022/malmem2022_slice.csv.gz"
    ransomware = data_directory / "ransomware/RansomwareData.zip"
    jobs: dict[str, list[object]] = {
        "The demo": [],
        "ClaMP, all ten models": [clamp, "--label", "class", "--set", "models.candidates=all"],
        "MalMem, 4 classes": [malmem, "--label", "label_L2", "--set", "data.benign=Benign"],
        "MalMem, 16 classes": [malmem, "--label", "label_L3", "--set", "data.benign=Benign"],
        "Ransomware, 30,970 columns": [ransomware, "--label", "2", "--set", "data.header=false"],
    }
    for path in _write_format_tables():
        jobs[f"{FORMAT_ROW_COUNT:,} × 20, `{path.name}`"] = [path, "--label", "label"]
    for name, arguments in jobs.items():
        yield {"Task": name, "Time": f"{measure_job(*arguments)[0].seconds:.1f} s"}
