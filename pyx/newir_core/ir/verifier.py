"""Checks that values and sizes are defined before their uses, and that every op obeys its type rule."""

from collections.abc import Iterable, Sequence, Set

from newir_core.ir.dialect import PARAMETER, definition_of
from newir_core.ir.dims import Expr
from newir_core.ir.graph import Block, Operation, Program, Value
from newir_core.ir.printer import Printer
from newir_core.ir.shapes import Dim
from newir_core.ir.types import TensorType
from newir_core.utils.errors import Error, IRError, enforce
from newir_core.utils.progress import tracked


def verify(program: Program) -> None:
    enforce(not program.body.arguments, IRError, "a program's block takes no arguments; its inputs are ops")
    _verify_block(program.body, tracked(program.ops, "verify", len(program.body)), set(), set())
    for op in program.ops:
        if op.name == PARAMETER and (array := program.parameters.get(op.attr("name"))) is not None:
            type = op.result().type
            enforce(
                array.shape == type.dims and array.dtype.name == type.dtype.name,
                IRError,
                "the parameter {!r} should be a {}, but its value is {}{}",
                *(op.attr("name"), type, array.dtype, list(array.shape)),
            )


def match_symbols(types: Iterable[TensorType], others: Iterable[TensorType], known: Set[Expr]) -> dict[Expr, Dim]:
    """What `others` have in the places where `types` have a symbol that is not yet known."""
    return {
        dim: other_dim
        for type, other in zip(types, others, strict=False)
        if type.symbols
        for dim, other_dim in zip(type.dims, other.dims, strict=False)
        if isinstance(dim, Expr) and dim.kind == "symbol" and dim not in known
    }


def _verify_block(block: Block, ops: Iterable[Operation], values: set[Value], symbols: set[Expr]) -> None:
    local = list(block.arguments)
    values.update(local)
    symbols.update(*(argument.type.symbols for argument in local))
    for op in ops:
        try:
            _verify_op(op, values, symbols)
        except Error as error:
            if error.origin is None:
                error.op_name, error.origin = op.name, op.origin
            raise
        local += op.results
        values.update(op.results)
    values.difference_update(local)


def _verify_op(op: Operation, values: set[Value], symbols: set[Expr]) -> None:
    for index, operand in enumerate(op.operands):
        enforce(operand in values, IRError, "operand {} is not defined before it is used here", index)
    enforce(op.symbols_read <= symbols, IRError, "it uses a size that no earlier value has")
    types = [result.type for result in op.results]
    if bound := op.symbols_bound - symbols:
        alone = match_symbols(types, types, symbols)
        enforce(bound <= alone.keys(), IRError, "an unknown size must first appear alone, not in an expression")
        symbols |= bound
    _verify_definition(op, types)
    for region in op.regions:
        for block in region.blocks:
            _verify_block(block, block.ops, values, symbols)


def _verify_definition(op: Operation, stated: Sequence[TensorType]) -> None:
    definition, attrs = definition_of(op.name), op.attrs
    for what, wanted, found in [
        ("operands", definition.operand_count, len(op.operands)),
        ("results", definition.result_count, len(stated)),
    ]:
        enforce(wanted in (None, found), IRError, "it must have {} {}, not {}", wanted, what, found)
    for name in definition.text_attrs:
        enforce(isinstance(attrs.get(name), str), IRError, "it needs a string for the attribute {!r}", name)
    if definition.type_rule is None:
        return
    enforce(not op.regions, IRError, "it cannot have a region")
    inferred = definition.type_rule([operand.type for operand in op.operands], attrs)
    renaming = match_symbols(inferred, stated, op.symbols_read)
    inferred = [type.substitute(renaming) for type in inferred]
    if inferred != stated:
        printer = Printer()
        gives, has = (", ".join(map(printer.type, types)) for types in (inferred, stated))
        raise IRError(f"its type rule gives {gives or 'no result'}, but it has {has or 'none'}")
