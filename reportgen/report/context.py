"""The record with the job's vocabulary: its nouns, its currency and the scale of its scores."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from reportgen.formatting import (
    NO_BREAK_SPACE,
    format_amount,
    format_compact_money,
    format_count,
    format_estimate,
    format_exact,
    format_exact_percent,
    format_money,
    format_significant,
    pluralize_noun,
    quote_name,
    truncate_text,
)
from reportgen.report.plans import Plan, build_plans, select_recommended_plan
from reportgen.report.view import InlineElement
from reportgen.schema.dataset import ExistingDetector
from reportgen.schema.evaluation import OptionResult
from reportgen.schema.metrics import DailyForecast, OptionKey
from reportgen.schema.model import MODEL_DISPLAY_NAMES, SCORE_COLUMN_MODEL
from reportgen.schema.record import Record
from reportgen.schema.selection import CandidateSummary

DAYS_PER_YEAR = 365
DEFAULT_CASE_NOUNS = {"item": "case", "benign item": "benign case"}  # By the default noun for rows.

type FigureKey = Literal[
    "misses", "alerts", "false_alarms", "blocks", "false_blocks", "shifts", "people",
    "cost", "yearly_cost", "yearly_time", "yearly_loss", "yearly_harm", "yearly_licenses",
]  # fmt: skip


@dataclass(frozen=True)
class CountableNoun:
    """A noun of the job's [report] section."""

    setting: str  # "attack", or "singular/plural".

    @property
    def singular(self) -> str:
        return self.setting.partition("/")[0]

    @property
    def plural(self) -> str:
        return pluralize_noun(self.setting)

    def format_count(self, number: float | str) -> str:
        """Return `number` followed by the matching form of the noun."""
        return format_count(number, self.setting)


def round_up(value: float) -> int:
    """Return the ceiling of `value`, ignoring floating-point error."""
    return math.ceil(round(value, 9))


def join_sentences(*sentences: str | None) -> str:
    """Join the non-empty `sentences` with spaces."""
    return " ".join(filter(None, sentences))


def quote_text(name: str) -> str:
    """Truncate a user's `name` and enclose it in typographic quotes."""
    return quote_name(name, 40, "“”")


def get_model_name(model: str) -> str:
    """Return the display name of the identifier `model`, which may name a caller's classifier."""
    return MODEL_DISPLAY_NAMES.get(model) or truncate_text(model)


def format_column_threshold(detector: ExistingDetector | None, threshold: float | None) -> str:
    """Format a stored `threshold` on the scale of `detector`, or on a trained model's if that is None."""
    if threshold is None:
        return "never"
    if detector and detector.members:
        return f"{max(0, round_up(threshold))}{NO_BREAK_SPACE}of{NO_BREAK_SPACE}{len(detector.members)}"
    if detector and detector.is_binary:
        return "“yes”" if threshold > 0 else "any verdict"
    if detector and detector.direction == "lower":
        return f"at{NO_BREAK_SPACE}most{NO_BREAK_SPACE}{format_exact(-threshold)}"
    return format_exact(threshold)


