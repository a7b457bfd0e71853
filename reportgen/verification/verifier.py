"""Runs every applicable check on a stored run. A failed check does not skip the independent ones."""

from collections.abc import Callable, Sequence
from pathlib import Path

lazy from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from reportgen.exceptions import InputError
from reportgen.schema.migrations import CURRENT_FORMAT
from reportgen.store import integrity, layout
from reportgen.store.approvals import check_approval, find_signer
from reportgen.store.ledger import CorruptLedgerError, Ledger, RunAcceptedEntry, read_ledger
from reportgen.store.links import find_run_directory
from reportgen.store.reader import IntegrityError, StoredPdf, StoredRun, open_run
from reportgen.store.signing import compute_key_fingerprint, is_valid_signature, load_public_key
from reportgen.verification.reports import check_report_text
from reportgen.verification.results import (
    CheckOutcome,
    CheckStatus,
    CheckUnavailableError,
    VerificationResult,
)
lazy from reportgen.report.pdf.client import ReportRenderer
lazy from reportgen.verification.inputs import InputFile, locate_inputs
lazy from reportgen.verification.model import check_legacy_model, check_model
lazy from reportgen.verification.recompute import check_legacy_metrics, check_metrics
lazy from reportgen.verification.source import check_source_run

# What each check proves when it passes. The keys are part of the --json output.
CHECK_DESCRIPTIONS = {
    "sums": "every file has the hash that SHA256SUMS lists",
    "record": "the record is complete and well formed",
    "hashes": "the scores and other files are the ones that the record was computed from",
    "choice": "the record reports the detector and threshold that were fixed before the test",
    "reports": "the reports were made from this record",
    "entries": "the run's ledger entries match its choice, record and reports",
    "ledger": "the job's ledger is intact and contains this run's entries",
    "source": "the detector, its thresholds and the original test are those of the evaluated run",
    "approvals": "each approval is of this record, and each signed one matches its signature",
    "figures": "the stored scores give the same decision and the same test figures",
    "pages": "the text of the reports matches the record",
    "signature": "the given key signed this run",
    "inputs": "the input files have not changed since the run",
    "model": "the inputs give the stored rows and labels, and the model gives the stored test scores",
}
LEGACY_CHECK_DESCRIPTIONS = CHECK_DESCRIPTIONS | {
    "figures": "the stored scores give the same test counts, rates and daily figures",
    "model": "the inputs give the stored labels, and the model gives the stored test scores",
}


def verify_run(
    path: Path,
    renderer: ReportRenderer,
    key_path: Path | Sequence[Path] | None = None,
    search_paths: Sequence[Path] | None = None,
) -> VerificationResult:
    """Verify the run directory or PDF at `path`.

    Each public key in `key_path` must have signed the run or an approval of it.
    Unless `search_paths` is None, also check the inputs and the model. An input that is not at its
    original path is searched for in `search_paths`.
    """
    public_keys = list(map(load_public_key, [key_path] if isinstance(key_path, Path) else key_path or []))
    for search_path in search_paths or []:
        if not search_path.exists():
            raise InputError(
                f"--inputs: {search_path} does not exist. Specify the tables or their directory."
            )
    verifier = _Verifier(open_run(path))
    if verifier.run_check("record", lambda run: run.record):
        verifier.check_files()
        verifier.check_results(renderer)
        for public_key in public_keys:
            verifier.check_key(public_key)
        if search_paths is not None:
            verifier.check_data(search_paths)
        verifier.list_limitations()
    return verifier.result


