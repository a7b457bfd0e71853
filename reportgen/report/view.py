"""The view model: everything that the templates receive. Numbers in text are already formatted.

A section is a sequence of blocks. `kind` names the macro in blocks.html.j2 that renders a block.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from string.templatelib import Interpolation, Template
from typing import ClassVar, Literal

lazy from matplotlib.axes import Axes

# An alias is evaluated lazily. A dataclass evaluates its annotations, which would import matplotlib.
type DrawFunction = Callable[[Axes], None]

MISSING = "–"  # A table cell without a value.


@dataclass(frozen=True)
class InlineElement:
    """Text in an inline HTML element."""

    text: str
    tag: Literal["b", "i", "span", "br"] = "b"
    css_class: str = ""
    figure_name: str = ""  # The HTML's data-figure attribute. One name has one text in a report.

    def __str__(self) -> str:
        return self.text


LINE_BREAK = InlineElement("", "br")

# The parts are concatenated without separators. A t-string keeps the elements that it interpolates.
type RichText = str | InlineElement | Template | Sequence[RichText]


def flatten_text(content: RichText) -> Iterator[str | InlineElement]:
    """Yield the strings and elements of `content` in order."""
    if isinstance(content, str | InlineElement):
        yield content
        return
    for part in content:
        yield from flatten_text(part.value if isinstance(part, Interpolation) else part)


def to_plain_text(content: RichText) -> str:
    """Return `content` without its markup."""
    return "".join(map(str, flatten_text(content)))


def join_text(*parts: RichText | None, separator: str = " ") -> RichText:
    """Join the non-empty `parts` with `separator`."""
    return [item for part in parts if part for item in (separator, part)][1:]


@dataclass(frozen=True)
class Heading:
    kind: ClassVar[str] = "heading"
    text: str


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar[str] = "paragraph"
    content: RichText
    css_class: str = ""


@dataclass(frozen=True)
class Note:
    """A paragraph that starts with a bold finding."""

    kind: ClassVar[str] = "note"
    title: str
    text: RichText = ""
    css_class: str = ""


@dataclass(frozen=True)
class BulletList:
    kind: ClassVar[str] = "bullet_list"
    items: Sequence[RichText]


@dataclass(frozen=True)
class TableCell:
    content: RichText = ""
    css_class: str = ""
    column_span: int = 1
    is_row_header: bool = False
    bar_percent: int | None = None  # If set, a horizontal bar of this width replaces `content`.
    stacked_percents: Sequence[float] = ()  # The same for a bar of several segments.


@dataclass(frozen=True)
class TableRow:
    cells: Sequence[RichText | TableCell]
    is_highlighted: bool = False


@dataclass(frozen=True)
class Table:
    """The first column and cells of class "text" are left-aligned; the others are right-aligned."""

    kind: ClassVar[str] = "table"
    headers: Sequence[str | TableCell]
    rows: Sequence[TableRow]
    css_class: str = ""
    column_classes: Sequence[str] = ()  # One CSS class per column, or empty.


@dataclass(frozen=True)
class ConfusionMatrix:
    """A binary confusion matrix."""

    kind: ClassVar[str] = "confusion_matrix"
    title: str
    rows: Sequence[TableRow]  # Attacks, then benign rows.
    headers: Sequence[str] = ("Alerted", "Allowed")


@dataclass(frozen=True)
class FlowBranch:
    title: RichText
    lines: Sequence[RichText]
    css_class: str = ""


@dataclass(frozen=True)
class DailyFlow:
    """The items of one day, and the actions that divide them."""

    kind: ClassVar[str] = "daily_flow"
    title: str
    total: str
    noun: str
    branches: Sequence[FlowBranch]


@dataclass(frozen=True)
class Figure:
    """A plot. Its labels are HTML text, so they wrap and no user's text reaches matplotlib."""

    kind: ClassVar[str] = "figure"
    name: str  # Identifies the image; figures of one name are drawn once.
    title: str
    y_label: str
    x_label: str
    draw: DrawFunction
    css_class: str = ""


@dataclass(frozen=True)
class BlockGroup:
    """A div. The class "pair" sets its blocks side by side; "keep-together" keeps them on one page."""

    kind: ClassVar[str] = "group"
    blocks: Sequence[Block]
    css_class: str = ""


type Block = (
    Heading | Paragraph | Note | BulletList | Table | ConfusionMatrix | DailyFlow | Figure | BlockGroup
)


@dataclass(frozen=True)
class ReportSection:
    anchor: str
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class KeyMetric:
    value: RichText
    label: str
    detail: RichText


@dataclass(frozen=True, eq=False)
class PagePart:
    """Blocks that stay on page one, or move to the next page, together."""

    rank: int  # Lower ranks claim space first; rank 0 never moves.
    blocks: Sequence[Block]


@dataclass(frozen=True)
class DecisionPage:
    """Page one, from top to bottom."""

    logo_uri: str | None
    kicker: RichText
    headline: RichText
    steps: Sequence[Note]
    statuses: Sequence[Note]
    key_metrics: Sequence[KeyMetric]
    exhibits: Sequence[PagePart]
    rating: InlineElement
    rating_meaning: str
    findings: Sequence[PagePart]
    assumptions: Sequence[Block]


@dataclass(frozen=True)
class ReportView:
    title: str
    paper: str
    created: datetime  # UTC.
    record_digest: str
    page_header: str
    page_footer: str
    classification: str
    decision: DecisionPage
    sections: Sequence[ReportSection]

    def collect_figures(self) -> dict[str, Figure]:
        """Return every figure of the report, by name."""
        containers: list[PagePart | ReportSection] = [*self.decision.exhibits, *self.sections]
        figures = _iter_figures(block for container in containers for block in container.blocks)
        return {figure.name: figure for figure in figures}


def _iter_figures(blocks: Iterable[Block]) -> Iterator[Figure]:
    for block in blocks:
        if isinstance(block, Figure):
            yield block
        elif isinstance(block, BlockGroup):
            yield from _iter_figures(block.blocks)


def wrap_beside_figure(figure: Figure | None, blocks: Sequence[Block]) -> Sequence[Block]:
    """Return `figure` and `blocks` side by side, or `blocks` at full width if `figure` is None."""
    return [BlockGroup([figure, BlockGroup(blocks)], "pair")] if figure else blocks
