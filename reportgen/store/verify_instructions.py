"""VERIFY.txt: instructions for checking a run with standard tools. Its indented lines are shell commands."""

from reportgen.schema.record import Record
from reportgen.store.layout import PRODUCTION_FILE
from reportgen.store.verify_arithmetic import build_arithmetic_sections

HASHES_SECTION = """\
Checking run {run} by hand

`reportgen verify .` makes these checks and more. To make them without reportgen, run the indented
commands in this directory.

FILES. Each must be "OK", except that input-paths.json may have been removed before sharing:

    sha256sum -c SHA256SUMS

Anyone can rewrite SHA256SUMS, so the files also hash one another. Each command must print 1:

    grep -c "$(sha256sum < scores.csv.gz | cut -c1-64)" record.json
    grep -c "$(sha256sum < choice.json | cut -c1-64)" record.json
    grep -c "$(sha256sum < model.zip | cut -c1-64)" record.json{production_hash}
    grep -c "$(sha256sum < record.json | cut -c1-64)" ledger-entries.jsonl
    grep -c "$(sha256sum < report.pdf | cut -c1-64)" ledger-entries.jsonl
    grep -c "$(sha256sum < report.html | cut -c1-64)" ledger-entries.jsonl

ORDER. The ledger's first entry for this run was written before any test row was scored, and holds
the choice's hash. This must print 1:

    head -n 1 ledger-entries.jsonl | grep -c "$(sha256sum < choice.json | cut -c1-64)"

Both entries must also appear, unchanged, in the ledger.jsonl of the directory where the run was made.
There, each line's "previous" is the SHA-256 of the line before it, and a line whose "event" is
"accepted" is an approval of the record whose SHA-256 is in its "record".
"""
PRODUCTION_HASH_LINE = '\n    grep -c "$(sha256sum < production.csv.gz | cut -c1-64)" record.json'

EVALUATION_SECTION = """
EVALUATION. This run trained nothing. It applied the detector of run {0.run},
whose record.json has the SHA-256 {0.record_sha256}.
In scores.csv.gz, the "test" rows are the evaluated ones. The "validation" and "original" rows are copies
of that run's validation and test rows.
"""

SIGNED_SECTION = """
SIGNATURE. Get public.pem from the signer, by another route than this run, and give its path here.
This must print "Signature Verified Successfully":

    openssl pkeyutl -verify -pubin -inkey public.pem -rawin -in SHA256SUMS -sigfile SHA256SUMS.sig
"""

UNSIGNED_SECTION = """
SIGNATURE. This run is not signed. These checks prove that it agrees with itself, not who made it.
"""

CLASSES_SECTION = """
CLASSES. test.matrix in record.json counts the test rows, unweighted, by actual class (its rows) and
predicted class (its columns), both numbered from 0 in the order of test.classes. This prints each cell
that is not 0, as count, row and column:

    gzip -dc scores.csv.gz | awk -F, '{program}' | sort -n | uniq -c
"""
CLASSES_AWK_PROGRAM = (
    "NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i } "
    '$2 == "test" { print $(at["class"]), $(at["predicted"]) }'
)


def build_verify_instructions(record: Record) -> bytes:
    production_hash = PRODUCTION_HASH_LINE if PRODUCTION_FILE in record.hashes else ""
    sections = [
        HASHES_SECTION.format(run=record.run, production_hash=production_hash),
        SIGNED_SECTION if record.signed_by else UNSIGNED_SECTION,
        EVALUATION_SECTION.format(record.monitoring.source) if record.monitoring else "",
        *build_arithmetic_sections(record),
    ]
    if record.test.classes:
        sections.append(CLASSES_SECTION.format(program=CLASSES_AWK_PROGRAM))
    return "".join(sections).encode()
