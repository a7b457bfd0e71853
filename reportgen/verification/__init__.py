"""`reportgen verify`: checks a stored run's hashes, metrics, reports, signature and inputs."""

lazy from reportgen.verification.results import VerificationResult
lazy from reportgen.verification.verifier import verify_run

__all__ = ["VerificationResult", "verify_run"]
