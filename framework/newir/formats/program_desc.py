"""Reads the protobuf programs of Paddle 1 and 2: `__model__` and `.pdmodel`."""

from dataclasses import replace
from typing import Any

from newir.formats.diagnose import explain_bad_file
from newir.formats.legacy import DTYPE_NAMES, GRAD, NO_VARIABLE, BlockDesc, LegacyProgram, OpDesc, VarDesc, walk
from newir.formats.pir_json import is_pir_json, read_pir_json
from newir.formats.schema import (
    ATTRIBUTE_FIELDS,
    DENSE_TENSOR,
    SELECTED_ROWS,
    STRINGS,
    TENSOR_ARRAY,
    VOCABULARY,
    decode,
    first_bad_byte,
)
from newir_core.utils.errors import DTypeError, FormatError, enforce
from newir_core.utils.limits import MAX_NESTING, MAX_OPS, MAX_PROGRAM_BYTES, TOO_LARGE, TOO_MANY_OPS

_SCALAR_FIELDS = {1: "b", 2: "i", 3: "r"}


def deserialize_program(data: bytes) -> LegacyProgram:
    """The legacy program in the bytes of a `.pdmodel`, `__model__` or `.json` file."""
    enforce(isinstance(data, bytes | bytearray | memoryview), DTypeError, "it needs a file's bytes, not {!r:.80}", data)
    if is_pir_json(bytes(data[:4096])):
        return read_pir_json(bytes(data))
    enforce(len(data) <= MAX_PROGRAM_BYTES, FormatError, TOO_LARGE)
    message = decode("ProgramDesc", bytes(data))
    enforce(message is None or sum(len(block.ops) for block in message.blocks) <= MAX_OPS, FormatError, TOO_MANY_OPS)
    if message is None or not message.blocks or not all(op.type for block in message.blocks for op in block.ops):
        place = f"at byte {first_bad_byte('ProgramDesc', bytes(data))}" if message is None else _untyped_op(message)
        raise FormatError(explain_bad_file(bytes(data[:512]), f"it is cut off, or is no Paddle program ({place})"))
    unclaimed = dict(enumerate(message.blocks))

    def claim(number: object, depth: int, owner: str) -> BlockDesc:
        is_free = isinstance(number, int) and number in unclaimed
        enforce(is_free, FormatError, "{} names the block {}, which is missing or is another op's", owner, number)
        enforce(depth <= MAX_NESTING, FormatError, "its blocks are nested more than {} deep", MAX_NESTING)
        assert isinstance(number, int)
        block = unclaimed.pop(number)
        ops = [_op(op, _place(number, at)) for at, op in enumerate(block.ops)]
        for at, op in enumerate(ops):
            if "sub_block" in op.attrs:
                op.blocks.append(claim(op.attrs.pop("sub_block"), depth + 1, _place(number, at)))
            elif (function := _function_of(op)) in unclaimed:
                op.blocks.append(claim(function, depth + 1, _place(number, at)))
        return BlockDesc(ops, frozenset(_text(variable.name) for variable in block.vars))

    variables = [_variable(variable) for block in reversed(message.blocks) for variable in block.vars]
    program = LegacyProgram({variable.name: variable for variable in variables}, claim(0, 0, "the program").ops)
    _retype_quantized_weights(program)
    return program


def _function_of(op: OpDesc) -> int | None:
    """The block that a `pylayer` or its gradient op runs. The first also lists the second's."""
    named = {"pylayer": op.attrs.get("blocks"), "pylayer_grad": [op.attrs.get("backward_block")]}.get(op.type)
    return named[0] if isinstance(named, list) and named and isinstance(named[0], int) else None


def _retype_quantized_weights(program: LegacyProgram) -> None:
    """A pass for oneDNN stores filters and biases as integers. It sets their scales to 1, but still declares floats."""
    for op in (op for op in walk(program.ops) if op.attrs.get("Output_shift_scale")):
        for slot, scales, dtype in (("Filter", "Scale_weights", "int8"), ("Bias", "Bias_scales", "int32")):
            for name in op.inputs.get(slot, ()) if op.attrs.get(scales) == [1] else ():
                if name in program.variables:
                    program.variables[name] = replace(program.variables[name], dtype=dtype)


def _place(block: int, op: int) -> str:
    return f"op {op} of block {block}"


def _untyped_op(program: Any) -> str:
    places = ((number, at) for number, x in enumerate(program.blocks) for at, op in enumerate(x.ops) if not op.type)
    return next((f"{_place(*place)} has no type" for place in places), "block 0 is missing")


def _text(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")


def _variable(message: Any) -> VarDesc:
    if message.type.type == VOCABULARY:
        return VarDesc(_text(message.name), "uint8", (-1,), is_weight=message.persistable, is_vocabulary=True)
    if STRINGS in (message.type.type, message.type.lod_tensor.tensor.data_type):
        return VarDesc(_text(message.name), "uint8", (-1,), lod_level=1, is_feed=message.need_check_feed)
    described = message.type.tensor_array if message.type.HasField("tensor_array") else message.type.lod_tensor
    return VarDesc(
        _text(message.name),
        DTYPE_NAMES.get(described.tensor.data_type, f"type {described.tensor.data_type}"),
        tuple(described.tensor.dims),
        described.lod_level,
        is_weight=message.persistable and message.type.type == DENSE_TENSOR,
        is_feed=message.need_check_feed,
        is_array=message.type.type == TENSOR_ARRAY,
        is_sparse=message.type.type == SELECTED_ROWS,
        stops_gradient=message.stop_gradient if message.HasField("stop_gradient") else None,
    )


def _slots(messages: Any) -> dict[str, list[str]]:
    """A list of gradients keeps its holes, since each stands beside a variable of the forward op."""
    slots = {}
    for message in messages:
        slot, names = _text(message.parameter), list(map(_text, message.arguments))
        present = [name for name in names if name != NO_VARIABLE]
        slots[slot] = names if present and GRAD in "".join([slot, *present]) else present
    return slots


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return _text(value)
    if isinstance(value, int | float):
        return value
    if hasattr(value, "DESCRIPTOR"):
        return getattr(value, _SCALAR_FIELDS[value.type]) if value.type in _SCALAR_FIELDS else "a complex number"
    return [_plain(item) for item in value]


def _op(message: Any, place: str) -> OpDesc:
    op = OpDesc(_text(message.type), _slots(message.inputs), _slots(message.outputs), {})
    for attribute in message.attrs:
        name = _text(attribute.name)
        known = attribute.type in range(len(ATTRIBUTE_FIELDS))
        enforce(known, FormatError, "the attribute {!r} of {} has the unknown type {}", name, place, attribute.type)
        field = ATTRIBUTE_FIELDS[attribute.type]
        value = _plain(getattr(attribute, field))
        if field in ("var_name", "vars_name"):
            op.inputs[name] = value if field == "vars_name" else [value]  # an attribute that is a tensor
        else:
            op.attrs[name] = value
    return op
