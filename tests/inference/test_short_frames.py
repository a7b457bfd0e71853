import numpy as np
import pandas as pd
import pytest

from reportgen.dataset.io.stream import TableStream
from reportgen.dataset.schema import DatasetSchema
from reportgen.inference.short_frames import ShortFrameConverter
from reportgen.schema.job import DataConfig

SCHEMA = DatasetSchema({"size": "number", "port": "category", "url": "text"})
NUMBERS = [0, -3, 1.234, 1e-300, 2**53 + 1, 10**30, np.nan, None, True, np.inf, "1,5"]
STRINGS = ["web", " Web ", "007", "7.0", "-", "", "ｆｕｌｌ", "é“x”", "a\r\nb", 80, 1.234, None, np.nan, True]


def list_values(column):
    return [None if pd.isna(value) else value for value in column]


def test_try_convert_frame_random_cells_match_the_reader():
    rng, converter, converted_count = np.random.default_rng(0), ShortFrameConverter(SCHEMA, "id"), 0
    for _ in range(200):
        row_count, choices = rng.choice([1, 1, 3]), {"URL": STRINGS, "id": STRINGS, "port": STRINGS}
        frame = pd.DataFrame(
            {
                name: [values[index] for index in rng.integers(len(values), size=row_count)]
                for name, values in (choices | {"Size": NUMBERS}).items()
            }
        )
        original = frame.copy()
        if actual := converter.try_convert_frame(frame):
            [table] = TableStream([frame], DataConfig(id="id"), SCHEMA.feature_types)
            expected, converted_count = SCHEMA.transform(table), converted_count + 1
            for name in SCHEMA.feature_types:
                assert list_values(actual.features[name]) == list_values(expected.features[name]), frame
            assert list_values(actual.ids) == list_values(expected.ids), frame
        assert frame.equals(original)
    assert converted_count > 50


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.drop(columns="url"),
        lambda frame: frame.set_index("id"),
        lambda frame: frame.assign(row=0, sample_weight=1),
        lambda frame: frame.assign(size=pd.Timestamp(0)),
        lambda frame: pd.concat([frame, frame["port"]], axis=1),
    ],
)
def test_try_convert_frame_unusual_frame_is_left_to_the_reader(change):
    frame = pd.DataFrame([{"id": "a", "size": 1, "port": "web", "url": "/"}])
    converter = ShortFrameConverter(SCHEMA, "id")
    assert converter.try_convert_frame(frame)
    assert converter.try_convert_frame(change(frame)) is None
