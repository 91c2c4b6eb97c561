"""Reads and writes Paddle's parameter files: tensors, one after another, without their names."""

import os
import struct
from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from newir.formats.diagnose import explain_bad_file
from newir.formats.legacy import DTYPE_NAMES, VarDesc
from newir.formats.schema import decode, message_classes
from newir_core.ir import as_dtype
from newir_core.utils.errors import Error, FormatError, enforce
from newir_core.utils.progress import tracked

_NOT_WEIGHTS = "it is not a Paddle parameter file"
_OTHER_MODEL = "do these weights belong to another model?"


def holds_weights(path: Path) -> bool:
    """A parameter file starts with a version of 0, which no program can."""
    with path.open("rb") as file:
        return file.read(4) == bytes(4)


def read_weights(path: Path, variables: Sequence[VarDesc]) -> dict[str, NDArray[Any]]:
    with path.open("rb") as file:
        return parse_weights(file, variables, path)


def parse_weights(file: BinaryIO, variables: Sequence[VarDesc], path: Path) -> dict[str, NDArray[Any]]:
    """The values of `variables`, which the file must hold in this order, and nothing else."""
    reader = _Reader(file)
    try:
        weights = {x.name: reader.tensor(x) for x in tracked(variables, "read weights", len(variables))}
        enforce(not reader.left, FormatError, "{} bytes follow the last weight; {}", reader.left, _OTHER_MODEL)
    except Error as error:
        cause = f"{error} (at byte {file.tell()})"
        file.seek(0)
        raise FormatError(f"cannot read {path}: {explain_bad_file(file.read(512), cause)}") from None
    return weights


def tensor_bytes(array: NDArray[Any]) -> bytes:
    """One weight as a parameter file holds it."""
    code = next(code for code, name in DTYPE_NAMES.items() if name == array.dtype.name)
    header: bytes = message_classes()["TensorDesc"](data_type=code, dims=array.shape).SerializeToString()
    return struct.pack("<IQIi", 0, 0, 0, len(header)) + header + array.tobytes()


class _Reader:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self.left = file, file.seek(0, os.SEEK_END)
        file.seek(0)

    def _reserve(self, size: int, name: str) -> int:
        enforce(size >= 0, FormatError, _NOT_WEIGHTS)
        enforce(size <= self.left, FormatError, "it is cut off: it ends before all of the weight {!r}", name)
        self.left -= size
        return size

    def _unpack(self, layout: str, name: str) -> tuple[int, ...]:
        return struct.unpack(layout, self._file.read(self._reserve(struct.calcsize(layout), name)))

    def _vocabulary(self, name: str) -> NDArray[Any]:
        """A count, and then each token's length, text and id."""
        start = self._file.tell()
        for _ in range(self._unpack("<Q", name)[0]):
            self._file.seek(self._reserve(self._unpack("<Q", name)[0] + 4, name), os.SEEK_CUR)
        size = self._file.tell() - start
        self._file.seek(start)
        return np.frombuffer(self._file.read(size), np.uint8)

    def tensor(self, variable: VarDesc) -> NDArray[Any]:
        name = variable.name
        enforce(self.left, FormatError, "it is cut off before the weight {!r}, or is another model's", name)
        if variable.is_vocabulary:
            return self._vocabulary(name)
        version, lod_levels = self._unpack("<IQ", name)
        enforce(version == 0 and lod_levels < 64, FormatError, _NOT_WEIGHTS)
        for _ in range(lod_levels):
            self._file.seek(self._reserve(self._unpack("<Q", name)[0], name), os.SEEK_CUR)
        version, header_size = self._unpack("<Ii", name)
        header = decode("TensorDesc", self._file.read(self._reserve(header_size, name))) if version == 0 else None
        enforce(
            header and header.data_type in DTYPE_NAMES and min(header.dims, default=0) >= 0, FormatError, _NOT_WEIGHTS
        )
        assert header is not None
        dtype, shape = DTYPE_NAMES[header.data_type], tuple(header.dims)
        enforce(
            dtype == variable.dtype and _fits(shape, variable.shape),
            FormatError,
            "the program wants {!r} as {}{}, but the file has {}{}; {}",
            *(name, variable.dtype, list(variable.shape), dtype, list(shape), _OTHER_MODEL),
        )
        element = as_dtype(dtype).dtype
        size = self._reserve(prod(shape) * element.itemsize, name)
        try:
            return np.frombuffer(self._file.read(size), element).reshape(shape)
        except ValueError as error:
            raise FormatError(f"the weight {name!r} has an impossible shape: {error}") from None


def _fits(shape: tuple[int, ...], declared: tuple[int, ...]) -> bool:
    if {shape, declared} == {(), (1,)}:  # Paddle had no 0-d tensors before 2.5
        return True
    return len(shape) == len(declared) and all(want in (have, -1) for have, want in zip(shape, declared, strict=True))
