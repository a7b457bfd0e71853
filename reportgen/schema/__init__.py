"""Pydantic models of the job file and the run record, and the migrations between record formats."""

lazy from reportgen.schema.base import FrozenModel
lazy from reportgen.schema.job import Job
lazy from reportgen.schema.record import Record

__all__ = ["FrozenModel", "Job", "Record"]
