"""Translates a legacy program: imports it, transcribes its ops, and stores the variables that outlive a run."""

from collections.abc import Mapping, Set
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from newir._generator import STATE, STATE_NAME
from newir.formats.legacy import LegacyProgram, names_in, walk
from newir.ops.creation import assign
from newir.ops.effects import reset_effect_state
from newir.ops.io import DATA, FETCH
from newir.ops.record import remembering_types
from newir.translator.array_lods import TWIN, with_array_lods
from newir.translator.arrays import is_array, with_lods
from newir.translator.backward_functions import drop_backward_functions
from newir.translator.block_translator import BlockTranslator
from newir.translator.hidden_state import with_hidden_state
from newir.translator.importer import Importer
from newir.translator.lod import remembering_lods
from newir.translator.pylayers import with_pylayers_inlined
from newir.translator.report import Report
from newir.translator.sparse import is_sparse
from newir_core.ir import PARAMETER, STORE, Builder, Operation, Program, Scope, Value, current_builder, tensor_type
from newir_core.ir.types import int64
from newir_core.utils.collector import collector_paused
from newir_core.utils.errors import DTypeError, Error, enforce
from newir_core.utils.profiler import span


class Translation(NamedTuple):
    """`built_in` has the feeds and weights that became attributes, so that the program is right only for them.

    `writes` has the variables that the op at each position wrote, outside of branches and loops.
    `shapes` has those that were taken from the given weights.
    """

    program: Program
    report: Report
    built_in: dict[str, NDArray[Any]]
    writes: Mapping[int, Mapping[str, Value | None]]
    shapes: Mapping[str, tuple[int, ...]]

    def holds_for(self, given: Mapping[str, Any]) -> bool:
        has_values = all(name in given and np.array_equal(given[name], x) for name, x in self.built_in.items())
        return has_values and all(np.shape(given.get(name, 0)) == shape for name, shape in self.shapes.items())


def _shapeless_weights(legacy: LegacyProgram) -> set[str]:
    """One that is only copied may be declared without its shape, as in a moving average's `restore_program`."""
    copied = {name for op in legacy.ops if op.type == "assign" for name in names_in(op.inputs)}
    copied -= {name for op in walk(legacy.ops) if op.type != "assign" for name in names_in(op.inputs)}
    return {name for name in copied if (x := legacy.variables.get(name)) and x.is_weight and not x.shape}


@collector_paused()
def translate(
    legacy: LegacyProgram,
    weights: Mapping[str, NDArray[Any]] | None = None,
    given: Mapping[str, Any] | None = None,
    fetched: Set[str] = frozenset(),
) -> Translation:
    """Ops that cannot be translated stay in the program as `legacy.*` ops, and the report lists them.

    An op's axes or sizes may be an input or a weight. They are built in if `weights` or `given` has them.
    Of the tensor arrays, only the program's outputs and those in `fetched` can be fetched afterwards.
    """
    outputs = (name for op in legacy.ops if op.type == "fetch" for name in names_in(op.inputs))
    fetched = legacy._arrays_among([*fetched, *outputs])
    legacy = with_hidden_state(with_array_lods(with_pylayers_inlined(legacy), fetched))
    shapes = {name: np.shape((given or {}).get(name, 0)) for name in _shapeless_weights(legacy)}
    legacy = copy(legacy)
    legacy.variables = legacy.variables | {name: replace(legacy.variables[name], shape=x) for name, x in shapes.items()}
    importer = Importer(legacy, weights or {})
    program, built_in = importer.program, dict[str, NDArray[Any]]()
    with span("load", "import"):
        try:
            importer.run(legacy.ops)
        except Error as error:
            error.origin = error.origin or importer.origin
            raise
    reset_effect_state(program)

    def numbers_in(op: Operation) -> list[Any] | None:
        name = op.attr("name") if op.name in (DATA, PARAMETER) else None
        if name is None or (op.name == PARAMETER and name in importer.written):
            return None
        array = np.array((given or weights or {}).get(name))
        if array.dtype.kind not in "biuf" or array.shape != op.result().dims:
            return None
        built_in[name] = array
        return list(array.ravel().tolist())

    def random_state() -> Value:
        program.parameters.follow(STATE_NAME, STATE)
        return current_builder().create(PARAMETER, (), {"name": STATE_NAME}, [tensor_type((), int64)]).result()

    translator = BlockTranslator(legacy, importer, numbers_in, random_state)
    with remembering_types(program), remembering_lods():
        translator.run()
    drop_backward_functions(program.body)
    _add_stores(translator)
    dropped = _drop_handles(program, {_fetchable(translator, name) for name in sorted(fetched)})
    for written in translator.writes.values():
        written.update({name: None for name, x in written.items() if x in dropped})
    gaps = sorted({gap.position: gap for gap in reversed(translator.gaps)}.values(), key=lambda gap: gap.position)
    return Translation(program, Report(gaps), built_in, translator.writes, shapes)


def translate_to_pir(program: LegacyProgram) -> Program:
    """The pd_op form of a legacy program. If some ops cannot be translated, the error lists them all."""
    enforce(isinstance(program, LegacyProgram), DTypeError, "it needs a legacy program, not {}", type(program).__name__)
    translation = translate(program)
    translation.report.raise_if_incomplete()
    return translation.program


def _original(value: Value) -> Value:
    while value.defining_op and value.defining_op.name == assign.ir_name:
        value = value.defining_op.operand(0)
    return value


def _add_stores(translator: BlockTranslator) -> None:
    """A saved model, which has fetches, runs alone. So it need not keep what it writes and never reads."""
    importer = translator.importer
    program = importer.program
    read = {op.attr("name"): op.result() for op in program.ops if op.name == PARAMETER}
    runs_alone = any(op.name == FETCH for op in program.ops)
    stored = {name: value for name, value in translator.final.items() if importer.variable(name).is_weight}
    for name, value in (stored | {STATE_NAME: translator.key}).items():
        if value is None or value.defining_op is None or _original(value) is read.get(name):
            continue
        if not runs_alone or (name in read and read[name].use_count):
            Builder(program.body, origin=value.defining_op.origin).create(STORE, [value], {"name": name})


def _fetchable(translator: BlockTranslator, name: str) -> Value | None:
    """The array under its name, with its elements' LoDs if it has a twin."""
    array, twin = translator.final.get(name), translator.final.get(name + TWIN)
    if array is None or not is_array(array):
        return None
    if twin is not None and is_array(twin):
        body, fetches = translator.importer.program.body, [op for op in array.users if op.name == FETCH]
        with Scope(Builder(body, before=next((op for op in body.ops if op.name == FETCH), None))):
            array.name, array = None, with_lods(array, twin)
        for op in fetches:
            op.set_operand(0, array)
    array.name = name
    return array


def _drop_handles(program: Program, kept: Set[Value | None]) -> set[Value]:
    """What is left of a sparse tensor, or of an array that is not fetched, is the tensors that hold it."""
    dropped = set()
    for op in reversed(program.ops):
        is_handle = op.results and (is_array(op.result()) or is_sparse(op.result()))
        if is_handle and not op.result().use_count and op.result() not in kept:
            dropped.add(op.result())
            op.erase()
    return dropped
