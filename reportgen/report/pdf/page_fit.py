"""Selects the parts of the decision section that fit on page one. Text is never shrunk.

Heights are estimated, in points, from the rules in print.css, so that a report is usually laid out once.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

lazy from weasyprint import Document

from reportgen.report.view import (
    Block,
    BlockGroup,
    BulletList,
    ConfusionMatrix,
    DailyFlow,
    DecisionPage,
    Figure,
    Heading,
    InlineElement,
    Note,
    PagePart,
    Paragraph,
    ReportView,
    RichText,
    Table,
    TableCell,
    flatten_text,
)

END_ANCHOR = "decision-end"
CONTENT_SIZE_BY_PAPER = {"A4": (504, 754), "Letter": (521, 704)}  # Width and height of page one.
BODY_SIZE, SMALL_SIZE, HEADLINE_SIZE, LINE_HEIGHT = 8.5, 8, 14.5, 1.32
CHARACTER_WIDTH, BOLD_CHARACTER_WIDTH = 0.525, 0.595  # Means for prose in DejaVu Sans, in ems.
HEADING_HEIGHT, TABLE_ROW_HEIGHT, MATRIX_HEIGHT, CHART_HEIGHT = 22.3, 14.8, 92, 99
STEP_INDENT, BULLET_INDENT, LOGO_WIDTH = 36, 10, 104
SAFETY_MARGIN = 2


@dataclass(frozen=True)
class PageFit:
    moved_parts: frozenset[PagePart] = frozenset()  # Printed on the next page.


type LayoutFunction = Callable[[PageFit], Document]


def estimate_page_fit(view: ReportView) -> PageFit:
    """Give the space that the required content leaves to the other parts, in order of rank."""
    page, (width, height) = view.decision, CONTENT_SIZE_BY_PAPER[view.paper]
    free_height = height - SAFETY_MARGIN - _estimate_fixed_height(page, width)
    moved_parts = set()
    for part in _rank_parts(page):
        part_height = _estimate_blocks(part.blocks, width - BULLET_INDENT * (part in page.findings))
        if part.rank and part_height > free_height:
            moved_parts.add(part)
        else:
            free_height -= part_height
    return PageFit(frozenset(moved_parts))


def lay_out_fitted(page: DecisionPage, fit: PageFit, lay_out_report: LayoutFunction) -> Document:
    """Lay out the report. While `page` overflows, move its last-ranked part too and lay it out again."""
    movable_parts = [part for part in _rank_parts(page) if part.rank and part not in fit.moved_parts]
    document = lay_out_report(fit)
    while END_ANCHOR not in document.pages[0].anchors and movable_parts:
        fit = PageFit(fit.moved_parts | {movable_parts.pop()})
        document = lay_out_report(fit)
    return document


def _rank_parts(page: DecisionPage) -> list[PagePart]:
    return sorted([*page.findings, *page.exhibits], key=lambda part: part.rank)


def _count_lines(content: RichText, width: float, font_size: float) -> int:
    ems = sum(
        len(str(part))
        * (BOLD_CHARACTER_WIDTH if isinstance(part, InlineElement) and part.tag == "b" else CHARACTER_WIDTH)
        for part in flatten_text(content)
    )
    return max(1, math.ceil(ems * font_size / width))


def _estimate_text(content: RichText, width: float, font_size: float = BODY_SIZE) -> float:
    return _count_lines(content, width, font_size) * font_size * LINE_HEIGHT


def _estimate_fixed_height(page: DecisionPage, width: float) -> float:
    title_width, column_width = width - LOGO_WIDTH * bool(page.logo_uri), width / 4
    headline = [InlineElement(str(part)) for part in flatten_text(page.headline)]
    metric_heights = [
        25
        + _estimate_text(metric.label, column_width)
        + _estimate_text(metric.detail, column_width, SMALL_SIZE)
        for metric in page.key_metrics
    ]
    return sum(
        (
            _estimate_text(page.kicker, title_width, SMALL_SIZE),
            9 + 1.2 * HEADLINE_SIZE * _count_lines(headline, title_width, HEADLINE_SIZE),
            21 + _estimate_blocks(page.steps, width - STEP_INDENT),
            6 * len(page.statuses) + _estimate_blocks(page.statuses, width - STEP_INDENT / 2),
            max(metric_heights, default=0),
            HEADING_HEIGHT + _estimate_blocks(page.assumptions, width),
        )
    )


def _estimate_blocks(blocks: Iterable[Block], width: float) -> float:
    return sum(_estimate_block(block, width) for block in blocks)


def _estimate_block(block: Block, width: float) -> float:
    match block:
        case Heading():
            return HEADING_HEIGHT
        case Note():
            return 1.3 + _estimate_text([InlineElement(block.title), " ", block.text], width)
        case Paragraph():
            return 2 + _estimate_text(block.content, width, SMALL_SIZE)
        case BulletList():
            return 6 + sum(1.3 + _estimate_text(item, width - BULLET_INDENT) for item in block.items)
        case Table():
            headers = [cell.content if isinstance(cell, TableCell) else cell for cell in block.headers]
            header_line_count = min(2, _count_lines(headers, width / 2, SMALL_SIZE))
            return 10 * header_line_count + 9 + TABLE_ROW_HEIGHT * len(block.rows)
        case DailyFlow():
            line_count = sum(1 + len(branch.lines) for branch in block.branches)
            return HEADING_HEIGHT + max(MATRIX_HEIGHT, 10 * line_count + 9 * len(block.branches))
        case ConfusionMatrix():
            return HEADING_HEIGHT + MATRIX_HEIGHT
        case Figure():
            return HEADING_HEIGHT + CHART_HEIGHT
        case BlockGroup():
            return max(_estimate_block(child, width / len(block.blocks)) for child in block.blocks)
