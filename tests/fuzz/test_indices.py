"""An index, a label or an offset that is out of range raises, on the CPU between guard pages or on a GPU."""

import os

import numpy as np
import pytest

import newir
import newir.nn.functional as F
from guard_pages import guarding
from newir import _C_ops as ops

SIZE = 5
# Each takes a SIZE by SIZE matrix and a list of SIZE indices.
USES = {
    "subscript": lambda x, i: x[:, i],
    "gather": lambda x, i: newir.gather(x, i),
    "gather_nd": lambda x, i: newir.gather_nd(x, newir.stack([i * 0, i], 1)),
    "index_select": lambda x, i: newir.index_select(x, i, 1),
    "index_sample": lambda x, i: newir.index_sample(x, i[:, None]),
    "take_along_axis": lambda x, i: newir.take_along_axis(x, i[:, None], 1),
    "put_along_axis": lambda x, i: newir.put_along_axis(x, i[:, None], 1.0, 1),
    "scatter": lambda x, i: newir.scatter(x, i, x),
    "scatter_nd_add": lambda x, i: newir.scatter_nd_add(x, i[:, None], x),
    "index_add": lambda x, i: newir.index_add(x, i, 0, x),
    "index_put": lambda x, i: newir.index_put(x, (i,), x),
    "embedding": lambda x, i: F.embedding(i, x),
    "one_hot": lambda x, i: F.one_hot(i, SIZE),
    "cross_entropy": lambda x, i: F.cross_entropy(x, i),
    "nll_loss": lambda x, i: F.nll_loss(x, i),
    "sequence_pool": lambda x, i: ops.sequence_pool(x, newir.concat([i[:4], i[4:] + 1])),
}


@pytest.mark.parametrize("name", USES)
def test_an_index_out_of_range_raises(name):
    place, program = os.environ.get("NEWIR_TEST_DEVICE", "cpu"), newir.static.Program()
    with newir.static.program_guard(program):
        result = USES[name](newir.static.data("x", [SIZE, SIZE]), newir.static.data("i", [SIZE], "int64"))
    executor, x = newir.static.Executor(place), np.ones((SIZE, SIZE), "float32")
    with guarding():
        executor.run(program, {"x": x, "i": np.arange(SIZE)}, [result])
        for stray in (SIZE, -SIZE - 1, 2**32 + 1, 2**63 - 1, -(2**63)):
            with pytest.raises(newir.Error):
                executor.run(program, {"x": x, "i": np.array([0, 1, 2, 3, stray])}, [result])
