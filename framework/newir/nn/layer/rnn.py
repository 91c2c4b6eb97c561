"""Layers that run cells along sequences, which are [batch, steps, ...], or with `time_major`, [steps, batch, ...]."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from newir._public import Operand
from newir.nn.functional.common import sequence_mask
from newir.nn.functional.dropping import dropout
from newir.nn.layer.cells import GatedCell, GRUCell, LSTMCell, SimpleRNNCell
from newir.nn.layer.container import LayerList
from newir.nn.layer.layers import Layer
from newir.nn.layer.nested import arranged, leaves, map_nested
from newir.nn.parameter import Attr
from newir.ops import manipulation
from newir.ops.recurrent import keep_finished
from newir.tensor import concat, stack, unbind
from newir_core.ir.dims import require_known
from newir_core.ir.shapes import assume_equal
from newir_core.utils.errors import ArgumentError, ShapeError, enforce

__all__ = ["GRU", "LSTM", "RNN", "BiRNN", "SimpleRNN"]

_FEW_STEPS = 4
_CELL_PARAMETERS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


def _steps(x: Operand, axis: int) -> list[Operand]:
    """The slices along an axis. It cuts in halves, since a slice's gradient is as large as what it is cut from."""
    count = require_known(x.dims[axis], "the length of a recurrent layer's input")
    if count <= _FEW_STEPS:
        return unbind(x, axis)
    halves = [manipulation.slice(x, [axis], [start], [end]) for start, end in pairwise((0, count // 2, count))]
    return _steps(halves[0], axis) + _steps(halves[1], axis)


def _run(
    cell: Any,
    inputs: Any,
    states: Any,
    lengths: Operand | None,
    time_major: bool,
    is_reverse: bool,
    kwargs: dict[str, Any],
) -> tuple[Any, Any]:
    axis, step = int(not time_major), cell
    if states is None:
        states = cell.get_initial_states(batch_ref=inputs, batch_dim_idx=1 - axis)
    if type(cell).forward is GatedCell.forward and not (cell._forward_pre_hooks or cell._forward_post_hooks):
        inputs, step = cell.project(inputs), cell.advance
    sequences = [_steps(x, axis) for x in leaves(inputs)]
    counts = {len(slices) for slices in sequences}
    enforce(len(counts) == 1 and 0 not in counts, ShapeError, "the inputs need one positive length, not {}", counts)
    count, outputs = counts.pop(), []
    running = None if lengths is None else unbind(sequence_mask(lengths, count, "bool"), 1)
    for time in reversed(range(count)) if is_reverse else range(count):
        output, new = step(arranged([slices[time] for slices in sequences], inputs), states, **kwargs)
        if running is not None:
            new = map_nested(partial(keep_finished, running[time]), new, states)
        states = new
        outputs.append(output)
    return map_nested(lambda *steps: stack(steps, axis), *outputs[:: -1 if is_reverse else 1]), states


class RNN(Layer):
    """Runs a cell, and gives all its outputs and its last states. A sample's states stop changing beyond its length."""

    def __init__(self, cell: Layer, is_reverse: bool = False, time_major: bool = False) -> None:
        super().__init__()
        self.cell, self.is_reverse, self.time_major = cell, is_reverse, time_major

    def forward(
        self, inputs: Any, initial_states: Any = None, sequence_length: Operand | None = None, **kwargs: Any
    ) -> tuple[Any, Any]:
        return _run(self.cell, inputs, initial_states, sequence_length, self.time_major, self.is_reverse, kwargs)


class BiRNN(Layer):
    """Runs one cell forwards and one backwards, and joins their outputs. The states are a pair."""

    def __init__(self, cell_fw: Layer, cell_bw: Layer, time_major: bool = False) -> None:
        super().__init__()
        self.cell_fw, self.cell_bw, self.time_major = cell_fw, cell_bw, time_major

    def forward(
        self, inputs: Any, initial_states: Any = None, sequence_length: Operand | None = None, **kwargs: Any
    ) -> tuple[Any, tuple[Any, Any]]:
        first, last = (None, None) if initial_states is None else initial_states
        onward = _run(self.cell_fw, inputs, first, sequence_length, self.time_major, False, kwargs)
        backward = _run(self.cell_bw, inputs, last, sequence_length, self.time_major, True, kwargs)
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
