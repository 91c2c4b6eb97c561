"""Named arrays and some text, in the safetensors format."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from newir.formats.atomic import replacing
from newir.formats.diagnose import explain_bad_file
from newir_core.ir import as_dtype
from newir_core.utils.errors import ArgumentError, DTypeError, FormatError, MissingFileError, enforce

_DTYPE_NAMES = {
    "BOOL": "bool",
    "U8": "uint8",
    "U16": "uint16",
    "U32": "uint32",
    "U64": "uint64",
    "I8": "int8",
    "I16": "int16",
    "I32": "int32",
    "I64": "int64",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    "F16": "float16",
    "BF16": "bfloat16",
    "F32": "float32",
    "F64": "float64",
    "C64": "complex64",
}
_METADATA = "__metadata__"
_LENGTH_BYTES = 8


def write_safetensors(
    path: str | os.PathLike[str], arrays: Mapping[str, NDArray[Any]], metadata: Mapping[str, str] | None = None
) -> None:
    """Replace the file at `path`, atomically."""
    data = encode_safetensors(arrays, metadata)
    with replacing(path) as file:
        file.write(data)


def encode_safetensors(arrays: Mapping[str, NDArray[Any]], metadata: Mapping[str, str] | None = None) -> bytes:
    from safetensors.numpy import save

    for name, array in arrays.items():
        enforce(isinstance(name, str) and name != _METADATA, ArgumentError, "{!r} cannot name a tensor", name)
        enforce(
            array.dtype.name in _DTYPE_NAMES.values(),
            DTypeError,
            "safetensors cannot hold {!r}, which is {}; use one of {}",
            *(name, array.dtype, ", ".join(_DTYPE_NAMES.values())),
        )
    # The library reads an array's memory without looking at its strides.
    return save({name: np.asarray(array, order="C") for name, array in arrays.items()}, dict(metadata or {}) or None)


def holds_safetensors(head: bytes) -> bool:
    """Whether a file's first bytes are a length and then the start of a JSON object."""
    return head[_LENGTH_BYTES - 4 : _LENGTH_BYTES + 1] == b"\0\0\0\0{"


def read_safetensors(path: str | os.PathLike[str]) -> tuple[dict[str, NDArray[Any]], dict[str, str]]:
    """The file's arrays, writable and sorted by name, and its metadata."""
    enforce(Path(path).is_file(), MissingFileError, "there is no file {}", path)
    with open(path, "rb") as file:
        head = file.read(512)
    return decode_safetensors(Path(path).read_bytes() if holds_safetensors(head) else head, os.fspath(path))


def decode_safetensors(data: bytes, source: str) -> tuple[dict[str, NDArray[Any]], dict[str, str]]:
    """The same for a file's bytes. `source` names it in errors."""
    from safetensors import SafetensorError, deserialize

    try:
        entries = dict(deserialize(data))
    except SafetensorError as error:
        reason = f"it is cut off or damaged ({error})"
        if not holds_safetensors(data):
            reason = explain_bad_file(data[:512], "it is not a safetensors file")
        raise FormatError(f"cannot read {source}: {reason}") from None
    arrays = {}
    for name, entry in sorted(entries.items()):
        stored = entry["dtype"]
        enforce(
            stored in _DTYPE_NAMES, FormatError, "cannot read {}: {!r} is {}, which newir lacks", source, name, stored
        )
        try:
            arrays[name] = np.frombuffer(entry["data"], as_dtype(_DTYPE_NAMES[stored]).dtype).reshape(entry["shape"])
        except ValueError as error:
            raise FormatError(f"cannot read {source}: {name!r} has an impossible shape ({error})") from None
    header = json.loads(data[_LENGTH_BYTES : _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES], "little")])
    return arrays, header.get(_METADATA) or {}
