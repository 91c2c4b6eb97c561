"""Learns, while a function is traced, what its own code does not show: computed names, and which other code runs."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from types import CodeType, FrameType
from typing import NamedTuple

from newir.jit.authors import CALLERS, is_library, is_steady, package_of
from newir.jit.computed_names import BY_NAME, WHOLESALE, hearing_names, names_within_reach
from newir.jit.python_state import Lead, PythonState
from newir.jit.slots import Slot
from newir_core.ir.origin import OUR_PACKAGES


class _Traits(NamedTuple):
    code: CodeType  # keeps its id taken
    is_steady: bool
    uses_names: bool
    opens_objects: bool
    is_method: bool


def _is_users(frame: FrameType) -> bool:
    return not (is_steady(frame.f_globals) or is_library(frame.f_code.co_filename))


def _runs_for_user(frame: FrameType | None) -> bool:
    """Not for an import, nor for newir's own ends."""
    has_user = False
    while frame is not None and not frame.f_code.co_filename.startswith("<frozen importlib"):
        if package_of(frame.f_globals) in OUR_PACKAGES:
            return has_user or frame.f_globals["__name__"].startswith(CALLERS)
        has_user, frame = has_user or _is_users(frame), frame.f_back
    return False


class RunningCode:
    """A state that is `followed` takes in each of the user's leads before the code can change what that leads to.

    What only installed libraries lead to is kept apart, since most of what changes there is a cache.
    """

    def __init__(self, roots: Sequence[object]) -> None:
        self._roots = roots
        self._users_leads: list[Lead] = []
        self._all_leads: list[Lead] = []
        self._learned: set[tuple[str | int | Slot, bool]] = set()
        self._traits: dict[int, _Traits] = {}
        self._followed: list[PythonState] = []
        self._hearing: ExitStack | None = None
        self._is_busy = False
        self._libraries: PythonState | None = None

    def users_state(self, roots: Iterable[object] | None = None) -> PythonState:
        return PythonState(self._roots if roots is None else roots, self._users_leads)

    def whole_state(self, assigned: Collection[Slot]) -> PythonState:
        return PythonState(self._roots, self._all_leads, assigned)

    @contextmanager
    def following(self, state: PythonState) -> Iterator[PythonState]:
        self._followed.append(state)
        try:
            yield state
        finally:
            self._followed.remove(state)

    def stop(self) -> None:
        if self._hearing is not None:
            self._hearing.close()
        self._hearing, self._traits = None, {}

    def take_libraries_changes(self) -> list[str]:
        state, self._libraries = self._libraries, None
        return state.changes() if state else []

    def is_foreign(self, frame: FrameType) -> bool:
        """Whether it runs the user's or an installed library's code, for the user."""
        traits = self._traits.get(id(frame.f_code))
        return traits is not None and not traits.is_steady and _runs_for_user(frame)

    def see(self, frame: FrameType, is_entered: bool) -> None:
        """Call it as a frame that is not newir's is entered, and as it is left."""
        code = frame.f_code
        traits = self._traits.get(id(code)) or self._note_traits(frame)
        if traits.uses_names and is_entered and self._hearing is None and _runs_for_user(frame):
            self._hearing = ExitStack()
            self._hearing.enter_context(hearing_names(self._hear))
        if traits.is_steady and traits.is_method and is_entered and not self._is_busy:
            self._see_method(frame)
        if traits.is_steady or self._is_busy:
            return
        is_users = _is_users(frame)
        if ((id(code), is_users) not in self._learned or traits.opens_objects) and _runs_for_user(frame):
            names = sorted(names_within_reach(frame)) if traits.opens_objects else []
            self._learn([(code, frame.f_globals), *names], is_users)

    def _see_method(self, frame: FrameType) -> None:
        """The standard library, NumPy and SciPy name the attributes of their own objects, which the user may hold."""
        if not _runs_for_user(frame):
            return
        owner, states = frame.f_locals.get("self"), filter(None, [*self._followed, self._libraries])
        if any(state.reaches(owner) for state in states) and type(held := getattr(owner, "__dict__", None)) is dict:
            self._learn([Slot(owner, held, name) for name in frame.f_code.co_names if name in held], False)

    def _note_traits(self, frame: FrameType) -> _Traits:
        code, names = frame.f_code, set(frame.f_code.co_names)
        by_name, is_method = bool(names & BY_NAME.keys()), code.co_varnames[:1] == ("self",)
        traits = _Traits(code, is_steady(frame.f_globals), by_name, bool(names & WHOLESALE), is_method)
        return self._traits.setdefault(id(code), traits)

    def _hear(self, frame: FrameType, name: str) -> None:
        is_ours = package_of(frame.f_globals) in OUR_PACKAGES
        if not (is_ours or self._is_busy or name.startswith("__")) and _runs_for_user(frame):
            self._learn([name], _is_users(frame))

    def _learn(self, leads: Iterable[Lead], is_users: bool) -> None:
        new = {(id(lead[0]) if isinstance(lead, tuple) else lead, is_users): lead for lead in leads}
        new = {key: lead for key, lead in new.items() if key not in self._learned}
        self._learned.update(new)
        self._all_leads += new.values()
        self._users_leads += new.values() if is_users else ()
        self._is_busy = True  # looking at an object may run its code
        try:
            if new and not is_users and self._libraries is None:
                self._libraries = PythonState(self._roots, self._all_leads)
            for state in filter(None, [*self._followed, self._libraries]):
                state.catch_up()
        finally:
            self._is_busy = False
