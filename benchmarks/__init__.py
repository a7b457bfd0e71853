"""Benchmark suites: run time, memory, detection cost and statistical guarantees. See docs/benchmarks.md."""
