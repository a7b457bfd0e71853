import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from reportgen.exceptions import InputError
from reportgen.inference import Scorer
from tests.factories import RUN_KINDS, get_shared_run, make_table, write_csv
from tests.helpers import invoke_cli


@pytest.fixture(scope="module")
def scorer():
    return Scorer.from_path(get_shared_run("plain"))


@pytest.mark.parametrize("kind", [kind for kind in RUN_KINDS if kind != "signed"])
def test_predict_has_columns_and_exact_scores_of_score_command(kind, tmp_path):
    frame, run_directory = make_table(700, seed=3), get_shared_run(kind)
    output = invoke_cli("score", run_directory, write_csv(frame, tmp_path / "t.csv")).stdout
    expected = pd.read_csv(io.StringIO(output.replace("'=", "=")))
    assert Scorer.from_path(run_directory).predict(frame).to_dict("list") == expected.to_dict("list")


def test_predict_single_rows_on_threads_match_batch_and_keep_frame(scorer):
    frame = make_table(40, seed=4).set_axis(range(140, 100, -1))
    frame.loc[[105, 110], ["a", "port"]] = np.nan
    original, expected = frame.copy(), scorer.predict(frame)
    with ThreadPoolExecutor(4) as pool:
        actual = pd.concat(pool.map(lambda index: scorer.predict(frame.loc[[index]]), frame.index))
    assert actual.drop(columns="row").equals(expected.drop(columns="row"))
    assert expected.index.equals(frame.index)
    assert frame.equals(original)


def test_predict_other_dtypes_and_column_order_give_same_scores(scorer):
    frame = make_table(30, seed=5)
    converted = frame.astype({"a": "str", "b": "Float64", "port": "category"}).iloc[:, ::-1]
    assert scorer.predict(converted.rename(columns=str.upper)).equals(scorer.predict(frame))


def test_predict_empty_frame_returns_columns_without_rows(scorer):
    frame = make_table(5)
    assert scorer.predict(frame[:0]).equals(scorer.predict(frame)[:0])


@pytest.mark.parametrize(
    ("frame", "cause"), [({"a": 1}, "must be a pandas DataFrame"), (make_table(5)[["a", "b"]], "port")]
)
def test_predict_invalid_frame_raises(scorer, frame, cause):
    with pytest.raises(InputError, match=cause):
        scorer.predict(frame)
