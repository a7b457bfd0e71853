"""The last section: hashes, library versions, how to verify, the glossary and the sign-off lines."""

from collections.abc import Iterator

from reportgen.formatting import format_count, format_date, format_integer, format_percent, truncate_text
from reportgen.report.context import ReportContext
from reportgen.report.view import (
    Block,
    BlockGroup,
    Heading,
    InlineElement,
    Note,
    Paragraph,
    ReportSection,
    Table,
    TableCell,
    TableRow,
)
from reportgen.schema.record import Record

MAX_SOURCES = 12  # The section must fit on one page.
SIGN_OFF_LABELS = ("Prepared by, and date", "Reviewed by, and date", "Approved by, and date")


def build_provenance_section(context: ReportContext, record_digest: str) -> ReportSection:
    """Return the section. `record_digest` is the SHA-256 of record.json, in hex."""
    blocks = (
        _build_run_paragraph(context.record),
        *_build_hash_table(context.record, record_digest),
        Heading("Glossary"),
        BlockGroup(list(_build_glossary(context)), "glossary"),
        Heading("Sign-off"),
        BlockGroup([Paragraph(label) for label in SIGN_OFF_LABELS], "sign-off"),
    )
    # One unbroken block, so that neither the hashes are split nor the sign-off lines left alone on a page.
    return ReportSection("record", "Audit record", [BlockGroup(blocks, "keep-together")])


def _build_run_paragraph(record: Record) -> Paragraph:
    signature = "The run is not signed."
    if record.signed_by:
        signature = "The run is signed; add --key with the public key to check the signature."
    since = format_date(record.reuse.since)
    reuse = f"No other detector has been tested on these test rows since this job’s log began on {since}."
    if record.reuse.other_choices:
        choices = format_count(
            record.reuse.other_choices, "other detector or threshold", "other detectors or thresholds"
        )
        reuse = (
            f"Since this job’s log began on {since}, earlier runs have tested "
            f"{choices} "
            f"on up to {format_percent(record.reuse.overlap)} of these test rows, so this result may be "
            "optimistic."
        )
    if record.monitoring:
        reuse = f"It evaluates the detector of run {record.monitoring.source.run}."
    return Paragraph(
        [
            f"This is run {record.run}, made on {format_date(record.created)} at {record.created:%H:%M} UTC "
            f"with random seed {record.job.seed}. Every number in this report comes from record.json, which "
            "is attached to the PDF together with the scores. To recompute the figures from them, run ",
            InlineElement("reportgen verify report.pdf"),
            f". The same command checks the whole run if you give it the run’s directory. {signature} "
            f"{reuse}",
        ]
    )


def _build_hash_table(record: Record, record_digest: str) -> Iterator[Block]:
    sources = record.data.sources
    digests = [("record.json", record_digest), *record.hashes.items()]
    if record.monitoring:
        digests.append(("record.json of the evaluated run", record.monitoring.source.record_sha256))
    if record.signed_by:
        digests.append(("signing key", record.signed_by))
    for source in sources[:MAX_SOURCES]:
        size = format_count(source.rows, "test row" if source.role == "test" else "row")
        digests.append((f"{truncate_text(source.name, 60)} ({size})", source.sha256))
    rows = [TableRow([name, TableCell(digest, "text")]) for name, digest in digests]
    footnote = (
        f"The run used these software versions: "
        f"{', '.join(f'{name} {version}' for name, version in record.versions.items())}."
    )
    if len(sources) > MAX_SOURCES:
        footnote = f"record.json lists all {format_integer(len(sources))} input files. {footnote}"
    yield Table(["File", TableCell("SHA-256", "text")], rows, "dense prose hashes")
    yield Paragraph(footnote, "note")


def _build_glossary(context: ReportContext) -> Iterator[Note]:
    record, attacks, benign = context.record, context.attack.plural, context.benign.plural
    if record.data.has_attacks:
        yield Note(
            "Threshold.",
            f"The detector gives each {context.row.singular} a score, and flags it if the score reaches the "
            "threshold.",
        )
        unreviewed = ", or when nobody has time to review the alert" if record.daily else ""
        yield Note(
            "Miss (false negative).", f"A miss happens when one of the {attacks} is not flagged{unreviewed}."
        )
        yield Note("False alarm (false positive).", f"A false alarm is an alert on one of the {benign}.")
    if record.daily:
        hours = format_count(context.job.operations.hours_per_analyst, "hour")
        yield Note(
            "Shift.",
            f"A shift is one analyst’s working day, with {hours} for reviewing alerts. The alerts with the "
            "strongest scores are reviewed first.",
        )
        yield Note(
            "Expected loss.",
            f"This is what the missed {attacks} would cost on average.",
        )
    yield Note(
        "Validation data and test data.",
        "The validation data are used to make every choice. The test data are held back, and used only to "
        "measure the result."
        + " Here the choices are the original run’s, and the test data are new."
        * bool(record.monitoring),
    )
    yield Note(
        "Likely range.",
        f"A likely range is a {context.confidence_label} confidence interval. It allows for the luck of the "
        "sample, but not for wrong labels or wrong assumptions.",
    )
