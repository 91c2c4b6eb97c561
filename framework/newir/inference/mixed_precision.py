"""Rewrites a protobuf model to hold narrow weights and to multiply in their type.

It edits the file's own message, which keeps the fields that newir does not read, so Paddle opens the result too.
"""

import os
from collections.abc import Iterable, Mapping, Sequence, Set
from copy import deepcopy
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from newir.formats.atomic import replacing_all
from newir.formats.legacy import DTYPE_NAMES, LegacyProgram, names_in, walk
from newir.formats.locate import find_program, parse_program, possible_files, read_all_weights, read_program
from newir.formats.program_file import SUFFIX
from newir.formats.schema import ATTRIBUTE_FIELDS, DENSE_TENSOR, decode, message_classes
from newir.formats.weights import tensor_bytes
from newir.inference.config import PathLike, PlaceType, PrecisionType
from newir.translator.translate import translate
from newir.translator.variables import CONTROL_SLOTS
from newir_core.ir import as_dtype
from newir_core.utils.errors import ArgumentError, DTypeError, UnsupportedError, enforce

_CODES = {name: code for code, name in DTYPE_NAMES.items()}
_DTYPES = {PrecisionType.Half: "float16", PrecisionType.Bfloat16: "bfloat16"}
_NARROW_OPS = frozenset(
    "bmm conv2d conv2d_transpose conv3d conv3d_transpose depthwise_conv2d depthwise_conv2d_transpose fc lookup_table "
    "lookup_table_v2 matmul matmul_v2 mul".split()
)
# Statistics and scales may be too small for a narrow type, and take little room.
_EXACT_KINDS = "norm", "quantize"


