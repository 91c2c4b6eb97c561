"""What a tensor knows of gradients: `stop_gradient`, `grad`, hooks, and `backward`."""

from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any, NoReturn
from weakref import ref

from newir._public import Operand, attribute, method
from newir.autograd.absent import call_if_any, complain_if_absent
from newir.autograd.wanting import assume_wanted, make_wanted, only_if_wanted, wanting_flag
from newir.ops.creation import full
from newir_core.dispatch import tape
from newir_core.dispatch.state import handle, present, update
from newir_core.dispatch.tape import Leaf
from newir_core.dispatch.tensor import Tensor, beside, copy_of, scalar
from newir_core.dispatch.trace import Input, Trace
from newir_core.dispatch.tracer import GradMode, current_trace
from newir_core.ir.operand import METHODS
from newir_core.ir.shapes import assume_same_dims
from newir_core.ir.types import bool_
from newir_core.utils.errors import ArgumentError, GradientError, ShapeError, UnsupportedError, enforce


def leaf_of(x: Tensor) -> Leaf:
    if x._leaf is None:
        x._leaf = Leaf()
    return x._leaf


def _filled(like: Tensor, number: int) -> Tensor:
    with beside(like):
        return handle(full(like.dims, number, like.dtype))


METHODS["_zeros_like"] = lambda x: _filled(x, 0)


def _is_eager(x: Operand) -> bool:
    return isinstance(x, Tensor) and x._storage.trace is None


def _holder(x: Operand) -> Tensor:
    """Like `handle`, but a flag can be read or set without its tensor becoming a part of the program."""
    trace = current_trace()
    if trace is None or not isinstance(x, Tensor) or not _is_eager(x) or x in trace.captures:
        return handle(x)
    trace.watch(x, "_is_stopped")
    return x


def _looked_at(x: Operand) -> Tensor:
    tensor = _holder(x)
    if tensor._storage.trace is not None:
        assume_wanted(tensor)
    return tensor


def _get_stop_gradient(x: Operand) -> bool:
    return _looked_at(x)._gradient_edge is None


def _set_stop_gradient(x: Operand, stop: bool) -> None:
    for tensor in {_holder(x), x} if _is_eager(x) else [handle(x)]:
        assert isinstance(tensor, Tensor)
        tensor._is_stopped = bool(stop)
        if not stop and tensor._edge is None:
            tensor._edge = leaf_of(tensor), 0
        elif not stop:
            make_wanted(tensor)


def _outside(x: Tensor) -> Input | None:
    """The input that x stands for under `to_static`, unless its gradient has already been taken over."""
    trace = x._storage.trace
    if trace and trace.outer and x in trace.inputs:
        raise UnsupportedError("inside cond or while_loop, the gradient of a tensor from outside is out of reach")
    source = trace and not trace.gives_values and trace.inputs.get(x)
    return source if source and not source.owns_gradient and x._leaf is source.end else None


def _held_gradient(tensor: Tensor) -> Tensor:
    assert tensor._leaf is not None and tensor._leaf.grad is not None
    return tensor._leaf.grad


def _take_over_flag(trace: Trace, source: Input) -> None:
    """A gradient that was cleared to zeros is there, whatever this run adds. That is read anew for each run."""
    if (flag := trace.presence.flags.get(source.end)) is not None:
        was_cleared = trace.live(lambda: scalar(source.has_zero_gradient, bool_, True))
        trace.presence.flags[source.end] = handle(METHODS["logical_or"](flag, was_cleared))


def _get_grad(x: Operand) -> Any:
    complain_if_absent(grad := gradient_of(x))
    return grad


def gradient_of(x: Operand) -> Any:
    """`x.grad`, for code that heeds its flag, or to which zeros are as good as None."""
    tensor = handle(x)
    leaf, trace = tensor._leaf, tensor._storage.trace
    if leaf is None:
        return None
    if trace and (source := _outside(tensor)):
        source.owns_gradient = True
        trace.watch(source, "has_gradient")
        if source.has_gradient:
            leaf.accumulate(trace.live(lambda: _held_gradient(source.tensor)))
        elif leaf.grad is None:
            trace.watch(source, "has_zero_gradient")
            leaf.is_zero = source.has_zero_gradient
        _take_over_flag(trace, source)
    if leaf.grad is None and leaf.is_zero:
        leaf.grad, leaf.is_zero = _filled(tensor, 0), False
    if leaf.grad is not None and not (trace and trace.gives_values):
        leaf.shown = ref(leaf.grad)
    if leaf.grad is not None and trace:
        trace.presence.mark(leaf.grad, trace.presence.flags.get(leaf))
    return None if leaf.grad is None else present(leaf.grad)


