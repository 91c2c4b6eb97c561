"""Finds a matmul, a softmax and a matmul that nothing else looks into, and makes them one primitive."""

from math import inf

from newir_cinn import prim
from newir_cinn.loops.machine import likely_size
from newir_cinn.prim import producer
from newir_cinn.prim.attention import attention
from newir_cinn.prim.primitive import Primitive
from newir_core.ir import Operation, Outcome, Rewriter, Value, rewrites
from newir_core.ir.types import float32

# Queries fill the lanes of its vectors, and a task keeps a head's worth of them.
_FEWEST_QUERIES, _HEAD_SIZES = 8, range(1, 513)


def _is_number(x: Value, number: float) -> bool:
    return (op := producer(x, prim.full)) is not None and op.attr("value") == number


class _Match:
    """Goes back from the softmax's result, and notes the ops that it passes."""

    def __init__(self) -> None:
        self.ops: set[Operation] = set()
        self.steps: list[tuple[str, Value]] = []
        self.blind_is_zero = False

    def operands(self, x: Value, definition: Primitive, **attrs: object) -> tuple[Value, ...]:
        op = producer(x, definition)
        if op is None or any(op.attr(name) != setting for name, setting in attrs.items()):
            return ()
        self.ops.add(op)
        return op.operands

    def _reduces(self, total: Value, combine: str, x: Value) -> bool:
        return self.operands(total, prim.reduce, combine=combine, axes=(x.ndim - 1,)) == (x,)

    def softmax_of(self, shares: Value) -> Value | None:
        if scaled := self.operands(shares, prim.multiply):
            inverse = self.operands(scaled[1], prim.divide)
            quotient: tuple[Value, ...] = (scaled[0], inverse[1]) if inverse and _is_number(inverse[0], 1) else ()
        else:
            quotient = self.operands(shares, prim.divide)
        exponent = quotient and self.operands(quotient[0], prim.exp)
        if not (difference := exponent and self.operands(exponent[0], prim.subtract)):
            return None
        (powers, total), (scores, largest) = quotient, difference
        if (floor := self.operands(total, prim.maximum)) and (shift := self.operands(largest, prim.select)):
            total, largest, test = floor[0], shift[2], self.operands(shift[0], prim.equal)
            if not (_is_number(floor[1], 1) and _is_number(shift[1], 0) and test[:1] == (largest,)):
                return None
            self.blind_is_zero = _is_number(test[1], -inf)
            if not self.blind_is_zero:
                return None
        return scores if self._reduces(total, "add", powers) and self._reduces(largest, "maximum", scores) else None

    def product_behind(self, scores: Value) -> tuple[Value, ...]:
        """The operands of the matmul from which steps that keep the shape lead to `scores`."""
        x = scores
        while x.type is scores.type and (op := x.defining_op) is not None:
            step = op.name.removeprefix("prim.")
            if op.name == prim.matmul.ir_name:
                return self.operands(x, prim.matmul)
            if step == "select" and _is_number(op.operand(2), -inf):
                other, x, _ = op.operands
            elif step in ("multiply", "divide", "add"):
                x, other = op.operands
                x, other = (other, x) if step != "divide" and x.type is not scores.type else (x, other)
            else:
                break
            self.ops.add(op)
            self.steps.insert(0, (step, other))
        return ()


def _swapped(x: Value, rank: int) -> Value:
    x = x if x.ndim else prim.reshape(x, shape=(1,) * rank)
    return prim.transpose(x, perm=(*range(rank - 2), rank - 1, rank - 2))


@rewrites(prim.matmul.ir_name)
def fuse_attention(op: Operation, rewriter: Rewriter) -> Outcome:
    (shares, values), match = op.operands, _Match()
    scores = match.softmax_of(shares) if shares.dtype is float32 else None
    if scores is None or not (pair := match.product_behind(scores)):
        return rewriter.decline()
    (queries, keys), others = pair, [other for _, other in match.steps]
    inside = {x.result() for x in match.ops}
    is_read_outside = any(user is not op and user not in match.ops for x in inside for user in x.users)
    if is_read_outside or not inside.isdisjoint([values, *others]):
        return rewriter.decline("another op reads its scores or their softmax")
    if likely_size(queries.dims[-2]) < _FEWEST_QUERIES or not all(x.dims[-1] in _HEAD_SIZES for x in (queries, values)):
        return rewriter.decline("it has few queries, or heads whose size is large or unknown")
    # Every task reads all of a head's keys and values, so they lie together.
    operands = (
        queries,
        prim.copy(_swapped(keys, keys.ndim)),
        prim.copy(values),
        *(_swapped(x, keys.ndim) for x in others),
    )
    steps = tuple(step for step, _ in match.steps)
    return rewriter.replace(
        attention(*operands, shape=op.result().dims, steps=steps, blind_is_zero=match.blind_is_zero)
    )
