"""Finds what a program says of its rings. It never lists their members, but may imply their sizes and its places."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from newir.formats.legacy import GRAD, OpDesc, VarDesc, names_in
from newir.translator.registry import TRANSCRIBERS
from newir_cinn.prim.job import MAX_RINGS, Membership

REDUCTIONS = "sum", "max", "min", "prod", "avg"  # in the order of Paddle's numbers for them
ID_MAKERS = "c_gen_nccl_id", "c_gen_bkcl_id", "c_gen_xccl_id"
TRANSFERS = "send_v2 recv_v2 p_send p_recv p_send_array p_recv_array partial_send partial_recv".split()

_ALWAYS_IN_A_RING = {
    *TRANSFERS,
    *(f"c_{scope}reduce_{name}" for scope in ("all", "") for name in REDUCTIONS),
    *"""all_gather all_reduce all_to_all alltoall barrier broadcast c_allgather c_broadcast c_comm_init c_concat
    c_identity c_reducescatter c_scatter c_softmax_with_cross_entropy c_split dist_concat global_gather global_scatter
    mp_allreduce_sum partial_allgather reduce reduce_scatter""".split(),
}
# Each with the place, in JSON, of the weight that follows its attention.
_FUSED = {"fused_attention": "7", "fused_multi_transformer": "12", "fused_feedforward": ""}
_MAX_RANKS = 1 << 16
_LOSS_GRADIENT_ROLE = 257
# Ends the name of the sum of a gradient over a pipeline's micro-batches.
_MERGED = GRAD + "@MERGED"


class Place(NamedTuple):
    """A size of 0 is unknown, and so is a rank of -1. `may_be_job` holds if the ring need not have been set up."""

    size: int
    rank: int
    ring: int
    may_be_job: bool


def kind_of(op: OpDesc) -> str:
    """Nothing for an op that a user's transcriber has taken over."""
    transcriber = TRANSCRIBERS.get(op.type) or TRANSCRIBERS.get(op.type.removesuffix("_"))
    is_ours = str(getattr(transcriber, "__module__", "")).startswith("newir.")
    return op.type.removeprefix("pd_op.").removesuffix("_") if is_ours else ""


def is_in_a_ring(op: OpDesc) -> bool:
    return kind_of(op) in _ALWAYS_IN_A_RING or (kind_of(op) in _FUSED and op.attrs.get("ring_id", -1) != -1)


def _number(op: OpDesc) -> int:
    """Of its ring, or -1 if that is no number that Paddle takes."""
    ring = op.attrs.get("ring_id", 0)
    return ring if isinstance(ring, int) and 0 <= ring < 2**31 else -1


def _matrix_shape(op: OpDesc, variables: Mapping[str, VarDesc], *slots: str) -> tuple[int, ...]:
    names = [name for slot in slots for name in op.inputs.get(slot, ()) if name in variables]
    shape = variables[names[0]].shape if names else ()
    return shape if len(shape) == 2 and min(shape) > 0 else ()


