"""Brings a legacy program into the IR unchanged, as opaque ops. That makes it SSA, and rules do the rest."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from numpy.typing import NDArray

from newir.formats.legacy import LegacyProgram, OpDesc, VarDesc
from newir.ops.io import DATA, FETCH, declared_type
from newir_core.ir import PARAMETER, Builder, Dialect, Operation, Program, TensorType, Value
from newir_core.ir.origin import LegacyOrigin
from newir_core.utils.errors import DTypeError, FormatError, UnsupportedError, enforce

LEGACY = Dialect("legacy", open=True)
_UNPRINTED = ("op_callstack", "op_role", "op_role_var", "op_device")


def _stated_type(variable: VarDesc) -> TensorType:
    """Rows that a LoD divides are unknown, since the LoD follows their symbol."""
    shape = [
        None if size < 0 or (variable.lod_level and not axis) else size for axis, size in enumerate(variable.shape)
    ]
    try:
        return declared_type(shape, variable.dtype)
    except DTypeError:
        raise UnsupportedError(f"the variable {variable.name!r} is of {variable.dtype}, which newir lacks") from None


class Importer:
    """`described` maps each opaque op to the description that it came from."""

    def __init__(self, legacy: LegacyProgram, weights: Mapping[str, NDArray[Any]]) -> None:
        self.program = Program()
        self.described: dict[Operation, OpDesc] = {}
        self._legacy, self._weights = legacy, weights
        self._latest: dict[str, Value] = {}
        self._builder = Builder(self.program.body)

    def run(self) -> None:
        def order(entry: tuple[int, OpDesc]) -> tuple[int, int]:
            """Feeds come first and fetches last, each by column."""
            stage = {"feed": 0, "fetch": 2}.get(entry[1].type, 1)
            column = entry[1].attrs.get("col", 0)
            return stage, column if stage != 1 and isinstance(column, int) else 0

        for position, op in sorted(enumerate(self._legacy.ops), key=order):
            self._builder = Builder(self.program.body, origin=LegacyOrigin(op.type, position))
            if op.type == "feed":
                self._add_source(DATA, self._only(op, op.outputs, "Out"))
            elif op.type == "fetch":
                name = self._only(op, op.inputs, "X")
                self._builder.create(FETCH, [self._read(name)], {"name": op.attrs.get("name", name)})
            else:
                self._add_op(op)
        for name, value in self._latest.items():
            value.name = name

    def _only(self, op: OpDesc, slots: Mapping[str, list[str]], slot: str) -> str:
        enforce(len(slots.get(slot, ())) == 1, FormatError, "a {} op does not name one variable", op.type)
        return slots[slot][0]

    def _add_source(self, op_name: str, name: str) -> Value:
        enforce(name in self._legacy.variables, FormatError, "the variable {!r} is used but never declared", name)
        type = _stated_type(self._legacy.variables[name])
        if op_name == PARAMETER and name in self._weights:
            self.program.parameters.adopt(name, self._weights[name])
            type = type.with_dims(self._weights[name].shape)
        self._latest[name] = self._builder.create(op_name, (), {"name": name}, [type]).result()
        return self._latest[name]

    def _read(self, name: str) -> Value:
        """A variable that nothing has written is a weight, or else something to feed."""
        if name in self._latest:
            return self._latest[name]
        return self._add_source(PARAMETER if self._variable(name).is_weight else DATA, name)

    def _variable(self, name: str) -> VarDesc:
        return self._legacy.variables.get(name) or VarDesc(name)

    def _result_type(self, name: str) -> TensorType:
        """It matters only if the op stays untranslated, so anything will do for what newir has no type for."""
        with suppress(UnsupportedError):
            return _stated_type(self._variable(name))
        return declared_type((), "float32")

    def _add_op(self, op: OpDesc) -> None:
        operands = [self._read(name) for names in op.inputs.values() for name in names]
        written = [name for names in op.outputs.values() for name in names]
        attrs = {name: value for name, value in op.attrs.items() if name not in _UNPRINTED}
        created = self._builder.create(f"{LEGACY.name}.{op.type}", operands, attrs, map(self._result_type, written))
        self.described[created] = op
        self._latest.update(zip(written, created.results, strict=True))
