"""Second and third gradients. Each differentiates the one before, as a function of the operands that it is given.

The values go by their roles, which `gradient_roles` explains.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from newir import _C_ops as ops
from newir.formats.legacy import GRAD
from newir.ops.views import with_shape
from newir.translator.gradient import Forward, gradients_of
from newir.translator.gradient_roles import SECOND_GRADIENTS, THIRD_GRADIENTS, Layout
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import TRANSCRIBERS, Outputs, by_slot, transcribes
from newir_core.ir import Value, current_builder
from newir_core.utils.errors import UnsupportedError, enforce

_Roles: TypeAlias = dict[str, Value]

# The ops whose gradients keep only the result, which is then what they are differentiated by.
_SLOPES: dict[str, Callable[[Value], Value]] = {
    "relu": lambda y: ops.cast(y > 0, y.dtype),
    "rsqrt": lambda y: y * y * y * -0.5,
    "sigmoid": lambda y: y * (1 - y),
    "sqrt": lambda y: 0.5 / y,
    "tanh": lambda y: 1 - y * y,
}
_SUMS = ("add", "subtract", "elementwise_add", "elementwise_sub")


def _zeros_like(x: Value) -> Value:
    return ops.full(x.dims, 0, x.dtype)


def _with_prefix(prefix: str, values: _Roles) -> _Roles:
    return {role.removeprefix(prefix): x for role, x in values.items() if role.startswith(prefix)}


class _Derivatives:
    """Those of one op. `values` are its operands, each a value of its own even if two are one variable."""

    def __init__(self, op: LegacyOp, layout: Layout) -> None:
        self._op, self._layout, self._family = op, layout, layout.forward.removeprefix("pd_op.")
        self._is_json = self._family != layout.forward
        self._first, self._second = ("0", "1") if self._is_json else ("X", "Y")
        roles = {slot: role for slot, role in layout.operands.items() if op._inputs.get(slot)}
        self.values = {role: ops.assign(op.input(slot)) for slot, role in roles.items()}
        self._settings = {slot: x for slot, x in op._inputs.items() if slot not in layout.operands}
        enforce(not self._is_json or op.attr("axis", -1) == -1, UnsupportedError, "it broadcasts along an axis")
        enforce(not op.attr("fuse_with_relu", False), UnsupportedError, "it lacks the bias that its relu depends on")

    def by_slot(self, derive: Callable[[Sequence[str]], _Roles]) -> Outputs:
        roles = {slot: role for slot, role in self._layout.results.items() if self._op.output_count(slot)}
        found = derive(list(roles.values()))
        return {slot: found[role] for slot, role in roles.items() if role in found}

    def _gradients(self, seeds: Sequence[tuple[Value, Value]], values: _Roles, wanted: Sequence[str]) -> _Roles:
        roles = [role for role in wanted if role in values]
        so_far = Forward(self._op._described, {}, {}, list(current_builder().created or ()))
        return dict(zip(roles, gradients_of(so_far, seeds, [values[role] for role in roles]), strict=True))

    def _result_of(self, type: str, inputs: Mapping[str, Value]) -> Value:
        self._op._inputs = self._settings | {slot: [x] for slot, x in inputs.items()}
        outputs = by_slot(self._op._transcribe_as(type, TRANSCRIBERS[type], {}, {}), ["Out"])
        return next(outputs[slot][0] for slot in ("Out", "Y", "Output", "0", "X" + GRAD) if slot in outputs)

    def _forward_inputs(self) -> _Roles:
        """An operand that is left out does not change the derivatives, so zeros can stand in for it."""
        values = self.values
        like = _with_prefix("s", values)
        if self._family in _SUMS:
            like = dict.fromkeys((self._first, self._second), values["g" if "g" in values else "tg"]) | like
        like |= {slot: x for slot, x in _with_prefix("m", values).items() if not self._settings.get(slot)}
        given = _with_prefix("x", values)
        return given | {slot: _zeros_like(x) for slot, x in like.items() if slot not in given}

    def _quotient_tangent(self) -> tuple[Value, Value]:
        y, axis, values = self.values["y"], self._op.attr("axis", -1), self.values

        def aligned(x: Value) -> Value:
            return x if axis == -1 else with_shape(x, (*x.dims, *(1,) * (y.ndim - axis - x.ndim)))

        divisor, change = aligned(values["x" + self._second]), values.get("s" + self._first, _zeros_like(y))
        change = change - y * aligned(values["s" + self._second]) if "s" + self._second in values else change
        if "g" in values:
            return change / divisor, values["g"]
        is_whole = values["d"].ndim == y.ndim and all(
            a == b or a != 1 for a, b in zip(values["d"].dims, y.dims, strict=True)
        )
        enforce(is_whole, UnsupportedError, "its dividend is broadcast, so it lacks the gradient of the quotient")
        return change / divisor, ops.stop_gradient(values["d"] * divisor)

    def _tangent(self) -> tuple[Value, Value | None] | None:
        """For an op that keeps too little to be run again: how the seeds change its result, and that one's gradient."""
        values, family = self.values, self._family
        if family in ("divide", "elementwise_div"):
            return self._quotient_tangent()
        if (seed := values.get("s" + self._first)) is None:
            return None
        if family in _SLOPES:
            slope = _SLOPES[family](values["y"])
            return seed * slope, ops.stop_gradient(values["d"] / slope) if "d" in values else values.get("g")
        if family in ("reshape", "reshape2"):
            self._op.ignore("shape")
            return with_shape(seed, values["g"].dims), None
        if family == "clip" and not self._is_json:
            return self._result_of("clip_grad", {"X": values["xX"], "Out" + GRAD: seed}), None
        if family == "pool2d":
            enforce(self._op.attr("pooling_type") == "avg", UnsupportedError, "Paddle has it only for average pooling")
        if family in ("pad", "pad3d", "pool2d"):  # Paddle pads the seed with the op's value too, where 0 is exact
            return self._result_of(self._layout.forward, _with_prefix("x", values) | {self._first: seed}), None
        return None

    def second(self, wanted: Sequence[str]) -> _Roles:
        if found := self._tangent():
            tangent, grad = found
            others = [role for role in wanted if role != "g"]
            return {"g": tangent} | ({} if grad is None else self._gradients([(tangent, grad)], self.values, others))
        inputs, seeds = self._forward_inputs(), _with_prefix("s", self.values)
        result = self._result_of(self._layout.forward, inputs)
        values = {"g": _zeros_like(result)} | self.values
        first = self._gradients([(result, values["g"])], inputs, list(seeds))
        return self._gradients([(first[slot], seed) for slot, seed in seeds.items()], values, wanted)

    def third(self, wanted: Sequence[str]) -> _Roles:
        seeds = _with_prefix("t", self.values)
        second = self.second(list(seeds))
        return self._gradients([(second[role], seed) for role, seed in seeds.items()], self.values, wanted)


@transcribes(*SECOND_GRADIENTS)
def second_gradient(op: LegacyOp) -> Outputs:
    derivatives = _Derivatives(op, SECOND_GRADIENTS[op.type.removesuffix("_")])
    return derivatives.by_slot(derivatives.second)


@transcribes(*THIRD_GRADIENTS)
def third_gradient(op: LegacyOp) -> Outputs:
    derivatives = _Derivatives(op, THIRD_GRADIENTS[op.type.removesuffix("_")])
    return derivatives.by_slot(derivatives.third)
