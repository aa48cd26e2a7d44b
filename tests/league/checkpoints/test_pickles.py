import contextlib
import dataclasses
import io
import itertools
import pickle
import subprocess
import sys
from pathlib import Path

import dill
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from selfplay_league.checkpoints.pickles import Call, Named, read_pickle
from selfplay_league.checkpoints.pickles.limits import ReadingLimits
from selfplay_league.core.errors import BadInput
from tests.support.theirs import Calls

PROTOCOLS = st.integers(0, pickle.HIGHEST_PROTOCOL)
KEYS = st.none() | st.booleans() | st.integers() | st.text() | st.binary()
PLAIN = st.recursive(
    KEYS | st.floats(allow_nan=False) | st.binary().map(bytearray) | st.frozensets(KEYS),
    lambda inner: (
        st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(KEYS, inner) | st.sets(KEYS)
    ),
    max_leaves=10,
)
DTYPES = arrays.floating_dtypes() | arrays.integer_dtypes() | arrays.boolean_dtypes()


@dataclasses.dataclass
class Task:
    goal: object
    embedding: object


@given(PLAIN, PROTOCOLS)
def test_plain_data_comes_back_as_itself(value, protocol):
    assert read_pickle(pickle.dumps(value, protocol)) == value


@given(arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0)), PROTOCOLS, st.data())
def test_arrays_come_back_as_arrays_in_any_layout(array, protocol, data):
    array = array.transpose(data.draw(st.permutations(range(array.ndim))))
    first, again = read_pickle(pickle.dumps([array, array], protocol))
    np.testing.assert_array_equal(first, array)
    assert first.dtype == array.dtype.newbyteorder("=")
    assert first is again


def test_numpy_1_names_and_scalars_are_read():
    data = pickle.dumps([np.float32(1.5), np.arange(3)], 2).replace(b"numpy._core", b"numpy.core")
    scalar, array = read_pickle(data)
    assert (type(scalar), scalar, array.tolist()) == (np.float32, 1.5, [0, 1, 2])


def test_an_array_of_objects_stays_inert():
    assert isinstance(read_pickle(pickle.dumps(np.array([{}, 1]))), Call)


def test_instances_and_functions_by_value_come_back_inert():
    by_name, by_value = read_pickle(
        dill.dumps([Task(len, np.ones(2, np.float16)), Task(lambda: 1, None)])
    )
    assert by_name.maker == Named(__name__, "Task")
    assert by_name.state["goal"] == Named("builtins", "len")
    assert by_name.state["embedding"].tolist() == [1, 1]
    assert by_value.state["goal"].maker == Named("dill._dill", "_create_function")


@pytest.mark.parametrize("legacy", [False, True])
def test_tensors_come_back_as_tensors(legacy):
    base = torch.arange(12.0).reshape(3, 4)
    tensors = [base.T, base[1:, 2], base.bfloat16(), base > 3, base[:0], torch.nn.Parameter(base)]
    file = io.BytesIO()
    torch.save(tensors, file, _use_new_zipfile_serialization=False)
    found = read_pickle(file.getvalue() if legacy else pickle.dumps(tensors))
    torch.testing.assert_close(found, tensors, rtol=0, atol=0)


def test_nothing_is_called_even_inside_a_storage(tmp_path):
    touch = Calls(Path.touch, tmp_path / "marker")
    data = pickle.dumps([touch, Calls(torch.storage._load_from_bytes, pickle.dumps(touch))])
    assert [call.maker.name for call in read_pickle(data)] == ["Path.touch"] * 2
    assert not (tmp_path / "marker").exists()
    pickle.loads(pickle.dumps(touch))
    assert (tmp_path / "marker").exists()


def test_neither_torch_nor_a_named_module_is_imported():
    script = (
        "import sys; from selfplay_league.checkpoints.pickles import read_pickle;"
        "read_pickle(b'cwave\\nopen\\n)R.'); print({'torch', 'wave'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pickle.dumps(list(range(100)))[:-20], "cut off"),
        (b"\x80\x04\x8e" + (2**60).to_bytes(8, "little"), "cut off"),
        (b"N" + b"\x85" * 5_000 + b".", "nested more than"),
        (b"}N" + b"\x85" * 5_000 + b"Ns.", "key that is too large"),
        (b"N" + b"2\x86" * 60 + b".", "unfolds into more than"),
        (b"\x82\x01.", "outside itself"),
        (b"h\x05.", "damaged"),
        (pickle.dumps(torch.zeros(1).expand(10**6, 10**6)), "far larger than the file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_pickle_that_asks_too_much_is_refused(data, cause):
    with pytest.raises(BadInput, match=cause):
        read_pickle(data)


def test_reading_stops_at_its_deadline():
    limits = ReadingLimits(0, clock=itertools.count(step=20).__next__)
    limits.step()
    with pytest.raises(BadInput, match="seconds"):
        limits.step()


SAMPLE = pickle.dumps({"w": torch.ones(2), "a": np.ones(2), "t": Task({1}, b"x")}, 2)


@given(st.dictionaries(st.integers(0, len(SAMPLE)), st.integers(0, 255), min_size=1, max_size=3))
def test_no_damage_raises_anything_but_bad_input(changes):
    with contextlib.suppress(BadInput):
        read_pickle(bytes(changes.get(at, byte) for at, byte in enumerate(SAMPLE)))
