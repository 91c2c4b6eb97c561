"""Recurrent cells: each takes one step's inputs and the states, and gives the step's outputs and the next states."""

from collections.abc import Sequence
from typing import Any

from newir._public import Operand, default_dtype
from newir.nn.functional import activation as activations
from newir.nn.functional.common import linear
from newir.nn.initializer import Constant, Uniform
from newir.nn.layer.layers import Layer
from newir.nn.layer.nested import leaves
from newir.nn.parameter import Attr, ParamAttr
from newir.ops import creation, recurrent
from newir_core.dispatch.tensor import Parameter
from newir_core.utils.errors import ArgumentError, enforce

__all__ = ["GRUCell", "LSTMCell", "RNNCellBase", "SimpleRNNCell"]


class RNNCellBase(Layer):
    """The base of cells. One that defines `state_shape` can make its own first states."""

    def get_initial_states(
        self, batch_ref: Any, shape: Any = None, dtype: Any = None, init_value: float = 0.0, batch_dim_idx: int = 0
    ) -> Any:
        """States full of one number, for as many samples as `batch_ref` has. Shapes and dtypes may be nested."""
        samples = leaves(batch_ref)[0].dims[batch_dim_idx]

        def states(shape: Any, dtype: Any) -> Any:
            if isinstance(shape, dict) or not all(isinstance(size, int) for size in shape):
                keys = shape if isinstance(shape, dict) else range(len(shape))
                parts = {
                    key: states(shape[key], dtype[key] if isinstance(dtype, list | tuple | dict) else dtype)
                    for key in keys
                }
                return parts if isinstance(shape, dict) else type(shape)(parts.values())
            sizes = shape[1:] if shape and shape[0] == -1 else shape
            return creation.full([samples, *sizes], init_value, leaves(dtype)[0])

        return states(self.state_shape if shape is None else shape, self.state_dtype if dtype is None else dtype)

    @property
    def state_shape(self) -> Any:
        """The shapes of one sample's states."""
        raise NotImplementedError(f"{type(self).__name__} needs a state_shape, or to be given its first states")

    @property
    def state_dtype(self) -> Any:
        """The dtypes of the states."""
        return next((parameter.dtype for parameter in self.parameters()), default_dtype())


class GatedCell(RNNCellBase):
    """A cell that starts by projecting its inputs, which a layer can do for all the steps at once."""

    def __init__(
        self, input_size: int, hidden_size: int, gates: int, attrs: Sequence[Attr], state_size: int = 0
    ) -> None:
        super().__init__()
        enforce(hidden_size > 0, ArgumentError, "hidden_size must be positive, not {}", hidden_size)
        self.input_size, self.hidden_size, rows = input_size, hidden_size, gates * hidden_size
        self.weight_ih = self._parameter([rows, input_size], attrs[0])
        self.weight_hh = self._parameter([rows, state_size or hidden_size], attrs[1])
        self.bias_ih = self._parameter([rows], attrs[2])
        self.bias_hh = self._parameter([rows], attrs[3])

    def _parameter(self, shape: list[int], attr: Attr) -> Parameter:
        """With False, Paddle still makes it: a frozen bias of zeros or weight of ones."""
        is_bias, limit = len(shape) == 1, self.hidden_size**-0.5
        if attr is False:
            attr = ParamAttr(initializer=Constant(0 if is_bias else 1), trainable=False)
        return self.create_parameter(shape, attr, None, is_bias, Uniform(-limit, limit))

    def project(self, inputs: Operand) -> Operand:
        return recurrent.project(inputs, self.weight_ih, self.bias_ih)

    def _feedback(self, hidden: Operand) -> Operand:
        return recurrent.project(hidden, self.weight_hh, self.bias_hh)

    def advance(self, projected: Operand, states: Any) -> tuple[Operand, Any]:
        raise NotImplementedError

    @property
    def _mode(self) -> str:
        """Its name among the cells of the `recurrence` op."""
        raise NotImplementedError

    def forward(self, inputs: Operand, states: Any = None) -> tuple[Operand, Any]:
        return self.advance(self.project(inputs), self.get_initial_states(inputs) if states is None else states)

    @property
    def state_shape(self) -> Any:
        return (self.hidden_size,)

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}"


class SimpleRNNCell(GatedCell):
    """The tanh or relu of a linear map of the inputs and the state."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str = "tanh",
        weight_ih_attr: Attr = None,
        weight_hh_attr: Attr = None,
        bias_ih_attr: Attr = None,
        bias_hh_attr: Attr = None,
        name: str | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, 1, (weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr))
        enforce(activation in ("tanh", "relu"), ArgumentError, "the activation is tanh or relu, not {!r}", activation)
        self.activation, self.name = activation, name

    def advance(self, projected: Operand, states: Any) -> tuple[Operand, Any]:
        hidden = getattr(activations, self.activation)(projected + self._feedback(states))
        return hidden, hidden

    @property
    def _mode(self) -> str:
        return f"RNN_{self.activation.upper()}"


class LSTMCell(GatedCell):
    """Long short-term memory, whose states are (hidden, cell). `proj_size` maps the hidden one to that size."""

    _mode = "LSTM"

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: Attr = None,
        weight_hh_attr: Attr = None,
        bias_ih_attr: Attr = None,
        bias_hh_attr: Attr = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(input_size, hidden_size, 4, attrs, proj_size)
        enforce(
            0 <= proj_size < hidden_size, ArgumentError, "proj_size must be in [0, {}), not {}", hidden_size, proj_size
        )
        self.proj_size, self.name = proj_size, name
        if proj_size:
            self.weight_ho = self._parameter([hidden_size, proj_size], weight_hh_attr)

    def advance(self, projected: Operand, states: Any) -> tuple[Operand, Any]:
        hidden, cell = recurrent.lstm_gates(projected, self._feedback(states[0]), states[1])
        hidden = linear(hidden, self.weight_ho) if self.proj_size else hidden
        return hidden, (hidden, cell)

    @property
    def state_shape(self) -> Any:
        return (self.proj_size or self.hidden_size,), (self.hidden_size,)


class GRUCell(GatedCell):
    """A gated recurrent unit. Its reset gate acts after the state's linear map."""

    _mode = "GRU"

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: Attr = None,
        weight_hh_attr: Attr = None,
        bias_ih_attr: Attr = None,
        bias_hh_attr: Attr = None,
        name: str | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, 3, (weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr))
        self.name = name

    def advance(self, projected: Operand, states: Any) -> tuple[Operand, Any]:
        hidden = recurrent.gru_gates(projected, self._feedback(states), states)
        return hidden, hidden
