"""The report's figures. Each `build_*_figure` returns a `Figure` whose title states its finding, or None."""

lazy from reportgen.report.plots.style import render_svg

__all__ = ["render_svg"]
