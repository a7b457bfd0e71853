import pytest

from reportgen.exceptions import InputError
from tests.dataset.helpers import TEXTBOOK, load_frame, make_class_table, make_table


@pytest.mark.parametrize("job", [None, TEXTBOOK])
def test_validate_table_three_attacks_raises_with_required_count(job):
    with pytest.raises(InputError, match=r"3 usable attack rows.*add 7 more attack rows"):
        load_frame(make_class_table({"benign": 300, "attack": 3}), job=job)


def test_validate_split_single_class_test_table_raises():
    with pytest.raises(
        InputError, match="test rows include 0 attack rows, and at least 1 attack row is required"
    ):
        load_frame(make_table(), make_table(50, seed=1).assign(label=0))
