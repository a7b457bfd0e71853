"""Loads a job from a job file and overrides, and validates it before any training."""

lazy from reportgen.config.loader import apply_scoring_settings, load_job, parse_setting
lazy from reportgen.config.validation import validate_against_data, validate_settings

__all__ = [
    "apply_scoring_settings",
    "load_job",
    "parse_setting",
    "validate_against_data",
    "validate_settings",
]
