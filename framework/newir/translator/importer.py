"""Brings legacy ops into the IR unchanged, as opaque ops. That makes them SSA, and rules do the rest."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from newir.formats.custom_ops import UNDECLARED_WRITES, plain_type
from newir.formats.legacy import GRAD, NO_VARIABLE, LegacyProgram, OpDesc, VarDesc, names_in, walk
from newir.ops.io import DATA, FETCH, declared_type
from newir.translator.gradient import find_transcriber
from newir.translator.gradient_roles import with_needed_operands
from newir.translator.json_arms import with_forward_ops_in_arms
from newir.translator.json_pairing import JsonPairing, is_json_gradient
from newir.translator.overwrites import with_gradients_kept_apart
from newir.translator.pairing import as_gradient_op, find_forward_ops, without_grad
from newir.translator.shared_buffers import with_shared_buffers
from newir.translator.updated_weights import with_forward_ops_repeated
from newir.translator.variables import CONTROL_SLOTS, access_of_op, is_idle
from newir_core.ir import PARAMETER, Builder, Dialect, Operation, Program, TensorType, Value
from newir_core.ir.origin import LegacyOrigin
from newir_core.utils.errors import DTypeError, FormatError, UnsupportedError, enforce

LEGACY = Dialect("legacy", open=True)
_UNPRINTED = ("op_callstack", "op_role", "op_role_var", "op_device")
# These hand a variable on without looking at it, so it may be one that nothing has defined.
_FORWARDING = ("assign", "select_input", *CONTROL_SLOTS)
# These only bring batches from Python to a `read`.
_READERS = ("create_py_reader", "create_double_buffer_reader")


def _stated_type(variable: VarDesc) -> TensorType:
    """Rows that a LoD divides are unknown, since the LoD follows their symbol."""
    shape = [
        None if size < 0 or (variable.lod_level and not axis) else size for axis, size in enumerate(variable.shape)
    ]
    try:
        return declared_type(shape, variable.dtype)
    except DTypeError:
        raise UnsupportedError(f"the variable {variable.name!r} is of {variable.dtype}, which newir lacks") from None


def _with_all_writes(op: OpDesc) -> OpDesc:
    """The op and those in its blocks, with an output for each input that they change."""
    if (type := plain_type(op.type)) in UNDECLARED_WRITES:
        hidden = {output: op.inputs.get(input, []) for output, input in UNDECLARED_WRITES[type].items()}
        return replace(op, type=type, outputs=op.outputs | hidden)
    if op.blocks and any(plain_type(nested.type) in UNDECLARED_WRITES for nested in walk([op])):
        return replace(op, blocks=[replace(block, ops=list(map(_with_all_writes, block.ops))) for block in op.blocks])
    return op


class Importer:
    """`described` maps each opaque op to its description, and `forward_ops` those of gradients to their forward ops'.

    `latest` has each variable's value. For a nested block, it starts with those that come from outside.
    """

    def __init__(self, legacy: LegacyProgram, weights: Mapping[str, NDArray[Any]], is_nested: bool = False) -> None:
        self.program = Program()
        self.described: dict[Operation, OpDesc] = {}
        self.forward_ops: dict[OpDesc, OpDesc] = {}
        self.latest: dict[str, Value] = {}
        self.written: dict[str, None] = {}
        self._legacy, self._weights, self._is_nested = legacy, weights, is_nested
        self._has_all_feeds = is_nested
        self._builder = Builder(self.program.body)
        self._imported: dict[OpDesc, OpDesc] = {}
        self._indices: dict[tuple[str, ...], Value] = {}

    @property
    def origin(self) -> object:
        """That of the op that is being imported."""
        return self._builder.origin

    def run(self, ops: Sequence[OpDesc]) -> None:
        def order(op: OpDesc) -> tuple[int, int]:
            """Feeds come first and fetches last, each by column."""
            stage, column = {"feed": 0, "fetch": 2}.get(op.type, 1), op.attrs.get("col", 0)
            return stage, column if stage != 1 and isinstance(column, int) else 0

        ops = [as_gradient_op(op) for op in sorted(ops, key=order) if not (self._is_nested and is_idle(op))]
        if not self._is_nested:
            ops = with_shared_buffers(list(map(_with_all_writes, ops)), self._legacy.variables)
            ops = with_gradients_kept_apart(ops, self._legacy.variables)
            ops = with_forward_ops_in_arms(ops, self._legacy.variables)
        ops = list(map(with_needed_operands, ops))
        pairs = find_forward_ops(op for op in ops if not op.type.startswith("pd_op."))
        if any(map(is_json_gradient, ops)):
            pairing = JsonPairing(self._legacy.variables)
            ops = list(map(pairing.paired, ops))
            pairs |= pairing.forward_ops
        if pairs and not self._is_nested:
            ops = list(with_forward_ops_repeated(ops, pairs, self._legacy.variables))
        for op in ops:
            self._builder = Builder(self.program.body, origin=LegacyOrigin(op.type, op.position))
            if op.type == "feed":
                self._has_all_feeds = True
                self._add_source(DATA, self._only(op, op.outputs, "Out"))
            elif op.type == "fetch":
                name = self._only(op, op.inputs, "X")
                self._builder.create(FETCH, [self._read(name, op)], {"name": op.attrs.get("name", name)})
            elif op.type in _READERS:
                continue
            elif op.type == "read" and not self._is_nested and self.latest.keys().isdisjoint(names_in(op.outputs)):
                for name in names_in(op.outputs):
                    self._add_source(DATA, name)
            elif op in pairs and find_transcriber(op.type):
                self.forward_ops[self._add_op(self._as_paired(op))] = self._imported[pairs[op]]
            else:
                self._imported[op] = self._add_op(self._with_hidden_variables(op))
        if not self._is_nested:
            for name, value in self.latest.items():
                value.name = name

    def _as_paired(self, op: OpDesc) -> OpDesc:
        """It gets all but the gradients from its forward op. A block's gradient also lists some that nobody makes."""
        inputs = {slot: names for slot, names in op.inputs.items() if slot.endswith(GRAD)}
        if not op.blocks:
            return replace(op, inputs=inputs)
        inputs = {
            slot: [NO_VARIABLE if GRAD in name and name not in self.latest else name for name in names]
            for slot, names in inputs.items()
        }
        kept = {f"{slot} names": names for slot, names in op.inputs.items()}
        return replace(op, inputs=inputs, attrs=op.attrs | kept)

    def _with_hidden_variables(self, op: OpDesc) -> OpDesc:
        """The op with all that it reads and writes in its slots."""
        if op.type == "write_to_array":
            return replace(op, inputs=op.inputs | {"Array": names_in(op.outputs)})
        if op.type not in CONTROL_SLOTS:
            return op
        read, written = access_of_op(op)
        overwritten = [x for x in written if x in self.latest or self.variable(x).is_weight or self.variable(x).is_feed]
        inputs = {slot: op.inputs.get(slot, []) for slot in CONTROL_SLOTS[op.type]}
        outer = list(dict.fromkeys([*read, *overwritten]))
        return replace(op, inputs=inputs | {"Outer": outer}, outputs={"Out": written})

    def _only(self, op: OpDesc, slots: Mapping[str, list[str]], slot: str) -> str:
        enforce(len(slots.get(slot, ())) == 1, FormatError, "a {} op does not name one variable", op.type)
        return slots[slot][0]

    def _add_source(self, op_name: str, name: str, is_gradient: bool = False) -> Value:
        enforce(name in self._legacy.variables, FormatError, "the variable {!r} is used but never declared", name)
        type = _stated_type(self._legacy.variables[name])
        if op_name == DATA and is_gradient and not self._legacy.variables[name].is_feed:
            # It was declared like its output, whose sizes may be wrong. The gradient op checks them.
            type = declared_type([None] * type.ndim, type.dtype)
        levels = self._legacy.variables[name].lod_level if op_name == DATA else 0
        attrs = {"name": name, "lod_level": levels} if levels else {"name": name}
        if op_name == PARAMETER and name in self._weights:
            self.program.parameters.adopt(name, self._weights[name])
            type = type.with_dims(self._weights[name].shape)
        self.latest[name] = self._builder.create(op_name, (), attrs, [type]).result()
        return self.latest[name]

    def _read(self, name: str, reader: OpDesc) -> Value:
        """A variable that nothing has written is a weight, an empty array, undefined, or else something to feed."""
        if name in self.latest:
            return self.latest[name]
        variable = self.variable(name)
        is_undefined = self._has_all_feeds and reader.type in _FORWARDING and not variable.is_weight
        if variable.is_array or is_undefined:
            type = "create_array" if variable.is_array else "undefined_variable"
            self._add_op(OpDesc(type, {}, {"Out": [name]}, {}, position=reader.position))
            return self.latest[name]
        enforce(not self._is_nested, UnsupportedError, "its block reads {!r} before anything writes it", name)
        is_gradient = any(slot.endswith(GRAD) and name in names for slot, names in reader.inputs.items())
        return self._add_source(PARAMETER if variable.is_weight else DATA, name, is_gradient)

    def variable(self, name: str) -> VarDesc:
        return self._legacy.variables.get(name) or VarDesc(name)

    def _result_type(self, name: str) -> TensorType:
        """It matters only if the op stays untranslated, so anything will do for what newir has no type for."""
        with suppress(UnsupportedError):
            return _stated_type(self.variable(name))
        return declared_type((), "float32")

    def _recall_index(self, op: OpDesc, operands: list[Value]) -> None:
        """An array op's gradient names the same index, though a loop may have counted that up in between."""
        slots = op.inputs | op.outputs
        array, element = ("X", "Out") if op.type == "read_from_array" else ("Out", "X")
        place = names_in(op.inputs).index(op.inputs["I"][0])
        key = tuple(without_grad(name) for slot in (array, element, "I") for name in slots.get(slot, ()))
        if GRAD in "".join(slots.get(array, ())):
            operands[place] = self._indices.get(key, operands[place])
        else:
            self._indices[key] = operands[place]

    def _add_op(self, op: OpDesc) -> OpDesc:
        operands, written = [self._read(name, op) for name in names_in(op.inputs)], names_in(op.outputs)
        if op.type in ("read_from_array", "write_to_array") and op.inputs.get("I"):
            self._recall_index(op, operands)
        attrs = {name: value for name, value in op.attrs.items() if name not in _UNPRINTED and name.isidentifier()}
        created = self._builder.create(f"{LEGACY.name}.{op.type}", operands, attrs, map(self._result_type, written))
        self.described[created] = op
        self.latest.update(zip(written, created.results, strict=True))
        self.written |= dict.fromkeys(written)
        return op
