"""The file in which a tuning run stores its choices."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from newir_cinn.loops.machine import Choice, Machine
from newir_cinn.prim.winograd import POINTS
from newir_core.utils.errors import FormatError, MissingFileError, UnsupportedError, enforce

_FORMAT, _VERSION = "newir tuning", 1


def _registers(machine: Machine) -> str:
    return f"{machine.registers} registers of {8 * machine.vector_bytes} bits"


def write_tuning(file: BinaryIO, choices: Mapping[str, Choice], machine: Machine) -> None:
    entries = {key: choice._asdict() for key, choice in choices.items()}
    content = {"format": _FORMAT, "version": _VERSION, "cpu": _registers(machine), "choices": entries}
    file.write(json.dumps(content, indent=1).encode() + b"\n")


def read_tuning(path: Path, machine: Machine) -> dict[str, Choice]:
    enforce(path.is_file(), MissingFileError, "there is no tuning file {}; `model.tune` writes one", path)
    try:
        content = json.loads(path.read_bytes())
        name, version, cpu = content["format"], content["version"], content["cpu"]
        choices = {key: Choice(**x) for key, x in content["choices"].items()} if version == _VERSION else {}
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise FormatError(f"{path} is not a file that `model.tune` wrote: {error!r}") from None
    enforce(name == _FORMAT, FormatError, "{} is not a file that `model.tune` wrote: its format is {!r}", path, name)
    enforce(version == _VERSION, UnsupportedError, "{} has version {!r}, from a newer newir", path, version)
    here = _registers(machine)
    enforce(cpu == here, UnsupportedError, "{} is for a CPU with {}, and this has {}; tune again", path, cpu, here)
    for key, (vectors, side) in choices.items():
        is_valid = type(vectors) is int and vectors in machine.tile_widths
        is_valid &= side is None or (type(side) is int and side in POINTS)
        enforce(is_valid, FormatError, "{} has an impossible choice for {}", path, key)
    return choices