def _raw(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def _narrow_weights(
    legacy: LegacyProgram, weights: Mapping[str, NDArray[Any]], dtype: str, black: Set[str], white: Set[str]
) -> dict[str, NDArray[Any]]:
    """Those that need not stay in float32. One that is state or a setting must, and so must one that overflows."""
    translation = translate(legacy, weights)
    translation.report.raise_if_incomplete()
    kept = set(translation.built_in)
    for op in walk(legacy.ops):
        is_exact = op.type not in white and (op.type in black or any(kind in op.type for kind in _EXACT_KINDS))
        kept.update(names_in(op.outputs), names_in(op.inputs) if is_exact else ())
        kept.update(name for slot in CONTROL_SLOTS.get(op.type, ()) for name in op.inputs.get(slot, ()))
    with np.errstate(over="ignore"):
        wide = {name: x for name, x in weights.items() if x.dtype == np.float32 and name not in kept}
        narrow = {name: x.astype(as_dtype(dtype).dtype) for name, x in wide.items()}
    return {name: x for name, x in narrow.items() if np.array_equal(np.isfinite(x), np.isfinite(wide[name]))}


def _stage(op: Any) -> bytes:
    return op.type if op.type in (b"feed", b"fetch") else b""


def _names(groups: Iterable[Any]) -> list[bytes]:
    return [name for slots in groups for slot in slots for name in slot.arguments]


def _places(slots: Any, names: Set[bytes]) -> list[tuple[Any, int, bytes]]:
    return [(slot, place, name) for slot in slots for place, name in enumerate(slot.arguments) if name in names]


def _set_ops(block: Any, ops: Iterable[Any]) -> None:
    copies = list(map(deepcopy, ops))
    del block.ops[:]
    block.ops.extend(copies)


class _Editor:
    """Only weights, feeds and fetches change their type. An op that wants another type gets casts of its own."""

    def __init__(self, message: Any, dtype: str) -> None:
        self._message, self._code, self._numbers = message, _CODES[dtype], count()
        declared = [x for block in reversed(message.blocks) for x in block.vars]
        self._declared, self._taken = declared, {x.name for x in declared}
        dense = (x for x in declared if x.type.type == DENSE_TENSOR)
        self._floats = {x.name: x for x in dense if x.type.lod_tensor.tensor.data_type == _CODES["float32"]}
        self._narrow: set[bytes] = set()

    def _twin(self, block: Any, name: bytes, is_narrow: bool) -> bytes:
        """A new variable with the other's shape."""
        own = next(x for n in self._numbers if (x := name + b"_cast.tmp_%d" % n) not in self._taken)
        self._floats[own] = block.vars.add(name=own, type=self._floats[name].type)
        self._floats[own].type.lod_tensor.tensor.data_type = self._code if is_narrow else _CODES["float32"]
        self._narrow |= {own} if is_narrow else set()
        return own

    def _cast(self, source: bytes, result: bytes) -> Any:
        op = message_classes()["OpDesc"](type=b"cast")
        op.inputs.add(parameter=b"X", arguments=[source])
        op.outputs.add(parameter=b"Out", arguments=[result])
        for attribute, name in [(b"in_dtype", source), (b"out_dtype", result)]:
            code = self._code if name in self._narrow else _CODES["float32"]
            op.attrs.add(name=attribute, type=ATTRIBUTE_FIELDS.index("i"), i=code)
        return op

    def _state_of(self, op: Any) -> set[bytes]:
        """The weights that it updates in place, such as a running mean."""
        both = set(_names([op.inputs])).intersection(_names([op.outputs]))
        return {name for name in both if name in self._floats and self._floats[name].persistable}

    def make_narrow(self, names: Set[bytes]) -> None:
        self._narrow |= names
        for variable in (x for x in self._declared if x.name in names):
            variable.type.lod_tensor.tensor.data_type = self._code

    def make_ends_narrow(self) -> None:
        """Feeds and fetches keep their names, so all other ops get twins in float32."""
        main = self._message.blocks[0]
        feeds, fetches, others = ([op for op in main.ops if _stage(op) == stage] for stage in (b"feed", b"fetch", b""))
        fed, fetched = _names(op.outputs for op in feeds), _names(op.inputs for op in fetches)
        ends = [x for x in dict.fromkeys(fed + fetched) if x in self._floats and not self._floats[x].persistable]
        twins = {name: self._twin(main, name, False) for name in ends}
        inner = [op for block in self._message.blocks for op in block.ops if not _stage(op)]
        written = set(_names(op.outputs for op in inner))
        for slot in (slot for op in inner for slot in (*op.inputs, *op.outputs)):
            slot.arguments[:] = [twins.get(name, name) for name in slot.arguments]
        self.make_narrow(twins.keys())
        first = [self._cast(name, twins[name]) for name in fed if name in twins]
        last = [self._cast(twins[name], name) for name in ends if name in written]
        _set_ops(main, [*feeds, *first, *others, *last, *fetches])

    def add_casts(self, narrow_ops: Set[bytes], weights: Set[bytes]) -> None:
        """The `weights` are narrow. An op with a block only passes its variables on to the ops in there."""
        read = set(_names(op.inputs for block in self._message.blocks for op in block.ops))
        wide = {x for x in self._floats.keys() - self._narrow if x in read or self._floats[x].persistable}
        for block in self._message.blocks:
            ops = []
            for op in block.ops:
                before, after, is_narrow = [], [], op.type in narrow_ops
                has_block = any(ATTRIBUTE_FIELDS[x.type] in ("block_idx", "blocks_idx") for x in op.attrs)
                misfits = frozenset() if has_block else wide if is_narrow else weights
                if is_narrow and (state := self._state_of(op)):
                    misfits = misfits - state
                for slot, place, name in _places(op.inputs, misfits):
                    slot.arguments[place] = twin = self._twin(block, name, is_narrow)
                    before.append(self._cast(name, twin))
                for slot, place, name in _places(op.outputs, misfits):
                    slot.arguments[place] = twin = self._twin(block, name, is_narrow)
                    after.append(self._cast(twin, name))
                ops += [*before, op, *after]
            _set_ops(block, ops)


def _op_types(names: Iterable[str], what: str) -> frozenset[str]:
    is_list = isinstance(names, Set | list | tuple) and all(isinstance(name, str) for name in names)
    enforce(is_list, DTypeError, "{} is a set of op types, not {!r}", what, names)
    return frozenset(names)


def _check_targets(targets: Sequence[Path], program: Path, weights: Iterable[Path]) -> None:
    """Unless the new program replaces the old one, that one still needs its files."""
    if targets[0].resolve() != program.resolve():
        needed = {x.resolve() for x in (program, *weights) if os.path.isfile(x)}
        for x in targets:
            enforce(x.resolve() not in needed, ArgumentError, "it would write over {}, which {} needs", x, program)


def convert_to_mixed_precision(
    model_file: PathLike,
    params_file: PathLike,
    mixed_model_file: PathLike,
    mixed_params_file: PathLike,
    mixed_precision: PrecisionType,
    backend: PlaceType,
    keep_io_types: bool = True,
    black_list: Set[str] = frozenset(),
    **kwargs: Any,
) -> None:
    """Write a `.pdmodel` and its parameters anew, with weights, products and lookups in float16 or bfloat16.

    The op types in `black_list` stay in float32 with their weights, and those in `white_list` become narrow too.
    An empty name for a parameter file stands for the one beside its program.
    """
    black, white = _op_types(black_list, "black_list"), _op_types(kwargs.pop("white_list", ()), "white_list")
    enforce(not kwargs, ArgumentError, "its only further argument is white_list, not {}", ", ".join(kwargs))
    enforce(
        mixed_precision in [*_DTYPES], ArgumentError, "the precision is Half or Bfloat16, not {!r}", mixed_precision
    )
    enforce(backend == PlaceType.GPU, ArgumentError, "the backend is PlaceType.GPU, as in Paddle, not {!r}", backend)
    for path in (model_file, params_file, mixed_model_file, mixed_params_file):
        enforce(isinstance(path, str | os.PathLike), DTypeError, "a model's file needs a path, not {!r}", path)
    enforce(mixed_model_file, ArgumentError, "mixed_model_file is empty")
    target = Path(mixed_model_file).expanduser()
    targets = [target, Path(mixed_params_file).expanduser() if mixed_params_file else target.with_suffix(".pdiparams")]
    enforce(target.resolve() != targets[1].resolve(), ArgumentError, "the program and its weights need a file each")
    is_misnamed = target.suffix.lower() in (".json", SUFFIX)
    enforce(not is_misnamed, ArgumentError, "it writes a .pdmodel, which would not open as {}", target)

    file, dtype = find_program(Path(model_file).expanduser()), _DTYPES[mixed_precision]
    legacy = None if file.suffix.lower() == SUFFIX else read_program(file)
    if legacy is None or (message := decode("ProgramDesc", file.read_bytes())) is None:
        raise UnsupportedError(f"{file} is no .pdmodel; open it with newir.load_model(path, precision='bfloat16')")
    named = Path(params_file).expanduser() if params_file else None
    _check_targets(targets, file, [named] if named else possible_files(file, (x.name for x in legacy.weights))[1:])
    weights = read_all_weights(file, legacy, named)
    narrow, editor = _narrow_weights(legacy, weights, dtype, black, white), _Editor(message, dtype)
    editor.make_narrow(names := set(map(_raw, narrow)))
    if not keep_io_types:
        editor.make_ends_narrow()
    narrow_ops = ((_NARROW_OPS - black) | white) - {"feed", "fetch"} | (set() if keep_io_types else {"fetch"})
    editor.add_casts(set(map(_raw, narrow_ops)), names)

    program, weights = message.SerializeToString(), weights | narrow
    report = translate(parse_program(program, target), weights).report
    enforce(not report.gaps, UnsupportedError, "in {}, {}\nPut them in black_list.", dtype, report)
    with replacing_all(targets) as (program_file, weights_file):
        program_file.write(program)
        for x in legacy.weights:
            weights_file.write(weights[x.name].tobytes() if x.is_vocabulary else tensor_bytes(weights[x.name]))
