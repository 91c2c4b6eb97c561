"""The program that folds and packs a plan's constants: running it, and its form in the cache."""

from collections.abc import Mapping
from math import prod
from typing import Any

from newir_cinn import prim
from newir_cinn.planner import decode_setting
from newir_cinn.prim.interpreter import interpret
from newir_core.ir import Builder, DType, Program, Value, as_dtype, tensor_type
from newir_core.runtime.plan import aligned_bytes

_ALIGNMENT = 64


def constants_in_one_block(setup: Program, parameters: Mapping[str, prim.Array]) -> list[prim.Array]:
    """Side by side, so that the system can give them huge pages. Each moves there as soon as it is computed."""
    values = setup.ops[-1].operands
    sizes = [prod(x.shape) * x.dtype.itemsize for x in values]
    rooms = [-(-size // _ALIGNMENT) * _ALIGNMENT for size in sizes]
    block, homes = aligned_bytes(sum(rooms)), {}
    for value, size, room in zip(values, sizes, rooms, strict=True):
        homes[value], block = block[:size].view(value.dtype.dtype).reshape(value.shape), block[room:]
    return interpret(setup, [], parameters, homes)


def _encode(setting: object) -> object:
    if isinstance(setting, tuple):
        return [*map(_encode, setting)]
    return {"dtype": setting.name} if isinstance(setting, DType) else setting


def setup_to_json(setup: Program) -> list[Any]:
    """It has no unknown sizes. IR text would take several times as long to read."""
    numbers = {result: number for number, result in enumerate(x for op in setup.ops for x in op.results)}
    return [
        (
            op.name,
            [numbers[x] for x in op.operands],
            {name: _encode(setting) for name, setting in op.attrs.items()},
            [(x.shape, x.dtype.name) for x in op.results],
        )
        for op in setup.ops
    ]


def setup_from_json(ops: list[Any]) -> Program:
    setup, values = Program(), list[Value]()
    create = Builder(setup.body).create
    for name, operands, attrs, results in ops:
        settings = {key: decode_setting(setting, ()) for key, setting in attrs.items()}
        types = [tensor_type(shape, as_dtype(dtype)) for shape, dtype in results]
        values += create(name, [values[number] for number in operands], settings, types).results
    return setup
