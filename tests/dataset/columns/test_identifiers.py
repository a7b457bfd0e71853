import hashlib
import uuid

import numpy as np
import pandas as pd
import pytest

from reportgen.exceptions import InputError
from tests.dataset.helpers import get_check, load_frame, make_dates, make_table

ROW_COUNT = 1000
RNG = np.random.default_rng(1)
WORDS = ["invoice", "payment", "urgent", "meeting", "notes", "account", "review", "travel", "update", "team"]
IDENTIFIER_COLUMNS = {
    "counter": np.arange(ROW_COUNT),
    "shuffled counter": RNG.permutation(ROW_COUNT) + 900_000_000,
    "thinned counter": RNG.choice(5 * ROW_COUNT, ROW_COUNT, replace=False),
    "counter in tens": RNG.permutation(ROW_COUNT) * 10,
    "counter for each file": np.arange(ROW_COUNT) % 250,
    "digest": [hashlib.sha256(bytes(index)).hexdigest() for index in range(ROW_COUNT)],
    "key": [str(uuid.UUID(int=int(index))) for index in RNG.integers(2**62, size=ROW_COUNT)],
    "name": [f"setup {index}.exe" for index in RNG.permutation(ROW_COUNT)],
    "ticket": [f"INC-{index}" for index in RNG.permutation(ROW_COUNT)],
    "flow": [f"10.0.0.{index % 9}-8.8.8.8-{index % 300}-53-17" for index in range(ROW_COUNT)],
    "peer": [f"192.168.1.{index}" for index in RNG.integers(20, size=ROW_COUNT)],
    "moment": RNG.integers(1_700_000_000, 1_700_090_000, ROW_COUNT),
    "compact": pd.to_datetime(make_dates(RNG.integers(300, size=ROW_COUNT))).strftime("%Y%m%d").astype(int),
    "seen": make_dates(RNG.integers(300, size=ROW_COUNT)),
    "frame.time_relative": np.cumsum(RNG.random(ROW_COUNT)),
    "EventID": RNG.integers(10**12, size=ROW_COUNT),
}
FEATURE_COLUMNS = {
    "entropy": RNG.random(ROW_COUNT) * 8,
    "size": RNG.integers(10**8, size=ROW_COUNT),
    "sorted size": np.sort(RNG.lognormal(12, 2, ROW_COUNT).astype(int)),
    "source port": RNG.integers(1024, 65536, ROW_COUNT),
    "response time": RNG.random(ROW_COUNT) * 90,
    "packets": RNG.integers(3 * ROW_COUNT, size=ROW_COUNT),
    "event_id": RNG.choice([4624, 4625, 4688], ROW_COUNT),
    "file version": RNG.choice(["1.0.0.0", "2.1.0.4"], ROW_COUNT),
    "process": RNG.choice([f"tool{index}.exe" for index in range(30)], ROW_COUNT),
    "ja3": RNG.choice([hashlib.md5(bytes(index)).hexdigest() for index in range(15)], ROW_COUNT),
    "summary": [" ".join(RNG.choice(WORDS, 12)) for _ in range(ROW_COUNT)],
    "subject": [" ".join(RNG.choice(WORDS, 4)) for _ in range(ROW_COUNT)],
    "url": [f"https://{RNG.choice(WORDS)}.example/{index}" for index in range(ROW_COUNT)],
    "memory_bytes": RNG.integers(10**9, 2 * 10**9, ROW_COUNT),
}


@pytest.mark.parametrize("name", IDENTIFIER_COLUMNS)
def test_find_identifiers_identifier_is_excluded_and_split_is_unchanged(name):
    dataset = load_frame(make_table().assign(**{name: IDENTIFIER_COLUMNS[name]}), time=False)
    assert list(dataset.summary.excluded) == [name]
    assert dataset.fold.tolist() == load_frame(make_table()).fold.tolist()


def test_find_identifiers_measurements_categories_and_text_are_retained():
    summary = load_frame(make_table().assign(**FEATURE_COLUMNS)).summary
    assert summary.excluded == {}
    feature_types = [summary.feature_types[name] for name in ("summary", "subject", "url", "process")]
    assert feature_types == ["text", "text", "text", "category"]


def test_find_identifiers_duplicate_rows_still_finds_ids():
    frame = make_table().assign(
        ticket=IDENTIFIER_COLUMNS["ticket"], serial=IDENTIFIER_COLUMNS["shuffled counter"]
    )
    tripled = pd.concat([frame] * 3, ignore_index=True).assign(line=np.arange(3 * ROW_COUNT))
    dataset = load_frame(tripled, group=False)
    assert set(dataset.summary.suspected_columns) == {"ticket", "line", "serial"}
    assert len(dataset) == 3 * ROW_COUNT  # Duplicates keep their frequency.


def test_find_identifiers_sampled_long_table_finds_ids():
    row_count = 120_000
    frame = make_table(row_count).assign(
        line=np.arange(row_count), serial=np.random.default_rng(0).permutation(row_count)
    )
    assert set(load_frame(frame).summary.suspected_columns) == {"line", "serial"}


def test_detect_identifiers_kept_id_or_date_is_a_feature():
    dataset = load_frame(
        make_table().assign(n=IDENTIFIER_COLUMNS["counter"], seen=IDENTIFIER_COLUMNS["seen"]),
        keep=["N", "seen"],
        time=False,
    )
    assert dataset.summary.excluded == {}
    assert dataset.features["seen"].nunique() == len(set(IDENTIFIER_COLUMNS["seen"]))
    assert get_check(dataset, "identifiers").result == "passed"


def test_validate_feature_variance_no_feature_raises_with_reasons():
    frame = make_table()
    frame = pd.DataFrame(
        {"n": IDENTIFIER_COLUMNS["counter"], "answer": frame.label, "same": 1, "label": frame.label}
    )
    with pytest.raises(InputError, match=r'"n" \(a row counter.*"answer" \(gives the label away.*data.keep'):
        load_frame(frame)
