"""The legacy programs of one executor: their translations, and the persistable variables that they share."""

from collections import ChainMap, deque
from collections.abc import Iterable, Mapping
from typing import Any

from newir.formats.legacy import LegacyProgram
from newir.translator.translate import Translation, translate
from newir_cinn.prim import Array
from newir_core.ir import PARAMETER, STORE, Program
from newir_core.utils.locks import Lock
from newir_core.utils.lru import LruCache

_MAX_PROGRAMS, _MAX_SETTINGS = 32, 16


class LegacyPrograms:
    """What one program stores, such as a startup program or a training step, the next one finds by name.

    An axis or a shape that is fed is built into the translation, so other values of it are translated anew.
    """

    def __init__(self) -> None:
        self._translations: LruCache[deque[Translation]] = LruCache(_MAX_PROGRAMS)
        self._variables: dict[str, Array] = {}
        self._current: Program | None = None
        self._lock = Lock()

    def prepare(self, legacy: LegacyProgram, feed: Mapping[str, Any], fetches: Iterable[object]) -> Program:
        """The program to run next, with the latest values of its parameters."""
        arrays = legacy._arrays_among(fetches)
        with self._lock.held:
            known = self._translations.get((legacy, arrays), lambda: deque(maxlen=_MAX_SETTINGS))
            given = ChainMap(dict(feed), self._variables)
            translation = next((x for x in known if x.holds_for(given)), None)
            if translation is None or translation.program is not self._current:
                self._take_stored()
                translation = next((x for x in known if x.holds_for(given)), None)
                if translation is None:
                    translation = translate(legacy, given=given, fetched=arrays)
                    translation.report.raise_if_incomplete()
                    known.appendleft(translation)
                self._hand_over(translation.program)
            return translation.program

    def _take_stored(self) -> None:
        if (program := self._current) is not None:
            names = [op.attr("name") for op in program.ops if op.name == STORE]
            stored = [name for name in names if name in program.parameters and name not in program.parameters.tensors]
            self._variables |= {name: program.parameters[name] for name in stored}

    def _hand_over(self, program: Program) -> None:
        """A variable of another type is another program's, which only happens to have the name."""
        self._current = program
        for op in program.ops:
            if op.name in (PARAMETER, STORE) and (array := self._variables.get(op.attr("name"))) is not None:
                name, type = op.attr("name"), (op.results or op.operands)[0].type
                fits = array.shape == type.dims and array.dtype == type.dtype.dtype
                if fits and program.parameters.get(name) is not array:
                    program.parameters.adopt(name, array)
