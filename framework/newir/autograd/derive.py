"""Makes `f_grad` from `f`: from its own rule if it has one, and else from its body."""

import inspect
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import compress
from typing import Any, NamedTuple

from newir.autograd.transform import Gradients, backpropagate
from newir.ops.elementwise import add, cast, stretching, with_rank
from newir.ops.record import PD_OP, Record, record_of
from newir_cinn import prim
from newir_core.dispatch.bound import BoundOp, Step
from newir_core.dispatch.op import OPS, Role
from newir_core.ir import TensorType, Value, current_builder
from newir_core.ir.shapes import assume_same_dims
from newir_core.utils.errors import DTypeError, ShapeError, enforce

_SUFFIX = "_grad"


class GradientOp(Record):
    """Its operands are f's, then f's results, then the gradients of those results that are `given`.

    It gives a gradient for each of f's operands that `needs` one. Those two attributes come after f's own.
    """

    is_gradient = True

    def __init__(self, forward: Record) -> None:
        parameters = [("values", Role.OPERAND_LIST)]
        super().__init__(forward.ir_name + _SUFFIX, self.call_body, parameters, (), False, True, False)
        self.forward, self.sized = forward, forward.sized
        self.order: int = forward.order + 1 if isinstance(forward, GradientOp) else 1
        self.needs, self.given = (name if self.order == 1 else f"{name}_{self.order}" for name in ("needs", "given"))
        self.register(f"The gradients of `{forward.name}`.")

    def _forward_attrs(self, attrs: Mapping[str, Any]) -> dict[str, Any]:
        return {name: setting for name, setting in attrs.items() if name not in (self.needs, self.given)}

    def fixed_positions(self, count: int, attrs: Mapping[str, Any]) -> set[int]:
        return self.forward.fixed_positions(len(attrs[self.needs]), self._forward_attrs(attrs))

    def call_body(self, values: Sequence[Value], attrs: Mapping[str, Any]) -> list[Value]:
        needs, given, remaining = attrs[self.needs], attrs[self.given], iter(values)
        count = len(needs) + len(given) + sum(given)
        enforce(len(values) == count, DTypeError, "it takes {} operands, not {}", count, len(values))
        operands, results = [next(remaining) for _ in needs], [next(remaining) for _ in given]
        grads = [next(remaining) if is_given else None for is_given in given]
        derive = _from_body if self.forward.rule is None else _from_rule
        found = derive(self.forward, self._forward_attrs(attrs), operands, results, grads, needs)
        return [_fitted(grad, x) for grad, x, need in zip(found, operands, needs, strict=True) if need]


def _fitted(grad: Value | None, x: Value) -> Value:
    """The gradient in x's type, summed over the axes along which x was broadcast."""
    if grad is None:
        return prim.full(shape=x.dims, value=0, dtype=x.dtype)
    if grad.type is x.type:
        return grad
    if grad.dtype.kind == "c" and x.dtype.kind != "c":
        grad = prim.real(grad)
    rank = max(grad.ndim, x.ndim)
    grad, dims = with_rank(grad, rank), with_rank(stretching(x, grad.dims), rank).dims
    if axes := tuple(axis for axis in range(rank) if dims[axis] == 1 and grad.dims[axis] != 1):
        grad = prim.reduce(grad, combine="add", axes=axes)
    return prim.reshape(prim.broadcast(cast(grad, x.dtype), shape=dims), shape=x.dims)


def _retyped(value: Value, type: TensorType) -> Value:
    """A new value with the sizes that the forward op would give it, which an eager plan does not know to be its."""
    enforce(assume_same_dims(type.dims, value.dims), ShapeError, "{} does not fit the result {}", value.type, type)
    return prim.reshape(value, shape=type.dims)


@cache
def _parameters_of(rule: Any) -> list[str]:
    return list(inspect.signature(rule).parameters)


