"""Gradients as results: `grad`, `jacobian` and `hessian`."""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Any

from newir._public import Operand
from newir.autograd.absent import complain_if_absent
from newir.autograd.tensor_state import as_list, refuse_dump, seeds_for
from newir.autograd.wanting import gradient_if_wanted
from newir.ops.creation import full
from newir.ops.manipulation import reshape, stack
from newir_core.dispatch import tape
from newir_core.dispatch.state import handle, present
from newir_core.dispatch.tensor import beside
from newir_core.dispatch.tracer import GradMode
from newir_core.ir.dims import require_known
from newir_core.utils.errors import ArgumentError, ShapeError, UnsupportedError, enforce

Tensors = Operand | Sequence[Operand]


def gradients_or_none(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: Operand | Sequence[Operand | None] | None = None,
    retain_graph: bool = True,
    create_graph: bool = False,
    blocked: Iterable[Operand] = (),
) -> list[Any]:
    """`grad`, for code that heeds the gradients' flags, or to which zeros are as good as None."""
    ys, xs = [handle(y) for y in as_list(outputs)], [handle(x) for x in as_list(inputs)]
    found = tape.backward(
        [y._gradient_edge for y in ys],
        seeds_for(ys, None if grad_outputs is None else as_list(grad_outputs)),
        [x._gradient_edge for x in xs],
        retain_graph,
        create_graph,
        [handle(x)._gradient_edge for x in blocked],
    )
    with GradMode(create_graph):
        return [y if y is None else present(gradient_if_wanted(x, y)) for x, y in zip(xs, found, strict=True)]


def _refuse_unused(number: int, is_stopped: bool = False) -> None:
    why = "has stop_gradient=True" if is_stopped else "does not affect the outputs"
    raise ArgumentError(f"input {number} {why}; pass allow_unused=True to get None for it")


def grad(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: Operand | Sequence[Operand | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool = False,
    no_grad_vars: Tensors | set[Operand] | None = None,
    *,
    dump_backward_graph_path: str | None = None,
) -> list[Any]:
    """The gradient of the outputs' sum for each input. With `create_graph`, those have gradients in turn."""
    enforce(only_inputs, UnsupportedError, "only_inputs must be true")
    refuse_dump(dump_backward_graph_path)
    blocked = () if no_grad_vars is None else no_grad_vars if isinstance(no_grad_vars, set) else as_list(no_grad_vars)
    retains = create_graph if retain_graph is None else retain_graph
    found = gradients_or_none(outputs, inputs, grad_outputs, retains, create_graph, blocked)
    for number, (x, gradient) in enumerate(zip(as_list(inputs), found, strict=True)):
        if gradient is not None:
            complain_if_absent(gradient, None if allow_unused else partial(_refuse_unused, number))
        elif not allow_unused:
            _refuse_unused(number, handle(x)._gradient_edge is None)
    return found


class Jacobian:
    """The derivatives of ys by xs, as [y, x] or [batch, y, x]. They are computed when it is first indexed."""

    def __init__(self, ys: Operand, xs: Operand, is_batched: bool = False) -> None:
        for x in (ys, xs):
            ranks = (1, 2) if is_batched else (0, 1)
            enforce(x.ndim in ranks, ShapeError, "it needs tensors of {} or {} dimensions, not {}", *ranks, x.type)
        self._ys, self._xs, self._batch = ys, xs, list(xs.dims[:is_batched])
        self.shape = [*xs.shape[:is_batched], *ys.shape[is_batched:], *xs.shape[is_batched:]]

    @cached_property
    def _matrix(self) -> Operand:
        ys, xs, batch = self._ys, self._xs, self._batch
        with GradMode(True):
            flat = reshape(ys, [*batch, -1])
            count = require_known(flat.dims[-1], "the number of outputs")
            rows = [_gradient_or_zeros(flat[..., number], xs) for number in range(count)]
            return reshape(stack(rows, len(batch)), [*ys.dims, *xs.dims[len(batch) :]])

    def __getitem__(self, index: Any) -> Operand:
        return self._matrix[index]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._matrix, name)


class Hessian(Jacobian):
    """The second derivatives of a number, or of one number for each sample."""


def _gradient_or_zeros(y: Operand, x: Operand) -> Operand:
    (found,) = gradients_or_none(y, x, create_graph=True)
    with beside(x):
        return full(x.dims, 0, x.dtype) if found is None else found


def _for_each(kind: type[Jacobian], ys: Any, xs: Any, batch_axis: int | None) -> Any:
    enforce(batch_axis in (None, 0), ArgumentError, "the batch axis is None or 0, not {}", batch_axis)
    if isinstance(ys, list | tuple):
        return tuple(_for_each(kind, y, xs, batch_axis) for y in ys)
    if isinstance(xs, list | tuple):
        return tuple(_for_each(kind, ys, x, batch_axis) for x in xs)
    return kind(ys, xs, batch_axis == 0)


def jacobian(ys: Tensors, xs: Tensors, batch_axis: int | None = None) -> Any:
    """A `Jacobian` for each of ys and each of xs, nested as those are."""
    return _for_each(Jacobian, ys, xs, batch_axis)


def hessian(ys: Operand, xs: Tensors, batch_axis: int | None = None) -> Any:
    """A `Hessian` for each pair of xs. ys is one number, or one for each sample."""
    is_number = all(dim == 1 for dim in ys.dims[batch_axis is not None :])
    enforce(is_number, ShapeError, "it needs one number, or one for each sample, not {}", ys.type)
    first = [_gradient_or_zeros(ys, x) for x in as_list(xs)]
    return _for_each(Hessian, first if isinstance(xs, list | tuple) else first[0], xs, batch_axis)