class _Verifier:
    def __init__(self, run: StoredRun) -> None:
        self._run = run
        self.result = VerificationResult(run.path)

    @property
    def _is_legacy(self) -> bool:
        """Whether the record's format is superseded, so that the current code cannot reproduce the run."""
        return self._run.format < CURRENT_FORMAT

    def run_check(self, name: str, check: Callable[[StoredRun], object]) -> bool:
        """Call `check`, store its outcome under `name`, and return whether it passed."""
        try:
            check(self._run)
            descriptions = LEGACY_CHECK_DESCRIPTIONS if self._is_legacy else CHECK_DESCRIPTIONS
            outcome = CheckOutcome(name, CheckStatus.PASSED, descriptions[name])
        except (IntegrityError, CorruptLedgerError) as error:
            outcome = CheckOutcome(name, CheckStatus.FAILED, error.detail)
        except CheckUnavailableError as error:
            outcome = CheckOutcome(name, CheckStatus.UNAVAILABLE, str(error))
        self.result.outcomes.append(outcome)
        return outcome.result is CheckStatus.PASSED

    def check_files(self) -> None:
        self.run_check("hashes", integrity.check_record_hashes)
        self.run_check("choice", integrity.check_choice)
        self.run_check("reports", integrity.check_report_hashes)
        if isinstance(self._run, StoredPdf):
            self._add_limitation("the model file, the ledger and any approvals, which a PDF does not contain")
            return
        self.run_check("sums", integrity.check_checksums)
        self.run_check("entries", integrity.check_ledger_entries)
        for name in integrity.list_removed_files(self._run):
            self._add_limitation(f"the hash of {name}, which was removed")
        if (self._run.path.parent / layout.LEDGER_FILE).is_file():
            self.run_check("ledger", self._check_ledger)
        else:
            self._add_limitation("the run's ledger and approvals, because there is no ledger.jsonl beside it")
        if (monitoring := self._run.record.monitoring) and (
            directory := find_run_directory(self._run.path.parent, monitoring.source.run)
        ):
            self.run_check("source", lambda run: check_source_run(run, StoredRun(directory)))
        elif monitoring:
            self._add_limitation(
                "that the detector and original test are those of the run, which is not beside it"
            )
        if self.result.approvals:
            self.run_check("approvals", self._check_approvals)

    def _check_approvals(self, run: StoredRun) -> None:
        for entry in self.result.approvals:
            check_approval(run, entry)

    def check_key(self, public_key: Ed25519PublicKey) -> None:
        """Require that `public_key` signed the run or, failing that, an approval of it."""
        fingerprint = compute_key_fingerprint(public_key)
        self.result.given_keys.add(fingerprint)
        is_approver = fingerprint in map(find_signer, self.result.approvals)
        if fingerprint == self._run.record.signed_by or not is_approver:
            self.run_check("signature", lambda run: _check_signature(run, public_key))

    def check_results(self, renderer: ReportRenderer) -> None:
        if self._is_legacy:
            self.run_check("figures", check_legacy_metrics)
            reason = f"an earlier version wrote the run (format {self._run.format})"
            self._add_limitation(f"the selection, intervals, gate, comparisons and other tables, as {reason}")
            self._add_limitation(f"the reports' text, as {reason}; `render` writes new reports")
            return
        self.run_check("figures", check_metrics)
        self.run_check("pages", lambda run: self._check_reports(renderer))
        # A directory hashes its reports, so it remains valid after an upgrade changes their wording.
        if self.result.outcomes[-1].result is CheckStatus.UNAVAILABLE and not isinstance(
            self._run, StoredPdf
        ):
            self._add_limitation(
                f"the reports' text, beyond their hashes: {self.result.outcomes.pop().detail}"
            )

    def check_data(self, search_paths: Sequence[Path]) -> None:
        inputs: list[InputFile] = []
        has_inputs = self.run_check("inputs", lambda run: inputs.extend(locate_inputs(run, search_paths)))

        def check_stored_model(run: StoredRun) -> None:
            if isinstance(run, StoredPdf):
                raise CheckUnavailableError("a PDF does not contain the model; verify the run directory")
            if self.result.status is CheckStatus.FAILED or not has_inputs:
                raise CheckUnavailableError("it needs an intact run and its original inputs")
            (check_legacy_model if self._is_legacy else check_model)(run, inputs)

        if self.run_check("model", check_stored_model) and self._is_legacy:
            self._add_limitation("the split, the data summary, and the rows' groups, slices and losses")

    def list_limitations(self) -> None:
        record = self._run.record
        if not self.result.has_passed("model"):
            self._add_limitation(
                "whether the rows, labels and scores came from the inputs and model; add --data to check"
            )
        self._add_limitation(
            "the results of training: validation scores, fit times, feature importances and tree rules"
            + (", and the backtest's cost of each model in each period" if record.backtest.periods else "")
        )
        self._add_limitation("the data checks, and the count of earlier uses of the test rows")
        if record.monitoring:
            source_name = record.monitoring.source.run
            self._add_limitation(
                f"the selection of the detector and its thresholds; verify run {source_name}"
            )
        if record.previous or record.baseline:
            self._add_limitation("the results quoted from earlier runs; verify those runs separately")
        if record.signed_by and not self.result.has_passed("signature"):
            self._add_limitation(
                f"the run's signature; give --key the public key with fingerprint {record.signed_by}"
            )

    def _check_ledger(self, run: StoredRun) -> None:
        try:
            ledger = read_ledger(run.path.parent / layout.LEDGER_FILE)
        except OSError as error:
            detail = f"the ledger beside the run cannot be read: {error.strerror}"
            raise CheckUnavailableError(detail) from None
        approvals = ledger.select_entries(RunAcceptedEntry)
        self.result.approvals = [entry for entry in approvals if entry.run == run.record.run]
        _check_ledger_lines(run, ledger)

    def _check_reports(self, renderer: ReportRenderer) -> None:
        if names := ", ".join(check_report_text(self._run, renderer)):
            self._add_limitation(f"pictures and annotations in {names}: `render` gives other bytes")

    def _add_limitation(self, text: str) -> None:
        self.result.not_recomputed.append(text)


def _check_ledger_lines(run: StoredRun, ledger: Ledger) -> None:
    frozen, published = integrity.read_ledger_entries(run)
    # Other events that name the run are appended later, so the run does not contain a copy of them.
    lines = [
        line
        for line, entry in zip(ledger.lines, ledger.entries, strict=True)
        if entry.run == frozen.run and entry.event in (frozen.event, published.event)
    ]
    if not lines and frozen.previous not in [layout.compute_sha256(line) for line in ledger.lines]:
        raise CheckUnavailableError(
            "the ledger beside the run does not list it; it may be newer, or another job's"
        )
    if b"".join(lines) != run.read_file(layout.LEDGER_ENTRIES_FILE):
        raise IntegrityError(run.path, f"the ledger beside the run differs from {layout.LEDGER_ENTRIES_FILE}")


def _check_signature(run: StoredRun, public_key: Ed25519PublicKey) -> None:
    if run.record.signed_by is None:
        raise IntegrityError(run.path, "the run is not signed, and the given key signed no approval of it")
    if run.record.signed_by != compute_key_fingerprint(public_key):
        raise IntegrityError(
            run.path,
            f"the run is signed by another key, with fingerprint {run.record.signed_by}, and the given key "
            "signed no approval of it",
        )
    signature_names = {layout.RECORD_FILE: layout.RECORD_SIGNATURE_FILE}
    if not isinstance(run, StoredPdf):
        signature_names[layout.CHECKSUMS_FILE] = layout.CHECKSUMS_SIGNATURE_FILE
    for name, signature_name in signature_names.items():
        if not is_valid_signature(public_key, run.read_file(name), run.read_file(signature_name)):
            raise IntegrityError(run.path, f"{signature_name} is not this key's signature of {name}")
