"""Streams the unlabelled rows of `data.production`, and reduces their scores to counts for the workload."""

lazy from reportgen.production.scoring import ProductionCounts, count_production_scores
lazy from reportgen.production.table import ProductionTable

__all__ = ["ProductionCounts", "ProductionTable", "count_production_scores"]
