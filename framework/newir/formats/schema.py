"""The parts of Paddle's protobuf schema that newir reads, in a pool of its own so that it cannot clash with Paddle's.

Text is declared as bytes: files saved on Windows hold call stacks in the local code page.
"""

import re
from functools import cache
from typing import Any

from newir_core.utils.locks import IMPORTING

# Message: its fields as "name number type", with a star for a repeated one.
_MESSAGES = {
    "TensorDesc": "data_type 1 int32, dims 2 int64*",
    "LoDTensorDesc": "tensor 1 TensorDesc, lod_level 2 int32",
    "VarType": "type 1 int32, selected_rows 2 TensorDesc, lod_tensor 3 LoDTensorDesc, tensor_array 4 LoDTensorDesc",
    "VarDesc": "name 1 bytes, type 2 VarType, persistable 3 bool, need_check_feed 4 bool, stop_gradient 6 bool",
    "Scalar": "type 1 int32, b 2 bool, i 3 int64, r 4 double",
    "Attr": "name 1 bytes, type 2 int32, i 3 int32, f 4 float, s 5 bytes, ints 6 int32*, floats 7 float*, "
    "strings 8 bytes*, b 10 bool, bools 11 bool*, block_idx 12 int32, l 13 int64, blocks_idx 14 int32*, "
    "longs 15 int64*, float64s 16 double*, var_name 17 bytes, vars_name 18 bytes*, float64 19 double, "
    "scalar 20 Scalar, scalars 21 Scalar*",
    "Slot": "parameter 1 bytes, arguments 2 bytes*",
    "OpDesc": "inputs 1 Slot*, outputs 2 Slot*, type 3 bytes, attrs 4 Attr*",
    "BlockDesc": "idx 1 int32, parent_idx 2 int32, vars 3 VarDesc*, ops 4 OpDesc*",
    "ProgramDesc": "blocks 1 BlockDesc*",
}
# The field of an Attr that holds its value, by the Attr's type.
ATTRIBUTE_FIELDS = (
    *("i", "f", "s", "ints", "floats", "strings", "b", "bools", "block_idx", "l", "blocks_idx", "longs"),
    *("float64s", "var_name", "vars_name", "float64", "scalar", "scalars"),
)
DENSE_TENSOR, SELECTED_ROWS, TENSOR_ARRAY, STRINGS, VOCABULARY = 7, 8, 13, 26, 27
# A tag of one byte, and a number or a length. Only attributes have other fields.
_FIELD_HEADER = re.compile(rb"([\x08-\x7f])([\x80-\xff]{0,9}[\x00-\x7f])")


@cache
def message_classes() -> dict[str, Any]:
    with IMPORTING:  # it is slow
        from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file = descriptor_pb2.FileDescriptorProto(name="newir_legacy.proto")
    described = descriptor_pb2.FieldDescriptorProto
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field_name, number, type in map(str.split, fields.split(",")):
            label = described.LABEL_REPEATED if type.endswith("*") else described.LABEL_OPTIONAL
            field, type = message.field.add(name=field_name, number=int(number), label=label), type.rstrip("*")
            if type in _MESSAGES:
                field.type, field.type_name = described.TYPE_MESSAGE, f".{type}"
            else:
                field.type = described.Type.Value(f"TYPE_{type.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in _MESSAGES}


def first_bad_byte(name: str, data: bytes, depth: int = 2) -> int:
    """Where the damage starts in bytes that are no such message, as closely as `depth` levels of fields tell."""
    fields, at = message_classes()[name].DESCRIPTOR.fields_by_number, 0
    while header := _FIELD_HEADER.match(data, at):
        number = sum((byte & 127) << 7 * place for place, byte in enumerate(header[2]))
        field, has_body = fields.get(header[1][0] >> 3), header[1][0] & 7 == 2
        body = data[header.end() : header.end() + number] if has_body else b""
        if decode(name, data[at : header.end() + len(body)]) is None:
            inner = depth > 1 and has_body and field and field.message_type
            return header.end() + first_bad_byte(inner.name, body, depth - 1) if inner else at
        at = header.end() + len(body)
    return at


def decode(name: str, data: bytes) -> Any:
    """The message, or None if the bytes are not one."""
    with IMPORTING:
        from google.protobuf.message import DecodeError

    try:
        return message_classes()[name].FromString(data)
    except DecodeError:
        return None
