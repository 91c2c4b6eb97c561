"""Functions that run before and after a layer's `forward`."""

from collections import OrderedDict
from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

from newir.nn.layer.members import Members

_hook_ids = count()


class Hook(NamedTuple):
    function: Callable[..., Any]
    with_kwargs: bool = False
    always_call: bool = False


Hooks = OrderedDict[int, Hook]


class HookRemoveHelper:
    """Adds a hook to a layer, and removes it on request or at the end of a `with`."""

    def __init__(self, layer: Members, hooks: Hooks, hook: Hook, prepend: bool = False) -> None:
        self._layer, self._hooks, self._hook_id = layer, hooks, next(_hook_ids)
        hooks[self._hook_id] = hook
        hooks.move_to_end(self._hook_id, last=not prepend)
        layer._changed()

    def remove(self) -> None:
        if self._hooks.pop(self._hook_id, None) is not None:
            self._layer._changed()

    def __enter__(self) -> "HookRemoveHelper":
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


def call_with_hooks(layer: Members, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """What a hook returns, unless it is None, replaces the inputs or the outputs."""

    def after(hook: Hook) -> Any:
        return hook.function(layer, inputs, *[kwargs][: hook.with_kwargs], outputs)

    outputs, waiting = None, list(layer._forward_post_hooks.values())
    try:
        for hook in list(layer._forward_pre_hooks.values()):
            result = hook.function(layer, inputs, *[kwargs][: hook.with_kwargs])
            if result is not None and hook.with_kwargs:
                inputs, kwargs = result
            elif result is not None:
                inputs = result if isinstance(result, tuple) else (result,)
        outputs = layer.forward(*inputs, **kwargs)
        while waiting:
            if (result := after(waiting.pop(0))) is not None:
                outputs = result
        return outputs
    finally:
        for hook in waiting:
            if hook.always_call:
                after(hook)
