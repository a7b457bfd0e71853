import hashlib
import struct

import numpy as np
import pandas as pd

from reportgen.dataset.splitting.hashing import hash_rows, hash_values, mix_bits


def test_hash_rows_known_cells_match_reference_implementation():
    """Stored runs hold these hashes. The expected values are computed in plain Python."""

    def hash_text(value):
        return int.from_bytes(hashlib.blake2b(value.encode(), digest_size=8).digest(), "little")

    def mix_integer(x):
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        return x ^ x >> 31

    bits = struct.unpack("<I", struct.pack("<f", 0.1))[0]
    expected = (
        mix_integer(bits ^ hash_text("column filesize"))
        + mix_integer(hash_text("tcp") ^ hash_text("column proto"))
    ) % 2**64
    frame = pd.DataFrame({"File size": [0.1], "gap": [np.nan], "proto": pd.Categorical(["tcp"])})
    assert hash_rows(frame).tolist() == [expected]
    assert mix_bits(np.array([7])).tolist() == [mix_integer(7)]
    assert hash_values(pd.Series(["7", " 7.0", None])).tolist() == [hash_text("7"), hash_text("7"), 0]


def test_hash_rows_names_differing_in_case_have_distinct_salts():
    assert len(set(hash_rows(pd.DataFrame({"dll": [0.0, 1.0], "DLL": [1.0, 0.0]})))) == 2
