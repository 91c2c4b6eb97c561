"""Finds a saved model's files, and reads them."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from newir.formats.atomic import saved_with
from newir.formats.diagnose import explain_bad_file
from newir.formats.legacy import LegacyProgram
from newir.formats.pir_json import read_pir_json
from newir.formats.program_desc import deserialize_program
from newir.formats.program_file import SUFFIX
from newir.formats.weights import holds_weights, read_weights
from newir_core.utils.errors import ArgumentError, FormatError, MissingFileError, enforce
from newir_core.utils.limits import MAX_PROGRAM_BYTES, TOO_LARGE
from newir_core.utils.progress import tracked

_PROGRAM_SUFFIXES = (".pdmodel", ".json", SUFFIX)
_WEIGHTS_SUFFIX = ".pdiparams"
_JSON_MARK = b'"base_code"'
# Paddle 1 let the caller name the files. These are the names that its examples and tools used.
_OLD_PROGRAM_NAMES = ("__model__", "model")
_OLD_WEIGHTS_NAMES = ("__params__", "params")


def _is_old(program_file: Path) -> bool:
    return program_file.suffix.lower() not in _PROGRAM_SUFFIXES


def _is_program(path: Path) -> bool:
    if not path.is_file() or path.name.startswith("._"):  # macOS puts such a twin beside each file that it copies
        return False
    if path.suffix.lower() != ".json":
        return path.suffix.lower() in _PROGRAM_SUFFIXES or path.name in _OLD_PROGRAM_NAMES
    with path.open("rb") as file:
        return _JSON_MARK in file.read(4096)


def _only(candidates: list[Path], what: str, advice: str) -> Path | None:
    names = " and ".join(map(str, candidates))
    enforce(len(candidates) <= 1, ArgumentError, "there is more than one {}: {}; {}", what, names, advice)
    return candidates[0] if candidates else None


def _is_damaged_json(path: Path) -> bool:
    """It is known by its weights, or by the name that Paddle's tools give it. Reading it then says what is wrong."""
    return path.suffix == ".json" and (path.stem == "inference" or path.with_suffix(_WEIGHTS_SUFFIX).is_file())


def _programs_among(files: Iterable[Path]) -> list[Path]:
    files = sorted(file for file in files if file.is_file() and not file.name.startswith("._"))
    return list(filter(_is_program, files)) or list(filter(_is_damaged_json, files))


def _programs_with_prefix(prefix: str) -> list[Path]:
    return _programs_among(Path(prefix + suffix) for suffix in _PROGRAM_SUFFIXES)


def _programs_for_file(path: Path) -> list[Path]:
    """The file itself, or the program whose weights it holds."""
    prefix, is_weights, _ = str(path).rpartition(_WEIGHTS_SUFFIX)
    if _is_program(path):
        return [path]
    if is_weights and path.name.endswith((_WEIGHTS_SUFFIX, f"{_WEIGHTS_SUFFIX}.info")):
        return _programs_with_prefix(prefix)
    old = _programs_among(path.parent / name for name in _OLD_PROGRAM_NAMES)
    return old if old and holds_weights(path) else [path]


def find_program(path: Path) -> Path:
    """The program file that a folder, a prefix, or one of a model's files stands for."""
    inside = list(path.iterdir()) if path.is_dir() else []
    candidates = _programs_for_file(path) if path.is_file() else _programs_among(inside)
    if found := _only(candidates or _programs_with_prefix(str(path)), "model", "pass one of them"):
        return found
    ours = path.with_suffix(SUFFIX) if path.suffix in _PROGRAM_SUFFIXES and not path.exists() else None
    if ours and ours.is_file():  # code written for Paddle adds Paddle's suffix to the prefix that it gave jit.save
        return ours
    if not path.is_dir():
        raise MissingFileError(f"there is no model at {path}, and no .newir, .pdmodel or .json file of that name")
    inner = sorted(str(sub) for sub in inside if os.access(sub, os.R_OK) and any(map(_is_program, sub.glob("*"))))
    hint = f"; try {' or '.join(inner)}" if inner else ""
    raise MissingFileError(f"{path} holds no .newir, __model__, .pdmodel or Paddle .json file{hint}")


def read_program(path: Path) -> LegacyProgram:
    with path.open("rb") as file:
        if path.stat().st_size > MAX_PROGRAM_BYTES:
            raise FormatError(f"cannot read {path}: {explain_bad_file(file.read(512), TOO_LARGE)}")
        return parse_program(file.read(), path)


def parse_program(data: bytes, path: Path) -> LegacyProgram:
    try:
        is_json = path.suffix.lower() == ".json" or _JSON_MARK in data[:4096]
        return (read_pir_json if is_json else deserialize_program)(data)
    except FormatError as error:
        raise FormatError(f"cannot read {path}: {error}") from None


def read_all_weights(program_file: Path, program: LegacyProgram, named: Path | None = None) -> dict[str, NDArray[Any]]:
    """From the `named` file, or else from beside the program. Raises NoWeightsError if there is no sign of them."""
    folder, variables = program_file.parent, program.weights
    is_old = _is_old(program_file)
    if not variables:
        return {}
    own = Path(saved_with(str(program_file), str(named or program_file.with_suffix(_WEIGHTS_SUFFIX))))
    enforce(not named or own.is_file(), MissingFileError, "there is no parameter file at {}", named)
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
        others = " or ".join(sorted(file.name for file in folder.glob(f"*{_WEIGHTS_SUFFIX}")))
        hint = f"; if {others} holds them, rename it" if others else ""
        raise NoWeightsError(f"the model's weights are missing: it needs {wanted}{hint}")
    weights: dict[str, NDArray[Any]] = {}
    for variable, file, exists in tracked(zip(variables, separate, present, strict=True), "read weights", len(present)):
        enforce(exists, MissingFileError, "{} is missing: it holds the weight {!r}", file, variable.name)
        weights |= read_weights(file, [variable])
    return weights


def possible_files(program_file: Path, weight_names: Iterable[str]) -> list[Path]:
    """Every file that the model may have been read from."""
    beside = [program_file.parent / name.lstrip("/") for name in (*_OLD_WEIGHTS_NAMES, *weight_names)]
    return [program_file, program_file.with_suffix(_WEIGHTS_SUFFIX), *beside]


class NoWeightsError(MissingFileError):
    """Such a model still opens, to be looked at."""


def _weight_file(folder: Path, name: str) -> Path:
    """A name with slashes lies in subfolders, but never outside the model's folder."""
    parts = [part for part in name.split("/") if part]
    enforce(".." not in parts, FormatError, "the weight {!r} of the model in {} names a file outside it", name, folder)
    return folder.joinpath(*parts)
