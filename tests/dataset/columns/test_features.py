import pytest

from reportgen.exceptions import InputError
from tests.dataset.helpers import load_frame, make_table


def test_select_candidate_features_kept_role_column_raises():
    with pytest.raises(InputError, match=r'data\.keep lists "proto"'):
        load_frame(make_table(), keep="proto", slices="proto")
