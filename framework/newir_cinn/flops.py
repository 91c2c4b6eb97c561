"""Counts a kernel's arithmetic, for profiles. A multiply-add is two operations, and any other function is one."""

from collections.abc import Callable

from newir_cinn.prim import Kind, compiled_kind
from newir_core.ir import Dim, Dims, Operation
from newir_core.ir.shapes import product


def _filter_gradient(op: Operation) -> Dims:
    return 2, *op.operand(1).dims, *op.result().dims[-4:-1]


def _per_step(op: Operation) -> int:
    return 4 if op.attrs.get("pairs") else 2


def _attention(op: Operation) -> Dims:
    *queries, size = op.result().dims
    return 2, *queries, op.operand(1).dims[-2], op.operand(1).dims[-1] + size


# The factors of each product's or window's count.
_FACTORS: dict[str, Callable[[Operation], Dims]] = {
    "prim.matmul": lambda op: (2, *op.result().dims, op.operand(0).dims[-1]),
    "prim.packed_matmul": lambda op: (_per_step(op), *op.result().dims, op.operand(0).dims[-1]),
    "prim.conv": lambda op: (2, *op.result().dims, *op.operand(1).dims[:3]),
    "prim.packed_conv": lambda op: (_per_step(op), *op.result().dims, *op.operand(1).dims[2:5]),
    "prim.depthwise_conv": lambda op: (2, *op.result().dims, *op.operand(1).dims[:2]),
    "prim.conv_filter": _filter_gradient,
    "prim.conv_filter_parts": _filter_gradient,
    "prim.winograd_tiles": lambda op: (8, *op.result().dims),
    "prim.winograd_conv": lambda op: (2, *op.operand(0).dims, op.attr("columns")),
    "prim.attention": _attention,
    "prim.pool": lambda op: (*op.result().dims, *op.attr("window")),
}


def count_flops(group: Operation) -> Dim | None:
    """None if the group holds a product that has no count here."""
    total: Dim = 0
    for op in group.regions[0].blocks[0].ops:
        kind = compiled_kind(op)
        if op.name in _FACTORS:
            total += product(_FACTORS[op.name](op))
        elif kind in (Kind.CONTRACTION, Kind.WINDOW):
            return None
        elif kind is Kind.ELEMENTWISE:
            total += product(op.result().dims)
        elif kind in (Kind.REDUCTION, Kind.SCATTER):
            total += product(op.operand(0).dims)
    return total
