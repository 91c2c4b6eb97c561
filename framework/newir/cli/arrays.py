"""Feeds and results as NumPy's files. In a .npz file, NAME.lod0, NAME.lod1 and so on are the offsets of NAME."""

import os
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from itertools import count, takewhile
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from newir.cli.options import Numbers
from newir.explain import random_feed
from newir.inference.model import LoadedModel
from newir.ops.io import SEQUENCE_OFFSETS
from newir.static.feeds import listed
from newir.static.lod import LoDTensor
from newir_core.ir.types import bfloat16
from newir_core.utils.errors import ArgumentError, FormatError, ShapeError, enforce

_MAGIC = b"\x93NUMPY", b"PK"


class Feed(NamedTuple):
    arrays: dict[str, Any]
    files: list[Path]


def _read(file: Path) -> Any:
    """An array, or arrays by name."""
    with file.open("rb") as stream:
        enforce(stream.peek(6).startswith(_MAGIC), FormatError, "cannot read {}: it is no .npy or .npz file", file)
        try:
            content = np.load(stream)
            return content if isinstance(content, np.ndarray) else dict(content)
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise FormatError(f"cannot read {file}: {error}") from None


def _split(argument: str, names: Sequence[str]) -> tuple[str | None, Path]:
    """A name or a path may itself hold an equals sign."""
    if "=" not in argument or os.path.exists(argument):
        return None, Path(argument)
    known = [name for name in names if argument.startswith(f"{name}=")]
    name = max(known, key=len, default=argument.partition("=")[0])
    return name, Path(os.path.expanduser(argument[len(name) + 1 :]))


def _input_name(name: str | None, names: Sequence[str], option: str) -> str:
    if name is None:
        enforce(len(names) == 1, ArgumentError, "{} needs NAME=, since the inputs are {}", option, listed(names))
        return names[0]
    enforce(name in names, ArgumentError, "there is no input {!r}; the inputs are {}", name, listed(names))
    return name


def _with_lods(archive: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    for name in archive.keys() & set(names):
        if levels := list(takewhile(archive.__contains__, (f"{name}.lod{level}" for level in count()))):
            archive[name] = LoDTensor(archive[name], [np.asarray(archive.pop(key)).tolist() for key in levels])
    return archive


def _arrays_in(file: Path, name: str | None, names: Sequence[str]) -> list[tuple[str | None, Any]]:
    """Each with its input's name, if it has one. `np.savez` calls those that have none arr_0, arr_1 and so on."""
    content = _read(file)
    if not isinstance(content, dict):
        return [(name, content)]
    if name is not None:
        enforce(len(content) == 1, ArgumentError, "{} holds {}; give it without {}=", file, listed(content), name)
        return [(name, array) for array in content.values()]
    if list(content) == [f"arr_{number}" for number in range(len(content))] and not content.keys() & set(names):
        return [(None, array) for array in content.values()]
    return list(_with_lods(content, names).items())


def read_feed(model: LoadedModel, arguments: Sequence[str], lods: Sequence[Numbers] = ()) -> Feed:
    """An array without a name goes to the first input that has none yet."""
    names, feed = [spec.name for spec in model.inputs], dict[str, Any]()
    sources = [_split(argument, names) for argument in arguments]
    given = [entry for name, file in sources for entry in _arrays_in(file, name, names)]
    for name, array in sorted(given, key=lambda entry: entry[0] is None):
        free = [name for name in names if name not in feed]
        enforce(name not in feed, ArgumentError, "the input {!r} is given twice", name)
        enforce(name or free, ArgumentError, "{} arrays came, but the inputs are {}", len(given), listed(names))
        feed[_input_name(name or free[0], names, "an input")] = array
    missing = [name for name in names if name not in feed]
    enforce(not missing, ArgumentError, "it lacks the input {}; add NAME=file.npy, or a .npz file", listed(missing))
    feed |= _lod_tensors(feed, lods)
    for op in (op for op in model.program.ops if op.name == SEQUENCE_OFFSETS):
        name, levels = op.operand(0).name, -op.attr("level")
        has_lod = name not in feed or len(getattr(feed[name], "lod", ())) >= levels
        advice = " ".join([f"--lod {name}=0,..."] * levels)
        enforce(has_lod, ArgumentError, "the input {!r} holds sequences; give their offsets with {}", name, advice)
    return Feed(feed, [file for _, file in sources])


def _lod_tensors(feed: dict[str, Any], lods: Sequence[Numbers]) -> dict[str, LoDTensor]:
    levels: dict[str, list[list[int]]] = {}
    for name, offsets in lods:
        levels.setdefault(_input_name(name, list(feed), "--lod"), []).append(offsets)
    return {name: LoDTensor(feed[name], lod) for name, lod in levels.items()}


def chosen_shapes(model: LoadedModel, shapes: Sequence[Numbers]) -> dict[str, list[int]]:
    declared = {spec.name: spec.shape for spec in model.inputs}
    chosen = {_input_name(name, list(declared), "--shape"): shape for name, shape in shapes}
    for name, shape in chosen.items():
        wanted = declared[name]
        fits = len(shape) == len(wanted) and all(dim in (size, -1) for dim, size in zip(wanted, shape, strict=True))
        enforce(fits, ShapeError, "the input {!r} must have shape {}, not {}", name, wanted, shape)
    return chosen


def made_up_feed(model: LoadedModel, shapes: Sequence[Numbers], lods: Sequence[Numbers] = ()) -> Feed:
    chosen = chosen_shapes(model, shapes)
    try:
        feed = random_feed(model.program, chosen)
    except ValueError as error:
        raise ShapeError(f"there can be no inputs of those shapes: {error}") from None
    return Feed(feed | _lod_tensors(feed, lods), [])


def given_or_made_up(
    model: LoadedModel, arguments: Sequence[str], shapes: Sequence[Numbers], lods: Sequence[Numbers]
) -> Feed:
    enforce(not (arguments and shapes), ArgumentError, "--shape is for made-up inputs, but files were given")
    return read_feed(model, arguments, lods) if arguments else made_up_feed(model, shapes, lods)


def write_array(file: Any, result: Any) -> None:
    """The format has no bfloat16, so that goes as its bits, which a feed takes too."""
    array = np.asarray(result)
    np.lib.format.write_array(file, array.view(np.uint16) if array.dtype == bfloat16.dtype else array)


def write_archive(file: BinaryIO, results: Iterable[tuple[str, Any]]) -> None:
    """`np.savez` cannot take every name: "file", for one. A name that is taken gets a number."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, result in results:
            levels = getattr(result, "lod", ())
            suffixes = ["", *(f".lod{level}" for level in range(len(levels)))]
            taken = {key for entry in archive.namelist() for key in (entry, entry.removesuffix(".npy"))}
            name = name.replace("\0", "").encode(errors="backslashreplace").decode()
            keys = (f"{name}_{number}" if number else name for number in count())
            key = next(key for key in keys if taken.isdisjoint(key + x + y for x in suffixes for y in ("", ".npy")))
            for suffix, array in zip(suffixes, [result, *levels], strict=True):
                with archive.open(f"{key}{suffix}.npy", "w", force_zip64=True) as member:
                    write_array(member, array)
