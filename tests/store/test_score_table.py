import csv
import gzip

import numpy as np
import pandas as pd

from reportgen.store.score_table import deserialize_score_table, serialize_score_table


def make_score_table(score, **columns):
    rows = np.arange(len(score))
    split = pd.Categorical(np.where(rows % 2, "test", "validation"))
    return pd.DataFrame({"row": rows, "split": split, "label": rows % 3 == 0, "score": score, **columns})


def test_serialize_score_table_random_floats_round_trip_exactly():
    bits = np.random.default_rng(1).integers(0, 2**64, 20_000, dtype=np.uint64).view(float)
    values = np.append(bits[np.isfinite(bits)], [5e-324, 0.1 + 0.2, 1 - 2**-53, 1e22, np.inf])
    content = serialize_score_table(make_score_table(values, other=values))
    assert np.array_equal(
        deserialize_score_table(content)[["score", "other"]], np.column_stack([values, values])
    )
    rows = list(csv.DictReader(gzip.decompress(content).decode().splitlines()))
    assert [float(row["score"]) for row in rows] == values.tolist()


def test_serialize_score_table_float32_keeps_value():
    values = np.array([0.1, 0.7], np.float32)
    assert (
        deserialize_score_table(serialize_score_table(make_score_table(values)))["score"].tolist()
        == values.tolist()
    )


def test_serialize_score_table_missing_cells_give_plain_csv_without_timestamp():
    content = serialize_score_table(
        make_score_table([3.0, np.nan], fold=pd.array([0, None], "Int8"), damage=[np.nan, np.nan])
    )
    assert (
        gzip.decompress(content) == b"row,split,label,score,fold,damage\n0,validation,1,3,0,\n1,test,0,,,\n"
    )
    assert content[4:8] == bytes(4)
    assert deserialize_score_table(content)[["score", "fold", "damage"]].dtypes.tolist() == [np.float64] * 3


def test_deserialize_score_table_long_empty_prefix_parses_numbers():
    sparse = np.append(np.full(150_000, np.nan), 0.5)
    assert (
        deserialize_score_table(
            serialize_score_table(make_score_table(np.zeros(len(sparse)), sparse=sparse))
        )["sparse"].iloc[-1]
        == 0.5
    )
