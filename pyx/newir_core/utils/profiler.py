"""Times spans of work: loading, passes, code generation and kernels."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, Self


@dataclass(slots=True)
class Event:
    """It is made when the work ends. A step of a plan has a `site`: the plan's spec, its number and the sizes."""

    category: str
    name: str
    seconds: float
    site: tuple[Any, int, list[int]] | None = field(repr=False)
    end: float = field(repr=False)

    @classmethod
    def since(cls, start: float, category: str, name: str) -> Self:
        """Work that ends now. A second reading of the clock could move its start past that of an event inside it."""
        end = perf_counter()
        return cls(category, name, end - start, None, end)

    @property
    def start(self) -> float:
        return self.end - self.seconds


class Profile:
    """The events of one `profile()` block. Printing it gives a table, slowest first."""

    def __init__(self) -> None:
        self.events: list[Event] = []

    def __repr__(self) -> str:
        times = defaultdict(list)
        for event in self.events:
            times[event.category, event.name].append(event.seconds)
        rows = [
            f"{1e3 * sum(seconds):10.3f} {len(seconds):6}  {category:8} {name}"
            for (category, name), seconds in sorted(times.items(), key=lambda item: -sum(item[1]))
        ]
        return "\n".join([f"{'ms':>10} {'calls':>6}  {'what':8} name", *rows])


ACTIVE: ContextVar[Profile | None] = ContextVar("newir_profile", default=None)
active_profile = ACTIVE.get


@contextmanager
def profile() -> Iterator[Profile]:
    """Record what this thread or task does inside the block. A profile around it gets the events too."""
    outer, recording = active_profile(), Profile()
    token = ACTIVE.set(recording)
    try:
        yield recording
    finally:
        ACTIVE.reset(token)
        if outer is not None:
            outer.events += recording.events


@contextmanager
def span(category: str, name: str) -> Iterator[None]:
    """Time the block, if a profile is being recorded."""
    start = perf_counter()
    yield
    if recording := active_profile():
        recording.events.append(Event.since(start, category, name))
