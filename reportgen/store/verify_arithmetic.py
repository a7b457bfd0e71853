"""The sections of VERIFY.txt that recompute the counts, rates and daily figures with awk and by formula."""

from collections.abc import Iterator

from reportgen.metrics.policy import DecisionPolicy
from reportgen.schema.metrics import BinaryMetrics
from reportgen.schema.record import Record
from reportgen.schema.workload import WorkloadAnalysis

# Some awks read "inf" as 0, so infinite scores are compared as text.
IS_FLAGGED = '(t != "null" && {0} != "" && {0} != "-inf" && ({0} == "inf" || {0} + 0 >= t + 0))'
PRINT_COUNTS = 'print n["11"] + 0, n["01"] + 0, n["10"] + 0, n["00"] + 0'
ROW_COUNTS_PROGRAM = f'$2 == "test" {{ n[$3 {IS_FLAGGED.format("$4")}]++ }} END {{ {PRINT_COUNTS} }}'
# Fills, for each case or else row k: its row count, label y, flag a, summed weight w and damage d.
AGGREGATE_CASES = (
    "NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i } "
    '$2 == "test" { k = ("case" in at) ? $(at["case"]) : NR; rows[k]++; y[k] = y[k] || $3 == 1; '
    f"a[k] = a[k] || {IS_FLAGGED.format('$4')}; "
    'w[k] += ("weight" in at) ? $(at["weight"]) : 1; d[k] += ("damage" in at) ? $3 * $(at["damage"]) : 0 }'
)
CASE_COUNTS_PROGRAM = f"{AGGREGATE_CASES} END {{ for (k in y) n[y[k] a[k]]++; {PRINT_COUNTS} }}"
RATES_PROGRAM = (
    f"{AGGREGATE_CASES} END {{ for (k in y) n[y[k] a[k]] += w[k] / rows[k]; "
    'printf "%.9g %.9g\\n", n["11"] / (n["11"] + n["10"]), n["01"] / (n["01"] + n["00"]) }'
)
LOSS_PROGRAM = (
    f"{AGGREGATE_CASES} END {{ for (k in y) if (y[k]) {{ total += w[k] / rows[k]; "
    'if (!a[k]) loss += d[k] * w[k] / rows[k] } printf "%.9g\\n", loss / total }'
)
PRODUCTION_PROGRAM = (
    f'$1 == "test" && $2 == "chosen" {{ total += $4; if {IS_FLAGGED.format("$3")} n += $4 }} '
    'END { printf "%.9g\\n", n / total }'
)

COUNTS_TEXT = """
COUNTS. A row is flagged when its score is at least the "threshold" in choice.json; an empty score, or
a null threshold, is never flagged.{cases}
This must print test.chosen's tp, fp, fn and tn from record.json
({counts.tp} {counts.fp} {counts.fn} {counts.tn}):
"""
CASES_TEXT = """ Rows with the same "case" count once: a case is an attack if any of
its rows is, is flagged if any of its rows is, and has their mean weight."""
BLOCKED_TEXT = """
BLOCKING. A flagged item is blocked, and takes no analyst time, when its score is at least the
"block_threshold". This must print test.blocked's tp, fp, fn and tn ({0.tp} {0.fp} {0.fn} {0.tn}):
"""
UNWEIGHTED_TEXT = """
Then the recall {0} = tp / (tp + fn), and the false-positive rate {1} = fp / (fp + tn).
"""
WEIGHTED_TEXT = """
The counts ignore the weights, but the rates do not. This prints the weighted recall {0} and
false-positive rate {1}:
"""
LOSS_TEXT = """
DAMAGE. Each miss costs its own damage. This prints L, the missed damage per attack:
"""
PRODUCTION_TEXT = """
PRODUCTION ROWS. Workload is measured on the test half of the unlabelled rows. This prints a, the
fraction of them that is flagged:
"""
DAILY_TEXT = """
A DAY. V is items_per_day and p is daily.attack_share. The other names are from "job" in record.json.

{formulas}

These are the values under daily.chosen. Where the job's team cannot review every alert, they are under
"staffed" in the option "chosen"; in daily.chosen, misses then also count its unreviewed_attacks, and
only its reviewed alerts are paid for.
"""
DRIFT_TEXT = """
DRIFT. A rate shows a steady trend over time (is_projected in test.recall_drift or test.fpr_drift). The
formulas give a day of the test period, whereas daily.chosen continues the trend for one more period, so
its values differ. `reportgen verify` recomputes that projection.
"""


