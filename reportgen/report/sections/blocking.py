"""Automatic blocking: what it does if it is on, and otherwise why not and what it would buy."""

import math
from collections.abc import Iterator

from reportgen.formatting import (
    capitalize_first,
    format_amount,
    format_count,
    format_estimate,
    format_exact,
)
from reportgen.report.context import ReportContext, join_sentences
from reportgen.report.sections.wording import format_likely, get_detector_name, is_candidate_recommended
from reportgen.report.view import Block, Heading, Note, Paragraph, RichText, join_text
from reportgen.schema.workload import BlockingOffer, WorkloadAnalysis


def build_blocking_blocks(context: ReportContext, daily: WorkloadAnalysis) -> Iterator[Block]:
    """Yield the candidate's blocking; nothing if it is off and there is no useful offer."""
    choice, offer = context.record.choice, daily.blocking_offer
    if choice.blocking_status == "off" and not (offer and context.record.test.better_than_chance):
        return
    subject = "" if is_candidate_recommended(context) else f" with {get_detector_name(context)}"
    yield Heading(f"Automatic blocking{subject}")
    if choice.block_threshold is not None:
        yield Paragraph(_describe_active_blocking(context, choice.block_threshold))
        return
    if choice.blocking_status == "too_costly":
        yield Note(
            "Nothing is blocked, because it would not pay.",
            f"At {context.format_exact_money(context.job.costs.false_block or 0)} for each "
            f"{context.benign.singular} that is wrongly blocked, the harm could have outweighed the saving "
            f"on the validation data.",
        )
    elif choice.blocking_status == "limit_unprovable":
        yield Note(
            "Nothing is blocked, because your limit cannot be proven.", _describe_limit(context, daily)
        )
    if offer:
        yield Note("What blocking would buy.", _describe_offer(context, offer))
        yield _build_break_even_note(context, offer)


def _describe_active_blocking(context: ReportContext, block_threshold: float) -> RichText:
    plan, rows = context.plans["chosen"], context.row.plural
    blocks, false_blocks = context.mark_figure(plan, "blocks"), context.mark_figure(plan, "false_blocks")
    review = "Nothing is sent to an analyst."
    if plan.threshold is not None and plan.threshold < block_threshold:
        review = f"Other {rows} that {context.describe_scores(plan.threshold)} go to an analyst."
    errors = t"Of those, {false_blocks} are false blocks{format_likely(plan.daily.false_blocks)}"
    if not plan.daily.false_blocks.value:
        errors = t"The test had no false block, but there could be {false_blocks} a day"
    price = context.format_exact_money(context.job.costs.false_block or 0)
    return join_text(
        f"{capitalize_first(rows)} that {context.describe_scores(block_threshold)} are blocked without "
        f"review.",
        review,
        t"About {blocks} {rows} a day are blocked{format_likely(plan.daily.blocks)}, and take no analyst "
        t"time.",
        t"{errors}. A false block stops one of the {context.benign.plural}, and is priced at {price}.",
    )


def _describe_limit(context: ReportContext, daily: WorkloadAnalysis) -> str:
    record, limit = context.record, context.job.selection.max_false_blocks_per_day
    if not limit:
        return (
            "No test can prove that a false block will never happen. Set selection.max_false_blocks_per_day "
            "above 0 to allow blocking."
        )
    # With no error among n independent samples, the one-sided bound on the rate is -ln(alpha) / n.
    benign_volume = context.job.operations.items_per_day - daily.attacks
    required_count = math.ceil(-math.log(record.choice.alpha) * benign_volume / limit)
    available = context.benign.format_count(record.validation.benign)
    cause = (
        f"The validation data have {available}, and proving it takes about {format_amount(required_count)} "
        "with none of them blocked."
    )
    if required_count <= record.validation.benign:
        cause = (
            f"The validation data have {available}. Proving it takes about {format_amount(required_count)} "
            "that are independent and equally weighted, with none of them blocked, and these fall short."
        )
    return (
        f"You allow {format_count(format_exact(limit), 'false block')} a day, and no threshold is sure to "
        f"stay within that. {cause} Label more {context.benign.plural}, or raise the limit. Unlabelled "
        "production rows cannot prove it, because they do not show which blocks are wrong."
    )


def _describe_offer(context: ReportContext, offer: BlockingOffer) -> RichText:
    forecast, chosen = offer.daily, context.plans["chosen"]
    alerts, misses = context.mark_figure(chosen, "alerts"), context.mark_figure(chosen, "misses")
    review = "and nothing would go to an analyst"
    if offer.threshold < offer.block_threshold:
        review = f"and others that {context.describe_scores(offer.threshold)} would go to an analyst"
    false_blocks = f"About {format_amount(forecast.false_blocks.value)}{format_likely(forecast.false_blocks)}"
    if not forecast.false_blocks.value:
        false_blocks = f"Although the test had none, {format_estimate(forecast.false_blocks)}"
    return join_text(
        f"{capitalize_first(context.row.plural)} that {context.describe_scores(offer.block_threshold)} would "
        f"be blocked without review ({format_estimate(forecast.blocks)} a day), {review}.",
        t"There would be {format_estimate(forecast.alerts)} alerts a day, against {alerts} without blocking,",
        t"and {format_estimate(forecast.misses)} misses, against {misses}.",
        f"{false_blocks} {context.benign.plural} a day could be blocked by mistake.",
    )


def _build_break_even_note(context: ReportContext, offer: BlockingOffer) -> Note:
    if offer.max_false_block_cost is None:
        return Note("It would save nothing in the test,", "even if a false block did no harm.")
    advice = None
    if context.job.costs.false_block is None:
        advice = "To turn blocking on, set costs.false_block to the harm that one false block does."
    return Note(
        f"It pays if a false block costs less than {context.format_money(offer.max_false_block_cost)}.",
        join_sentences(
            f"It would save {context.format_yearly_money(offer.saving)} a year before the harm of false "
            "blocks, which are counted here at the top of their range.",
            advice,
        ),
    )
