"""Applies a stored run's detector and decision policy to unlabelled rows, and draws those to label."""

lazy from reportgen.inference.csv_output import write_scores
lazy from reportgen.inference.sampling import write_sample
lazy from reportgen.inference.scorer import Scorer

__all__ = ["Scorer", "write_sample", "write_scores"]
