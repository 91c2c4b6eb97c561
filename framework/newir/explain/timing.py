"""Ties a profile's events to the ops of a program."""

from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from itertools import cycle
from math import inf
from time import perf_counter
from typing import NamedTuple

from newir.explain.case import Case, share_parameters
from newir.explain.compilation import Compilation
from newir.explain.dispatches import Dispatches
from newir.explain.kernels import Kernel
from newir.static.call import Call
from newir.static.executable import VARIANTS
from newir_core.ir import Operation, Program
from newir_core.utils.profiler import Event, Profile, profile

_MAX_RUNS, _MAX_SECONDS = 10, 0.5
_PREPARING = "load", "pass", "compile"


class Timing(NamedTuple):
    """`ops` has, by an event's id, the ops of the case that it spent its time on. The main one is first."""

    profile: Profile
    case: Case
    ops: Mapping[int, Sequence[Operation]]

    @property
    def heat(self) -> dict[Operation, float]:
        """Seconds by op. A fused kernel's go to its main op."""
        seconds: defaultdict[Operation, float] = defaultdict(float)
        for event in self.profile.events:
            for op in self.ops.get(id(event), ())[:1]:
                seconds[op] += event.seconds
        return dict(seconds)


def _link(events: Sequence[Event], kernels: Sequence[Kernel]) -> dict[int, Sequence[Operation]]:
    """For the events of one plan. Its steps come in the order of the kernels, with others between them."""
    waiting: defaultdict[str, deque[Kernel]] = defaultdict(deque)
    for kernel in kernels:
        waiting[kernel.name].append(kernel)
    steps = events[0].site[0].steps if events and events[0].site else []
    names = [step.label.partition("(")[0].partition(" ")[0] for step in steps]
    sources = [waiting[name].popleft().sources if waiting[name] else [] for name in names]
    return {id(event): sources[event.site[1]] for event in events if event.site}


def _link_host_steps(events: Sequence[Event], kernels: Sequence[Kernel]) -> dict[int, Sequence[Operation]]:
    """On a GPU they have no site, but each run has them all, in order."""
    steps = (event for event in events if event.category == "host" and not event.site)
    return {id(event): kernel.sources for event, kernel in zip(steps, cycle(x for x in kernels if x.is_host))}


def _outermost(events: Sequence[Event]) -> list[Event]:
    """Without those inside a branch or a loop, whose own event comes after them."""
    kept, limit = [], inf
    for event in reversed(events):
        if event.end <= limit:
            kept.append(event)
            limit = event.start if event.category == "host" else limit
    return kept[::-1]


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
        for _ in range(_MAX_RUNS):
            run()
            if perf_counter() > deadline:
                break
    events, kernels = _outermost(recording.events), compilation.kernels
    ops = _link([event for event in events if event.site], kernels) | _link_host_steps(events, kernels)
    return Timing(recording, compilation.case, ops)


def trace_back(recording: Profile, dispatches: Dispatches | None = None) -> Timing:
    """Find the program where the profile spent most of its time: one that was compiled, or the eager ops."""
    eager = {id(event): [op] for op, events in (dispatches.events if dispatches else {}).items() for event in events}
    seconds = Counter[int]()
    for event in recording.events:
        if id(event) in eager or _plan_of(event) in VARIANTS:
            seconds[0 if id(event) in eager else _plan_of(event)] += round(1e9 * event.seconds)
    plan = max(seconds, key=seconds.__getitem__, default=0)
    if (variant := VARIANTS.get(plan)) is None:
        return Timing(recording, Case(dispatches.program, dispatches.feed) if dispatches else Case(Program()), eager)
    device = str(variant._device or "cpu")
    if isinstance(call := variant.source.func.__self__, Call):  # type: ignore[attr-defined]
        case = Case(call._program, None, call._fetches[: len(call._fetches) - len(call._stored)], device)
    else:
        case = Case(variant.source(), device=device)
        share_parameters(variant._parameters, case.program)
    events = [event for event in recording.events if _plan_of(event) == plan]
    return Timing(recording, case, _link(events, Compilation(case).kernels))
