"""What initializers share."""

from contextlib import nullcontext
from math import prod, sqrt

import numpy as np
from numpy.typing import ArrayLike

from newir.autograd import no_grad
from newir_cinn.prim.primitive import SLOW
from newir_core.dispatch.state import eagerly
from newir_core.dispatch.tensor import Tensor
from newir_core.dispatch.tracer import current_trace
from newir_core.runtime.copying import copied
from newir_core.utils.aside import call_aside
from newir_core.utils.errors import ArgumentError, DTypeError, enforce

Shape = tuple[int, ...]


class Initializer:
    """Calling one fills a tensor in place. The values come from NumPy, so building a network compiles nothing."""

    def __call__(self, param: Tensor, block: object = None) -> None:
        trace = current_trace()
        with nullcontext() if trace and not trace.gives_values else eagerly(), no_grad():
            self.forward(param, block)

    def forward(self, param: Tensor, block: object = None) -> None:
        """Fill the tensor. `block` is where Paddle would put the ops; here they run at once, even in static mode."""
        shape = tuple(map(int, param.shape))

        def make() -> ArrayLike:
            with eagerly():
                return self._values(shape)

        values = call_aside(make, may_stop=True) if prod(shape) >= SLOW else make()
        param.set_value(copied(np.broadcast_to(values, shape), param.dtype.dtype))

    def _values(self, shape: Shape) -> ArrayLike:
        raise NotImplementedError(f"{type(self).__name__} must define forward()")


GLOBAL_INITIALIZERS: dict[str, Initializer | None] = {"weight": None, "bias": None}


def set_global_initializer(weight_init: Initializer | None, bias_init: Initializer | None = None) -> None:
    """From now on, start with these the parameters whose `ParamAttr` has no initializer. None ends that."""
    for given in (weight_init, bias_init):
        enforce(isinstance(given, Initializer | None), DTypeError, "it takes an initializer or None, not {!r}", given)
    GLOBAL_INITIALIZERS.update(weight=weight_init, bias=bias_init)


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor on the weights' deviation that makes up for an activation. `param` is a leaky relu's slope."""
    convolutions = [name.format(n) for n in "123" for name in ("conv{}d", "conv{}d_transpose", "conv_transpose{}d")]
    gains = dict.fromkeys(["linear", "sigmoid", *convolutions], 1.0)
    gains.update(
        tanh=5 / 3, relu=sqrt(2), selu=0.75, leaky_relu=sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    )
    enforce(nonlinearity in gains, ArgumentError, "the nonlinearity is one of {}, not {!r}", list(gains), nonlinearity)
    return gains[nonlinearity]
