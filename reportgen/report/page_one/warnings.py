"""Findings on where the figures come from: serious data checks, an outside model, and default values."""

from collections.abc import Iterator

from reportgen.formatting import capitalize_first, format_list
from reportgen.report.page_one.findings import Finding, Severity
from reportgen.report.page_one.situation import Situation
from reportgen.report.page_one.verdict import Verdict
from reportgen.report.sections.risks import check_unseen_attack_types
from reportgen.schema.dataset import CheckResult

MAX_CHECK_DETAIL_LENGTH = 330


def list_warning_findings(situation: Situation) -> Iterator[Finding]:
    """Yield the serious data checks that no other finding covers, after the caveat on an outside model."""
    if situation.record.model.is_pretrained and situation.is_about_candidate:
        yield Finding(
            "This model was trained elsewhere, on data that we cannot see.",
            f"If it learned from any of the {situation.context.row.plural} in this test, the results are too "
            "good.",
            Severity.CAUTION,
            "ask whoever trained it to confirm that it did not, or test it on data newer than the model.",
        )
    is_reported = {
        "unseen-attacks": any(check_unseen_attack_types(situation.context)),
        "only-alerts": True,
        "test-size": situation.verdict is Verdict.TOO_FEW_ROWS,
        "sampling": situation.verdict is Verdict.SAMPLED,
        "existing-labels": situation.verdict is Verdict.SAMPLED,
    }
    for check in situation.record.checks:
        if check.serious and check.result == "warned" and not is_reported.get(check.code):
            yield _describe_warning(situation, check)


def _describe_warning(situation: Situation, check: CheckResult) -> Finding:
    """The section on data gives each check in an engineer's terms; here the common ones are reworded."""
    context = situation.context
    if check.code == "existing-labels":
        is_threshold = context.is_score_only and not context.has_detector_set
        name = "the existing detector" if is_threshold else context.existing_name
        return Finding(
            f"The labels may favour {name}.",
            f"It flagged nearly all labelled {context.attack.plural}. If the labels came from its own "
            "alerts, the data lack what it misses, so it looks better than it is.",
            Severity.CAUTION,
            f"have analysts label a random sample of the {context.row.plural} that it allows.",
        )
    if check.code == "near-leaks":
        return Finding(
            "The test may be too easy.",
            f"A single column tells nearly all {context.attack.plural} from the rest. If that only reflects "
            "how the data were collected, the detector will do worse in use. Have an engineer check it.",
            Severity.CAUTION,
            "start with the columns named under “Data and checks”.",
        )
    detail = check.detail[:MAX_CHECK_DETAIL_LENGTH] + "…" * (len(check.detail) > MAX_CHECK_DETAIL_LENGTH)
    next_step = check.advice[:1].lower() + check.advice[1:]
    if not 0 < len(next_step) <= MAX_CHECK_DETAIL_LENGTH:
        next_step = "follow the advice on this warning in the section on data and checks."
    return Finding(f"{check.title.rstrip('.')}.", detail, Severity.CAUTION, next_step)


def list_default_findings(situation: Situation) -> Iterator[Finding]:
    """Yield the defaults that scale every amount of money, where page one shows money."""
    context = situation.context
    phrases = {
        "operations.items_per_day": "the daily volume",
        "operations.attack_share": f"the share of {context.attack.plural}",
        "costs.miss": "the loss from a miss",
    }
    defaults = [phrase for key, phrase in phrases.items() if context.is_assumed(key)]
    if defaults and situation.record.daily and situation.has_usable_forecast:
        subject = (
            "is a default, not your own figure"
            if len(defaults) == 1
            else "are defaults, not your own figures"
        )
        yield Finding(
            "Confirm the assumptions before you budget.",
            f"{capitalize_first(format_list(defaults))} {subject}. Wrong assumptions give wrong ranges.",
            Severity.NOTICE,
        )
