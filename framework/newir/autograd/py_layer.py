"""A function with a backward pass that is written by hand."""

from collections.abc import Callable
from typing import Any

from newir._public import Operand
from newir.autograd.absent import call_if_any, complain_if_absent
from newir.autograd.tensor_state import as_list
from newir.ops.creation import full
from newir_core.dispatch.state import handle, present
from newir_core.dispatch.tape import Node, Saved
from newir_core.dispatch.tensor import Tensor, beside, copy_of
from newir_core.dispatch.tracer import GradMode, current_trace, is_grad_enabled
from newir_core.ir.shapes import assume_same_dims
from newir_core.utils.errors import GradientError, ShapeError, UnsupportedError, enforce


class PyLayerContext:
    """Carries tensors, and any attributes set on it, from `forward` to `backward`."""

    def __init__(self) -> None:
        self._to_save: tuple[Any, ...] = ()
        self._restored: tuple[Any, ...] = ()
        self._constants: set[Operand] = set()
        self._fills_zeros = True

    def save_for_backward(self, *tensors: Any) -> None:
        """Keep tensors for `saved_tensor`. Changing one in place before then is an error."""
        self._to_save = self._restored = tensors

    def saved_tensor(self) -> tuple[Any, ...]:
        return self._restored

    def mark_non_differentiable(self, *outputs: Operand) -> None:
        self._constants.update(outputs)

    def mark_not_inplace(self, *inputs: Operand) -> None:
        """An input that `forward` returns always comes out as a new tensor, so this has nothing to do."""

    def set_materialize_grads(self, value: bool) -> None:
        """Whether an unused output's gradient arrives as zeros, or as None."""
        self._fills_zeros = value


def _tensors_in(items: Any) -> list[Operand]:
    """Those that stand alone, or in a list."""
    return [x for item in items for x in as_list(item) if isinstance(x, Operand)]


def _replaced(item: Any, new: Callable[[Operand], Any]) -> Any:
    if isinstance(item, list | tuple):
        return type(item)(_replaced(inner, new) for inner in item)
    return new(item) if isinstance(item, Operand) else item


class _Backward(Node):
    def __init__(self, layer: type["PyLayer"], context: PyLayerContext, inputs: list[Tensor], outputs: Any) -> None:
        self._layer, self._context, self._input_types = layer, context, [x.type for x in inputs]
        self._groups = [len(x) if isinstance(x, list | tuple) else None for x in as_list(outputs) if _tensors_in([x])]
        to_save, context._to_save, context._restored = context._to_save, (), ()
        self._saved = Saved([handle(x) for x in _tensors_in(to_save)])
        self._outline = _replaced(to_save, lambda _: Tensor)
        ports = {x: port for port, x in enumerate(_tensors_in(as_list(outputs)))}
        self._ports = [None if x._gradient_edge else ports.get(present(x)) for x in map(handle, _tensors_in(to_save))]

    def _restore(self) -> tuple[Any, ...]:
        tensors = [copy_of(x) for x in self._saved.restore(self, self._layer.__name__)]
        for tensor, port in zip(tensors, self._ports, strict=True):
            if port is not None:  # a saved output leads back here, for a second derivative
                tensor._edge = self, port
        remaining = map(present, tensors)

        def fill(item: Any) -> Any:
            if isinstance(item, list | tuple):
                return type(item)(map(fill, item))
            return next(remaining) if item is Tensor else item

        return fill(self._outline)

    def gradients(self, grads: list[Tensor | None], needs: tuple[bool, ...]) -> list[Tensor | None]:
        with beside(*grads):
            return self._gradients(grads, needs)

    def _gradients(self, grads: list[Tensor | None], needs: tuple[bool, ...]) -> list[Tensor | None]:
        context, name = self._context, self._layer.__name__
        if not context._fills_zeros and len(arrived := [grad for grad in grads if grad is not None]) > 1:
            for one in arrived:
                complain_if_absent(one)
        given = iter(
            present(grad) if grad is not None else full(type.dims, 0, type.dtype) if context._fills_zeros else None
            for grad, type in zip(grads, self.types, strict=True)
        )
        context._restored = self._restore()
        try:
            arguments = [
                next(given) if count is None else [next(given) for _ in range(count)] for count in self._groups
            ]
            returned = call_if_any(grads, self._layer.backward, context, *arguments)
        finally:
            context._restored = ()
        found = [None if x is None else handle(x) for item in as_list(returned) for x in as_list(item)]
        count = len(needs)
        enforce(len(found) == count, GradientError, "{}.backward gave {} gradients, not {}", name, len(found), count)
        for grad, type, need in zip(found, self._input_types, needs, strict=True):
            if need and grad is not None and not assume_same_dims(grad.dims, type.dims):
                raise ShapeError(f"{name}.backward gave a {grad.type} as the gradient of a {type}")
        return [
            grad if grad is None or grad.dtype is type.dtype else handle(grad.astype(type.dtype))
            for grad, type in zip(found, self._input_types, strict=True)
        ]

    def release(self) -> None:
        self._saved.release()


class PyLayer:
    """Subclasses define the static methods `forward(ctx, ...)` and `backward(ctx, *grads)`, and users call `apply`.

    `backward` gets a gradient for each tensor that `forward` returned, and gives one for each that it took.
    """

    forward: Callable[..., Any]
    backward: Callable[..., Any]

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        context, inputs = PyLayerContext(), [handle(x) for x in _tensors_in([*args, *kwargs.values()])]
        with GradMode(False):
            outputs = cls.forward(context, *args, **kwargs)
        if not (is_grad_enabled() and any(x._gradient_edge for x in inputs)):
            return outputs
        trace = current_trace()
        enforce(not (trace and trace.outer), UnsupportedError, "a PyLayer cannot be used inside cond or while_loop")
        node, originals = _Backward(cls, context, inputs, outputs), _tensors_in(as_list(outputs))
        results = [copy_of(handle(x)) for x in originals]
        node.connect(inputs, results)
        for original, result in zip(originals, results, strict=True):
            if original in context._constants:
                result._edge = None
        remaining = map(present, results)
        return _replaced(outputs, lambda _: next(remaining))