def _from_rule(
    op: Record,
    attrs: Mapping[str, Any],
    operands: list[Value],
    results: list[Value],
    grads: Gradients,
    needs: Sequence[bool],
) -> Gradients:
    assert op.rule is not None
    known = {dim for value in (*operands, *results) for dim in value.type.symbols}
    types = op.result_types([x.type for x in operands], attrs)
    types = [type if type.symbols <= known else x.type for type, x in zip(types, results, strict=True)]
    outs = [_retyped(x, type) for x, type in zip(results, types, strict=True)]
    out_grads = [_fitted(None, x) if g is None else _retyped(g, x.type) for g, x in zip(grads, outs, strict=True)]
    available = op.arguments_of(operands, attrs)
    for name, values in [("out", outs), ("out_grad", out_grads)]:
        available[name] = values if op.returns_list else values[0] if len(values) == 1 else tuple(values)
    answers = op.rule(**{name: available[name] for name in _parameters_of(op.rule)})
    names = [name for name, role in op.parameters if role <= Role.OPERAND_LIST]
    if len(names) == 1 and not isinstance(answers, tuple):
        answers = (answers,)
    positions, found = op.arguments_of(range(len(operands)), attrs), dict.fromkeys(range(len(operands)))
    for name, answer in zip(names, answers, strict=True):
        if answer is not None and isinstance(positions[name], list):
            found.update(zip(positions[name], answer, strict=True))
        elif isinstance(positions[name], int):
            found[positions[name]] = answer
    return list(found.values())


def _from_body(
    op: Record,
    attrs: Mapping[str, Any],
    operands: list[Value],
    results: list[Value],
    grads: Gradients,
    needs: Sequence[bool],
) -> Gradients:
    """Run the body again and go back over its steps. What the gradient does not read of it is dead code."""
    builder = current_builder()
    # One value may be several operands, and each has its own gradient.
    operands = [prim.reshape(x, shape=x.dims) if need else x for x, need in zip(operands, needs, strict=True)]
    outer, builder.steps = builder.steps, []
    try:
        recomputed = op.call_body(operands, attrs)
    finally:
        steps, builder.steps = builder.steps, outer
    later = [] if outer is None else outer
    later += steps
    saved = {x: _retyped(result, x.type) for x, result in zip(recomputed, results, strict=True)}
    first_later = len(later)
    seeds: dict[Value, Value] = {}
    for x, grad in zip(recomputed, grads, strict=True):
        if grad is not None:
            seeds[x] = add(seeds[x], _retyped(grad, x.type)) if x in seeds else _retyped(grad, x.type)
    found = iter(backpropagate(steps, seeds, [x for x, need in zip(operands, needs, strict=True) if need]))
    _read_saved_results({x: result for x, result in saved.items() if x not in set(operands)}, later[first_later:])
    return [next(found) if need else None for need in needs]


def _read_saved_results(saved: Mapping[Value, Value], steps: Sequence[object]) -> None:
    """Make the gradient's ops use the results that were kept, in place of those computed again."""
    for old, new in saved.items():
        for user, position in old.uses:
            if new.defining_op and user.id > new.defining_op.id:
                user.set_operand(position, new)
    for step in steps:
        if isinstance(step, Step):
            step.operands[:] = [saved.get(operand, operand) for operand in step.operands]


class Gradient(NamedTuple):
    """The op that gives a gradient. It takes the values at `picks` among operands, results and given gradients."""

    bound: BoundOp
    picks: Sequence[int]
    given: tuple[bool, ...]

    def values_read(self, types: list[TensorType]) -> tuple[bool, ...]:
        """For the operands and results of these types, whether the gradient reads more than their shapes."""
        op, grads = self.bound.op, [x for x, has in zip(types[-len(self.given) :], self.given, strict=True) if has]
        assert isinstance(op, Record)
        read = set(compress(self.picks, op.operands_read([[*types, *grads][n] for n in self.picks], self.bound.attrs)))
        return tuple(position in read for position in range(len(types)))


def differentiate(forward: BoundOp, needs: tuple[bool, ...], given: tuple[bool, ...]) -> Gradient:
    op, count = record_of(forward.op.ir_name + _SUFFIX), len(needs) + len(given) + sum(given)
    assert op is not None
    if isinstance(op, GradientOp):
        return Gradient(BoundOp(op, {**forward.attrs, op.needs: needs, op.given: given}), range(count), given)
    attrs = {name: forward.attrs[name] for name, _ in op.parameters if name in forward.attrs}
    return Gradient(BoundOp(op, attrs), [0, count - 1], given)


def _derive(name: str) -> object:
    forward = record_of(f"{PD_OP.name}.{name.removesuffix(_SUFFIX)}") if name.endswith(_SUFFIX) else None
    return forward and name not in OPS and GradientOp(forward)


PD_OP.derive = _derive
