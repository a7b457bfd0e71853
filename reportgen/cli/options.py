"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from reportgen.console import capture_logging
lazy from reportgen.config.loader import Setting, parse_setting


def list_overrides(settings: list[str] | None, **data_options: object) -> list[Setting]:
    """Return the `--set` arguments, followed by the options that set the `data` key of their name."""
    overrides = [parse_setting(text) for text in settings or []]
    return overrides + [
        (("data", key), value) for key, value in data_options.items() if value not in (None, [])
    ]


def _configure_logging(context: typer.Context, verbose: bool) -> bool:
    """Capture log records and warnings until the command returns. Typer calls this for the default too."""
    context.find_root().with_resource(capture_logging(verbose=verbose))
    return verbose


RunArgument = Annotated[Path, typer.Argument(metavar="RUN", help="A run directory, or its PDF.")]
RunDirectoryArgument = Annotated[Path, typer.Argument(metavar="RUN", help="A run directory.")]
TablesArgument = Annotated[list[Path], typer.Argument(metavar="TABLE", help="Files, or quoted globs.")]
LabelOption = Annotated[str | None, typer.Option(metavar="COLUMN", help="The label column.")]
PositiveOption = Annotated[list[str] | None, typer.Option(metavar="VALUE", help="A label that means attack.")]
NegativeOption = Annotated[list[str] | None, typer.Option(metavar="VALUE", help="A label that means benign.")]
SettingsOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a job file key.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object on standard output.")]
QuietOption = Annotated[bool, typer.Option("--quiet", help="Print nothing if the exit code is 0.")]
VerboseOption = Annotated[
    bool,
    typer.Option("--verbose", callback=_configure_logging, help="Print log records and library warnings."),
]
