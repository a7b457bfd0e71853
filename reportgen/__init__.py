"""Evaluate an attack detector and report what it misses, what it costs and how many analysts it needs."""

import logging

from reportgen.exceptions import InputError, MachineError, ReportgenError
lazy from reportgen.api import evaluate, load, run

__all__ = ["InputError", "MachineError", "ReportgenError", "evaluate", "load", "run"]

# Without a handler, logging.lastResort would print warnings in a program that has not configured logging.
logging.getLogger(__name__).addHandler(logging.NullHandler())
