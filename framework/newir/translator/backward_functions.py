"""An op that gives values a gradient function of their own. It lasts only until the gradient ops are translated.

Its operands are the values, which are also its results, then the inputs that get a gradient, then what else the
function reads. The function is its region: from the results' gradients and that last group, it yields the inputs'.
"""

from collections.abc import Sequence

from newir.autograd.transform import REGION_RULES, Gradients
from newir.ops.creation import full
from newir.ops.regions import create_with_regions, yielded
from newir.ops.views import with_shape
from newir.translator.importer import LEGACY
from newir_core.ir import Block, Operation, Value, current_builder, symbol
from newir_core.ir.clone import Cloner

_NAME = f"{LEGACY.name}.backward_function"


def _inlined(block: Block, arguments: Sequence[Value]) -> list[Value]:
    """Append the block's ops, and return what it would yield."""
    builder, sizes = current_builder(), {size: symbol() for op in block.ops for size in op.symbols_bound}
    cloner = Cloner(builder.block, sizes)
    cloner.values = dict(zip(block.arguments, arguments, strict=True))
    for op in block.ops[:-1]:
        cloner.copy(op)
    return [cloner.values[x] for x in yielded(block)]


def with_backward_function(
    values: Sequence[Value], inputs: Sequence[Value], saved: Sequence[Value], function: Block
) -> Sequence[Value]:
    types = [x.type for x in values]
    return create_with_regions(current_builder(), _NAME, [*values, *inputs, *saved], [function], types).results


def _gradients(op: Operation, grads: Gradients, needs: tuple[bool, ...]) -> Gradients:
    function = op.regions[0].blocks[0]
    start, end = len(grads), len(grads) + len(yielded(function))
    seeds = [
        full(x.dims, 0, x.dtype) if grad is None else grad if grad.type is x.type else with_shape(grad, x.dims)
        for x, grad in zip(op.results, grads, strict=True)
    ]
    found = dict(enumerate(_inlined(function, [*seeds, *op.operands[end:]]), start))
    return [found.get(position) if need else None for position, need in enumerate(needs)]


def drop_backward_functions(block: Block) -> None:
    for op in block.ops:
        if op.name == _NAME:
            for result, value in zip(op.results, op.operands, strict=False):
                result.replace_all_uses_with(value)
            op.erase()
        else:
            for inner in (x for region in op.regions for x in region.blocks):
                drop_backward_functions(inner)


REGION_RULES[_NAME] = _gradients
