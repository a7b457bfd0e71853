"""The facts that every part of page one shares: the verdict, and the plans that stand side by side."""

from collections.abc import Iterator
from functools import cached_property

from reportgen.report.context import ReportContext
from reportgen.report.page_one.verdict import DATA_VERDICTS, WITHHELD_VERDICTS, Verdict
from reportgen.report.plans import Plan
from reportgen.report.sections.detector_advice import sum_savings
from reportgen.report.sections.options import NOTABLE_COST_RATIO
from reportgen.report.view import RichText
from reportgen.schema.comparison import DetectorComparison
from reportgen.schema.metrics import ConfidenceInterval

ALERT_ALL_FPR = 0.95  # From this false-positive rate on, nearly every row alerts.
MIN_RECALL_DROP = 0.05  # A smaller drop from validation to test does not call for retraining.
MAX_RECALL_INTERVAL_WIDTH = 0.25
MAX_SIMILAR_COST_RATIO = 0.8
# A range of shifts is rough if it spans MIN_ROUGH_SPAN, and its upper bound is MAX_HIGH_TO_ESTIMATE times
# the lower one. It allows no advice if it spans MIN_UNSTAFFABLE_SPAN, and exceeds either ratio.
MIN_ROUGH_SPAN, MIN_UNSTAFFABLE_SPAN, MAX_HIGH_TO_ESTIMATE, MAX_HIGH_TO_LOW = 5, 25, 3, 5


