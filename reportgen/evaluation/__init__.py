"""Evaluation of the frozen choice on test rows: metrics, workload, error analysis, comparisons and gate."""

lazy from reportgen.evaluation.evaluator import evaluate_scores
lazy from reportgen.evaluation.predict import BaselineInputs, EvaluationOutput, evaluate_detector

__all__ = ["BaselineInputs", "EvaluationOutput", "evaluate_detector", "evaluate_scores"]
