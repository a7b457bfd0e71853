"""The command-line interface. `main` is the entry point of the `reportgen` executable."""

lazy from reportgen.cli.commands import main

__all__ = ["main"]
