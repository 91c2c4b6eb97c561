"""What all learning-rate schedulers share."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from weakref import WeakSet

from newir._checks import number
from newir_core.dispatch.state import eagerly, effect
from newir_core.dispatch.trace import Trace
from newir_core.dispatch.tracer import current_trace
from newir_core.utils.errors import ArgumentError, ModeError, enforce

_traces_that_change_rates: WeakSet[Trace] = WeakSet()


def change_rate(change: Callable[[], object]) -> None:
    """Under `to_static` it is part of each call. In static mode it comes between runs, so it must not wait for one."""
    trace = current_trace()
    if trace is None or trace.gives_values:
        change()
    else:
        _traces_that_change_rates.add(trace)
        effect(change)


def enforce_outside_compiled_function(what: str) -> None:
    trace, message = current_trace(), "{} inside a compiled function would happen only once; do it outside"
    enforce(trace is None or trace.gives_values, ModeError, message, what)


def read_rate(owner: object, attribute: str) -> Any:
    """A function that takes the rate as a Python number must be traced again when it changes."""
    trace = current_trace()
    if trace is not None and not trace.gives_values:
        message = "a compiled function cannot read a learning rate after changing one; read it outside the function"
        enforce(trace not in _traces_that_change_rates, ModeError, message)
        trace.watch(owner, attribute)
    return getattr(owner, attribute)


class LRScheduler:
    """A learning rate that changes at each `step()`. A subclass defines `get_lr`, from `base_lr` and `last_epoch`."""

    def __init__(self, learning_rate: float = 0.1, last_epoch: int = -1, verbose: bool = False) -> None:
        enforce_outside_compiled_function("making a scheduler")
        self.base_lr = self.last_lr = number("learning_rate", learning_rate)
        self.last_epoch, self.verbose = last_epoch, verbose
        with eagerly():
            self.step()

    def __call__(self) -> float:
        """The current rate."""
        return read_rate(self, "last_lr")

    def get_lr(self) -> float:
        """The rate for `last_epoch`."""
        raise NotImplementedError(f"{type(self).__name__} must define get_lr")

    def step(self, epoch: Any = None) -> None:
        """Go on by one epoch, or to the given one. In a compiled function, that happens at every call."""
        change_rate(partial(self._advance, epoch))

    def _advance(self, epoch: Any) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        # A rate that builds on the one before needs another formula after a jump.
        rate = self.get_lr if epoch is None else getattr(self, "_get_closed_form_lr", self.get_lr)
        with eagerly():
            self._set_rate(rate())

    def _set_rate(self, rate: float) -> None:
        self.last_lr = rate
        if self.verbose:
            print(f"{type(self).__name__}: the learning rate is {rate} from epoch {self.last_epoch}")

    def state_keys(self) -> None:
        """Set `keys` to the attributes that `state_dict` holds. A subclass with more state overrides this."""
        self.keys = ["last_epoch", "last_lr"]

    def state_dict(self) -> dict[str, Any]:
        """What is needed to go on from here."""
        self.state_keys()
        return {key: getattr(self, key) for key in self.keys if hasattr(self, key)}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Go on from a saved state."""
        enforce_outside_compiled_function("loading a scheduler's state")
        self._enforce_has(state_dict)
        for key in self.keys:
            setattr(self, key, state_dict[key])

    def set_dict(self, state_dict: Mapping[str, Any]) -> None:
        """An older name for `set_state_dict`."""
        self.set_state_dict(state_dict)

    def _enforce_has(self, state_dict: Mapping[str, Any], *more: str) -> None:
        self.state_keys()
        missing = [key for key in [*self.keys, *more] if key not in state_dict]
        message = "the state lacks {}; was it saved from a {}?"
        enforce(not missing, ArgumentError, message, missing, type(self).__name__)
