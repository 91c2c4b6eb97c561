"""Memory that is shared with NumPy, and copies by pickle. tests/ecosystem has the same with PyTorch."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest

import newir
from newir import nn

VIEWS = {
    "whole": lambda x: x,
    "transposed": lambda x: x.T,
    "with gaps": lambda x: x[1:, ::2],
    "backwards": lambda x: x[::-1],
    "0-d": lambda x: x[1, 2, ...],
    "empty": lambda x: x[:0],
}
WAYS_OUT = {
    "dlpack": np.from_dlpack,
    "asarray": np.asarray,
    "__array__": lambda x: x.__array__(),
    "buffer": lambda x: np.asarray(memoryview(x)),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("share", WAYS_OUT.values(), ids=WAYS_OUT)
def test_writes_show_on_both_sides_of_an_export(share, view):
    want = np.arange(12, dtype="float32").reshape(3, 4)
    x = newir.to_tensor(want)
    twin, array = x.clone(), share(view(x))
    array += 1
    x.scale_(2)
    assert twin.tolist() == want.tolist()
    view(want)[...] += 1
    assert (x.tolist(), array.tolist(), array.shape) == ((want * 2).tolist(), view(want * 2).tolist(), view(want).shape)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("take", [newir.from_dlpack, newir.from_numpy, lambda a: newir.from_dlpack(a.__dlpack__())])
def test_writes_show_on_both_sides_of_an_import(take, view):
    array = np.arange(12, dtype="float32").reshape(3, 4)
    want, x = array.copy(), take(view(array))
    array += 1
    x.scale_(2)
    x.reshape([-1])[:1] = 0
    want += 1
    view(want)[...] *= 2
    view(want).flat[:1] = 0
    assert (array.tolist(), (x + 0).tolist()) == (want.tolist(), view(want).tolist())


@pytest.mark.parametrize("dtype", "bool uint8 uint16 uint64 int16 float16 bfloat16 float8_e5m2 complex64".split())
def test_a_dtype_survives_the_round_trip(dtype):
    x = newir.to_tensor([0, 1]).astype(dtype)
    for y in (newir.from_dlpack(newir.to_dlpack(x)), newir.from_numpy(np.asarray(x)), newir.from_dlpack(x)):
        assert (y.dtype, y.tolist(), y.data_ptr()) == (x.dtype, [0, 1], x.data_ptr())


def test_copies_are_copies():
    x, array = newir.zeros([1]), np.zeros(1)
    copies = [np.array(x), x.numpy(), np.from_dlpack(x, copy=True), newir.from_dlpack(array, copy=True)]
    x[0] = array[0] = 1
    assert [y.item() for y in copies] == [0] * 4


def test_what_cannot_be_shared_says_so():
    with pytest.raises(BufferError, match="no format for bfloat16"):
        memoryview(newir.ones([1], "bfloat16"))
    flat = nn.Conv2D(1, 2, 1)(newir.ones([1, 1, 2, 2])).flatten()
    with pytest.raises(BufferError, match="evenly spaced"):
        np.from_dlpack(flat, copy=False)
    assert np.from_dlpack(flat).tolist() == np.asarray(flat).tolist() == flat.tolist()
    newir.from_dlpack(capsule := newir.to_dlpack(flat))
    with pytest.raises(newir.ArgumentError, match="not yet used"):
        newir.from_dlpack(capsule)


def test_read_only_memory_is_shared_and_never_written():
    array = np.ones(1)
    x = newir.from_dlpack(np.broadcast_to(array, (2, 3)), copy=False)
    array[0] = 2
    assert x.sum().item() == 12
    assert memoryview(x).readonly
    assert not np.from_dlpack(x).flags.writeable
    for write in (x.zero_, x[0].zero_):
        with pytest.raises(newir.ArgumentError, match="read-only"):
            write()
    assert x.clone().zero_().sum().item() == 0


def test_memory_lives_as_long_as_either_side():
    arrays = [share(newir.full([64], 7.0)) for share in WAYS_OUT.values()]
    source = np.full(64, 7.0)
    x, alive = newir.from_dlpack(source)[1:], weakref.ref(source)
    del source
    gc.collect()
    others = [newir.zeros([64]) for _ in range(8)]
    assert {*x.tolist(), *np.concatenate(arrays)} == {7} != set(others[0].tolist())
    del x
    assert alive() is None


def test_a_write_through_a_second_tensor_is_seen_by_backward():
    x = newir.to_tensor([1.0], stop_gradient=False)
    y = x.exp()
    newir.from_dlpack(y).zero_()
    with pytest.raises(newir.GradientError, match="changed in place"):
        y.backward()


def test_folded_weights_follow_writes_by_another_library():
    layer, x, program = nn.Linear(1, 1).eval(), newir.ones([1, 1]), newir.static.Program()
    with newir.static.program_guard(program):
        y = layer(newir.static.data("x", [1, 1]))
    compiled, executor = newir.jit.to_static(layer.forward), newir.static.Executor()

    def results():
        return {compiled(x).item(), executor.run(program, {"x": x}, [y])[0].item()}

    results()
    np.asarray(layer.weight)[0] = 2
    assert results() == {2}
    array = np.asarray(layer.weight)
    for value in (3, 4):
        array[0] = value
        assert results() == {value}


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x, 5))])
def test_tensors_and_layers_are_duplicated_whole(duplicate):
    for x in (newir.ones([2, 3], "bfloat16").T, newir.ones([], "bool"), newir.from_numpy(np.ones((0, 2)))):
        y = duplicate(x)
        assert (y.type, y.tolist()) == (x.type, x.tolist())
    net = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1D(2), nn.utils.weight_norm(nn.Linear(2, 2)), nn.Linear(2, 2))
    net[3].weight, x = net[0].weight, newir.randn([3, 2])
    net = newir.jit.to_static(net.eval())
    want, twin = net(x).tolist(), duplicate(net)
    net[0].weight.set_value(np.zeros((2, 2), "float32"))
    assert twin(x).tolist() == want
    assert twin[3].weight is twin[0].weight
    assert not twin[0].weight.stop_gradient
