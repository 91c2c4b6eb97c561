"""With one rank. tests/ecosystem/test_mpi.py runs them between several."""

import numpy as np

from op_samples import sample
from support import random

TURN, NEXT, X = np.array(4), np.array(5), random(1, 3)

SAMPLES = {
    "all_reduce": [sample(TURN, [X, X[0]], [0], "avg", want=[NEXT, X, X[0]])],
    "broadcast_from": [sample(TURN, X, [0], 0, want=[NEXT, X], constant=[1])],
    "transfer": [sample(TURN, X, 0, 0, want=[NEXT, X], constant=[1])],
    "all_gather": [sample(TURN, X, [0], want=[NEXT, X[None]], constant=[1])],
    "all_to_all": [sample(TURN, X, [0], want=[NEXT, X], constant=[1])],
    "check_job": [sample(TURN, 1, 0, want=TURN)],
    "join_rings": [sample(TURN, [], want=NEXT)],
    "reduce_to": [sample(TURN, X, [0], 0, "min", want=[NEXT, X], constant=[1])],
    "route_rows": [sample(TURN, X.T, np.int64([2, 0]), np.int64([2, 0]), [0], want=[NEXT, X.T[:2]])],
    "shared_by": [sample(TURN, X, [0], want=X)],
    "sum_of_parts": [sample(TURN, X, [0], want=[NEXT, X])],
    "concat_of_parts": [sample(TURN, X, [0], 0, want=[NEXT, X])],
    "reduce_scatter": [sample(TURN, X, [0], "max", want=[NEXT, X[0]], constant=[1])],
}
