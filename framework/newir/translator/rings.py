"""Paddle's ops exchange tensors within numbered rings of processes, whose members a program does not list.

So a program can have only one ring, which is the whole job. This finds what the file says of the job's size and of its
own rank, and has each run check that first. A turn, as for prints, keeps all exchanges and their order.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from newir import _C_ops
from newir.formats.legacy import GRAD, BlockDesc, LegacyProgram, OpDesc, VarDesc, names_in, walk
from newir.ops import collectives
from newir.ops.effects import TURN_NAME
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import TRANSCRIBERS
from newir_core.ir import Value
from newir_core.utils.errors import UnsupportedError, enforce

REDUCTIONS = "sum", "max", "min", "prod", "avg"  # in the order of Paddle's numbers for them
ID_MAKERS = "c_gen_nccl_id", "c_gen_bkcl_id", "c_gen_xccl_id"
# Their gradient ops exchange too. Of a gradient op's slots, only those of gradients outlast the pairing.
EXCHANGING_GRADIENTS, GRADIENT_TURN = ("fused_attention", "fused_feedforward", "sync_batch_norm"), "Turn" + GRAD

_ALWAYS_IN_A_RING = {
    *(f"c_allreduce_{name}" for name in REDUCTIONS),
    *"""all_gather all_reduce barrier broadcast c_allgather c_broadcast c_comm_init c_concat c_identity c_reducescatter
    c_softmax_with_cross_entropy c_split mp_allreduce_sum reduce_scatter""".split(),
}
# Each with the place, in JSON, of the weight that follows its attention.
_FUSED = {"fused_attention": "7", "fused_multi_transformer": "12", "fused_feedforward": ""}
_TURN, _MAX_RANKS = f"{TURN_NAME}@ring", 1 << 16
_LOSS_GRADIENT_ROLE = 257


class Ring:
    """An op's exchanges. `outputs` has the turn that follows them. For an op that is in no ring, they do nothing."""

    def __init__(self, op: LegacyOp) -> None:
        op.ignore("use_calc_stream", "use_model_parallel")
        enforce(not op.attr("@obstacle", ""), UnsupportedError, "{}", op.attr("@obstacle", ""))
        self.turn, self.label = op.optional_input("Turn"), op.attr("@label", 0)
        self.size, self.rank = op.attr("@size", 0), op.attr("@rank", -1)
        is_served = op.attr("ring_id", -1) == -1 or self.turn is not None
        enforce(is_served, UnsupportedError, "it is in a ring, but the program lacks its forward op")

    @property
    def ranks(self) -> tuple[int, ...]:
        """Empty if the size is unknown, which stands for the whole job."""
        return tuple(range(self.size))

    @property
    def outputs(self) -> dict[str, Value]:
        return {} if self.turn is None else {"Turn": self.turn}

    def exchange(self, exchange: Callable[..., Any], operand: Any, *settings: Any) -> list[Value]:
        self.turn, *results = exchange(self.turn, operand, self.ranks, *settings)
        return results

    def shared(self, x: Value) -> Value:
        """x, which is the same on all ranks, before each works on it with its part of the weights."""
        return x if self.turn is None else collectives.shared_by(self.turn, x, self.ranks, self.label)

    def summed(self, part: Value) -> Value:
        return part if self.turn is None else self.exchange(collectives.sum_of_parts, part)[0]

    def linear(self, x: Value, weight: Value, bias: Value | None) -> Value:
        """Each rank has some of the weight's rows, and the whole bias."""
        if self.turn is None:
            return _C_ops.linear(x, weight, bias)
        total = self.summed(_C_ops.linear(x, weight))
        return total if bias is None else total + bias

    def reduced(self, xs: Sequence[Value], combine: str = "sum") -> list[Value]:
        labelled = [*xs, collectives.as_label(self.label, xs[0].dtype)]
        return self.exchange(collectives.all_reduce, labelled, combine)[:-1]


def _kind(op: OpDesc) -> str:
    """Nothing for an op that a user's transcriber has taken over."""
    transcriber = TRANSCRIBERS.get(op.type) or TRANSCRIBERS.get(op.type.removesuffix("_"))
    is_ours = str(getattr(transcriber, "__module__", "")).startswith("newir.")
    return op.type.removeprefix("pd_op.").removesuffix("_") if is_ours else ""


def _is_in_a_ring(op: OpDesc) -> bool:
    return _kind(op) in _ALWAYS_IN_A_RING or (_kind(op) in _FUSED and op.attrs.get("ring_id", -1) != -1)


def _matrix_shape(op: OpDesc, variables: Mapping[str, VarDesc], *slots: str) -> tuple[int, ...]:
    names = [name for slot in slots for name in op.inputs.get(slot, ()) if name in variables]
    shape = variables[names[0]].shape if names else ()
    return shape if len(shape) == 2 and min(shape) > 0 else ()


