"""The --json object of `run` and `evaluate`, and the figures that it shares with the terminal summary."""

from typing import Any

from reportgen.formatting import NO_BREAK_SPACE
from reportgen.history.key_metrics import KEY_METRICS, extract_key_metrics
from reportgen.pipeline.runner import Run
from reportgen.report.page_one.summary import summarize_decision
from reportgen.schema.metrics import ConfidenceInterval
from reportgen.schema.record import Record
from reportgen.store.layout import REPORT_HTML, REPORT_PDF

type Figures = dict[str, ConfidenceInterval]


def build_run_payload(run: Run) -> dict[str, Any]:
    """Return the --json object, without `exit_code`. Its keys are documented in docs/commands.md."""
    record, choice_keys = run.record, {"model", "weight", "threshold", "block_threshold", "status"}
    return {
        "run": str(run.path),
        "pdf": str(run.path / REPORT_PDF),
        "html": str(run.path / REPORT_HTML),
        "recommendation": {
            **record.recommendation.model_dump(),
            "headline": summarize_decision(record).headline.replace(NO_BREAK_SPACE, " "),
            "figures": _dump_figures(extract_recommended_figures(record)),
        },
        "choice": record.choice.model_dump(include=choice_keys),
        "figures": _dump_figures(extract_key_metrics(record)),
        **(
            {"monitoring": record.monitoring.model_dump(mode="json", exclude={"source": {"data"}})}
            if record.monitoring
            else {}
        ),
        "gate": record.gate.model_dump(),
        "warnings": [check.code for check in record.checks if check.result == "warned"],
    }


def extract_recommended_figures(record: Record) -> Figures:
    """Return the KEY_METRICS of the recommended detector; empty if there is none, or it was not scored."""
    match record.recommendation.detector, record.baseline:
        case "candidate", _:
            return extract_key_metrics(record)
        case "existing", _:
            option = next(option for option in record.options if option.key == "existing")
            values = {"recall": option.test.recall, "fpr": option.test.fpr}
            daily = option.daily
        case "baseline", baseline if baseline and baseline.comparison:
            reference = baseline.comparison.reference
            values = {key: getattr(reference.metrics, key, None) for key in ("recall", "fpr")}
            values["accuracy"], daily = reference.accuracy, reference.daily
        case _:
            return {}
    if daily:
        block_keys = ("blocks", "false_blocks") if daily.blocks.high else ()
        values |= {key: getattr(daily, key) for key in ("misses", "alerts", "analysts", "cost", *block_keys)}
    return {key: value for key in KEY_METRICS if (value := values.get(key))}


def _dump_figures(figures: Figures) -> dict[str, Any]:
    return {key: interval.model_dump() for key, interval in figures.items()}
