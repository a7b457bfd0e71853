import numpy as np

from reportgen.metrics.policy import NEVER_ALERT, DecisionPolicy


def test_apply_alerts_at_threshold_and_never_on_nan():
    scores = np.array([0.5, np.nextafter(0.5, 0), np.nan])
    assert DecisionPolicy(0.5).apply(scores).tolist() == [True, False, False]
    assert DecisionPolicy(-1e300).apply(scores).tolist() == [True, True, False]
    assert not NEVER_ALERT.apply(scores).any()


def test_assign_actions_blocks_from_block_threshold_up():
    scores = np.array([np.nan, -np.inf, 0.49, 0.5, 0.89, 0.9, np.inf])
    assert DecisionPolicy(0.5, 0.9).assign_actions(scores).tolist() == [0, 0, 0, 1, 1, 2, 2]
    assert DecisionPolicy(0.9, 0.5).assign_actions(scores).tolist() == [0, 0, 0, 0, 0, 2, 2]
    assert not DecisionPolicy(None, 0.5).assign_actions(scores).any()


def test_apply_with_float32_scores_compares_in_float64():
    # float32(0.7) is 0.699999988, which is also the value that the score table stores.
    assert not DecisionPolicy(0.7).apply(np.array([0.7], dtype=np.float32)).any()
