import pytest

from reportgen.selection.selector import select_detector
from reportgen.selection.textbook import TextbookSelection
from tests.metrics.factories import make_context, make_predictions, make_samples, make_samples_from_counts


def select_textbook_choice(*candidates):
    return select_detector(make_context(), make_predictions(*candidates), TextbookSelection()).choice


def test_textbook_selection_ranks_by_recall_then_fpr():
    counts = [(98, 2, 0, 100), (99, 1, 60, 40), (99, 1, 50, 50)]
    assert select_textbook_choice(*(make_samples_from_counts(*entry) for entry in counts)).model == "model_2"


@pytest.mark.parametrize(
    ("attack_scores", "expected_threshold"),
    [
        pytest.param([0.9] * 98 + [0.3] * 2, 0.45, id="lowest_fpr_at_recall_floor"),
        pytest.param([0.9] * 90 + [0.3] * 5 + [0.1] * 5, 0.2, id="highest_recall_below_floor"),
    ],
)
def test_textbook_selection_takes_threshold_from_fixed_grid(attack_scores, expected_threshold):
    samples = make_samples(attack_scores, [0.42] * 10 + [0.1] * 90)
    assert select_textbook_choice(samples).threshold == expected_threshold
