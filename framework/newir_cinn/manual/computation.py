"""What a nest computes, apart from the order of its loops."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

from newir_cinn import prim
from newir_cinn.loops.geometry import pixel_under_tap
from newir_cinn.loops.group import Group
from newir_cinn.prim.accumulation import identity
from newir_core.ir import Dim, Dims, Operation, Value

Point: TypeAlias = Mapping[str, Dim]  # a coordinate for each axis


class Access(NamedTuple):
    """An element of a value, which is `fill` where a guard is negative."""

    value: Value
    place: Dims
    guards: Dims = ()
    fill: float = 0


class Computation(NamedTuple):
    """The element at `place` combines, over the `summed` axes, the products of the `factors`.

    The group's epilogue follows. Without `combine` there is no sum, and the epilogue is all there is.
    """

    kept: dict[str, Dim]
    summed: dict[str, Dim]
    place: Callable[[Point], Dims]
    combine: str | None = None
    factors: Callable[[Point], list[Access]] = lambda _: []


def _elementwise(dims: Dims) -> Computation:
    kept = {f"i{axis}": dim for axis, dim in enumerate(dims)}
    return Computation(kept, {}, lambda at: tuple(at[name] for name in kept))


def _reduce(op: Operation) -> Computation:
    x, axes = op.operand(0), op.attr("axes")
    names = [f"{'r' if axis in axes else 'i'}{axis}" for axis in range(x.ndim)]
    kept, summed = ({name: dim for name, dim in zip(names, x.dims, strict=True) if name[0] == kind} for kind in "ir")
    return Computation(
        *(kept, summed, lambda at: tuple(at[name] if name in kept else 0 for name in names), op.attr("combine")),
        factors=lambda at: [Access(x, tuple(at[name] for name in names))],
    )


def _matmul(op: Operation) -> Computation:
    (x, y), dims = op.operands, op.result().dims
    batch = [f"b{axis}" for axis in range(len(dims) - 2)]

    def index(at: Point, *last: str) -> Dims:
        return tuple(at[name] for name in (*batch, *last))

    return Computation(
        *(dict(zip([*batch, "i", "j"], dims, strict=True)), {"k": x.dims[-1]}, lambda at: index(at, "i", "j"), "add"),
        factors=lambda at: [Access(x, index(at, "i", "k")), Access(y, index(at, "k", "j"))],
    )


def _under_tap(op: Operation, at: Point, channel: Dim, fill: float = 0) -> Access:
    image = op.operand(0)
    pixel, guards = pixel_under_tap(image.dims[1:3], (at["y"], at["x"]), (at["ky"], at["kx"]), op.attrs)
    return Access(image, (at["n"], *pixel, channel), guards, fill)


def _conv(op: Operation) -> Computation:
    weights, groups = op.operand(1), op.attr("groups")
    (images, rows, columns, _), (down, across, depth, outputs) = op.result().dims, weights.dims

    def output(at: Point) -> Dim:
        return at["g"] * (outputs // groups) + at["f"]

    return Computation(
        kept={"n": images, "y": rows, "x": columns, "g": groups, "f": outputs // groups},
        summed={"ky": down, "kx": across, "c": depth},
        place=lambda at: (at["n"], at["y"], at["x"], output(at)),
        combine="add",
        factors=lambda at: [
            _under_tap(op, at, at["g"] * depth + at["c"]),
            Access(weights, (at["ky"], at["kx"], at["c"], output(at))),
        ],
    )


def _conv_filter(op: Operation) -> Computation:
    y, groups = op.operand(1), op.attr("groups")
    down, across, depth, outputs = op.result().dims

    def output(at: Point) -> Dim:
        return at["g"] * (outputs // groups) + at["f"]

    return Computation(
        kept={"ky": down, "kx": across, "c": depth, "g": groups, "f": outputs // groups},
        summed=dict(zip("nyx", y.dims, strict=False)),
        place=lambda at: (at["ky"], at["kx"], at["c"], output(at)),
        combine="add",
        factors=lambda at: [
            _under_tap(op, at, at["g"] * depth + at["c"]),
            Access(y, (at["n"], at["y"], at["x"], output(at))),
        ],
    )


def _window(op: Operation) -> Computation:
    weights, combine = op.operands[1:], op.attrs.get("combine", "add")
    return Computation(
        kept=dict(zip("nyxc", op.result().dims, strict=True)),
        summed=dict(zip(("ky", "kx"), weights[0].dims if weights else op.attr("window"), strict=False)),
        place=lambda at: tuple(at[name] for name in "nyxc"),
        combine=combine,
        factors=lambda at: [
            _under_tap(op, at, at["c"], identity(combine, op.result().dtype)),
            *(Access(x, (at["ky"], at["kx"], at["c"])) for x in weights),
        ],
    )


_DESCRIBE = {
    prim.reduce.ir_name: _reduce,
    prim.matmul.ir_name: _matmul,
    prim.conv.ir_name: _conv,
    prim.conv_filter.ir_name: _conv_filter,
    prim.depthwise_conv.ir_name: _window,
    prim.pool.ir_name: _window,
}


def describe(group: Group) -> Computation | None:
    """None for a group that is no nest, such as a scatter, whose places come from data."""
    if group.anchor is None:
        return _elementwise(group.result.dims)
    return _DESCRIBE[group.anchor.name](group.anchor) if group.anchor.name in _DESCRIBE else None
