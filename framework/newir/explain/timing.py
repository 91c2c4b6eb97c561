"""Ties a profile's events to the ops of a program."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from math import inf
from time import perf_counter
from typing import Any, NamedTuple

from newir.explain.case import Case, share_parameters
from newir.explain.compilation import Compilation
from newir.explain.dispatches import Dispatches
from newir.explain.kernels import Kernel
from newir.profiler import Profiler
from newir.static.call import Call
from newir.static.executable import VARIANTS
from newir_core.ir import Operation, Program
from newir_core.utils.profiler import Event, Profile, profile
from newir_core.utils.progress import tracked

_MAX_RUNS, _MAX_SECONDS = 10, 0.5
_PREPARING = "load", "pass", "compile"


class Timing(NamedTuple):
    """By an event's id, `links` has the ops of the case that it spent its time on, the main one first, and `inner`
    the seconds of a branch or a loop that went to the kernels inside it.
    """

    profile: Profile
    case: Case
    links: Mapping[int, Sequence[Operation]]
    inner: Mapping[int, float]

    def ops_of(self, events: Iterable[Any]) -> list[Operation]:
        return list(dict.fromkeys(op for event in events for op in self.links.get(id(event), ())))

    @property
    def heat(self) -> dict[Operation, float]:
        """Seconds by op. A fused kernel's go to its main op, and a loop has only those outside its kernels."""
        seconds: defaultdict[Operation, float] = defaultdict(float)
        for event in self.profile.events:
            for op in self.links.get(id(event), ())[:1]:
                seconds[op] += max(event.seconds - self.inner.get(id(event), 0), 0)
        return dict(seconds)


class _Linker:
    """Finds the kernel of each event."""

    def __init__(self, kernels: Sequence[Kernel]) -> None:
        self._plans: defaultdict[tuple[Kernel | None, int], list[Kernel]] = defaultdict(list)
        for kernel in kernels:
            self._plans[kernel.within, kernel.region].append(kernel)
        self.links: dict[int, Sequence[Operation]] = {}
        self.inner: dict[int, float] = {}

    def link(self, runs: Sequence[tuple[Event, list[Event]]], within: Kernel | None = None, region: int = 0) -> None:
        """For the events of one program, each with those inside it. On a GPU a step on the host has no site, but
        each run has them all, in order.
        """
        kernels, by_plan = self._plans[within, region], dict[int, list[Kernel | None]]()
        hosts = cycle(kernel for kernel in kernels if kernel.is_host)
        for event, inside in runs:
            if event.site and _plan_of(event) not in by_plan:
                by_plan[_plan_of(event)] = _by_step(event.site[0].steps, kernels)
            if event.site:
                kernel = by_plan[_plan_of(event)][event.site[1]]
            else:
                kernel = next(hosts, None) if event.category == "host" else None
            if kernel is not None:
                self.links[id(event)] = kernel.sources
                self._link_inside(event, _nested(inside), kernel)

    def _link_inside(self, event: Event, runs: list[tuple[Event, list[Event]]], step: Kernel) -> None:
        texts, region = step.op.attrs.get("programs", ()), 0
        by_region = defaultdict(list)
        for run in runs:
            variant = VARIANTS.get(_plan_of(run[0]))
            text = variant and getattr(variant.source.func, "text", None)  # type: ignore[attr-defined]
            region = texts.index(text) if text in texts else region
            by_region[region].append(run)
        for region, own in by_region.items():
            self.link(own, step, region)
        self.inner[id(event)] = sum(x.seconds for x, _ in runs if id(x) in self.links)


def _by_step(steps: Sequence[Any], kernels: Sequence[Kernel]) -> list[Kernel | None]:
    """A plan's steps come in the order of the kernels, with others between them."""
    waiting: defaultdict[str, deque[Kernel]] = defaultdict(deque)
    for kernel in kernels:
        waiting[kernel.name].append(kernel)
    names = [step.label.partition("(")[0].partition(" ")[0] for step in steps]
    return [waiting[name].popleft() if waiting[name] else None for name in names]


def _nested(events: Sequence[Event]) -> list[tuple[Event, list[Event]]]:
    """The outermost, each with those inside it. The event of a branch or a loop comes after those of its regions."""
    runs: list[tuple[Event, list[Event]]] = []
    limit = inf
    for event in reversed(events):
        if event.end <= limit:
            runs.append((event, []))
            limit = event.start if event.category == "host" else limit
        else:
            runs[-1][1].append(event)
    return [(event, inside[::-1]) for event, inside in reversed(runs)]


def _timing(recording: Profile, compilation: Compilation, runs: list[tuple[Event, list[Event]]]) -> Timing:
    linker = _Linker(compilation.kernels)
    linker.link(runs)
    return Timing(recording, compilation.case, linker.links, linker.inner)


def _plan_of(event: Event) -> int:
    return id(event.site[0]) if event.site else 0


def time_kernels(compilation: Compilation) -> Timing:
    """Compile the case as the executor would, and run it up to ten times after one run to warm up."""
    run = compilation.case.runner()
    with profile() as first:
        run()
    with profile() as recording:
        recording.events += [event for event in first.events if event.category in _PREPARING]
        deadline = perf_counter() + _MAX_SECONDS
        for _ in tracked(range(_MAX_RUNS), "run", _MAX_RUNS):
            run()
            if perf_counter() > deadline:
                break
    return _timing(recording, compilation, _nested(recording.events))


def timing_of(recording: object) -> Timing | None:
    """What a profile, a `Profiler`, or dispatches recorded inside a profile have measured. Other things have None.

    Its case is the program that took most of the time: one that was compiled, or the eager ops.
    """
    dispatches = recording if isinstance(recording, Dispatches) else None
    recording = recording.profile if isinstance(recording, Profiler | Dispatches) else recording
    return _trace_back(recording, dispatches) if isinstance(recording, Profile) else None


def _trace_back(recording: Profile, dispatches: Dispatches | None) -> Timing:
    eager = {id(event): [op] for op, events in (dispatches.events if dispatches else {}).items() for event in events}
    seconds = Counter[int]()
    runs = _nested(recording.events)
    for event, _ in runs:
        if id(event) in eager or VARIANTS.get(_plan_of(event)):
            seconds[0 if id(event) in eager else _plan_of(event)] += round(1e9 * event.seconds)
    plan = max(seconds, key=seconds.__getitem__, default=0)
    if (variant := VARIANTS.get(plan)) is None:
        return Timing(recording, Case(dispatches or Program()), eager, {})
    device = str(variant._device or "cpu")
    if isinstance(call := variant.source.func.__self__, Call):  # type: ignore[attr-defined]
        case = Case(call._program, None, call._fetches[: len(call._fetches) - len(call._stored)], device)
    else:
        case = Case(variant.source(), device=device)
        share_parameters(variant._parameters, case.program)
    return _timing(recording, Compilation(case), [run for run in runs if _plan_of(run[0]) == plan])
