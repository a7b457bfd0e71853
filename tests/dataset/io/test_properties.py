from contextlib import suppress

import numpy as np
import pytest

from reportgen.dataset.io.stream import TableStream
from reportgen.exceptions import InputError
from reportgen.schema.job import DataConfig
from tests.dataset.io.helpers import list_rows, read_inputs, read_typed_frame, write_file
from tests.dataset.io.writers import WRITERS, make_random_table

SEED_COUNT = 5


@pytest.mark.parametrize("dialect", WRITERS)
def test_read_tables_random_table_round_trips(tmp_path, dialect):
    for seed in range(SEED_COUNT):
        table = make_random_table(seed, 25, dialect)
        frame = read_inputs(write_file(tmp_path, WRITERS[dialect](table)), label="y").frame
        assert list_rows(frame) == list_rows(table), f"seed {seed}"


def corrupt_content(content, rng):
    start = int(rng.integers(len(content)))
    end = start + int(rng.integers(1, 30))
    match rng.integers(5):
        case 0:
            return content[:start]
        case 1:
            return content[:start] + content[end:]
        case 2:
            return content[:end] + content[start:]
        case 3:
            return content[:start] + rng.bytes(1) + content[start + 1 :]
    return (
        content[:start] + bytes(rng.choice(list(b"\"'\\{}[]\n\r\t\0,#%"), 2).tolist()) + content[start + 2 :]
    )


@pytest.mark.parametrize("dialect", WRITERS)
def test_read_tables_corrupt_file_gives_table_or_input_error(tmp_path, dialect):
    rng = np.random.default_rng(0)
    content = WRITERS[dialect](make_random_table(0, 8, dialect))
    for _ in range(3 * SEED_COUNT):
        path = write_file(tmp_path, corrupt_content(content, rng))
        config = DataConfig(files=[str(path)])
        with suppress(InputError):
            assert len(read_typed_frame(path, label="y")) > 0
        with suppress(InputError):
            assert all(len(batch.frame) for batch in TableStream(config.files, config, {"size": "number"}))
