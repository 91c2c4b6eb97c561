"""Reads the protobuf programs of Paddle 1 and 2: `__model__` and `.pdmodel`."""

from typing import Any

from newir.formats.diagnose import explain_bad_file
from newir.formats.legacy import DTYPE_NAMES, LegacyProgram, OpDesc, VarDesc
from newir.formats.schema import ATTRIBUTE_FIELDS, DENSE_TENSOR, decode
from newir_core.utils.errors import DTypeError, FormatError, enforce

_NO_VARIABLE = "@EMPTY@"
_SCALAR_FIELDS = {1: "b", 2: "i", 3: "r"}


def deserialize_program(data: bytes) -> LegacyProgram:
    """The legacy program in the bytes of a `.pdmodel` or `__model__` file."""
    enforce(isinstance(data, bytes | bytearray | memoryview), DTypeError, "it needs a file's bytes, not {!r:.80}", data)
    message = decode("ProgramDesc", bytes(data))
    if message is None or not message.blocks or not all(op.type for block in message.blocks for op in block.ops):
        raise FormatError(explain_bad_file(bytes(data[:512]), "it is cut off, or is no Paddle program"))
    main, *nested = message.blocks
    variables = [_variable(variable) for block in (*nested, main) for variable in block.vars]
    return LegacyProgram(
        {variable.name: variable for variable in variables},
        [_op(op) for op in main.ops],
        [_op(op) for block in nested for op in block.ops],
    )


def _text(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")


def _variable(message: Any) -> VarDesc:
    described = message.type.tensor_array if message.type.HasField("tensor_array") else message.type.lod_tensor
    return VarDesc(
        _text(message.name),
        DTYPE_NAMES.get(described.tensor.data_type, f"type {described.tensor.data_type}"),
        tuple(described.tensor.dims),
        described.lod_level,
        is_weight=message.persistable and message.type.type == DENSE_TENSOR,
    )


def _slots(messages: Any) -> dict[str, list[str]]:
    return {_text(slot.parameter): [x for x in map(_text, slot.arguments) if x != _NO_VARIABLE] for slot in messages}


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return _text(value)
    if isinstance(value, int | float):
        return value
    if hasattr(value, "DESCRIPTOR"):
        return getattr(value, _SCALAR_FIELDS[value.type]) if value.type in _SCALAR_FIELDS else "a complex number"
    return [_plain(item) for item in value]


def _op(message: Any) -> OpDesc:
    op = OpDesc(_text(message.type), _slots(message.inputs), _slots(message.outputs), {})
    for attribute in message.attrs:
        name = _text(attribute.name)
        known = attribute.type in range(len(ATTRIBUTE_FIELDS))
        enforce(known, FormatError, "the attribute {!r} of {} has the unknown type {}", name, op.type, attribute.type)
        field = ATTRIBUTE_FIELDS[attribute.type]
        value = _plain(getattr(attribute, field))
        if field in ("var_name", "vars_name"):
            op.inputs[name] = value if field == "vars_name" else [value]  # an attribute that is a tensor
        else:
            op.attrs[name] = value
    return op