def _times(whole: Any, part: int) -> list[int]:
    return [whole // part] if isinstance(whole, int) and whole >= 0 and whole % part == 0 else []


def _divisors(factor: Any) -> list[int]:
    return [round(1 / factor)] if isinstance(factor, float) and 1 / _MAX_RANKS <= factor < 1 else []


def _seeds(ops: Sequence[OpDesc]) -> list[OpDesc]:
    return [op for op in ops if op.attrs.get("op_role") == _LOSS_GRADIENT_ROLE]


def _loss_divisors(ops: Sequence[OpDesc]) -> Iterator[int]:
    """Fleet divides the loss's gradient by the number of ranks, in place."""
    seeds = {name for op in _seeds(ops) for name in names_in(op.outputs)}
    for op in ops:
        if op.type == "scale" and op.inputs.get("X") == op.outputs.get("Out") and seeds & {*names_in(op.outputs)}:
            yield from _divisors(op.attrs.get("scale"))


class Evidence:
    """`memberships` are the rings that a program sets up, and `places` those that it uses, by number.

    The `obstacle` is why no job can suit it.
    """

    def __init__(self, ops: Sequence[OpDesc], variables: Mapping[str, VarDesc]) -> None:
        self._ops, self._members = ops, list(filter(is_in_a_ring, ops))
        self._sizes: dict[int, list[Any]] = {_number(op): [] for op in self._members}
        self._ranks: defaultdict[int, list[Any]] = defaultdict(list)
        self._only_ring = next(iter(self._sizes)) if len(self._sizes) == 1 else None
        for op in self._members:
            self._sizes[_number(op)] += [op.attrs["nranks"]] if "nranks" in op.attrs else []
            self._ranks[_number(op)] += [op.attrs["rank"]] if "rank" in op.attrs else []
        has_parts = self._note_embeddings(variables)
        may_be_job = self._only_ring is not None or self._is_exported_shard(has_parts)
        if self._only_ring is not None:
            self._sizes[self._only_ring] += _loss_divisors(ops)
        elif any(kind_of(op).startswith("sync_batch_norm") for op in ops):
            self._sizes.setdefault(0, [])
        self._note_attention(variables)
        self.obstacle = self._micro_batches() or self._contradiction()
        # Which end of a pair is the first cannot be guessed.
        pairs = {_number(op) for op in self._members if kind_of(op) in TRANSFERS} - {0}
        self.places = {
            ring: Place(next(iter(sizes), 0), next(iter(self._ranks[ring]), -1), ring, may_be_job and not pairs)
            for ring, sizes in sorted(self._sizes.items(), key=lambda item: not item[1])
        }
        self.memberships = [] if self.obstacle else self._memberships()

    def ring_of(self, op: OpDesc) -> int:
        """A `sync_batch_norm` names none. In Paddle it takes ring 0."""
        return _number(op) if self._only_ring is None else self._only_ring

    def _note_embeddings(self, variables: Mapping[str, VarDesc]) -> bool:
        """An embedding has a part for each place in the ring that sums them. True if one says how many that makes."""
        rings, has_parts = {name: _number(op) for op in self._members for name in names_in(op.inputs)}, False
        for op in self._ops:
            if kind_of(op) == "c_embedding" and (table := _matrix_shape(op, variables, "W", "0")):
                ring = next((rings[name] for name in names_in(op.outputs) if name in rings), self._only_ring)
                if ring is not None:
                    self._sizes[ring] += (parts := _times(op.attrs.get("vocab_size") or -1, table[0]))
                    self._ranks[ring] += _times(op.attrs.get("start_index", 0), table[0])
                    has_parts |= bool(parts)
        return has_parts

    def _note_attention(self, variables: Mapping[str, VarDesc]) -> None:
        """Paddle's fused layers are as wide as all ranks' heads together. That counts where nothing else does."""
        for op in self._members:
            if kind_of(op) in _FUSED and (shape := _matrix_shape(op, variables, "OutLinearW", _FUSED[kind_of(op)])):
                counts = [count for count in _times(shape[1], shape[0]) if count > 1]
                self._sizes[_number(op)] = self._sizes[_number(op)] or counts

    def _is_exported_shard(self, has_parts: bool) -> bool:
        """It has two rings that are both the job: ring 0, and one of a known size that shares the weights."""
        others = [sizes for ring, sizes in self._sizes.items() if ring]
        types = {op.type.removesuffix("_") for op in self._ops}
        is_exported = "fetch" in types and not any(type.endswith("_grad") for type in types)
        return len(others) == 1 and bool(others[0] or has_parts) and is_exported

    def _micro_batches(self) -> str:
        """Paddle's trainer repeats parts of a stage for each micro-batch. Only a division of gradients shows that.

        They may be divided by the size of the ring that sums them instead.
        """
        if not any(_MERGED in name for op in self._ops for name in names_in(op.outputs)):
            return ""
        divisors = [x for op in _seeds(self._ops) for x in _divisors(op.attrs.get("value"))]
        readers = [op for op in self._ops if any(_MERGED in name for name in names_in(op.inputs))]
        in_place = (op for op in readers if op.type == "scale" and op.inputs.get("X") == op.outputs.get("Out"))
        divisors += [x for op in in_place for x in _divisors(op.attrs.get("scale"))]
        rings = {_number(op) for op in readers if is_in_a_ring(op)}
        if divisors and len(rings) == 1 and not any(_loss_divisors(self._ops)):
            self._sizes[rings.pop()] += divisors
        elif divisors:
            return "it may be a stage for several micro-batches, whose number and schedule are in no file"
        return ""

    def _contradiction(self) -> str:
        if -1 in self._sizes or len(self._sizes) > MAX_RINGS:
            return f"a program can have up to {MAX_RINGS} rings, with numbers from 0 up"
        for ring, sizes in self._sizes.items():
            ranks = self._ranks[ring]
            fits = all(isinstance(size, int) and size == sizes[0] and 0 < size <= _MAX_RANKS for size in sizes)
            limit = next(iter(sizes), _MAX_RANKS)
            if not (fits and all(isinstance(x, int) and x == ranks[0] and 0 <= x < limit for x in ranks)):
                stated = (", ".join(dict.fromkeys(map(repr, numbers))) or "none" for numbers in (sizes, ranks))
                return "no one job suits the sizes ({}) and ranks ({}) that the program states".format(*stated)
        return ""

    def _memberships(self) -> list[Membership]:
        """Endpoints only tell apart the rings that have the same number on different ranks, so a checksum will do."""
        makers = {name: op for op in self._ops if op.type in ID_MAKERS for name in names_in(op.outputs)}
        found = {}
        for op in self._members:
            place = self.places[_number(op)]
            if op.type == "c_comm_init" and place.size > 1 and place.rank >= 0:
                maker = next((makers[name].attrs for name in names_in(op.inputs) if name in makers), {})
                others = maker.get("other_endpoints")
                names = [maker.get("endpoint"), *others] if isinstance(others, list) else [op.attrs.get("endpoints")]
                key = zlib.crc32(repr(sorted(map(repr, names))).encode())
                found[place.ring] = Membership(place.ring, place.size, place.rank, key)
        return list(found.values())
