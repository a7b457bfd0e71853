"""The section on how the recommendation depends on the miss cost and the attack prevalence."""

from collections.abc import Iterator
from itertools import batched

from reportgen.formatting import NumberFormatter, format_percent, format_whole_percent
from reportgen.report.context import ReportContext, join_sentences
from reportgen.report.sections.wording import get_detector_name, is_candidate_recommended
from reportgen.report.view import (
    LINE_BREAK,
    Block,
    BlockGroup,
    Heading,
    Note,
    Paragraph,
    ReportSection,
    Table,
    TableCell,
    TableRow,
)
from reportgen.schema.selection import SensitivityAnalysis, SensitivityCell, StabilityRange
from reportgen.schema.workload import WorkloadAnalysis


def build_sensitivity_section(context: ReportContext) -> ReportSection | None:
    """Return the findings and the scenario table; None without a sensitivity analysis or a workload."""
    sensitivity, daily = context.record.sensitivity, context.record.daily
    if not (sensitivity and daily):
        return None
    cell_count = len(sensitivity.cells)
    if changed_count := sum(cell.changes_recommendation for cell in sensitivity.cells):
        heading = (
            f"The threshold or the team would need to change in {changed_count} of {cell_count} scenarios"
        )
    else:
        heading = f"The threshold would stay the same in all {cell_count} scenarios"
    legend = (
        f"Each row assumes another share of {context.attack.plural}, and each column another cost of a miss. "
        "A shaded cell gives the threshold that would be best there, and how much it would save. “Keep” "
        "means that no threshold within your limits is clearly cheaper. The scenarios use the validation "
        "data."
    )
    if any(cell.overflows for cell in sensitivity.cells):
        legend += " “Team too small” means that the alerts would exceed what the team can review."
    table: list[Block] = [
        Heading(heading),
        _build_scenario_table(context, sensitivity),
        Paragraph(legend, "note"),
    ]
    blocks: tuple[Block, ...] = (
        *_build_findings(context, sensitivity, daily),
        BlockGroup(table, "keep-together"),
    )
    return ReportSection("sensitivity", "If the assumptions are wrong", blocks)


def is_choice_suboptimal(context: ReportContext, sensitivity: SensitivityAnalysis) -> bool:
    """Whether another threshold is much cheaper even in the scenario nearest to the job's own values."""
    daily = context.record.daily
    prevalence = daily.attack_share if daily else context.job.operations.attack_share
    nearest = min(
        sensitivity.cells,
        key=lambda cell: (abs(cell.attack_share - prevalence), abs(cell.miss_cost - context.miss_cost)),
    )
    return nearest.changes_recommendation


def describe_miss_cost_range(context: ReportContext, sensitivity: SensitivityAnalysis) -> str:
    """Return a noun phrase for the miss costs at which the recommendation holds."""
    bounds = _format_stability_range(sensitivity.miss_cost_range, context.format_money)
    return f"a miss that costs {bounds}" if bounds else "any plausible cost of a miss"


def describe_prevalence_range(context: ReportContext, sensitivity: SensitivityAnalysis) -> str:
    """Return a noun phrase for the attack prevalences at which the recommendation holds."""
    bounds = _format_stability_range(sensitivity.attack_share_range, format_percent)
    attacks = context.attack.plural
    return f"traffic in which {bounds} are {attacks}" if bounds else f"any plausible share of {attacks}"


def _format_stability_range(bounds: StabilityRange, formatter: NumberFormatter) -> str | None:
    if bounds.low is not None and bounds.high is not None:
        return f"{formatter(bounds.low)} to {formatter(bounds.high)}"
    if bounds.low is not None:
        return f"{formatter(bounds.low)} or more"
    return None if bounds.high is None else f"up to {formatter(bounds.high)}"


def _build_findings(
    context: ReportContext, sensitivity: SensitivityAnalysis, daily: WorkloadAnalysis
) -> Iterator[Note]:
    if is_choice_suboptimal(context, sensitivity):
        yield Note(
            "Another threshold is cheaper even under your own assumptions.", "The table below shows which."
        )
        return
    subject = "The chosen threshold"
    if not (is_candidate_recommended(context) or context.is_score_only):
        subject = f"The threshold of {get_detector_name(context)}"
    break_even_sentences = [
        f"{statement} if a miss costs more than {context.format_money(miss_cost)}."
        for statement, miss_cost in (
            ("Running the detector is cheaper than having none", daily.break_even.detector_miss_cost),
            ("A larger team pays for itself", daily.break_even.larger_team_miss_cost),
        )
        if miss_cost and miss_cost > 0
    ]
    yield Note(
        f"This report assumes that a miss costs {context.format_money(context.miss_cost)}.",
        join_sentences(
            f"{subject} remains a good choice (within 10% of the lowest cost) for "
            f"{describe_miss_cost_range(context, sensitivity)}.",
            *break_even_sentences,
        ),
    )
    capacity = ", and the team keeps up," if any(cell.overflows for cell in sensitivity.cells) else ""
    yield Note(
        f"It assumes that {format_percent(daily.attack_share)} of {context.row.plural} are "
        f"{context.attack.plural}.",
        f"{subject} remains a good choice{capacity} for {describe_prevalence_range(context, sensitivity)}.",
    )
    if context.is_test_worse:
        yield Note(
            "Read this section as a best case.", "It rests on the validation data, and the test was worse."
        )


def _build_scenario_table(context: ReportContext, sensitivity: SensitivityAnalysis) -> Table:
    corner = TableCell(["Cost of a miss →", LINE_BREAK, "Share ↓"])
    rows = [
        TableRow(
            [
                TableCell(format_percent(cells[0].attack_share), is_row_header=True),
                *(_build_scenario_cell(context, cell) for cell in cells),
            ]
        )
        for cells in batched(sensitivity.cells, len(sensitivity.miss_costs), strict=True)
    ]
    return Table([corner, *map(context.format_money, sensitivity.miss_costs)], rows, "dense scenarios")


def _build_scenario_cell(context: ReportContext, cell: SensitivityCell) -> TableCell:
    if cell.overflows:
        return TableCell("team too small", "incorrect")
    if not cell.changes_recommendation:
        return TableCell("keep")
    threshold = "no alerts" if cell.best.threshold is None else context.format_threshold(cell.best.threshold)
    saving = format_whole_percent(1 - cell.best.cost / cell.chosen_cost)
    return TableCell([threshold, LINE_BREAK, f"saves {saving}"], "incorrect")
