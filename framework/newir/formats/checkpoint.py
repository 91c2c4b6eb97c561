"""`save` and `load`, for Paddle's .pdparams and .pdopt and for safetensors.

Paddle pickles a state dict as arrays, beside a table of the tensors' names. Elsewhere a tensor is (name, array).
"""

import io
import os
import pickle
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from newir.formats.atomic import replacing, replacing_all
from newir.formats.diagnose import explain_bad_file
from newir.formats.safe_pickle import PLAIN_KINDS, PLAIN_TYPES, map_leaves, read_pickle
from newir.formats.safetensors_file import decode_safetensors, encode_safetensors, holds_safetensors
from newir_core.dispatch.placement import current_device
from newir_core.dispatch.tensor import Tensor, adopt, moved
from newir_core.ir.types import DTYPES_BY_SHORT_NAME
from newir_core.utils.errors import (
    ArgumentError,
    DTypeError,
    FormatError,
    MissingFileError,
    OutOfMemoryError,
    UnsupportedError,
    enforce,
)

Place = str | os.PathLike[str] | BinaryIO

_NAMES = "StructuredToParameterName@@"
_PIECES = "UnpackBigParamInfor@@"
_TENSOR_DTYPES = {dtype.dtype for dtype in DTYPES_BY_SHORT_NAME.values()}


def save(
    obj: Any, path: Place, protocol: int = 4, *, use_binary_format: bool = False, safetensors: bool = False
) -> None:
    """Write tensors, arrays and plain values, in any nesting of dicts, lists and tuples. It is atomic.

    A path that ends in .safetensors gets that format, which holds one flat dict of tensors.
    """
    enforce(not use_binary_format, UnsupportedError, "save has no binary format; leave out use_binary_format")
    enforce(protocol in (2, 3, 4), ArgumentError, "protocol must be 2, 3 or 4, not {!r}", protocol)
    _enforce_place(path, "write")
    if safetensors or (isinstance(path, str | os.PathLike) and os.fspath(path).endswith(".safetensors")):
        is_flat = isinstance(obj, Mapping) and all(isinstance(value, Tensor | np.ndarray) for value in obj.values())
        enforce(is_flat, DTypeError, "safetensors holds one flat dict of tensors; save anything else as .pdparams")
        data = encode_safetensors({key: np.asarray(value) for key, value in obj.items()})
        with _writing(path) as file:
            file.write(data)
    else:
        stored = _storable(obj)
        with _writing(path) as file:
            pickle.dump(stored, file, protocol)


def save_together(states: Mapping[str | Path, Any], protocol: int = 4) -> None:
    """Pickle each state at its path. No file is replaced until all are written, so a full disk cannot mix two saves."""
    with replacing_all(list(states)) as files:
        for state, file in zip(states.values(), files, strict=True):
            save(state, file, protocol)


def _writing(path: Place) -> AbstractContextManager[BinaryIO]:
    return replacing(path) if isinstance(path, str | os.PathLike) else nullcontext(path)


def _enforce_place(path: object, method: str) -> None:
    is_place = isinstance(path, str | os.PathLike) or (hasattr(path, method) and not isinstance(path, io.TextIOBase))
    enforce(is_place, DTypeError, "path must be a path or a binary file, not a {}", type(path).__name__)


def _leaves(tree: Any, **options: Any) -> list[Any]:
    leaves: list[Any] = []
    map_leaves(leaves.append, tree, **options)
    return leaves


def _storable(obj: Any) -> Any:
    try:
        stored = map_leaves(_storable_leaf, obj)
    except RecursionError:
        raise ArgumentError("cannot save a container that holds itself") from None
    _enforce_plain_keys(obj)
    if not isinstance(obj, dict) or not all(map(_suits_a_state_dict, obj.values())):
        return stored
    named = {key: stored[key] for key, value in obj.items() if isinstance(value, Tensor)}
    arrays = {key: array for key, (_, array) in named.items()}
    return {**stored, **arrays, _NAMES: {key: name for key, (name, _) in named.items()}}


def _suits_a_state_dict(value: Any) -> bool:
    if isinstance(value, dict):
        return not any(isinstance(leaf, Tensor) for leaf in _leaves(value))
    return isinstance(value, Tensor)


def _enforce_plain_keys(node: Any) -> None:
    if isinstance(node, dict | set | frozenset):
        for key in _leaves(list(node)):
            is_plain = not isinstance(key, Tensor) and _storable_leaf(key) is key
            enforce(is_plain, DTypeError, "cannot save a {} as a key or in a set; use its name", type(key).__name__)
    if isinstance(node, dict | list | tuple):
        for child in node.values() if isinstance(node, dict) else node:
            _enforce_plain_keys(child)


