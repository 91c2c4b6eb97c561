import io
import os
import pickle
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import newir

RECORDED = Path(__file__).parents[1] / "recorded"
DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64".split()


def named(name, values, dtype=None):
    tensor = newir.to_tensor(values, dtype)
    tensor.name = name
    return tensor


def described(x):
    if newir.is_tensor(x):
        return "tensor", x.dtype.name, x.shape, x.tolist()
    if isinstance(x, np.ndarray):
        return "array", x.dtype.name, x.shape, x.tolist()
    if isinstance(x, dict):
        return {key: described(value) for key, value in x.items()}
    return type(x)(map(described, x)) if isinstance(x, list | tuple) else x


def as_bytes(obj, **options):
    file = io.BytesIO()
    newir.save(obj, file, **options)
    return file.getvalue()


def from_bytes(data, **options):
    return newir.load(io.BytesIO(data), **options)


@pytest.mark.parametrize(("suffix", "protocol"), [("pdparams", 2), ("pdparams", 4), ("safetensors", 4)])
def test_every_dtype_and_layout_comes_back(tmp_path, suffix, protocol):
    state = {dtype: newir.to_tensor([[1, 0, 3]], dtype) for dtype in DTYPES}
    state |= {"number": newir.to_tensor(2.5), "empty": newir.to_tensor(np.zeros((0, 2)))}
    state["view"] = newir.to_tensor([[1, 2, 3], [4, 5, 6]]).T[::2]
    newir.save(state, tmp_path / "new folder" / f"model.{suffix}", protocol)
    assert described(newir.load(tmp_path / "new folder" / f"model.{suffix}")) == described(state)


def test_the_layout_is_paddles():
    state = pickle.loads(as_bytes(OrderedDict(weight=named("linear_0.w_0", [1.5], "bfloat16"))))
    assert described(state) == {
        "weight": ("array", "uint16", (1,), [0x3FC0]),
        "StructuredToParameterName@@": {"weight": "linear_0.w_0"},
    }
    assert described(pickle.loads(as_bytes([named("x", [2])]))) == [("x", ("array", "int64", (1,), [2]))]


@pytest.mark.parametrize("version", ["2.6.2", "3.3.1"])
def test_paddles_files_load(version):
    state = newir.load(RECORDED / f"adam-{version}.pdopt")
    both = [named("w", [0.0] * 3), named("b", [0.0] * 2)]
    optimizer = newir.optimizer.Adam(parameters=both)
    optimizer.set_state_dict(state)
    assert described(optimizer.state_dict()) == described(state)
    assert state["w_beta1_pow_acc_0"].item() == pytest.approx(0.9**3)
    nest = {"model": {"a": named("a", [1.0], "float64")}, "epoch": 3, "arr": np.arange(2)}
    nest["l"] = [named("z", [2]), ("s", 2.5, None)]
    assert described(newir.load(RECORDED / f"nested-{version}.pdparams")) == described(nest)


def test_names_and_options():
    data = as_bytes({"weight": named("linear_0.w_0", [1.0])})
    assert from_bytes(data)["weight"].name == "linear_0.w_0"
    assert described(from_bytes(data, return_numpy=True)) == {"weight": ("array", "float32", (1,), [1.0])}
    assert from_bytes(data, keep_name_table=True)["StructuredToParameterName@@"] == {"weight": "linear_0.w_0"}


def test_tied_weights_load_as_separate_tensors():
    tied = named("w", [1.0, 2.0])
    state = from_bytes(as_bytes({"a": tied, "b": tied}))
    state["a"][0] = 5
    assert (state["a"].tolist(), state["b"].tolist()) == ([5, 2], [1, 2])


def test_one_stream_holds_several_objects():
    file = io.BytesIO(as_bytes({"epoch": 1}) + as_bytes(named("x", 2)))
    assert (newir.load(file), newir.load(file).item()) == ({"epoch": 1}, 2)


plain = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text() | st.integers(), inner),
    max_leaves=6,
)


@given(plain, st.sampled_from([2, 3, 4]))
def test_plain_values_come_back(value, protocol):
    assert from_bytes(as_bytes(value, protocol=protocol)) == value


class Calls:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def test_a_file_cannot_run_code(tmp_path):
    mark = str(tmp_path / "mark")
    for payload in [Calls(os.mkdir, mark), Calls(eval, f"open({mark!r}, 'w')", {}), np.array([{}]), [tuple]]:
        with pytest.raises(newir.FormatError):
            from_bytes(pickle.dumps({"weight": payload}))
    assert not os.path.exists(mark)


@pytest.mark.parametrize("options", [{}, {"safetensors": True}])
def test_a_cut_off_file_is_refused(options):
    data = as_bytes({"weight": named("w", [1.0, 2.0])}, **options)
    for length in range(len(data)):
        with pytest.raises(newir.FormatError, match="cannot read"):
            from_bytes(data[:length])


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(_, file, __):
        file.write(b"half")
        raise OSError("no space left")

    newir.save({"epoch": 1}, tmp_path / "state")
    with pytest.raises(newir.DTypeError, match="save its state_dict"):
        newir.save({"epoch": 2, "rate": newir.optimizer.lr.StepDecay(0.1, 1)}, tmp_path / "state")
    monkeypatch.setattr(pickle, "dump", fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        newir.save({"epoch": 3}, tmp_path / "state")
    assert (os.listdir(tmp_path), newir.load(tmp_path / "state")) == (["state"], {"epoch": 1})


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda path: newir.load(path / "nothing"), "there is no file"),
        (lambda path: newir.save({}, path), "is a folder"),
        (lambda path: newir.save(str(path), {}), "must be a path or a binary file"),
        (lambda path: newir.save({"epoch": 1}, path / "a.safetensors"), "one flat dict of tensors"),
        (lambda path: newir.save({}, path / "a", protocol=5), "protocol must be"),
    ],
)
def test_mistakes_are_explained(tmp_path, mistake, message):
    with pytest.raises(newir.Error, match=message):
        mistake(tmp_path)


@pytest.mark.parametrize("stored", [{"StructuredToParameterName@@": 3}, {"UnpackBigParamInfor@@": {"w": {}}}])
def test_a_damaged_table_of_tensors_is_named(stored):
    with pytest.raises(newir.FormatError, match="table of tensors"):
        newir.load(io.BytesIO(pickle.dumps(stored)))
