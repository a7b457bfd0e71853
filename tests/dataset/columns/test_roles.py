import pytest

from reportgen.exceptions import InputError
from tests.dataset.helpers import SCORE_ONLY, load_frame, make_scored_table, make_table


def test_resolve_roles_missing_label_or_column_raises():
    with pytest.raises(InputError, match="no label is given"):
        load_frame(make_table(), label=None)
    with pytest.raises(InputError, match=r'data\.slices.*"prot".*Did you mean "proto"'):
        load_frame(make_table(), slices="prot")


@pytest.mark.parametrize(
    ("loss", "cause"), [([5] * 999 + [-1], "1 negative value, the first in data row 1,000"), ("high", "text")]
)
def test_parse_role_column_invalid_damage_raises(loss, cause):
    with pytest.raises(InputError, match=cause):
        load_frame(make_table().assign(loss=loss), damage="loss")


@pytest.mark.parametrize("marker", ["-", "N/A", "null"])
@pytest.mark.parametrize("role", ["id", "group"])
def test_parse_role_column_missing_marker_is_not_an_id_or_group(role, marker):
    def get_folds(missing):
        frame = make_scored_table().assign(
            name=[f"n{index}" if index % 2 else missing for index in range(1000)]
        )
        return load_frame(frame, job=SCORE_ONLY, score="vendor", **{role: "name"}).fold.tolist()

    assert len(get_folds(marker)) == 1000
    assert get_folds(marker) == get_folds(None)


def test_parse_role_column_spreadsheet_rounded_ids_raise():
    frame = make_scored_table().assign(
        event=[f"{123456 * 10**12 + index * 10**10:.5E}" for index in range(1000)]
    )
    with pytest.raises(InputError, match=r'"event" has 1\.23456E\+17 in several rows'):
        load_frame(frame, job=SCORE_ONLY, score="vendor", id="event")
