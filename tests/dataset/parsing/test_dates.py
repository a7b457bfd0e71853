import numpy as np
import pandas as pd
import pytest

from reportgen.dataset.parsing.column_types import infer_column_types
from reportgen.dataset.parsing.conversion import convert_to_dates
from reportgen.exceptions import InputError
from reportgen.schema.job import DataConfig
from tests.dataset.io.helpers import list_cells, read_inputs, read_typed_frame, write_column_file

TIMESTAMPS = pd.Series(pd.Timestamp("2019-01-01", tz="UTC") + pd.to_timedelta(np.arange(200) * 987_660, "s"))


@pytest.mark.parametrize(
    "date_format",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S UTC"),
        *(
            "%Y%m%d%H%M%S",
            "%Y%m%dT%H%M%SZ",
            "%Y-%m-%d %H:%M:%S,000",
            "%Y-%m-%d-%H-%M-%S",
            "%Y-%m-%d %I:%M %p",
        ),
        *(
            "%d/%m/%Y",
            "%-m/%-d/%Y %-H:%M",
            "%d.%m.%Y %H:%M:%S",
            "%d-%m-%y",
            "%m/%d/%y",
            "%m/%d/%Y %-I:%M:%S %p",
        ),
        *("%d %b %Y", "%B %-d, %Y", "%d-%b-%y", "%d/%b/%Y:%H:%M:%S +0000", "%a, %d %b %Y %H:%M:%S GMT"),
        *("%a %b %e %H:%M:%S %Y", "%b %-d, %Y @ %H:%M:%S.000", "%d.%m.%Y, %H:%M"),
    ],
)
def test_convert_to_dates_supported_format_round_trips(date_format):
    raw_values = pd.Series([timestamp.strftime(date_format) for timestamp in TIMESTAMPS], name="when")
    assert list(convert_to_dates(raw_values, DataConfig())) == list(
        TIMESTAMPS if "%M" in date_format else TIMESTAMPS.dt.floor("D")
    )
    assert infer_column_types(raw_values.to_frame()) == {"when": "date"}


@pytest.mark.parametrize(
    ("value", "timestamp"),
    [
        (1_700_000_000, "2023-11-14 22:13:20"),
        (1_700_000_000_250, "2023-11-14 22:13:20.25"),
        (1_700_000_000_000_000_000, "2023-11-14 22:13:20"),
        (45_292.5, "2024-01-01 12:00"),
        (2019, "2019-01-01"),
        (202403, "2024-03-01"),
        ("2024-03", "2024-03-01"),
        ("2024-03-01T09:00:00+09:00", "2024-03-01"),
        ("1 Mar 2024 09:00 GMT+9", "2024-03-01"),
        ("3/14/2024 - 4/1/2024", "2024-03-14"),
    ],
)
def test_convert_to_dates_numbers_offsets_and_ranges_returns_utc(value, timestamp):
    assert list(convert_to_dates(pd.Series([value]), DataConfig())) == [pd.Timestamp(timestamp, tz="UTC")]


def test_convert_columns_ambiguous_date_raises_only_for_time_column(tmp_path):
    path = write_column_file(tmp_path, ["03/04/2026", "05/06/2026 10:30"])
    assert list_cells(read_typed_frame(path)["x"]) == [None, None]
    with pytest.raises(InputError, match=r'"x" has dates such as 03/04/2026.*data\.date_format = "%d/%m/%Y"'):
        read_typed_frame(path, time="x")
    assert list(read_typed_frame(path, time="x", date_format="%d/%m/%Y")["x"].dt.month) == [4, 6]
    assert list(read_typed_frame(path, time="x", date_format="%m/%d/%Y")["x"].dt.month) == [3, 5]


@pytest.mark.parametrize(
    ("values", "date_format", "message"),
    [
        (["13/01/2026", "01/13/2026"], None, r"day first \(13/01/2026\) and with the month first"),
        (["01/02/2026"] * 99 + ["01/13/2026"], "%d/%m/%Y", "does not match"),
        (["26/01/05", "26/01/17", "26/02/28"], None, "order of day, month and year"),
        (["soon", "later"], None, 'such as "soon"'),
        (["Jan 31 08:00:01", "Feb 1 09:00:00"], None, "cannot be read as dates"),
        ([1, 2, 3], None, "cannot be read as dates"),
        (["2026-01-31"], "%Q", "is not a format"),
    ],
)
def test_convert_to_dates_ambiguous_or_invalid_column_raises(values, date_format, message):
    with pytest.raises(InputError, match=message):
        convert_to_dates(pd.Series(values, name="x"), DataConfig(date_format=date_format))


@pytest.mark.parametrize("invalid_value", ["2026-13-01", "2026-02-30", "unknown", "", "NA"])
def test_convert_to_dates_single_invalid_cell_returns_nat(invalid_value):
    dates = convert_to_dates(pd.Series([invalid_value, "2026-01-02", "2026/01/03"]), DataConfig())
    assert list_cells(dates.dt.day) == [None, 2, 3]


def test_convert_to_dates_compact_format_keeps_leading_zero(tmp_path):
    config = {"time": "x", "date_format": "%d%m%Y"}
    frame = read_inputs(write_column_file(tmp_path, ["01122024", "11022024"]), **config).frame
    assert list(convert_to_dates(frame["x"], DataConfig(**config)).dt.month) == [12, 2]


def test_convert_to_dates_sentinel_dates_returns_nat():
    dates = convert_to_dates(pd.Series(["0001-01-01", "2026-01-31", "9999-12-31"]), DataConfig())
    assert list_cells(dates.dt.year) == [None, 2026, None]


def test_convert_to_dates_two_digit_year_first_follows_suggested_format():
    series = pd.Series(["25-07-15", "25-07-16 08:00", "25-08-01"], name="seen")
    with pytest.raises(InputError, match='"%y-%m-%d" if the year does'):
        convert_to_dates(series, DataConfig())
    dates = convert_to_dates(series, DataConfig(date_format="%y-%m-%d"))
    assert list(dates.dt.strftime("%F %H")) == ["2025-07-15 00", "2025-07-16 08", "2025-08-01 00"]
