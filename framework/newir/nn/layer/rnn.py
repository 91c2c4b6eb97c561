"""Layers that run cells along sequences, which are [batch, steps, ...], or with `time_major`, [steps, batch, ...]."""

from collections.abc import Callable, Sequence
from typing import Any

from newir._public import Operand
from newir.nn.functional.common import sequence_mask
from newir.nn.functional.dropping import dropout
from newir.nn.layer.cells import GatedCell, GRUCell, LSTMCell, SimpleRNNCell
from newir.nn.layer.container import LayerList
from newir.nn.layer.layers import Layer
from newir.nn.layer.nested import leaves, map_nested
from newir.nn.layer.scan import scan
from newir.nn.parameter import Attr
from newir.ops.recurrent import keep_finished
from newir.tensor import concat, stack
from newir_core.ir.shapes import assume_equal
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

__all__ = ["GRU", "LSTM", "RNN", "BiRNN", "SimpleRNN"]

_CELL_PARAMETERS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


class RNN(Layer):
    """Runs a cell, and gives all its outputs and its last states. A sample's states stop changing beyond its length."""

    def __init__(self, cell: Layer, is_reverse: bool = False, time_major: bool = False) -> None:
        super().__init__()
        self.cell, self.is_reverse, self.time_major = cell, is_reverse, time_major

    def forward(
        self, inputs: Any, initial_states: Any = None, sequence_length: Operand | None = None, **kwargs: Any
    ) -> tuple[Any, Any]:
        return scan(self.cell, inputs, initial_states, sequence_length, self.time_major, self.is_reverse, kwargs)


class BiRNN(Layer):
    """Runs one cell forwards and one backwards, and joins their outputs. The states are a pair."""

    def __init__(self, cell_fw: Layer, cell_bw: Layer, time_major: bool = False) -> None:
        super().__init__()
        self.cell_fw, self.cell_bw, self.time_major = cell_fw, cell_bw, time_major

    def forward(
        self, inputs: Any, initial_states: Any = None, sequence_length: Operand | None = None, **kwargs: Any
    ) -> tuple[Any, tuple[Any, Any]]:
        first, last = (None, None) if initial_states is None else initial_states
        onward = scan(self.cell_fw, inputs, first, sequence_length, self.time_major, False, kwargs)
        backward = scan(self.cell_bw, inputs, last, sequence_length, self.time_major, True, kwargs)
        return map_nested(lambda *both: concat(both, -1), onward[0], backward[0]), (onward[1], backward[1])


class _Stack(LayerList):
    """Layers of cells, with dropout between them. Each state is [layers * directions, batch, size]."""

    def __init__(
        self,
        cell: Callable[..., GatedCell],
        sizes: tuple[int, int, int],
        direction: str,
        time_major: bool,
        dropout: float,
        attrs: Sequence[Attr],
        **settings: Any,
    ) -> None:
        super().__init__()
        directions = {"forward": 1, "bidirect": 2, "bidirectional": 2}
        enforce(
            direction in directions, ArgumentError, "the direction is one of {}, not {!r}", list(directions), direction
        )
        self.input_size, self.hidden_size, self.num_layers = sizes
        enforce(self.num_layers > 0, ArgumentError, "it needs at least one layer, not {}", self.num_layers)
        self.num_directions, self.time_major, self.dropout = directions[direction], time_major, dropout
        named = dict(zip(_CELL_PARAMETERS, attrs, strict=True))
        settings |= {f"{name}_attr": attr for name, attr in named.items()}
        width = self.input_size
        for layer in range(self.num_layers):
            cells = [cell(width, self.hidden_size, **settings) for _ in range(self.num_directions)]
            self.append(RNN(cells[0], False, time_major) if len(cells) == 1 else BiRNN(cells[0], cells[1], time_major))
            width = cells[0].weight_hh.shape[1] * len(cells)
            # Paddle's files hold each parameter twice: in its cell, and under a name such as weight_ih_l0.
            for one, suffix in zip(cells, ("", "_reverse"), strict=False):
                for name in (name for name, attr in named.items() if attr is not False):
                    setattr(self, f"{name}_l{layer}{suffix}", getattr(one, name))

    def _first_states(self, states: Any, layer: int) -> Any:
        def part(direction: int) -> Any:
            return map_nested(lambda x: x[layer * self.num_directions + direction], states)

        return None if states is None else part(0) if self.num_directions == 1 else (part(0), part(1))

    def forward(
        self, inputs: Operand, initial_states: Any = None, sequence_length: Operand | None = None
    ) -> tuple[Operand, Any]:
        enforce(inputs.ndim == 3, ShapeError, "the input needs samples, steps and features, but is {}", inputs.type)
        count = self.num_layers * self.num_directions
        for state in () if initial_states is None else leaves(initial_states):
            fits = state.ndim == 3 and assume_equal(state.dims[0], count)
            enforce(fits, ShapeError, "a state must be [{}, batch, size], not {}", count, state.type)
        last_states: list[Any] = []
        for number, layer in enumerate(self):
            inputs = dropout(inputs, self.dropout, None, self.training) if number else inputs
            inputs, states = layer(inputs, self._first_states(initial_states, number), sequence_length)
            last_states += [states] if self.num_directions == 1 else states
        if sequence_length is not None:
            running = sequence_mask(sequence_length, inputs.dims[int(not self.time_major)], "bool")
            inputs = keep_finished(running.transpose([1, 0]) if self.time_major else running, inputs, 0)
        return inputs, map_nested(lambda *states: stack(states), *last_states)

    def flatten_parameters(self) -> None:
        """Does nothing, since no kernel here wants the weights in one block."""

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}, num_layers={self.num_layers}"


class SimpleRNN(_Stack):
    """Layers of `SimpleRNNCell`. The outputs beyond a sample's length are zeros."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        activation: str = "tanh",
        weight_ih_attr: Attr = None,
        weight_hh_attr: Attr = None,
        bias_ih_attr: Attr = None,
        bias_hh_attr: Attr = None,
        name: str | None = None,
    ) -> None:
        sizes, attrs = (
            (input_size, hidden_size, num_layers),
            (weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr),
        )
        super().__init__(SimpleRNNCell, sizes, direction, time_major, dropout, attrs, activation=activation, name=name)


class LSTM(_Stack):
    """Layers of `LSTMCell`, whose states are (hidden, cell). The outputs beyond a sample's length are zeros."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: Attr = None,
        weight_hh_attr: Attr = None,
        bias_ih_attr: Attr = None,
        bias_hh_attr: Attr = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        sizes, attrs = (
            (input_size, hidden_size, num_layers),
            (weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr),
        )
        super().__init__(LSTMCell, sizes, direction, time_major, dropout, attrs, proj_size=proj_size, name=name)


class GRU(_Stack):
    """Layers of `GRUCell`. The outputs beyond a sample's length are zeros."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: Attr = None,
        weight_hh_attr: Attr = None,
        bias_ih_attr: Attr = None,
        bias_hh_attr: Attr = None,
        name: str | None = None,
    ) -> None:
        sizes, attrs = (
            (input_size, hidden_size, num_layers),
            (weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr),
        )
        super().__init__(GRUCell, sizes, direction, time_major, dropout, attrs, name=name)
