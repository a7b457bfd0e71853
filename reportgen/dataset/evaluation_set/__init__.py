"""Turns new labelled tables into the test rows of a stored detector. Nothing is fitted or split.

`columns` decides which of the run's roles apply, `labels` applies its label coding, `seen_rows` finds the
rows that it was trained or selected on, and `builder` assembles and checks the `Dataset`.
"""

lazy from reportgen.dataset.evaluation_set.loader import EvaluationSet, load_evaluation_set
lazy from reportgen.dataset.evaluation_set.seen_rows import SeenHashes

__all__ = ["EvaluationSet", "SeenHashes", "load_evaluation_set"]
