"""Fills the gap in a model that was saved with a custom C++ op.

Usage: python examples/custom_op.py MODEL, for a model with the op `gap` of Paddle-Inference-Demo's custom_gap.pdmodel.
"""

import sys

import newir
from newir.pir import Value
from newir.translator import LegacyOp, transcribes


def global_average_pool(op: LegacyOp) -> Value:
    op.ignore("test_attr1", "test_attr2")  # they only show how a custom op takes attributes
    return newir.mean(op.input("X"), axis=[2, 3], keepdim=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(newir.load_model(sys.argv[1]).report)
    transcribes("gap")(global_average_pool)
    model = newir.load_model(sys.argv[1])
    print(model.report)
    print(model.program)
