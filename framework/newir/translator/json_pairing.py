"""Finds the forward op of each gradient op of Paddle 3, and gives that the slots that older gradient ops have.

Its operands have no names. They are some of the forward op's operands and results, then the gradient, and then the
forward op's settings. They determine the derivative, so any op that agrees with them and with its attributes will do.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from newir.formats.legacy import GRAD, NO_VARIABLE, OpDesc, VarDesc, names_in
from newir.translator.harmless import is_harmless
from newir.translator.pairing import is_higher_gradient
from newir.translator.registry import TRANSCRIBERS

_Slots: TypeAlias = dict[str, list[str]]

_KEEP_THEIR_RESULT = """
cholesky erfinv exp expm1 fused_softmax_mask fused_softmax_mask_upper_triangle gumbel_softmax hardsigmoid inverse
log_softmax reciprocal relu relu6 rsqrt selu sigmoid softmax sqrt tanh
"""
# For the gradient ops that are laid out otherwise, each operand: x1 is the forward op's second operand, y1 its second
# result, and g1 the gradient of that.
_OPERANDS = {
    **dict.fromkeys(_KEEP_THEIR_RESULT.split(), "y0 g0"),
    "argsort": "y1 x0 g0",
    "batch_norm": "x0 x3 x4 y1 y2 y3 y4 y5 g0",
    "cross_entropy_with_softmax": "x1 y0 g1",
    "dropout": "y1 g0 x2",
    "eig": "y0 y1 g0 g1",
    "eigh": "y0 y1 g0 g1",
    "eigvalsh": "y1 g0",
    "einsum": "y2 y1 g0",
    "fused_attention": "g19 x0 x3 x4 y4 x6 y11 x7 x8 x1 x2 x9 x10 y2 y0 y1 y15 y16 y17 y3",
    "fused_dropout_add": "y1 g0",
    "fused_feedforward": "g0 x0 x3 x4 x5 y1 y2 y7",
    "fused_rotary_position_embedding": "x3 x4 x5 g0 g1 g2",
    "gru": "x0 x1 x2 x3 y0 y1 y2 y3 g3",
    "gru_unit": "x0 x1 x2 x3 y0 y1 g2",
    "hsigmoid_loss": "x0 x2 x1 x4 x5 x3 y1 g0",
    "huber_loss": "y1 g0",
    "index_add": "x1 x2 g0",
    "lu_unpack": "x0 x1 y1 y2 y0 g1 g2",
    "margin_cross_entropy": "x0 x1 y0 g1",
    "nce": "x0 x1 x3 x2 y1 y2 x4 x5 x6 x7 g0",
    "qr": "x0 y0 y1 g0 g1",
    "rank_attention": "x0 x1 x2 y0 y2 g1",
    "rnn": "x0 x1 x2 x3 y0 y1 y3 g0 g2",
    "scatter_nd_add": "x1 x2 g0",
    "set_value_with_tensor": "x1 g0 x2 x3 x4",
    "shuffle_batch": "y1 g0",
    "slogdet_v2": "x0 y0 y1 g0 g1",
    "svd": "x0 y0 y2 y1 g0 g2 g1",
}
# The operands that the results are the gradients of, where those are not the first ones in order. A _ is the gradient
# of a step inside the op, which only its kernel needs.
_SOURCES = {
    "batch_norm": "0 3 4",
    "embedding": "1",
    "fused_attention": "4 _ _ 8 1 2 9 10 0 3 7",
    "fused_feedforward": "0 3 4 5 6 7 8 9 10",
    "fused_rms_norm_quant": "0 3 4",
    "gammaincc": "1",
    "hsigmoid_loss": "0 2 3",
    "index_add": "0 2",
    "index_put": "0 2",
    "masked_fill": "0 2",
    "nce": "0 3 2",
    "put_along_axis": "0 2",
    "rank_attention": "2",
    "scatter_nd_add": "0 2",
    "where": "1 2",
}
_ALIASES = {"embedding_sparse": "embedding", "sync_batch_norm": "batch_norm"}
_CONSTANTS = ("pd_op.full", "pd_op.full_int_array")
_NEARBY = 64


def _family(type: str) -> str:
    """What a forward op and its gradient op have in common, in place or not."""
    name = type.removeprefix("pd_op.").removesuffix("_").removesuffix("_grad")
    return _ALIASES.get(name, name)


def is_json_gradient(op: OpDesc) -> bool:
    return (
        op.type.startswith("pd_op.") and op.type.removesuffix("_").endswith("_grad") and not is_higher_gradient(op.type)
    )


class JsonPairing:
    """It is shown a block's ops in order. `forward_ops` has the forward op of each gradient op that it gave back."""

    def __init__(self, variables: Mapping[str, VarDesc]) -> None:
        self.forward_ops: dict[OpDesc, OpDesc] = {}
        self._variables = variables
        self._mentioning: dict[tuple[str, str], list[OpDesc]] = {}
        self._free: dict[tuple[str, str], list[OpDesc]] = {}  # the same lists, less the taken ops at their ends
        self._constants: dict[str, str] = {}
        self._taken: set[OpDesc] = set()

    def paired(self, op: OpDesc) -> OpDesc:
        """The op itself, unless it is a gradient op that needs its forward op and has one."""
        family = _family(op.type)
        if not is_json_gradient(op):
            self._note(op, family)
            return op
        if op.type in TRANSCRIBERS and family not in _OPERANDS:
            return op
        if (best := self._best_match(op, family)) is None:
            return op
        forward, seeds = best
        sources = dict(zip(op.outputs, _SOURCES[family].split() if family in _SOURCES else op.outputs, strict=False))
        wanted = {
            f"inner {place}" if sources.get(place, "_") == "_" else sources[place] + GRAD: names
            for place, names in op.outputs.items()
            if names
        }
        inputs = {slot + GRAD: names for slot, names in seeds.items()}
        paired = replace(op, type=forward.type.removesuffix("_") + "_grad", inputs=inputs, outputs=wanted)
        self.forward_ops[paired] = forward
        self._taken.add(forward)
        return paired

    def _note(self, op: OpDesc, family: str) -> None:
        for name in names_in(op.outputs):
            self._constants.pop(name, None)
            if op.type in _CONSTANTS:
                self._constants[name] = repr([op.attrs.get(key) for key in ("shape", "value")])
        for name in dict.fromkeys(names_in(op.inputs) + names_in(op.outputs)):
            self._mentioning.setdefault((family, name), []).append(op)
            self._free.setdefault((family, name), []).append(op)

    def _best_match(self, op: OpDesc, family: str) -> tuple[OpDesc, _Slots] | None:
        """Gradients run backward, so it is among the last ops or the last free ones, however many share an operand."""
        key = next(((family, name) for name in names_in(op.inputs) if (family, name) in self._mentioning), None)
        if key is None:
            return None
        free = self._free[key]
        while free and free[-1] in self._taken:
            free.pop()
        last = dict.fromkeys(self._mentioning[key][-_NEARBY:] + free[-_NEARBY:])
        matches = list(self._matches(op, family, last)) or self._matches(op, family, self._mentioning[key])
        return max(matches, key=lambda match: self._merit(*match), default=None)

    def _matches(self, op: OpDesc, family: str, candidates: Iterable[OpDesc]) -> Iterator[tuple[OpDesc, _Slots]]:
        """The ops that agree with it, each with the gradients by the places of its results."""
        operands = list(op.inputs.values())
        for forward in candidates:
            if all(forward.attrs.get(name, x) == x or _is_a_note(name) for name, x in op.attrs.items()):
                places = _OPERANDS.get(family)
                seeds = self._as_listed(forward, operands, places) if places else self._as_usual(forward, operands)
                if seeds:
                    yield forward, seeds

    def _merit(self, forward: OpDesc, seeds: _Slots) -> tuple[bool, bool, int]:
        """Of ops whose results have the gradients' shapes, the last that is free, since gradients run backward."""
        pairs = (pair for slot in seeds for pair in zip(seeds[slot], forward.outputs.get(slot, ()), strict=False))
        shapes = [[self._variables[name].shape for name in pair] for pair in pairs if NO_VARIABLE not in pair]
        return all(one == other for one, other in shapes), forward not in self._taken, forward.position

    def _are_same(self, names: Sequence[str], others: Sequence[str]) -> bool:
        """A setting may be written out a second time."""
        return [self._constants.get(x, x) for x in names] == [self._constants.get(x, x) for x in others]

    def _as_listed(self, forward: OpDesc, operands: Sequence[list[str]], places: str) -> _Slots:
        seeds = {}
        for place, names in zip(places.split(), operands, strict=False):
            kind, slot = place[0], place[1:]
            if kind == "g":
                seeds[slot] = names
            elif names and not self._are_same(
                names, (forward.inputs if kind == "x" else forward.outputs).get(slot, ())
            ):
                return {}
        return seeds

    def _as_usual(self, forward: OpDesc, operands: Sequence[list[str]]) -> _Slots:
        own, operands = [*forward.inputs.values(), *forward.outputs.values()], [names for names in operands if names]
        if not own or operands[0] != own[0]:
            return {}
        kept = iter(own)
        place = next((place for place, names in enumerate(operands) if names not in kept), None)
        if place is None:
            return {}
        settings = operands[place + 1 :]
        last = list(forward.inputs.values())[len(forward.inputs) - len(settings) :]
        return {"0": operands[place]} if len(last) == len(settings) and all(map(self._are_same, settings, last)) else {}


def _is_a_note(name: str) -> bool:
    return name != "is_test" and is_harmless(name, object())
