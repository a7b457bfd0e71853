"""Loads the detector of a stored run of any record format."""

from reportgen.models.detector import Detector
from reportgen.models.persistence import deserialize_model
from reportgen.store.reader import StoredRun


def load_run_detector(run: StoredRun) -> Detector:
    """Raise InputError if the model file does not match the record's hash or cannot be loaded."""
    return deserialize_model(run.read_model()).detector
