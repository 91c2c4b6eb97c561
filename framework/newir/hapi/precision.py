"""What a `Model`'s `amp_configs` ask for."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from newir._checks import choice
from newir.amp import GradScaler, auto_cast, decorate
from newir_core.utils.errors import ArgumentError, DTypeError, enforce


def mixed_precision(
    configs: Any, network: Any, optimizer: Any
) -> tuple[Callable[[], AbstractContextManager[None]], GradScaler | None]:
    """The block for forward passes, and any scaler. `configs` is a level, or a dict of arguments for both."""
    settings: Any = {"level": configs} if isinstance(configs, str) else configs or {"level": "O0"}
    enforce(isinstance(settings, Mapping), DTypeError, "amp_configs must be a level or a dict, not {!r}", configs)
    casts, scales = (
        {name: settings[name] for name in inspect.signature(taker).parameters if name in settings}
        for taker in (auto_cast, GradScaler)
    )
    unknown = sorted(settings.keys() - casts.keys() - scales.keys())
    enforce(not unknown, ArgumentError, "amp_configs has {}, which neither auto_cast nor GradScaler takes", unknown)
    level = choice("the level", settings.get("level", "O1"), "O0", "O1", "O2")
    if level == "O0":
        return nullcontext, None
    scaler = GradScaler(**scales)
    decorate(network, optimizer, level, settings.get("dtype", "float16"))
    return partial(auto_cast, **casts), scaler