def build_arithmetic_sections(record: Record) -> Iterator[str]:
    """Yield the sections that apply to `record`; none where no class is benign."""
    test, policy = record.test, DecisionPolicy.from_choice(record.choice)
    if test.chosen is None:
        return
    yield COUNTS_TEXT.format(counts=test.chosen, cases=CASES_TEXT if test.cases else "")
    yield from _build_rate_sections(record, policy, ("r", "f"))
    if test.blocked:
        yield BLOCKED_TEXT.format(test.blocked)
        yield from _build_rate_sections(record, policy.block_policy, ("rb", "fb"))
    if record.daily is None:
        return
    if record.job.data.damage is not None:
        yield LOSS_TEXT + _format_command(LOSS_PROGRAM, policy)
    if record.daily.production:
        yield PRODUCTION_TEXT + _format_command(PRODUCTION_PROGRAM, policy, "production")
        if test.blocked:
            yield "\nThis prints ab, the fraction of them that is blocked:\n"
            yield _format_command(PRODUCTION_PROGRAM, policy.block_policy, "production")
    formulas = _list_formulas(record, record.daily, test.blocked)
    yield DAILY_TEXT.format(formulas="\n".join(f"{name:12} = {text}" for name, text in formulas.items()))
    if any(drift and drift.is_projected for drift in (test.recall_drift, test.fpr_drift)):
        yield DRIFT_TEXT


def _build_rate_sections(record: Record, policy: DecisionPolicy, names: tuple[str, str]) -> Iterator[str]:
    """Yield the command for the counts under `policy`, and the way to the two rates called `names`."""
    yield _format_command(CASE_COUNTS_PROGRAM if record.test.cases else ROW_COUNTS_PROGRAM, policy)
    if record.is_weighted:
        yield WEIGHTED_TEXT.format(*names) + _format_command(RATES_PROGRAM, policy)
    else:
        yield UNWEIGHTED_TEXT.format(*names)


def _format_command(program: str, policy: DecisionPolicy, file_stem: str = "scores") -> str:
    threshold = "null" if policy.threshold is None else repr(policy.threshold)
    return f"\n    gzip -dc {file_stem}.csv.gz | awk -F, -v t={threshold} '{program}'\n"


def _list_formulas(record: Record, daily: WorkloadAnalysis, blocked: BinaryMetrics | None) -> dict[str, str]:
    """Return the expression for each name, in the order of evaluation."""
    recall, fpr, flagged = ("(r - rb)", "(f - fb)", "(a - ab)") if blocked else ("r", "f", "a")
    if daily.production:
        fpr = f"min(1, max(0, ({flagged} - p * {recall}) / (1 - p)))"
    loss = "misses * miss" if record.job.data.damage is None else "V * p * L"
    block_formulas = {"false_blocks": "V * (1 - p) * fb", "blocks": "V * p * rb + false_blocks"}
    return {
        "per_shift": "60 * hours_per_analyst / minutes_per_alert",
        "alert_cost": "max(shift_hours, hours_per_analyst) * analyst_hour / per_shift",
        "false_alarms": f"V * (1 - p) * {fpr}",
        "alerts": f"V * p * {recall} + false_alarms",
        **(block_formulas if blocked else {}),
        "analysts": "alerts / per_shift",
        "misses": "V * p * (1 - r)",
        "cost": f"{loss} + alerts * alert_cost + false_alarms * false_alarm"
        + (" + false_blocks * false_block" if blocked else ""),
    }
