import numpy as np

import newir
import newir_cinn as cinn
from newir_cinn import primitives as P
from support import assert_close, random


def test_a_program_of_primitives_runs_on_the_frameworks_gpu(exact_allocations):
    program = cinn.trace(lambda x: P.reduce(P.tanh(x @ random(5, 7)), "add", [1]), ["N", 5])
    function = cinn.compile(program, "cuda")
    for rows in (1, 37):
        result = function(random(rows, 5))
        assert isinstance(result, np.ndarray)
        assert_close(result, cinn.interpret(program, random(rows, 5)))
    assert "__global__" in function.kernels[0].code("CUDA C")
    assert function._plan.device is newir.device.places.gpu(0)
