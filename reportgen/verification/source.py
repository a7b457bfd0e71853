"""Compares what an evaluation copied with the run that it evaluated."""

import numpy as np

from reportgen.metrics.policy import DecisionPolicy
from reportgen.store.layout import MODEL_FILE, RECORD_FILE, SCORES_FILE
from reportgen.store.reader import IntegrityError, StoredRun
from reportgen.store.score_table import deserialize_score_table, select_split


def check_source_run(evaluation: StoredRun, source: StoredRun) -> None:
    """Raise IntegrityError unless `evaluation` has the hash, model, policy and test rows of `source`."""
    assert evaluation.record.monitoring is not None
    quoted = evaluation.record.monitoring.source
    if source.compute_digest(RECORD_FILE) != quoted.record_sha256:
        raise IntegrityError(
            evaluation.path, f"run {quoted.run} has another {RECORD_FILE} than the evaluated one"
        )
    policy = DecisionPolicy.from_choice(source.record.choice)
    tested, copied = (
        select_split(deserialize_score_table(run.read_verified(SCORES_FILE)), name)
        for run, name in ((source, "test"), (evaluation, "original"))
    )
    if quoted.is_existing:
        policy, tested = (
            DecisionPolicy(source.record.choice.options.get("existing")),
            tested.with_existing_scores(),
        )
    columns = ((rows.is_attack, rows.score, rows.get_weights()) for rows in (tested, copied))
    # A converted model file differs from its source.
    model_hash = None if quoted.is_existing else source.record.hashes.get(MODEL_FILE)
    is_equal = {
        "thresholds": policy == DecisionPolicy.from_choice(evaluation.record.choice),
        "model": model_hash in (None, evaluation.record.hashes.get(MODEL_FILE)),
        "original test": all(
            np.array_equal(left, right, equal_nan=True) for left, right in zip(*columns, strict=True)
        ),
    }
    if names := [name for name, is_same in is_equal.items() if not is_same]:
        raise IntegrityError(
            evaluation.path, f"it differs from run {quoted.run} in the {' and the '.join(names)}"
        )
