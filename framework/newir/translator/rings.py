"""Paddle's ops exchange tensors within numbered rings of processes. This prepares a program's ops for that.

Each run first joins the rings that the program sets up, and checks this process's place in those that it uses. A turn,
as for prints, keeps all exchanges and their order.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from newir import _C_ops
from newir.formats.legacy import GRAD, BlockDesc, LegacyProgram, OpDesc, VarDesc, walk
from newir.ops import collectives
from newir.ops.effects import TURN_NAME
from newir.translator.legacy_op import LegacyOp
from newir.translator.ring_evidence import TRANSFERS, Evidence, is_in_a_ring, kind_of
from newir_core.ir import Value
from newir_core.utils.errors import UnsupportedError, enforce

# Their gradient ops exchange too. Of a gradient op's slots, only those of gradients outlast the pairing.
EXCHANGING_GRADIENTS, GRADIENT_TURN = ("fused_attention", "fused_feedforward", "sync_batch_norm"), "Turn" + GRAD

_TURN = f"{TURN_NAME}@ring"


class Ring:
    """An op's exchanges. `outputs` has the turn that follows them. For an op that is in no ring, they do nothing."""

    def __init__(self, op: LegacyOp) -> None:
        op.ignore("use_calc_stream", "use_model_parallel")
        enforce(not op.attr("@obstacle", ""), UnsupportedError, "{}", op.attr("@obstacle", ""))
        self.turn, self.label = op.optional_input("Turn"), op.attr("@label", 0)
        self.number, self.size = op.attr("@ring", -1), op.attr("@size", 0)
        is_served = op.attr("ring_id", -1) == -1 or self.turn is not None
        enforce(is_served, UnsupportedError, "it is in a ring, but the program lacks its forward op")

    @property
    def ranks(self) -> tuple[int, ...]:
        """The places in the ring. Empty if the size is unknown, which stands for all."""
        return tuple(range(self.size))

    @property
    def outputs(self) -> dict[str, Value]:
        return {} if self.turn is None else {"Turn": self.turn}

    def exchange(self, exchange: Callable[..., Any], *operands: Any, **settings: Any) -> list[Value]:
        self.turn, *results = exchange(self.turn, *operands, self.ranks, ring=self.number, **settings)
        return results

    def transfer(self, x: Value, source: int = -1, destination: int = -1) -> Value:
        """-1 is this rank. A receiver's x only has the type of what it gets."""
        self.turn, x = collectives.transfer(self.turn, x, source, destination, self.number)
        return x

    def shared(self, x: Value) -> Value:
        """x, which is the same on all ranks, before each works on it with its part of the weights."""
        return x if self.turn is None else collectives.shared_by(self.turn, x, self.ranks, self.label, self.number)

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
        return self.exchange(collectives.all_reduce, labelled, combine=combine)[:-1]


def with_rings(legacy: LegacyProgram) -> LegacyProgram:
    """The program, with a turn and the `Ring`'s settings on each op that exchanges, and the set-up and checks first."""
    every = list(walk(legacy.ops))
    if not any(map(is_in_a_ring, every)):
        return legacy
    job, counts, labels = Evidence(every, legacy.variables), Counter[int](), {}
    for op in filter(_exchanges, every):
        # Only these ops come alike in the files of all the ring's members.
        counts[job.ring_of(op)] += kind_of(op) not in (*TRANSFERS, "c_comm_init")
        labels[op] = counts[job.ring_of(op)]

    def rewritten(op: OpDesc) -> OpDesc:
        if op.blocks:
            return replace(op, blocks=[BlockDesc(list(map(rewritten, x.ops)), x.local) for x in op.blocks])
        if op not in labels:
            return op
        if op.type.endswith("_grad"):
            turn = {GRADIENT_TURN: [_TURN]}
            return replace(op, inputs=op.inputs | turn, outputs=op.outputs | turn)
        turn, inputs = {"Turn": [_TURN]}, {} if op.type == "c_comm_init" else op.inputs  # Paddle's id is no tensor
        ring = job.ring_of(op)
        settings = {"@ring": ring, "@size": job.places[ring].size, "@label": labels[op], "@obstacle": job.obstacle}
        return replace(op, inputs=inputs | turn, outputs=op.outputs | turn, attrs=op.attrs | settings)

    turn, start = {"Turn": [_TURN]}, {"@memberships": job.memberships, "@places": list(job.places.values())}
    check = OpDesc("c_comm_init", turn, turn, start, position=next(iter(labels)).position)
    result = copy(legacy)
    result.ops = [*([] if job.obstacle else [check]), *map(rewritten, legacy.ops)]
    result.variables = legacy.variables | {_TURN: VarDesc(_TURN, "int64", is_weight=True)}
    return result


def _exchanges(op: OpDesc) -> bool:
    """In a program that has a ring."""
    kind = kind_of(op)
    if op.type.endswith("_grad") and op.type.removesuffix("_grad") in EXCHANGING_GRADIENTS:
        return kind == "sync_batch_norm_grad" or (bool(kind) and op.attrs.get("ring_id", -1) != -1)
    return is_in_a_ring(op) or kind == "sync_batch_norm"
