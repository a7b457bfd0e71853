"""Selection of the model, class weight and threshold, from validation predictions only."""

lazy from reportgen.selection.ranking import screen_candidates, select_finalists
lazy from reportgen.selection.selector import select_detector
lazy from reportgen.selection.strategy import CostSelection, SelectionStrategy
lazy from reportgen.selection.textbook import TextbookSelection

__all__ = [
    "CostSelection",
    "SelectionStrategy",
    "TextbookSelection",
    "screen_candidates",
    "select_detector",
    "select_finalists",
]