def _times(whole: Any, part: int) -> list[int]:
    return [whole // part] if isinstance(whole, int) and whole >= 0 and whole % part == 0 else []


def _loss_divisors(ops: Sequence[OpDesc]) -> Iterator[int]:
    """Fleet divides the loss's gradient by the number of ranks, in place."""
    seeds = {name for op in ops if op.attrs.get("op_role") == _LOSS_GRADIENT_ROLE for name in names_in(op.outputs)}
    for op in ops:
        if op.type == "scale" and op.inputs.get("X") == op.outputs.get("Out") and seeds & {*names_in(op.outputs)}:
            factor = op.attrs.get("scale")
            if isinstance(factor, float) and 1 / _MAX_RANKS <= factor < 1:
                yield round(1 / factor)


class _Evidence:
    """What a program's ops say of the job. The `obstacle` is why no job can be known to suit it."""

    def __init__(self, ops: Sequence[OpDesc], variables: Mapping[str, VarDesc]) -> None:
        self._ops, self._members = ops, list(filter(_is_in_a_ring, ops))
        self._parts: list[int] = []  # how many parts each embedding has
        ranks = [op.attrs["rank"] for op in self._members if "rank" in op.attrs]
        for op in ops:
            if _kind(op) == "c_embedding" and (table := _matrix_shape(op, variables, "W", "0")):
                self._parts += _times(op.attrs.get("vocab_size") or -1, table[0])
                ranks += _times(op.attrs.get("start_index", 0), table[0])
        sizes = [*(op.attrs["nranks"] for op in self._members if "nranks" in op.attrs), *self._parts]
        sizes = [*sizes, *_loss_divisors(ops)] or self._parts_of_attention(variables)
        self.size, self.rank = next(iter(sizes), 0), next(iter(ranks), -1)
        self.obstacle = self._other_rings() or self._contradiction(sizes, ranks)

    def _parts_of_attention(self, variables: Mapping[str, VarDesc]) -> list[int]:
        """Paddle's fused layers are as wide as all ranks' heads together."""
        fused = (op for op in self._members if _kind(op) in _FUSED)
        shapes = filter(None, (_matrix_shape(op, variables, "OutLinearW", _FUSED[_kind(op)]) for op in fused))
        return [count for own, whole in shapes for count in _times(whole, own) if count > 1]

    def _other_rings(self) -> str:
        """Several rings are one if the program sets them all up, alike.

        So are the two of an exported shard: ring 0, which is the job, and the one that shares the weights.
        """
        rings: dict[str, list[OpDesc]] = {}
        for op in self._members:
            rings.setdefault(repr(op.attrs.get("ring_id", 0)), []).append(op)
        if len(rings) == 1 or all(any(op.type == "c_comm_init" for op in ops) for ops in rings.values()):
            return ""
        others = [ops for ring, ops in rings.items() if ring != "0"]
        is_sized = self._parts or any("nranks" in op.attrs for op in others[0])
        types = {op.type.removesuffix("_") for op in self._ops}
        is_exported = "fetch" in types and not any(type.endswith("_grad") for type in types)
        if len(others) == 1 and is_sized and is_exported:
            return ""
        return f"the program has the rings {', '.join(sorted(rings))}, and does not say which processes each has"

    def _contradiction(self, sizes: Sequence[Any], ranks: Sequence[Any]) -> str:
        fits = all(isinstance(size, int) and size == self.size and 0 < size <= _MAX_RANKS for size in sizes)
        if fits and all(isinstance(x, int) and x == self.rank and 0 <= x < (self.size or _MAX_RANKS) for x in ranks):
            return ""
        stated = (", ".join(dict.fromkeys(map(repr, numbers))) or "none" for numbers in (sizes, ranks))
        return "no one job suits the sizes ({}) and ranks ({}) that the program states".format(*stated)


def with_rings(legacy: LegacyProgram) -> LegacyProgram:
    """The program, with a turn and the `Ring`'s settings on each op that exchanges, and a check of the job first."""
    every = list(walk(legacy.ops))
    if not any(map(_is_in_a_ring, every)):
        return legacy
    job, labels = _Evidence(every, legacy.variables), {op: n for n, op in enumerate(filter(_exchanges, every))}
    settings = {"@size": job.size, "@rank": job.rank, "@obstacle": job.obstacle}

    def rewritten(op: OpDesc) -> OpDesc:
        if op.blocks:
            return replace(op, blocks=[BlockDesc(list(map(rewritten, x.ops)), x.local) for x in op.blocks])
        if op not in labels:
            return op
        if op.type.endswith("_grad"):
            turn = {GRADIENT_TURN: [_TURN]}
            return replace(op, inputs=op.inputs | turn, outputs=op.outputs | turn)
        turn, inputs = {"Turn": [_TURN]}, {} if op.type == "c_comm_init" else op.inputs  # Paddle's id is no tensor
        attrs = op.attrs | settings | {"@label": labels[op]}
        return replace(op, inputs=inputs | turn, outputs=op.outputs | turn, attrs=attrs)

    turn = {"Turn": [_TURN]}
    check = OpDesc("c_comm_init", turn, turn, settings, position=next(iter(labels)).position)
    result = copy(legacy)
    result.ops = [*([] if job.obstacle else [check]), *map(rewritten, legacy.ops)]
    result.variables = legacy.variables | {_TURN: VarDesc(_TURN, "int64", is_weight=True)}
    return result


def _exchanges(op: OpDesc) -> bool:
    """In a program that has a ring."""
    kind = _kind(op)
    if op.type.endswith("_grad") and op.type.removesuffix("_grad") in EXCHANGING_GRADIENTS:
        return kind == "sync_batch_norm_grad" or (bool(kind) and op.attrs.get("ring_id", -1) != -1)
    return _is_in_a_ring(op) or kind == "sync_batch_norm"
