"""Generates a job file from the contents of tables, for `reportgen init`."""

lazy from reportgen.scaffold.job_file import generate_job_file, write_job_file

__all__ = ["generate_job_file", "write_job_file"]
