"""The outcome of `verify`, as text and as JSON."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from reportgen.console import align_columns
from reportgen.store.approvals import describe_approval, find_signer, summarize_approval
from reportgen.store.ledger import RunAcceptedEntry


class CheckStatus(StrEnum):
    """In descending order of severity. The values are part of the --json output."""

    FAILED = "failed"
    UNAVAILABLE = "cannot check"
    PASSED = "passed"


EXIT_CODES = {CheckStatus.FAILED: 3, CheckStatus.UNAVAILABLE: 4, CheckStatus.PASSED: 0}


class CheckUnavailableError(Exception):
    """A check lacks an input, or the software has changed. This is not evidence against the run."""


@dataclass(frozen=True)
class CheckOutcome:
    """One item of `checks` in the --json output."""

    check: str
    result: CheckStatus
    detail: str


@dataclass
class VerificationResult:
    path: Path
    outcomes: list[CheckOutcome] = field(default_factory=list)
    not_recomputed: list[str] = field(default_factory=list)
    approvals: list[RunAcceptedEntry] = field(default_factory=list)  # Of this run, oldest first.
    given_keys: set[str] = field(default_factory=set)  # The fingerprints of the keys in --key.

    @property
    def status(self) -> CheckStatus:
        """The most severe status of any check."""
        statuses = {outcome.result for outcome in self.outcomes}
        return next(status for status in CheckStatus if status in statuses)

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.status]

    def has_passed(self, check_name: str) -> bool:
        return any(item.check == check_name and item.result is CheckStatus.PASSED for item in self.outcomes)

    def to_dict(self) -> dict[str, Any]:
        return {
            "run": str(self.path),
            "result": self.status,
            "signature_checked": self.has_passed("signature"),
            "checks": [asdict(outcome) for outcome in self.outcomes],
            "not_recomputed": self.not_recomputed,
            "approvals": [
                summarize_approval(entry) | {"signature_checked": self._is_signed_by_given_key(entry)}
                for entry in self.approvals
            ],
        }

    def format_lines(self) -> list[str]:
        rows = [
            [
                item.result.upper() if item.result is CheckStatus.FAILED else item.result,
                item.check,
                item.detail,
            ]
            for item in self.outcomes
        ]
        lines = [str(self.path), *align_columns(rows)]
        if self.approvals:
            lines += ["", "Approvals:", *(f"  - {self._format_approval(entry)}" for entry in self.approvals)]
        if self.not_recomputed:
            lines += ["", "Not recomputed:", *(f"  - {text}" for text in self.not_recomputed)]
        return [*lines, "", self._format_verdict()]

    def _is_signed_by_given_key(self, entry: RunAcceptedEntry) -> bool:
        return self.has_passed("approvals") and find_signer(entry) in self.given_keys

    def _format_approval(self, entry: RunAcceptedEntry) -> str:
        if find_signer(entry) in self.given_keys:
            return f"{describe_approval(entry)} That is the given key."
        advice = " Give that public key with --key to confirm who signed." if find_signer(entry) else ""
        return describe_approval(entry) + advice

    def _format_verdict(self) -> str:
        if self.status is CheckStatus.FAILED:
            return "FAILED: do not rely on this copy of the run."
        is_complete = self.status is CheckStatus.PASSED
        summary = "Verified" if is_complete else "Nothing was found wrong, but some checks could not be made"
        if self.has_passed("signature"):
            return f"{summary}. The run is signed by the given key."
        if any(map(self._is_signed_by_given_key, self.approvals)):
            return f"{summary}. The given key signed an approval of this run, but not the run itself."
        return (
            f"{summary}. Without --key, this shows only internal consistency: the files agree with one "
            "another, but nothing proves who made the run, or when."
        )
