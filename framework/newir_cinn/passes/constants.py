"""Moves what depends only on parameters into a program of its own, which runs once instead of at every call.

That is how weights get folded and packed, and why a plan does not depend on their values.
"""

from newir_cinn import prim
from newir_cinn.prim import PRIMITIVES, Kind
from newir_core.ir import PARAMETER, Builder, Operation, Outcome, Program, Rewriter, Value, apply_rules, rewrites
from newir_core.ir.clone import Cloner, ops_needed_for


def constant_values(program: Program) -> set[Value]:
    constants: set[Value] = set()
    for op in program.ops:
        is_computable = op.name == PARAMETER or op.name in PRIMITIVES
        if is_computable and constants.issuperset(op.operands) and not (op.symbols_read or op.symbols_bound):
            constants.update(op.results)
    return constants


def _is_free(op: Operation) -> bool:
    """Whether a kernel gets its elements without reading memory of their size."""
    return op.name == prim.broadcast.ir_name or (op.name in PRIMITIVES and PRIMITIVES[op.name].kind is Kind.SOURCE)


def hoist_constants(program: Program) -> Program:
    """The program that computes the constants. In `program` they become parameters named 0, 1 and so on."""
    constants = constant_values(program)
    stay: set[Operation] = set()
    hoisted: dict[Value, int] = {}
    for op in reversed(program.ops):
        is_constant = bool(op.results) and op.result() in constants
        needed = [result for result in op.results if not stay.isdisjoint(result.users)]
        if not is_constant or (needed and _is_free(op)):
            stay.add(op)
        else:
            hoisted |= dict.fromkeys(needed, 0)
    in_order = list(reversed(hoisted))  # memory then holds them in the order of their use
    hoisted = {value: number for number, value in enumerate(in_order)}

    setup = Program()
    cloner = Cloner(setup.body)
    for op in ops_needed_for(program, in_order):
        cloner.copy(op)
    Builder(setup.body).create(prim.OUTPUT, [cloner.values[value] for value in in_order])

    @rewrites()
    def read_folded_constant(op: Operation, rewriter: Rewriter) -> Outcome:
        if not any(result in hoisted for result in op.results):
            return rewriter.decline()
        create = rewriter.builder.create
        folded = [create(PARAMETER, (), {"name": str(hoisted.get(x))}, [x.type]).result() for x in op.results]
        return rewriter.replace(*folded)

    apply_rules(program, "fold constants", [read_folded_constant], backward=True, repeat=False, sweep=True)
    return setup
