import numpy as np
import pandas as pd
import pytest

from reportgen.exceptions import InputError
from tests.dataset.io.helpers import read_inputs, read_typed_frame


@pytest.mark.parametrize(
    ("path", "settings", "shape"),
    [
        ("clamp/*.csv", {"label": "class"}, (5210, 70)),
        ("clamp_scores/*.csv", {"score": "Positive"}, (2873 + 3817, 4)),
        ("nsl_kdd/KDD*", {"header": False, "label": 42}, (25_192 + 125_973 + 22_544, 43)),
        ("kddcup99/*.gz", {"header": False, "label": 42}, (494_021, 42)),
        ("cicids2017/*.zip", {"label": "Label"}, (7267, 84)),
        ("cicids2017/*.gz", {"label": "Label"}, (9998, 79)),
        ("drebin215/*.zip", {"label": "class"}, (15_036, 216)),
        ("phishing/*.arff", {"label": "Result"}, (11_055, 31)),
        ("iot23/conn.log.labeled", {"label": "label"}, (23_145, 23)),
        ("uci541/*.csv", {"label": "label"}, (595, 1085)),
        ("malmem2022/*.gz", {"label": "label_L1"}, (11_720, 58)),
        ("kronodroid/*.gz", {"label": "Malware"}, (1622 + 1291, 486)),
        ("ransomware/*.zip", {"header": False, "label": 2}, (1524, 30_970)),
        ("hhs_breaches/*.csv", {"label": "Type_of_Breach", "time": "Date_of_Breach"}, (1055, 14)),
    ],
)
def test_read_tables_public_table_has_published_shape(shared_data, path, settings, shape):
    assert read_typed_frame(shared_data / path, **settings).shape == shape


@pytest.mark.parametrize("path", ["clamp/*.csv", "cicids2017/*.gz", "uci541/*.csv", "kronodroid/*2019*"])
def test_read_tables_public_table_matches_pandas(shared_data, path):
    [file] = shared_data.glob(path)
    expected = pd.read_csv(file, low_memory=False)
    is_numeric = [dtype.kind in "if" for dtype in expected.dtypes]
    np.testing.assert_array_equal(
        read_inputs(file).frame.loc[:, is_numeric].to_numpy(float),
        expected.loc[:, is_numeric].replace([np.inf, -np.inf], np.nan).to_numpy(float),
    )


@pytest.mark.parametrize(
    ("path", "label"), [("nsl_kdd/KDDTest+.txt.gz", 42), ("nsl_kdd/KDDTest+.txt.gz", 10)]
)
def test_read_tables_headerless_public_table_suggests_header_setting(shared_data, path, label):
    with pytest.raises(InputError, match=r"data\.header = false"):
        read_inputs(shared_data / path, label=label)
