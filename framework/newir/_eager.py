"""An eager op is a program of one op, compiled like any other, and once for all sizes."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from newir.device.places import target_for
from newir.ops.io import DATA, FETCH
from newir.ops.manipulation import transpose
from newir.ops.record import Record
from newir.static.executable import Executable
from newir_cinn.prim.movement import inverse_permutation
from newir_core.dispatch.device_launch import DeviceLaunch
from newir_core.dispatch.launch import Launch
from newir_core.dispatch.layout import Layout
from newir_core.ir import Builder, Dim, Expr, Program, TensorType, Value, symbol, tensor_type
from newir_core.ir.attributes import key_of, substitute_in
from newir_core.ir.parameters import Parameters
from newir_core.ir.types import bool_
from newir_core.runtime.cuda.device import Device
from newir_core.utils.lru import LruCache

_MAX_PLANS = 4096
# Sizes of 0 and 1 decide what broadcasts, and the largest int32 means "to the end", so those stay numbers.
_VARYING_SIZES = range(2, 2**31 - 1)

# Appends ops for the given operands, and returns the results.
Body: TypeAlias = Callable[[Builder, list[Value]], Sequence[Value]]


class TensorPlan:
    """Compiles `body` for tensors of `types` whose axes lie in memory as those of `layouts` do.

    The first `size_count` types belong to no tensor. Each only brings one size.
    """

    def __init__(
        self,
        body: Body,
        types: Sequence[TensorType],
        layouts: Sequence[Layout],
        parameters: Parameters,
        device: Device | None,
        target: Any,
        size_count: int = 0,
    ) -> None:
        self._body, self._orders = body, [(0, 1)] * size_count + [layout.order or () for layout in layouts]
        stored = [type.with_dims(type.dims[n] for n in order) for type, order in zip(types, self._orders, strict=True)]
        self._executable = Executable(self._trace, stored, parameters, target, device, any_layout=True)
        self._kind = Launch if device is None else DeviceLaunch

    def _trace(self, types: Sequence[TensorType]) -> Program:
        program, operands = Program(), []
        builder = Builder(program.body)
        for number, (type, order) in enumerate(zip(types, self._orders, strict=True)):
            value = builder.create(DATA, (), {"name": str(number)}, [type]).result()
            if order != tuple(sorted(order)):
                value = builder.create(transpose.ir_name, [value], {"perm": inverse_permutation(order)}).result()
            operands.append(value)
        for number, result in enumerate(self._body(builder, operands)):
            builder.create(FETCH, [result], {"name": str(number)})
        return program

    def launch(self, layouts: Sequence[Layout], sizes: Sequence[int] = ()) -> Launch:
        size_arrays = [np.empty((0, size), bool) for size in sizes]
        shapes = [np.broadcast_to(np.empty((), x.type.dtype), x.type.shape).transpose(x.order) for x in layouts]
        launcher, orders = self._executable.launcher([*size_arrays, *shapes])
        return self._kind(launcher, size_arrays, layouts, orders)


_plans: LruCache[TensorPlan] = LruCache(_MAX_PLANS)


@cache
def _size_symbol(number: int) -> Expr:
    return symbol()


def _without_sizes(setting: Any, sizes: list[int]) -> Any:
    """The setting with symbols for its sizes, which are appended to the list."""
    if isinstance(setting, tuple):
        return tuple(_without_sizes(item, sizes) for item in setting)
    if type(setting) is not int or setting not in _VARYING_SIZES:
        return setting
    sizes.append(setting)
    return _size_symbol(len(sizes) - 1)


def compile_op(op: Record, attrs: Mapping[str, Any], layouts: Sequence[Layout], device: Device | None) -> Launch:
    sizes: list[int] = []
    general = {name: _without_sizes(x, sizes) if name in op.sized else x for name, x in attrs.items()}
    fixed = op.fixed_positions(len(layouts), attrs)
    shapes = [
        tuple(size if position in fixed or size < 2 else None for size in layout.type.shape)
        for position, layout in enumerate(layouts)
    ]
    # One plan serves every size of image, and a small one would not repay transforming the filter at each call.
    count, target = len(sizes), target_for(device) if device else target_for(None).having(winograd=False)

    def body(builder: Builder, operands: list[Value]) -> Sequence[Value]:
        known: dict[Expr, Dim] = {_size_symbol(number): operands[number].dims[1] for number in range(count)}
        settings = {name: substitute_in(setting, known) for name, setting in general.items()}
        return builder.create(op.ir_name, operands[count:], settings).results

    def make_plan() -> TensorPlan:
        types = [tensor_type((0, symbol()), bool_) for _ in sizes]
        for layout, shape in zip(layouts, shapes, strict=True):
            types.append(layout.type.with_dims(symbol() if size is None else size for size in shape))
        return TensorPlan(body, types, layouts, Parameters(), device, target, count)

    key = (
        op,
        device,
        target,
        key_of(list(general.items())),
        *shapes,
        *((x.type.dtype.name, x.order) for x in layouts),
    )
    return _plans.get(key, make_plan).launch(layouts, sizes)
