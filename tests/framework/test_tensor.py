import copy
import os
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import basic_indices

import newir
from support import assert_close, random

ARRAY = random(3, 4, 2)
MASK = ARRAY > 0
ADVANCED = [
    [2, 0],
    (slice(None), [1, -1]),
    ([0, 2], slice(1, 3), [1, 0]),
    (np.array([[0], [2]]), np.array([1, 3])),
    (slice(None), 1, [0, 1]),
    (..., np.array([True, False])),
    MASK,
    (MASK[:, :, 0], 1),
    (None, [1], ...),
    [],
]


@settings(max_examples=150)
@given(basic_indices(ARRAY.shape, allow_newaxis=True))
def test_basic_indexing_is_numpys_and_gives_a_view(index):
    x, want = newir.to_tensor(ARRAY), ARRAY.copy()
    view = x[index]
    assert_close(view, want[index])
    x[index] = want[index] = 9
    assert_close(x, want)
    assert_close(view, want[index])


@pytest.mark.parametrize("index", ADVANCED, ids=range(len(ADVANCED)))
def test_advanced_indexing_and_assignment_are_numpys(index):
    x, want = newir.to_tensor(ARRAY), ARRAY.copy()
    assert_close(x[index], want[index])
    values = random(*want[index].shape, seed=1)
    x[index], want[index] = newir.to_tensor(values), values
    assert_close(x, want)


def rewrites_through_views(x):
    x = x * 1
    flat, column = x.reshape([-1]), x.transpose([2, 0, 1])[1, ::2]
    column[:, 1:].scale_(3)
    flat[::-5] = 7
    x[x < -1] = 0
    return x, flat, column


def test_views_write_through_in_every_mode():
    want = ARRAY.copy()
    want[::2, 1:, 1] *= 3
    want.reshape(-1)[::-5] = 7
    want[want < -1] = 0
    program = newir.static.Program()
    with newir.static.program_guard(program):
        fetches = rewrites_through_views(newir.static.data("x", [None, 4, 2]))
    for x, flat, column in [
        rewrites_through_views(newir.to_tensor(ARRAY)),
        newir.jit.to_static(rewrites_through_views)(newir.to_tensor(ARRAY)),
        newir.static.Executor().run(program, {"x": ARRAY}, fetches),
    ]:
        assert_close(x, want)
        assert_close(flat, want.ravel())
        assert_close(column, want[::2, :, 1])


def test_a_view_of_a_channels_last_result_writes_through():
    image = newir.nn.functional.conv2d(newir.ones([1, 2, 3, 3]), newir.ones([4, 2, 2, 2]))
    image.reshape([-1])[5] = 0
    assert (image[0, 1, 0, 1].item(), image.sum().item()) == (0, 15 * 8)


def test_copies_are_independent():
    array = ARRAY.copy()
    x = newir.to_tensor(array)
    copies = [x.clone(), copy.deepcopy(x), pickle.loads(pickle.dumps(x)), newir.to_tensor(x), x + 0, x.numpy()]
    array[0], x[1] = 0, 0
    for twin in copies:
        assert_close(twin, ARRAY)


def test_from_numpy_shares_memory_with_compiled_functions_too():
    array = np.zeros(2, "float32")
    x = newir.from_numpy(array)
    f = newir.jit.to_static(lambda: x.add_(newir.ones([2])) * 1)
    f()
    array[0] = 5
    assert (f().tolist(), array.tolist()) == ([6, 2], [6, 2])


@pytest.mark.parametrize(
    ("index", "error"),
    [(3, IndexError), ((0, 0, 0, 0), IndexError), ([5], IndexError), (0.5, TypeError), (MASK[0], IndexError)],
    ids=range(5),
)
def test_a_bad_index_raises(index, error):
    with pytest.raises(error):
        newir.to_tensor(ARRAY)[index]


def test_zero_dimensional_and_empty_tensors():
    number, empty = newir.to_tensor(2.5), newir.zeros([0, 3])
    assert (number.shape, float(number), f"{number:.2f}", number[None].shape) == ([], 2.5, "2.50", [1])
    assert ((empty + number).shape, empty.sum(0).tolist(), list(empty)) == ([0, 3], [0, 0, 0], [])
    with pytest.raises(TypeError, match="no length"):
        len(number)


def test_the_repr_shows_type_and_elements():
    assert repr(newir.to_tensor([[1, 2], [3, 4]])) == (
        "Tensor(shape=[2, 2], dtype=int64, place=Place(cpu), stop_gradient=True,\n       [[1, 2],\n        [3, 4]])"
    )


@pytest.mark.parametrize(
    "call", [lambda: newir.ones_like([1, 2]), lambda: newir.t(input=None), lambda: newir.exp("text")]
)
def test_a_function_that_needs_a_tensor_says_so(call):
    with pytest.raises(newir.DTypeError, match="tensor"):
        call()


def test_asking_for_a_gpu_that_cannot_be_had_says_what_is_missing():
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    source = "import newir; newir.ones([1]).cuda()"
    result = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, env=environment)
    assert re.search("DeviceError: .*(needs PyCUDA|needs NVIDIA's driver|no usable device)", result.stderr)


def test_small_methods():
    x = newir.ones([2, 2])
    address = x.data_ptr()
    assert x.apply_(lambda y: y * 3) is x
    assert (x.data_ptr(), x[1].data_ptr(), x.get_device()) == (address, address + 8, -1)
    assert (x.apply(newir.sum).item(), x.is_same_shape(x.T), x.is_same_shape(x[0])) == (12, True, False)
