"""Cuts a part out of a program."""

from collections.abc import Sequence

from newir.ops.effects import is_effect_state
from newir.ops.io import DATA, FETCH
from newir.static.existing_ops import parameter_tensors
from newir.static.feeds import listed
from newir_core.ir import PARAMETER, STORE, Builder, Operation, Program, Value
from newir_core.ir.clone import Cloner, ops_needed_for, readable_type
from newir_core.utils.errors import ArgumentError, enforce


def is_out_of_reach(program: Program, store: Operation, feeds: Sequence[Value]) -> bool:
    """Whether it stands for prints and assertions that need an input which is not fed."""
    needed = ops_needed_for(program, store.operands, feeds) if is_effect_state(store.attr("name")) else ()
    return any(op.name == DATA for op in needed)


def _kept_stores(program: Program, feeds: Sequence[Value], fetches: Sequence[Value]) -> list[Operation]:
    """Those of the parameters that the part reads. One with all the outputs also prints and asserts."""
    read = {op.attr("name") for op in ops_needed_for(program, fetches, feeds) if op.name == PARAMETER}
    outputs = {op.operand(0) for op in program.ops if op.name == FETCH}
    if outputs and outputs.issubset(fetches):
        read.update(filter(is_effect_state, program.parameters))
    stores = [op for op in program.ops if op.name == STORE and op.attr("name") in read]
    return [op for op in stores if not is_out_of_reach(program, op, feeds)]


def pruned(program: Program, feeds: Sequence[Value], fetches: Sequence[Value]) -> Program:
    """The ops between the feeds and the fetches, with the same parameters and names."""
    stores = _kept_stores(program, feeds, fetches)
    ops = [*ops_needed_for(program, [*fetches, *(op.operand(0) for op in stores)], feeds), *stores]
    missing = [op.attr("name") for op in ops if op.name == DATA]
    enforce(not missing, ArgumentError, "the outputs also need the inputs {}; feed them too", listed(missing))

    part, fed = Program(), {}
    builder, cloner, tensors = Builder(part.body), Cloner(part.body, infer=True), parameter_tensors(program)
    for number, feed in enumerate(feeds):
        source = feed.defining_op
        attrs = source.attrs if source and source.name == DATA else {"name": feed.name or f"input_{number}"}
        fed[feed] = builder.create(DATA, (), attrs, [readable_type(feed.type)]).result()
        fed[feed].name = attrs["name"]
    cloner.values |= fed
    for op in ops:
        copy = cloner.copy(op)
        cloner.values |= {result: fed[result] for result in op.results if result in fed}
        for original, value in zip(op.results, copy.results, strict=True):
            value.name = None if original in fed else original.name
        if op.name == PARAMETER and (name := op.attr("name")) in tensors:
            part.parameters.follow(name, tensors[name])
    names = {op.operand(0): op.attr("name") for op in program.ops if op.name == FETCH}
    for number, fetch in enumerate(fetches):
        builder.create(FETCH, [cloner.values[fetch]], {"name": names.get(fetch) or fetch.name or f"output_{number}"})
    return part
