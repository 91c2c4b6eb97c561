"""Mixtures whose experts are on several ranks. A choice is an expert's number, or -1 if it has been dropped.

Paddle's kernels take the choices in whatever order their threads come. These take them one after another.
"""

from newir import _C_ops as ops
from newir.ops import collectives
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.rings import Ring
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.language_models import below, counting
from newir_core.ir import Value
from newir_core.ir.types import int64


def _numbers(x: Value) -> Value:
    return ops.cast(ops.flatten(x), int64)


def _earlier_equals(choices: Value) -> Value:
    """For each choice, how many before it are the same."""
    in_order, sources = ops.argsort(choices)
    places = counting(choices.dims[0]) - ops.searchsorted(in_order, in_order)
    return ops.scatter(places, sources, places)


def _of_expert(numbers: Value, choices: Value) -> Value:
    """0 for a dropped choice. An unknown expert is an error."""
    padded = ops.concat([ops.full([1], 0, int64), _numbers(numbers)])
    return ops.gather(padded, below(ops.maximum(choices, -1) + 1, padded.dims[0]))


@transcribes("number_count")
def count_choices(op: LegacyOp) -> Value:
    choices, experts = op.input("numbers"), counting(op._size("upper_range"))
    in_order = ops.argsort(_of_expert(experts + 1, _numbers(choices)) - 1)[0]
    counts = ops.searchsorted(in_order, experts, right=True) - ops.searchsorted(in_order, experts)
    return ops.cast(counts, choices.dtype)


@transcribes("assign_pos")
def choices_by_expert(op: LegacyOp) -> Value:
    """Each expert's run is filled from its end."""
    choices, ends, count = _numbers(op.input("X")), op.input("cum_count"), op.number("length", "eff_num_len")
    is_dropped = choices < 0
    places = ops.where(is_dropped, 0, _of_expert(ends, choices) - _earlier_equals(choices))
    slots = ops.full([count + 1], 0, int64)  # the first one takes the dropped choices
    filled = ops.scatter(slots, below(places, count + 1), counting(choices.dims[0]))
    return ops.cast(filled[1:], ends.dtype)


@transcribes("limit_by_capacity")
def limited_counts(op: LegacyOp) -> Value:
    """Each expert serves the ranks in their order, until it is full."""
    counts, capacity = op.input("expert_count"), _numbers(op.input("capacity"))
    wanted = ops.reshape(_numbers(counts), [op._size("n_worker"), capacity.dims[0]])
    left = ops.maximum(capacity - ops.cumsum(wanted, 0) + wanted, 0)
    return ops.cast(ops.reshape(ops.minimum(wanted, left), counts.dims), counts.dtype)


@transcribes("prune_gate_by_capacity")
def pruned_choices(op: LegacyOp) -> Outputs:
    op.ignore("n_expert", "n_worker")  # their product is the number of counts
    gate = op.input("GateIdx")
    choices = _numbers(gate)
    is_kept = _earlier_equals(choices) < _of_expert(op.input("ExpertCount"), choices)
    return {"NewGateIdx": ops.where(ops.reshape(is_kept, gate.dims), gate, -1)}


@transcribes("random_routing")
def without_unlikely_seconds(op: LegacyOp) -> Value:
    """It drops a token's second choice if twice its share is less than the token's draw."""
    choices, shares, draws = op.input("TopK_Idx"), op.input("TopK_Value"), ops.flatten(op.input("Prob"))
    is_dropped = ops.logical_and(counting(choices.dims[1]) == 1, 2 * shares < ops.unsqueeze(draws, [1]))
    return ops.where(is_dropped, -1, choices)


@transcribes("global_scatter", "global_gather")
def routed_rows(op: LegacyOp) -> Outputs:
    """Each is saved as the other's gradient too."""
    ring, is_return = Ring(op), op.type == "global_gather"
    counts = [op.input("local_count"), op.input("global_count")][:: -1 if is_return else 1]
    (rows,) = ring.exchange(collectives.route_rows, op.input("X"), *counts, is_return=is_return)
    return {"Out": rows, **ring.outputs}


respells(
    {
        "number_count": Respelling("number_count", "numbers"),
        "assign_pos": Respelling("assign_pos", "X cum_count eff_num_len"),
        "limit_by_capacity": Respelling("limit_by_capacity", "expert_count capacity"),
        "prune_gate_by_capacity": Respelling("prune_gate_by_capacity", "GateIdx ExpertCount", outputs="NewGateIdx"),
        "random_routing": Respelling("random_routing", "Prob TopK_Value TopK_Idx"),
        **{name: Respelling(name, "X local_count global_count") for name in ("global_scatter", "global_gather")},
    }
)
