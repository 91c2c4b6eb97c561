"""Branches and loops for static programs and `to_static`, and a layer that is called where it is made."""

from typing import Any

from newir._public import Operand, public
from newir.nn import functional
from newir.nn.layer.common import Linear
from newir.ops.manipulation import reshape
from newir.static.control_flow import case, cond, switch_case, while_loop
from newir_core.ir.dims import require_known
from newir_core.ir.shapes import normalize_axis, product
from newir_core.utils.errors import ArgumentError, enforce

__all__ = ["case", "cond", "fc", "switch_case", "while_loop"]


@public
def fc(
    x: Operand,
    size: int,
    num_flatten_dims: int = 1,
    weight_attr: Any = None,
    bias_attr: Any = None,
    activation: str | None = None,
) -> Any:
    """A new `Linear` layer of `size` outputs, applied to x with its axes from `num_flatten_dims` on merged."""
    enforce(activation in (None, *functional.__all__), ArgumentError, "there is no activation {!r}", activation)
    first = normalize_axis(num_flatten_dims, x.ndim)
    width = require_known(product(x.dims[first:]), "the number of features")
    y = Linear(width, size, weight_attr, bias_attr)(reshape(x, (*x.dims[:first], width)))
    return y if activation is None else getattr(functional, activation)(y)