def _note_parting(x: Tensor, zeroes: bool) -> None:
    source = x._storage.trace and x._storage.trace.inputs.get(x)
    if source and source.zeroes_old_gradient is None:
        source.zeroes_old_gradient = zeroes


def _set_grad(x: Operand, grad: Operand | None) -> None:
    tensor, new = handle(x), None if grad is None else copy_of(handle(grad))
    if new is not None:
        fits = new.dtype is x.dtype and assume_same_dims(new.dims, x.dims)
        enforce(fits, ShapeError, "the gradient of a {} cannot be a {}", x.type, new.type)
    if source := _outside(tensor):
        source.owns_gradient = True
    leaf = leaf_of(tensor)
    _note_parting(tensor, False)
    leaf.grad, leaf.is_zero, leaf.shown = new, False, None
    if trace := tensor._storage.trace:
        trace.presence.mark(leaf, None if grad is None else trace.presence.flags.get(handle(grad)))


def _get_data(x: Operand) -> Any:
    return detach(x)


def _set_data(x: Operand, new: Operand) -> None:
    if x.type is new.type:
        with GradMode(False):
            update(x, new)
    else:
        handle(x)._become(copy_of(handle(new)))


def _set_requires_grad(x: Operand, wanted: bool) -> None:
    _set_stop_gradient(x, not wanted)


def _is_leaf(x: Operand) -> bool:
    tensor = _looked_at(x)
    edge = tensor._gradient_edge
    return edge is None or edge[0] is tensor._leaf


def _grad_fn(x: Operand) -> tape.Node | None:
    edge = _holder(x)._gradient_edge
    return None if edge is None or _is_leaf(x) else edge[0]


attribute("stop_gradient", _get_stop_gradient, _set_stop_gradient)
attribute("requires_grad", lambda x: not _get_stop_gradient(x), _set_requires_grad)
attribute("grad", _get_grad, _set_grad)
attribute("data", _get_data, _set_data)
attribute("is_leaf", _is_leaf)
attribute("grad_fn", _grad_fn)


@method
def requires_grad_(x: Operand, requires_grad: bool = True) -> Operand:
    """Set whether x wants a gradient."""
    _set_requires_grad(x, requires_grad)
    return x


@method
def clear_gradient(x: Operand, set_to_zero: bool = True) -> None:
    """Make the gradient zero, if there is one, or forget it."""
    tensor = handle(x)
    if (leaf := tensor._leaf) is None:
        return
    if (trace := tensor._storage.trace) and (source := _outside(tensor)):
        source.owns_gradient = True
        if set_to_zero and leaf.grad is None:
            trace.watch(source, "has_gradient")
            trace.watch(source, "has_zero_gradient")
            leaf.is_zero = source.has_gradient or source.has_zero_gradient
        elif set_to_zero and leaf in trace.presence.flags:
            trace.watch(source, "has_gradient")
            if source.has_gradient:
                trace.presence.mark(leaf, None)
            _take_over_flag(trace, source)
    _note_parting(tensor, set_to_zero)
    is_zero, leaf.grad = set_to_zero and (leaf.is_zero or leaf.grad is not None), None
    leaf.assign(None, is_zero)
    if trace and not is_zero:
        trace.presence.mark(leaf, None)


@method
def clear_grad(x: Operand, set_to_zero: bool = True) -> None:
    """The same as `clear_gradient`."""
    clear_gradient(x, set_to_zero)


@method
def gradient(x: Operand) -> Any:
    """The gradient as a NumPy array, or None."""
    grad = _get_grad(x)
    return None if grad is None else grad.numpy()


@method
def detach(x: Operand) -> Any:
    """A tensor that shares x's elements, and through which no gradient passes."""
    return present(handle(x)._detached())