class ReportContext:
    """The input of every section builder."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.job = record.job
        case_nouns = DEFAULT_CASE_NOUNS if record.test.cases else {}
        self.row = CountableNoun(case_nouns.get(record.job.report.row_noun, record.job.report.row_noun))
        self.attack = CountableNoun(record.job.report.attack_noun)
        self.benign = CountableNoun(
            case_nouns.get(record.job.report.benign_noun, record.job.report.benign_noun)
        )
        self.options: dict[OptionKey, OptionResult] = {option.key: option for option in record.options}
        self.confidence_label = format_exact_percent(record.job.selection.confidence)
        self.is_score_only = record.choice.model == SCORE_COLUMN_MODEL
        self.is_textbook_choice = record.validation.selection_reason == "textbook" and not record.monitoring
        self.is_trained = not (self.is_score_only or record.model.is_pretrained)  # On rows that we know.
        self.has_detector_set = bool(record.data.existing_detector and record.data.existing_detector.members)
        self.gate_name = "Performance check" if record.monitoring else "Release check"
        self.capacity = record.daily.capacity if record.daily else None  # Alerts per day.
        self.plans = build_plans(record)
        self.recommended = select_recommended_plan(record, self.plans)

    @property
    def chosen_candidate(self) -> CandidateSummary | None:
        return next((candidate for candidate in self.record.validation.candidates if candidate.chosen), None)

    @property
    def existing_name(self) -> str:
        """A singular noun phrase for `data.score` at its deployed thresholds."""
        noun = "setup" if self.has_detector_set else "threshold" if self.is_score_only else "detector"
        return f"the earlier {noun}" if self.record.monitoring else f"today’s {noun}"

    @property
    def has_probabilities(self) -> bool:
        return self.chosen_candidate is None or self.chosen_candidate.has_probabilities

    @property
    def is_test_worse(self) -> bool:
        """Whether recall or the false-positive rate is significantly worse on test than on validation."""
        return "worse" in (self.record.test.recall_trend, self.record.test.fpr_trend)

    @cached_property
    def has_monetary_costs(self) -> bool:
        """Whether costs in `cost_unit` have a currency. Otherwise every error costs 1."""
        if self.record.data.classes:
            return bool(self.job.costs.matrix) or not self.is_assumed("costs.other_error")
        return bool(self.record.daily) or not (
            self.is_assumed("costs.miss") and self.is_assumed("costs.false_alarm")
        )

    @property
    def cost_unit(self) -> str:
        """The unit of the candidates' costs."""
        return "a day" if self.record.validation.cost_unit == "day" else f"per {self.row.singular}"

    @property
    def cost_label(self) -> str:
        return f"{'cost' if self.has_monetary_costs else 'errors'} {self.cost_unit}"

    @property
    def miss_cost(self) -> float:
        """`costs.miss`, or the mean of `data.damage`."""
        mean_loss = self.record.validation.mean_loss
        return self.job.costs.miss if mean_loss is None else mean_loss

    def is_assumed(self, key: str) -> bool:
        """Whether the results depend on the default value of the dotted job `key`."""
        is_overridden = {
            "costs.miss": self.job.data.damage is not None,
            "operations.attack_share": self.record.data.weighted_attack_share is not None,
        }.get(key)
        return key in self.record.assumed and not is_overridden

    def is_over_capacity(self, forecast: DailyForecast | None) -> bool:
        """Whether the expected alerts of `forecast` exceed the team's capacity."""
        return forecast is not None and self.capacity is not None and forecast.alerts.value > self.capacity

    def format_money(self, value: float) -> str:
        """Format an estimated `value` in the job's currency."""
        return format_money(value, self.job.costs.currency)

    def format_yearly_money(self, daily_value: float) -> str:
        """Format a year of `daily_value` in the job's currency."""
        return format_compact_money(daily_value * DAYS_PER_YEAR, self.job.costs.currency)

    def count_people(self, shift_count: float) -> int:
        """Return the people to employ for `shift_count` shifts on every day of the year, rounded up."""
        return round_up(shift_count * DAYS_PER_YEAR / self.job.operations.shifts_per_person)

    def count_shifts(self, plan: Plan) -> float:
        """Return the team that `plan` is priced with: today's, or else the whole shifts that it needs."""
        if self.job.operations.analysts and not plan.needs_larger_team and plan.key != "nothing":
            return self.job.operations.analysts
        return plan.min_shift_count or round_up(plan.daily.analysts.value)

    def mark_figure(self, plan: Plan, key: FigureKey) -> InlineElement:
        """Format one daily or yearly figure of `plan`, named "PLAN.KEY". Requires `plan.forecast`."""
        daily = plan.daily
        match key:
            case "shifts":
                text = format_exact(self.count_shifts(plan))
            case "people":
                text = format_exact(self.count_people(self.count_shifts(plan)))
            case "cost":
                text = self.format_money(daily.cost.value)
            case "yearly_cost":
                text = self.format_yearly_money(daily.cost.value)
            case "yearly_time":
                text = self.format_yearly_money(daily.review_cost)
            case "yearly_loss":
                text = self.format_yearly_money(daily.miss_cost)
            case "yearly_harm":
                text = self.format_yearly_money(daily.false_alarm_cost + daily.false_block_cost)
            case "yearly_licenses":
                text = self.format_yearly_money(daily.license_cost)
            case _:
                text = format_estimate(getattr(daily, key))
        return InlineElement(text, "span", figure_name=f"{plan.key}.{key}")

    def format_exact_money(self, value: float) -> str:
        """Format a configured `value` in the job's currency, without rounding."""
        return format_money(value, self.job.costs.currency, rounded=False)

    def format_cost(self, value: float) -> str:
        """Format a `value` in `cost_unit`, as money or as an error count."""
        return self.format_money(value) if self.has_monetary_costs else format_significant(value)

    def describe_capacity(self) -> str:
        """Return a noun phrase for the team's capacity."""
        return f"the {format_amount(self.capacity or 0)} that the team can review"

    def to_user_scale(self, score: float) -> float:
        """Convert a stored `score` of the chosen detector to the scale of the input."""
        detector = self._get_score_column(is_existing=False)
        return -score if detector and detector.direction == "lower" else score

    def format_threshold(self, threshold: float | None, *, is_existing: bool = False) -> str:
        """Format a stored `threshold` for a table cell. With `is_existing`, it applies to `data.score`."""
        return format_column_threshold(self._get_score_column(is_existing=is_existing), threshold)

    def describe_scores(self, threshold: float, *, is_existing: bool = False) -> str:
        """Return a plural verb phrase for the rows that a stored `threshold` flags: "score 0.9 or more"."""
        detector = self._get_score_column(is_existing=is_existing)
        if detector and detector.members:
            count = "any" if round_up(threshold) == 1 else f"at least {max(0, round_up(threshold))}"
            return f"are flagged by {count} of today’s {len(detector.members)} detectors"
        if detector and detector.is_binary:
            return "are marked “yes”" if threshold > 0 else "have any verdict"
        if detector and detector.direction == "lower":
            return f"score {format_exact(-threshold)} or less"
        return f"score {format_exact(threshold)} or more"

    def _get_score_column(self, *, is_existing: bool) -> ExistingDetector | None:
        """Return the column that defines the score scale, or None for a trained model's scores."""
        return self.record.data.existing_detector if is_existing or self.is_score_only else None