def _storable_leaf(leaf: Any) -> Any:
    if isinstance(leaf, Tensor):
        is_held = not leaf.dtype.name.startswith(("uint16", "float8"))  # Paddle reads them as bfloat16 and int8
        enforce(is_held, DTypeError, "Paddle's files cannot hold {}; save it as .safetensors", leaf.dtype.name)
        return leaf.name, _as_paddle_stores(np.asarray(leaf))
    if type(leaf) in (np.ndarray, np.memmap) and (leaf.dtype.kind in PLAIN_KINDS or leaf.dtype == ml_dtypes.bfloat16):
        return _as_paddle_stores(np.asarray(leaf))
    if type(leaf) in (*PLAIN_TYPES, set, frozenset) or (
        isinstance(leaf, np.generic) and leaf.dtype.kind in PLAIN_KINDS
    ):
        return leaf
    what = f"an array of {leaf.dtype}" if type(leaf) is np.ndarray else f"a {type(leaf).__name__}"
    advice = "save its state_dict()" if hasattr(leaf, "state_dict") else "convert it to those"
    raise DTypeError(f"cannot save {what}: a checkpoint holds tensors, arrays, numbers, texts and containers; {advice}")


def _as_paddle_stores(array: NDArray[Any]) -> NDArray[Any]:
    return array.view(np.uint16) if array.dtype == ml_dtypes.bfloat16 else array


def load(path: Place, *, return_numpy: bool = False, keep_name_table: bool = False, safetensors: bool = False) -> Any:
    """Read what `save` or Paddle wrote, in whichever format it is. No file can make it run code."""
    _enforce_place(path, "read")
    if not isinstance(path, str | os.PathLike):
        return _load(path if path.seekable() else io.BytesIO(path.read()), "the file", return_numpy, keep_name_table)
    source = Path(path)
    message = "there is no file {}; to open a saved model by its folder or prefix, use jit.load or load_model"
    enforce(source.is_file(), MissingFileError, message, source)
    with source.open("rb") as file:
        return _load(file, str(source), return_numpy, keep_name_table)


def _load(file: BinaryIO, source: str, return_numpy: bool, keep_name_table: bool) -> Any:
    try:
        return _read(file, source, return_numpy, keep_name_table)
    except MemoryError as error:
        raise OutOfMemoryError(f"cannot read {source}: there is no room for its tensors. {error}".strip()) from None


def _read(file: BinaryIO, source: str, return_numpy: bool, keep_name_table: bool) -> Any:
    taken: set[int] = set()

    def restored(array: Any, name: str | None = None) -> Any:
        if id(array) in taken:  # tied weights are stored once, but two tensors must not own the same memory
            array = array.copy()
        taken.add(id(array))
        if return_numpy:
            return array
        return _as_tensor(array.view(ml_dtypes.bfloat16) if array.dtype == np.uint16 else array, name)

    head = file.read(512)
    file.seek(-len(head), os.SEEK_CUR)
    if holds_safetensors(head):
        arrays = decode_safetensors(file.read(), source)[0]
        return {key: _as_paddle_stores(x) if return_numpy else _as_tensor(x, None) for key, x in arrays.items()}
    try:
        stored = read_pickle(file)
    except FormatError as error:
        raise FormatError(f"cannot read {source}: {_explain(head, str(error))}") from None

    if isinstance(stored, dict):
        try:
            _join_pieces(stored)
            if _NAMES in stored:
                names = stored[_NAMES] if keep_name_table else stored.pop(_NAMES)
                stored.update({key: restored(stored[key], name) for key, name in names.items() if key in stored})
                return stored
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise FormatError(f"cannot read {source}: its table of tensors is damaged ({error!r})") from None
    if any(map(_is_named_array, _leaves(stored, is_leaf=_is_named_array))):
        return map_leaves(lambda x: restored(x[1], x[0]) if _is_named_array(x) else x, stored, _is_named_array)
    return map_leaves(lambda x: restored(x) if isinstance(x, np.ndarray) else x, stored)


def _join_pieces(stored: dict[Any, Any]) -> None:
    """Paddle cuts an array that is too large for an old pickle protocol."""
    wholes = stored.pop(_PIECES, {})
    pieces = {key: [stored.pop(name) for name in whole["slices"]] for key, whole in wholes.items()}
    arrays = {id(piece) for own in pieces.values() for piece in own if isinstance(piece, np.ndarray)}
    if len(arrays) < sum(map(len, pieces.values())):
        raise ValueError("a piece is no array of its own")
    for key, whole in wholes.items():
        stored[key] = np.concatenate(pieces.pop(key)).reshape(whole["OriginShape"])


def _explain(head: bytes, reason: str) -> str:
    if head.startswith(pickle.PROTO):
        return reason
    if head.startswith(bytes(4)):
        return "it holds an exported model's weights, without their names; open the model with jit.load or load_model"
    if head.startswith(b"PK") and b"data.pkl" in head:
        return "it is a PyTorch checkpoint; convert it to safetensors first"
    return explain_bad_file(head, reason)


def _is_named_array(node: Any) -> bool:
    return type(node) is tuple and len(node) == 2 and isinstance(node[0], str) and isinstance(node[1], np.ndarray)


def _as_tensor(array: NDArray[Any], name: str | None) -> Any:
    if array.dtype not in _TENSOR_DTYPES:
        return array
    tensor = moved(adopt(array), current_device())
    if name is not None:
        tensor.name = name
    return tensor
