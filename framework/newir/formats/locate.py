"""Finds a saved model's files, and reads them."""

import os
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from newir.formats.legacy import LegacyProgram
from newir.formats.pir_json import read_pir_json
from newir.formats.program_desc import deserialize_program
from newir.formats.weights import read_weights
from newir_core.utils.errors import ArgumentError, FormatError, MissingFileError, enforce

_PROGRAM_SUFFIXES = (".pdmodel", ".json")
_WEIGHTS_SUFFIX = ".pdiparams"
# Paddle 1 let the caller name the files. These are the names that its examples and tools used.
_OLD_PROGRAM_NAMES = ("__model__", "model")
_OLD_WEIGHTS_NAMES = ("__params__", "params")


def _with_suffix(prefix: Path, suffix: str) -> Path:
    return prefix.parent / (prefix.name + suffix)


def _is_program(path: Path) -> bool:
    if not path.is_file() or path.name.startswith("._"):  # macOS puts such a twin beside each file that it copies
        return False
    if path.suffix.lower() != ".json":
        return path.suffix.lower() == ".pdmodel" or path.name == _OLD_PROGRAM_NAMES[0]
    with path.open("rb") as file:
        return b'"base_code"' in file.read(4096)


def _only(candidates: list[Path], what: str, advice: str) -> Path | None:
    names = " and ".join(map(str, candidates))
    enforce(len(candidates) <= 1, ArgumentError, "there is more than one {}: {}; {}", what, names, advice)
    return candidates[0] if candidates else None


def find_program(path: Path) -> Path:
    """The program file that a folder, a prefix, or one of a model's files stands for."""
    if path.is_file() and path.suffix != _WEIGHTS_SUFFIX and path.name not in _OLD_WEIGHTS_NAMES:
        return path
    prefix = path.with_suffix("") if path.suffix == _WEIGHTS_SUFFIX else path
    folder = path.parent if path.is_file() and prefix == path else path
    files = sorted(folder.iterdir()) if folder.is_dir() else []
    named = [file for suffix in _PROGRAM_SUFFIXES if (file := _with_suffix(prefix, suffix)).is_file()]
    candidates = [file for file in files if _is_program(file)] or [file for file in named if _is_program(file)]
    # A damaged program is recognised only by its name. Reading it then says what is wrong.
    by_name = [file for file in files if file.name in _OLD_PROGRAM_NAMES or _is_json_beside_weights(file)]
    found = _only(candidates or named or [file for file in by_name if file.is_file()], "model", "pass one of them")
    if found is None and folder.is_dir():
        inner = [str(sub) for sub in files if sub.is_dir() and any(map(_is_program, sub.iterdir()))]
        hint = f"; try {' or '.join(inner)}" if inner else ""
        raise MissingFileError(f"{folder} holds no __model__, .pdmodel or Paddle .json file{hint}")
    if found is None:
        raise MissingFileError(
            f"there is no model at {path}: no such folder or file, and no {prefix.name}.pdmodel or .json"
        )
    return found


def _is_json_beside_weights(path: Path) -> bool:
    return path.suffix == ".json" and path.with_suffix(_WEIGHTS_SUFFIX).is_file() and not path.name.startswith("._")


def read_program(path: Path) -> LegacyProgram:
    try:
        return (read_pir_json if path.suffix.lower() == ".json" else deserialize_program)(path.read_bytes())
    except FormatError as error:
        raise FormatError(f"cannot read {path}: {error}") from None


def read_all_weights(program_file: Path, program: LegacyProgram) -> dict[str, NDArray[Any]]:
    """Raises NoWeightsError if there is no sign of them."""
    folder, variables = program_file.parent, program.weights
    is_old = program_file.suffix.lower() not in _PROGRAM_SUFFIXES
    own = program_file.with_suffix(_WEIGHTS_SUFFIX)
    if not variables:
        return {}
    if own.is_file():
        return read_weights(own, variables)
    separate = [_weight_file(folder, variable.name) for variable in variables]
    present = [os.path.isfile(file) for file in separate]
    if is_old and not all(present):
        combined = [folder / name for name in _OLD_WEIGHTS_NAMES if (folder / name).is_file()]
        if found := _only(combined, "parameter file", "move the wrong one away"):
            return read_weights(found, variables)
    if not any(present):
        wanted = f"{folder / _OLD_WEIGHTS_NAMES[0]}, or one file for each weight" if is_old else own
        raise NoWeightsError(f"the model's weights are missing: it needs {wanted}")
    weights: dict[str, NDArray[Any]] = {}
    for variable, file, exists in zip(variables, separate, present, strict=True):
        enforce(exists, MissingFileError, "{} is missing: it holds the weight {!r}", file, variable.name)
        weights |= read_weights(file, [variable])
    return weights


class NoWeightsError(MissingFileError):
    """Such a model still opens, to be looked at."""


def _weight_file(folder: Path, name: str) -> Path:
    """A name with slashes lies in subfolders, but never outside the model's folder."""
    parts = [part for part in name.split("/") if part]
    enforce(".." not in parts, FormatError, "the weight {!r} of the model in {} names a file outside it", name, folder)
    return folder.joinpath(*parts)