class Situation:
    """`subject` is the plan that the page describes, and `today` the one in use; either may be None."""

    def __init__(self, context: ReportContext) -> None:
        self.context, self.record = context, context.record
        plans, recommended = context.plans, context.recommended
        self.is_keeping = self.record.recommendation.detector in ("existing", "baseline")
        self.candidate = plans.get("chosen")
        self.today = recommended if self.is_keeping else plans.get("baseline") or plans.get("existing")
        self.retired = [detector for detector in self.record.detectors if detector.advice == "retire"]
        self.is_retiring = recommended is not None and recommended.key == "kept"
        if self.is_retiring:
            self.is_keeping, self.today = True, plans["existing"]
        elif self.record.monitoring:
            self.today = None
        # A baseline that could not be scored has no figures, so the page can only describe the candidate.
        self.subject = recommended if recommended and recommended.metrics else self.candidate
        self.is_about_candidate = self.subject is self.candidate
        self.verdict = next(self._list_verdicts())
        self.is_endorsed = self.subject is recommended and (
            self.is_keeping or self.verdict not in WITHHELD_VERDICTS
        )

    def _list_verdicts(self) -> Iterator[Verdict]:
        record, test, choice = self.record, self.record.test, self.record.choice
        recall = test.chosen.recall if test.chosen else None
        is_recall_vague = recall is not None and recall.high - recall.low >= MAX_RECALL_INTERVAL_WIDTH
        fprs = (
            [choice.point.fpr, test.chosen.fpr.value]
            if choice.point and test.chosen and test.chosen.fpr
            else [0]
        )
        no_detector, forecast = self.context.plans.get("nothing"), self.candidate and self.candidate.forecast
        trend = record.monitoring.comparison.verdict if record.monitoring else None
        conditions = {
            Verdict.ONLY_ALERTS: self.has_warning("only-alerts"),
            Verdict.TOO_FEW_ROWS: test.has_too_few_rows or (is_recall_vague and trend != "worse"),
            Verdict.SAMPLED: record.data.sampling_jump is not None,
            Verdict.DECAYED: trend == "worse",
            Verdict.UNKNOWN_WORKLOAD: self.is_workload_unknown and not trend,
            Verdict.RETIRE: self.is_retiring,
            Verdict.INVERTED: test.is_inverted and not trend,
            Verdict.KEEP: self.is_keeping,
            Verdict.CHANCE: not test.better_than_chance,
            Verdict.GATE: record.gate.status == "failed" if trend else record.gate.status != "passed",
            Verdict.UNCONFIRMED: trend == "inconclusive" or (trend and record.gate.status == "undecided"),
            Verdict.AS_TESTED: trend,
            Verdict.CLASSIFY: not record.data.has_attacks,
            Verdict.CONFLICT: choice.conflict,
            Verdict.NO_ALERTS: choice.threshold is None,
            Verdict.ALERT_ALL: max(fprs) >= ALERT_ALL_FPR,
            Verdict.KEEP_THRESHOLD: self.is_moving_threshold
            and self.today
            and self.today.threshold == choice.threshold,
            Verdict.NO_SAVING: self.is_moving_threshold
            and not choice.constraints
            and self._is_no_cheaper_than(self.today),
            Verdict.REPLACE: self.today is not None,
            Verdict.RETRAIN: self.has_recall_collapsed,
            Verdict.RISING_FALSE_ALARMS: forecast and self.has_rising_false_alarms,
            Verdict.COSTLIER_THAN_NONE: forecast and self._is_no_cheaper_than(no_detector),
            Verdict.DEPLOY: True,
        }
        return (verdict for verdict in Verdict if conditions[verdict])

    def has_warning(self, code: str) -> bool:
        """Whether the data check `code` gave a warning."""
        return any(check.code == code and check.result == "warned" for check in self.record.checks)

    @property
    def has_biased_rates(self) -> bool:
        """Whether the table's rates are known not to be those of production, so that none is shown."""
        return self.record.data.sampling_jump is not None or self.verdict is Verdict.ONLY_ALERTS

    def _is_no_cheaper_than(self, other: Plan | None) -> bool:
        if not (self.candidate and self.candidate.forecast and other and other.forecast):
            return False
        return self.candidate.forecast.cost.value >= other.forecast.cost.value

    @property
    def is_moving_threshold(self) -> bool:
        """Whether the candidate is today's detector at another threshold."""
        return self.context.is_score_only and self.today is not None

    @property
    def is_workload_rough(self) -> bool:
        """Whether the subject could need several times the team that it might, and more than today's."""
        if not (self.subject and self.subject.forecast and self.context.recommended):
            return False
        shifts = self.subject.forecast.analysts
        min_high = max(MAX_HIGH_TO_ESTIMATE * shifts.low, self.context.job.operations.analysts or 0)
        return shifts.high > min_high and shifts.high - shifts.low >= MIN_ROUGH_SPAN

    @property
    def is_workload_unknown(self) -> bool:
        """Whether the range of the subject's workload is too wide for any advice on the team."""
        if not (self.subject and self.is_workload_rough):
            return False
        shifts = self.subject.daily.analysts
        is_wide = shifts.high > min(MAX_HIGH_TO_ESTIMATE * shifts.value, MAX_HIGH_TO_LOW * shifts.low)
        return is_wide and shifts.high - shifts.low >= MIN_UNSTAFFABLE_SPAN

    @property
    def has_recall_collapsed(self) -> bool:
        """Whether test recall is below validation recall significantly and by MIN_RECALL_DROP."""
        point, test = self.record.choice.point, self.record.test
        if test.recall_trend != "worse" or not (point and test.chosen and test.chosen.recall):
            return False
        return point.recall - test.chosen.recall.value >= MIN_RECALL_DROP

    @property
    def has_rising_false_alarms(self) -> bool:
        """Whether the false-positive rate has at least doubled, in a trend that the forecast continues."""
        drift = self.record.test.fpr_drift
        if not (drift and drift.trend == "worse" and drift.is_projected) or self.record.production_sources:
            return False
        return drift.block_rates[-1] >= 2 * drift.block_rates[0]

    @property
    def has_unproven_gain(self) -> bool:
        """Whether the candidate's estimated cost is much lower than today's, but not significantly."""
        comparison = self.comparison
        if comparison is None or comparison.verdict != "same":
            return False
        return comparison.candidate.cost < MAX_SIMILAR_COST_RATIO * comparison.reference.cost

    @property
    def is_baseline_in_use(self) -> bool:
        if self.is_keeping:
            return self.record.recommendation.detector == "baseline"
        return self.record.baseline is not None and self.record.baseline.reference_run is not None

    @property
    def comparison(self) -> DetectorComparison | None:
        """The paired comparison of the candidate with the detector in use."""
        baseline = self.record.baseline
        if self.record.monitoring:
            return None
        return baseline.comparison if baseline and self.is_baseline_in_use else self.record.incumbent

    @property
    def today_name(self) -> str:
        is_baseline = self.is_baseline_in_use and not self.is_moving_threshold
        return "the current detector" if is_baseline else self.context.existing_name

    @property
    def candidate_name(self) -> str:
        if self.is_moving_threshold:
            return "the new threshold"
        noun = "detector" if self.record.data.has_attacks else "model"
        return f"the new {noun}" if self.today or self.is_baseline_in_use else f"the {noun}"

    @property
    def replaced(self) -> Plan | None:
        """Today's plan, if it has daily figures and the subject differs from it."""
        if (
            (self.is_about_candidate or self.is_retiring)
            and self.today
            and self.today.forecast
            and self.verdict is not Verdict.KEEP_THRESHOLD
        ):
            return self.today
        return None

    @cached_property
    def saving(self) -> ConfidenceInterval | None:
        """The daily cost of `replaced` minus that of the subject."""
        if not (self.replaced and self.subject and self.subject.forecast):
            return None
        old, new, comparison = self.replaced.daily.cost, self.subject.daily.cost, self.comparison
        value = old.value - new.value
        paired = comparison.saving if comparison and not comparison.candidate.accuracy else None
        if self.is_retiring:
            paired = sum_savings(self.retired)
        if paired is None:
            # No paired estimate of daily cost exists. These bounds hold for any correlation.
            return ConfidenceInterval(value=value, low=old.low - new.high, high=old.high - new.low)
        # The baseline may be compared on a subset of the test rows, so the range covers both estimates.
        shift = value - paired.value
        return ConfidenceInterval(
            value=value, low=paired.low + min(shift, 0), high=paired.high + max(shift, 0)
        )

    @property
    def has_usable_forecast(self) -> bool:
        """False if the subject's daily estimates would only mislead: they are too vague, or a guess's."""
        is_vague = self.verdict in DATA_VERDICTS or self.is_workload_unknown
        return not is_vague and self.context.recommended is not None

    def is_backlog_likely(self, plan: Plan) -> bool:
        """Whether the mean workload of `plan` more probably exceeds today's capacity than not."""
        return (
            self.context.is_over_capacity(plan.forecast) or (plan.daily.mean_overflow_probability or 0) >= 0.5
        )

    def count_people(self, plan: Plan) -> int:
        return self.context.count_people(self.context.count_shifts(plan))

    @property
    def added_people(self) -> int:
        """The people that the subject needs beyond those of `replaced`; negative if it needs fewer."""
        if not (self.replaced and self.subject):
            return 0
        return self.count_people(self.subject) - self.count_people(self.replaced)

    @property
    def larger_team(self) -> Plan | None:
        """The candidate's cheapest plan, if it exceeds today's team and is notably cheaper."""
        cheapest = self.context.plans.get("cheapest")
        if not (cheapest and cheapest.needs_larger_team and self.candidate and self.is_about_candidate):
            return None
        is_cheaper = cheapest.daily.cost.value < NOTABLE_COST_RATIO * self.candidate.daily.cost.value
        return (
            cheapest
            if is_cheaper
            and self.verdict in (Verdict.REPLACE, Verdict.DEPLOY, Verdict.KEEP_THRESHOLD, Verdict.NO_ALERTS)
            else None
        )

    def format_misses(self, plan: Plan) -> RichText:
        """Return "about 3.2", or "up to 0.7" if the test rows had no miss."""
        return ["about " if plan.daily.misses.value else "", self.context.mark_figure(plan, "misses")]

    def format_alerts(self, plan: Plan) -> RichText:
        """Return "about 65", or "up to 70" if the test rows had no alert."""
        return ["about " if plan.daily.alerts.value else "", self.context.mark_figure(plan, "alerts")]
