import numpy as np

from reportgen.models.predictors.trees import LEAF, TreeEnsemblePredictor


def test_predict_scores_values_next_to_threshold_follow_float64_comparison():
    for threshold in [0.0, 0.5, 1e300, np.inf, *np.random.default_rng(0).normal(size=50)]:
        state = {
            "roots": np.array([0]),
            "children": np.array([[1, 2], [LEAF, LEAF], [LEAF, LEAF]]),
            "features": np.array([0, -2, -2]),
            "thresholds": np.array([threshold, -2, -2]),
            "missing_goes_left": np.zeros(3, dtype=bool),
            "probabilities": np.array([[0.0, 0], [1, 0], [0, 1]]),
        }
        nearest = np.float32(min(threshold, 1e30))
        values = np.array(
            [np.nextafter(nearest, -np.inf), nearest, np.nextafter(nearest, np.inf), np.nan], "f4"
        )
        scores = TreeEnsemblePredictor(state, 1, 2).predict_scores(values[:, None])
        assert scores[:, 1].tolist() == [not float(value) <= threshold for value in values]
