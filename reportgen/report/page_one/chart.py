"""Page one's chart, whose title says what more alerts would buy."""

from functools import partial

from reportgen.formatting import capitalize_first, format_amount
from reportgen.report.page_one.option_table import LabelledPlan
from reportgen.report.page_one.situation import Situation
from reportgen.report.plots.trade_off import PlanMarker, draw_trade_off, is_axis_linear
from reportgen.report.view import Figure
from reportgen.schema.metrics import PerformanceCurve

MAX_NOTABLE_MISS_RATIO = 0.8


def build_trade_off_chart(situation: Situation, plans: list[LabelledPlan]) -> Figure | None:
    """Return the candidate's curve on test rows with `plans` marked; None where it would mean nothing."""
    context, test = situation.context, situation.record.test
    markers = [
        PlanMarker(
            plan.daily.alerts.value,
            plan.daily.misses.value - plan.daily.unreviewed_attacks,
            label,
            is_highlighted=situation.is_endorsed and plan is situation.subject,
        )
        for plan, _, label in plans
        if plan.forecast and plan.forecast.alerts.value > 0
    ]
    if situation.is_retiring or not (markers and test.curve and test.better_than_chance):
        return None
    name = "the detector" if context.is_score_only else situation.candidate_name
    return Figure(
        "decision_trade_off",
        _describe_curve(situation, test.curve),
        f"↑ {capitalize_first(context.attack.plural)} missed a day, if every alert is reviewed. The line "
        f"shows {name} as it alerts more.",
        "Alerts a day" + " (logarithmic scale)" * (not is_axis_linear(markers, context.capacity)),
        partial(draw_trade_off, test.curve, markers, context.capacity),
        css_class="wide",
    )


def _describe_curve(situation: Situation, curve: PerformanceCurve) -> str:
    forecast = situation.context.options["chosen"].staffed
    assert forecast
    alerts, misses = forecast.alerts.value, forecast.misses.value
    if situation.is_keeping:
        return f"What the new detector would miss, beside {situation.today_name}"
    if not alerts or 2 * alerts > curve.alerts[-1]:
        return "Fewer misses take more alerts"
    min_misses = min(
        [misses, *(y for x, y in zip(curve.alerts, curve.misses, strict=True) if x <= 2 * alerts)]
    )
    if min_misses >= MAX_NOTABLE_MISS_RATIO * misses:
        return f"Doubling the alerts would catch few more {situation.context.attack.plural}"
    context, daily = situation.context, situation.record.daily
    assert daily
    cost = alerts * (daily.alert_cost + context.job.costs.false_alarm)
    if cost >= (misses - min_misses) * context.miss_cost:
        return "Doubling the alerts would cost more than it saves"
    # The table prices the options. A price here would be a second one for nearly the same result.
    outcome = f"cut misses to {format_amount(min_misses)} a day" if min_misses else "catch all in the test"
    return f"Doubling the alerts would {outcome}, which is worth the extra analyst time"
