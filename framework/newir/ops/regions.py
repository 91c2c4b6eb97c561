"""Branches and loops. A region is closed: it sees only its block's arguments, one for each operand after the first.

The attribute `sizes` lists the unknown sizes from outside that the regions use.
"""

from collections.abc import Iterable, Sequence

from newir.ops.record import PD_OP
from newir_core.ir import YIELD, Block, Builder, Expr, OpDefinition, Operation, Region, TensorType, Value
from newir_core.ir.dims import symbols_of
from newir_core.utils.errors import IRError, enforce

IF = PD_OP.define(
    "if",
    OpDefinition("What its first region yields if the first operand holds, and else the second.", runs_one_region=True),
)
WHILE = PD_OP.define(
    "while",
    OpDefinition(
        "Runs its region while the first operand holds. That yields the condition anew, and then the next values of "
        "the leading operands, which are the results in the end."
    ),
)
WHILE_GRAD = PD_OP.define(
    "while_grad",
    OpDefinition(
        "Runs the loop in its first region again, and then the second region for each turn, last turn first. "
        "The operands are the loop's, and then the gradients that the second region carries and that are the results."
    ),
)
REGION_COUNTS = {IF: 2, WHILE: 1, WHILE_GRAD: 2}


def blocks_of(op: Operation) -> list[Block]:
    blocks = [block for region in op.regions for block in region.blocks]
    count = REGION_COUNTS[op.name]
    is_whole = len(blocks) == count and all(len(block) and block.ops[-1].name == YIELD for block in blocks)
    enforce(op.operands and is_whole, IRError, "{} needs a condition, and {} regions that end in yield", op.name, count)
    return blocks


def yielded(block: Block) -> tuple[Value, ...]:
    return block.ops[-1].operands


def _outer_symbols(block: Block) -> set[Expr]:
    known, needed = {symbol for x in block.arguments for symbol in x.type.symbols}, set()
    for op in block.ops:
        needed |= op.symbols_read - known
        known |= op.symbols_bound
    return needed


def create_with_regions(
    builder: Builder, name: str, operands: Sequence[Value], blocks: Sequence[Block], types: Iterable[TensorType]
) -> Operation:
    # An operand whose size is an expression may be typed anew with a symbol for it, while the blocks keep theirs.
    derived = [symbols_of(dim) for x in operands for dim in x.dims if isinstance(dim, Expr) and dim.kind != "symbol"]
    sizes = sorted(set().union(*map(_outer_symbols, blocks), *derived), key=lambda symbol: symbol.order)
    return builder.create(name, operands, {"sizes": sizes} if sizes else {}, list(types), list(map(Region, blocks)))
