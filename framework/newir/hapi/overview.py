"""What a network's layers take, give, hold and cost, found by running it once."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain
from math import prod
from typing import Any, NamedTuple

from newir._public import Operand
from newir.autograd import no_grad
from newir.nn.layer.activation import LeakyReLU
from newir.nn.layer.adaptive_pooling import AdaptiveAvgPool1D, AdaptiveAvgPool2D, AdaptiveAvgPool3D
from newir.nn.layer.batch_norm import BatchNorm, BatchNorm2D
from newir.nn.layer.common import Linear
from newir.nn.layer.conv import _ConvNd
from newir.nn.layer.layers import Layer
from newir.nn.layer.pooling import AvgPool1D, AvgPool2D, AvgPool3D
from newir.tensor.creation import zeros
from newir_core.dispatch.tracer import eagerly
from newir_core.utils.errors import ArgumentError, DTypeError, enforce


class _Call(NamedTuple):
    name: str
    layer: Layer
    inputs: Sequence[Any]
    output: Any


def _calls(net: Layer, inputs: Sequence[Any]) -> list[_Call]:
    """The calls of the layers that have parameters of their own or no children, in evaluation mode."""
    calls: list[_Call] = []
    names = {layer: name or "(network)" for name, layer in net.named_sublayers(include_self=True)}

    def note(layer: Layer, inputs: Sequence[Any], output: Any) -> None:
        calls.append(_Call(names[layer], layer, inputs, output))

    with ExitStack() as undo, no_grad():
        for layer in names:
            undo.callback(setattr, layer, "training", layer.training)
            if layer.parameters(include_sublayers=False) or not layer.sublayers():
                undo.callback(layer.register_forward_post_hook(note).remove)
        net.eval()
        net(*inputs)
    return calls


def _shapes(x: Any) -> Any:
    if isinstance(x, list | tuple):
        return _shapes(x[0]) if len(x) == 1 else list(map(_shapes, x))
    return x.shape if isinstance(x, Operand) else None


def _elements(tensors: Sequence[Operand]) -> int:
    return sum(prod(x.shape) for x in tensors)


def _print_table(calls: Sequence[_Call], **columns: Sequence[int]) -> None:
    own = [_elements(call.layer.parameters(include_sublayers=False)) for call in calls]
    columns = {"Parameters": own, **columns}
    rows = [["Layer", "Type", "Input", "Output", *columns]]
    for call, *numbers in zip(calls, *columns.values(), strict=True):
        shapes = str(_shapes(call.inputs)), str(_shapes(call.output))
        rows.append([call.name, type(call.layer).__name__, *shapes, *(f"{number:,}" for number in numbers)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(f"{cell:{'<' if n < 4 else '>'}{widths[n]}}" for n, cell in enumerate(row)))


def _blank_inputs(input_size: Any, dtypes: Any) -> list[Any]:
    """A tuple or a spec is one input's shape, and a list holds several. An unknown size counts as 1."""
    if isinstance(input_size, list) and any(not isinstance(size, int | None) for size in input_size):
        listed = dtypes if isinstance(dtypes, list | tuple) else [dtypes] * len(input_size)
        enforce(len(listed) == len(input_size), ArgumentError, "it needs one dtype for each input, not {}", dtypes)
        return list(chain.from_iterable(map(_blank_inputs, input_size, listed)))
    shape = [input_size] if isinstance(input_size, int) else getattr(input_size, "shape", input_size)
    dtype = dtypes[0] if isinstance(dtypes, list | tuple) else dtypes or getattr(input_size, "dtype", "float32")
    return [zeros([1 if size in (None, -1) else size for size in shape], dtype)]


def summary(net: Layer, input_size: Any = None, dtypes: Any = None, input: Any = None) -> dict[str, int]:
    """Print each layer's shapes and parameters, for inputs of `input_size` or for `input`. It returns the totals."""
    enforce(input_size is not None or input is not None, ArgumentError, "summary needs input_size or input")
    with eagerly():
        _print_table(_calls(net, _blank_inputs(input_size, dtypes) if input is None else [input]))
    total, trainable = _elements(net.parameters()), _elements([x for x in net.parameters() if not x.stop_gradient])
    print(f"{total:,} parameters, {trainable:,} of them trainable")
    return {"total_params": total, "trainable_params": trainable}


def _usual_cost(layer: Layer, x: Any, y: Any) -> int:
    """Paddle's conventions: a multiplication with its addition is one operation, and most other layers are free."""
    if isinstance(layer, _ConvNd):
        taps = layer._in_channels // layer._groups * prod(layer.weight.shape[2:])
        return prod(y.shape) * (taps + (layer.bias is not None))
    if isinstance(layer, Linear):
        return prod(y.shape) * layer.weight.shape[0]
    if isinstance(layer, BatchNorm | BatchNorm2D):
        return 2 * prod(y.shape)
    if isinstance(layer, AdaptiveAvgPool1D | AdaptiveAvgPool2D | AdaptiveAvgPool3D):
        return prod(y.shape) * (prod(old // new for old, new in zip(x[0].shape, y.shape, strict=True)) + 1)
    return prod(y.shape) if isinstance(layer, LeakyReLU | AvgPool1D | AvgPool2D | AvgPool3D) else 0


def _cost(call: _Call, custom: Callable[..., object] | None) -> int:
    if custom is None:
        return _usual_cost(call.layer, call.inputs, call.output)
    call.layer.total_ops = 0
    try:
        custom(call.layer, call.inputs, call.output)
        return int(call.layer.total_ops)
    finally:
        del call.layer.total_ops


def flops(
    net: Layer,
    input_size: Sequence[int],
    custom_ops: Mapping[type, Callable[..., object]] | None = None,
    print_detail: bool = False,
) -> int:
    """The multiply-adds of a forward pass. `custom_ops[type](layer, inputs, output)` adds to `layer.total_ops`."""
    enforce(isinstance(net, Layer), DTypeError, "flops needs a Layer, not {}", type(net).__name__)
    with eagerly():
        calls = _calls(net, _blank_inputs(input_size, None))
        costs = [_cost(call, (custom_ops or {}).get(type(call.layer))) for call in calls]
    if print_detail:
        _print_table(calls, Operations=costs)
    print(f"{sum(costs):,} operations, {_elements(net.parameters()):,} parameters")
    return sum(costs)
