"""Runs static programs, new or legacy."""

from collections.abc import Mapping, Sequence
from typing import Any

from newir.device.places import Place, device_for, target_for
from newir.formats.legacy import LegacyProgram
from newir.static.call import Call
from newir.static.feeds import find_fetches, latest
from newir.static.legacy_programs import LegacyPrograms
from newir.static.lod import LoDTensor
from newir.static.program import default_main_program
from newir_core.dispatch.tensor import adopt
from newir_core.ir import Program
from newir_core.ir.operand import Operand
from newir_core.runtime.pool import thread_count
from newir_core.utils.errors import DTypeError, ModeError, enforce
from newir_core.utils.flags import Flag
from newir_core.utils.lru import LruCache

TRANSLATE_LEGACY = Flag("FLAGS_enable_new_ir_in_executor", True)
_MAX_CACHED = 32


def _as_tensors(result: Any) -> Any:
    if isinstance(result, list):
        return list(map(_as_tensors, result))
    return result if isinstance(result, LoDTensor) else adopt(result)


class Executor:
    """Compiles a program once for each set of feeds and fetches, and runs it."""

    def __init__(self, place: Place | str | None = None) -> None:
        self._device, self._threads = device_for(place), thread_count()
        self._calls: LruCache[Call] = LruCache(_MAX_CACHED)
        self._legacy = LegacyPrograms()

    def run(
        self,
        program: Program | LegacyProgram | None = None,
        feed: Mapping[str, Any] | None = None,
        fetch_list: Sequence[Operand | str] | Operand | str | None = None,
        *,
        return_numpy: bool = True,
    ) -> list[Any]:
        """The fetched values, or without a list the program's own outputs. Any named variable can be fed or fetched.

        What the program writes into parameters and other captured tensors, such as an optimizer's step, is kept.
        """
        feed = {} if feed is None else feed
        enforce(isinstance(feed, Mapping), DTypeError, "the feed must be a dict by name, not {}", type(feed).__name__)
        fetches = [fetch_list] if isinstance(fetch_list, Operand | str) else list(fetch_list or ())
        new = self._as_new_program(default_main_program() if program is None else program, feed, fetches)
        wanted = tuple(latest(new, x) for x in fetches)
        target = target_for(self._device)  # it follows the flags
        key = new, new.version, frozenset(feed), wanted, target

        def prepare() -> Call:
            return Call(new, sorted(feed), find_fetches(new, wanted), target, self._device, allows_arrays=True)

        results = self._calls.get(key, prepare).run(feed, self._threads, to_host=return_numpy)
        return results if return_numpy else list(map(_as_tensors, results))

    def _as_new_program(
        self, program: Program | LegacyProgram, feed: Mapping[str, Any], fetches: Sequence[object]
    ) -> Program:
        if isinstance(program, Program):
            return program
        enforce(isinstance(program, LegacyProgram), DTypeError, "it runs a Program, not {}", type(program).__name__)
        if not TRANSLATE_LEGACY.value:
            raise ModeError(
                f"this is a legacy program, and {TRANSLATE_LEGACY.name} is off; "
                "run newir.pir.translate_to_pir(program) instead, or turn the flag on"
            )
        return self._legacy.prepare(program, feed, fetches)
