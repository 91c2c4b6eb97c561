"""Cuts the right operand of a product into the panels that its kernel reads."""

from newir_cinn import prim
from newir_core.ir import Value
from newir_core.ir.dims import require_known


def split_last_axis(x: Value, width: int) -> Value:
    """[..., n] as [..., panels, width], filled up with zeros."""
    columns = require_known(x.dims[-1], "a weight's shape")
    zeros = (0,) * x.ndim
    padded = prim.pad(x, low=zeros, high=(*zeros[1:], -columns % width))
    return prim.reshape(padded, shape=(*x.dims[:-1], -(-columns // width), width))
