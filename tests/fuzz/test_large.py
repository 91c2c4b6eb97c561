"""Tensors of more than 2**31 elements, where an index of 32 bits would wrap. They take 4.5 GB."""

import numpy as np
import pytest

import newir

ROWS, COLUMNS = 2**15 + 1, 2**16 + 1
MARKS = {(0, 1): 3, (ROWS - 2, 5): 5, (ROWS - 1, COLUMNS - 1): 7}


@pytest.fixture(scope="module")
def x():
    array = np.zeros((ROWS, COLUMNS), "int8")
    for place, mark in MARKS.items():
        array[place] = mark
    assert array.size > 2**31
    return newir.from_numpy(array)


def test_an_elementwise_result_is_whole(x):
    y = x + 1
    assert [y[place].item() for place in MARKS] == [4, 6, 8]
    assert y.min().item() == 1
    y[-1, -2] = 9
    assert y.reshape([-1])[-3:].tolist() == [1, 9, 8]


def test_reductions_reach_the_end(x):
    assert x.max().item() == 7
    assert x.max(1)[-2:].tolist() == [5, 7]


def test_a_count_and_an_index_pass_32_bits(x):
    @newir.jit.to_static
    def measure(x, positions):
        return (x == 0).sum(), newir.gather(x.reshape([-1]), positions), x.T[-1, -2:] * 2

    zeros, taken, corner = measure(x, newir.to_tensor([1, ROWS * COLUMNS - 1]))
    assert (zeros.item(), taken.tolist(), corner.tolist()) == (ROWS * COLUMNS - 3, [3, 7], [0, 14])
    with pytest.raises(IndexError, match=str(ROWS * COLUMNS)):
        measure(x, newir.to_tensor([1, ROWS * COLUMNS]))
