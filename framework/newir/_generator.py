"""The source of keys for random ops. Its state is a tensor, so programs advance it just as eager code does."""

import operator
import os
from collections.abc import Sequence
from threading import Lock
from typing import Any, SupportsIndex

from newir.device.places import device_for
from newir.ops.creation import full
from newir.ops.random import advance_key
from newir_core.dispatch.state import eagerly, update
from newir_core.dispatch.tensor import scalar
from newir_core.dispatch.tracer import current_trace
from newir_core.ir.types import int64
from newir_core.utils.errors import ArgumentError, DTypeError, enforce

# Two threads must not take one key, and a forked child must not inherit the lock held.
_drawing = Lock()
os.register_at_fork(before=_drawing.acquire, after_in_parent=_drawing.release, after_in_child=_drawing.release)


def as_state(number: SupportsIndex) -> int:
    """The low 64 bits, as int64 holds them."""
    enforce(hasattr(number, "__index__"), DTypeError, "a seed or a state is an integer, not {!r}", number)
    return (operator.index(number) + 2**63) % 2**64 - 2**63


class Generator:
    """A stream of random keys. A new one starts from a seed that the operating system gives."""

    def __init__(self, device: object = None) -> None:
        device_for(device)  # one stream serves every device
        self._seed = int.from_bytes(os.urandom(7), "little")
        self._state = scalar(self._seed, int64, is_placeless=True)
        self._state._name = "generator_state"

    def manual_seed(self, seed: SupportsIndex) -> "Generator":
        """Start the stream that belongs to this seed."""
        self.set_state(seed)
        self._seed = operator.index(seed)
        return self

    def initial_seed(self) -> int:
        """The seed that the stream started from."""
        return self._seed

    def get_state(self) -> int:
        """Where the stream is now."""
        return int(self._state)

    def set_state(self, state: SupportsIndex) -> None:
        """Go on from where `get_state` said. Under `to_static` each call does so, and otherwise it happens at once."""
        trace = current_trace()
        if trace is not None and not trace.gives_values:
            update(self._state, full((), as_state(state), int64))
            return
        with eagerly():
            update(self._state, scalar(as_state(state), int64))


_default = Generator()
# A program holds it as the parameter of this name, which a loaded one follows again.
STATE_NAME, STATE = "random_state", _default._state
STATE._name = STATE_NAME


def next_key(generator: Generator | None = None) -> Any:
    """A key that has not been used yet. In a program, it is a new one for each run."""
    state = (generator or _default)._state
    with _drawing:
        key = advance_key(state)
        update(state, key)
    return key


def seed(seed: SupportsIndex) -> Generator:
    """Make the random draws from here on repeatable."""
    return _default.manual_seed(seed)


def get_rng_state(device: object = None) -> list[int]:
    """The state of the generator, in a list with one entry for each device."""
    device_for(device)  # one stream serves every device
    return [_default.get_state()]


def set_rng_state(state_list: Sequence[int], device: object = None) -> None:
    """Repeat the draws that followed `get_rng_state`."""
    device_for(device)  # one stream serves every device
    is_one_state = isinstance(state_list, list | tuple) and len(state_list) == 1
    enforce(is_one_state, ArgumentError, "it needs the list that get_rng_state gave, not {!r}", state_list)
    _default.set_state(state_list[0])


def get_cuda_rng_state() -> list[int]:
    """The states of the GPUs' generators. None has one of its own: `get_rng_state` covers them."""
    return []


def set_cuda_rng_state(state_list: Sequence[int]) -> None:
    """Restore what `get_cuda_rng_state` gave."""
    enforce(not state_list, ArgumentError, "no GPU has a generator, but {} states were given", len(state_list))