@method
def detach_(x: Operand) -> Operand:
    """Cut x off from the ops that made it."""
    handle(x)._edge = None
    return x


class HookHandle:
    """What `register_hook` returns."""

    def __init__(self, hooks: dict[object, Any]) -> None:
        self._hooks = hooks

    def remove(self) -> bool:
        """Take the hook off, and say whether it was still on."""
        return self._hooks.pop(self, None) is not None


def _refuse_hook() -> NoReturn:
    raise GradientError("this tensor has stop_gradient=True, so no gradient would reach a hook")


def add_hook(x: Tensor, hook: Callable[[Tensor], Any]) -> HookHandle:
    edge = x._gradient_edge
    if edge is None:
        _refuse_hook()
    trace = x._storage.trace
    enforce(not (trace and trace.outer), UnsupportedError, "a hook cannot be registered inside cond or while_loop")
    node, port = edge
    node.hooks = node.hooks or {}
    hooks = node.hooks.setdefault(port, {})
    hooks[registration := HookHandle(hooks)] = hook
    return registration


@method
def register_hook(x: Operand, hook: Callable[[Any], Any]) -> HookHandle:
    """Call `hook` with each gradient of x. What it returns, unless that is None, replaces the gradient."""
    assume_wanted(tensor := handle(x), _refuse_hook)
    return add_hook(tensor, wraps(hook)(lambda grad: call_if_any([grad], hook, present(grad))))


def _retain(leaf: Leaf, flag: Tensor | None, grad: Tensor) -> None:
    leaf.accumulate(only_if_wanted(flag, grad))


@method
def retain_grads(x: Operand) -> None:
    """Keep the gradient of a tensor that is no leaf."""
    tensor = handle(x)
    if tensor._gradient_edge and tensor._leaf is None:
        add_hook(tensor, partial(_retain, leaf_of(tensor), wanting_flag(tensor)))


def seeds_for(outputs: Sequence[Tensor], given: Sequence[Operand | None] | None) -> list[Tensor]:
    """Ones, where no gradient is given."""
    given = [None] * len(outputs) if given is None else given
    enforce(len(given) == len(outputs), ArgumentError, "{} gradients came for {} outputs", len(given), len(outputs))
    seeds = [_filled(y, 1) if grad is None else handle(grad) for y, grad in zip(outputs, given, strict=True)]
    for y, seed in zip(outputs, seeds, strict=True):
        fits = seed.dtype is y.dtype and assume_same_dims(seed.dims, y.dims)
        enforce(fits, ShapeError, "the gradient of a {} cannot be a {}", y.type, seed.type)
    return seeds


def as_list(tensors: Any) -> list[Any]:
    return list(tensors) if isinstance(tensors, list | tuple) else [tensors]


def refuse_dump(path: str | None) -> None:
    advice = "compile the step with to_static, and pass its main_program to newir.show"
    enforce(path is None, UnsupportedError, "the tape cannot be dumped; {}", advice)


def backward(
    tensors: Operand | Sequence[Operand],
    grad_tensors: Operand | Sequence[Operand | None] | None = None,
    retain_graph: bool = False,
    create_graph: bool = False,
    *,
    dump_backward_graph_path: str | None = None,
) -> None:
    """Add the gradients of these tensors to the `grad` of every leaf that they depend on."""
    refuse_dump(dump_backward_graph_path)
    outputs = [handle(y) for y in as_list(tensors)]
    seeds = seeds_for(outputs, None if grad_tensors is None else as_list(grad_tensors))
    if (trace := current_trace()) and not (retain_graph or create_graph):
        trace.has_run_backward = True
    tape.backward([y._gradient_edge for y in outputs], seeds, None, retain_graph or create_graph, create_graph)


def _backward(
    x: Operand,
    grad_tensor: Operand | None = None,
    retain_graph: bool = False,
    *,
    dump_backward_graph_path: str | None = None,
) -> None:
    """Add x's gradient to the `grad` of every leaf that it depends on."""
    backward(x, grad_tensor, retain_graph, dump_backward_graph_path=dump_backward_graph_path)


method(_backward, "backward")
