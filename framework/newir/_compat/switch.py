"""Answers `import torch`. It hooks the statement, since `sys.modules` could not give two packages different answers."""

import builtins
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from newir._compat import functional, layers
from newir._compat.attention import MultiheadAttention
from newir.nn.functional import relu
from newir_core.utils.errors import ArgumentError, DTypeError, enforce

_IN_PYTORCHS_WAY: dict[str, dict[str, Any]] = {
    "torch": {"relu": relu},
    "torch.nn": {name: getattr(layers, name) for name in layers.__all__} | {"MultiheadAttention": MultiheadAttention},
    "torch.nn.functional": {name: getattr(functional, name) for name in functional.__all__},
}


class _StandIn(ModuleType):
    def __init__(self, name: str, source: ModuleType) -> None:
        super().__init__(name, source.__doc__)
        own = _IN_PYTORCHS_WAY.get(name, {})
        vars(self).update(own, _source=source, __all__=sorted({*getattr(source, "__all__", ()), *own}))

    def __getattr__(self, name: str) -> Any:
        if name == "__path__":  # Python would run newir's files again under the other name
            raise AttributeError(name)
        member = getattr(self._source, name)
        is_inner = isinstance(member, ModuleType) and member.__name__.startswith("newir.")
        return _stand_in("torch" + member.__name__.removeprefix("newir")) if is_inner else member


@cache
def _stand_in(name: str) -> _StandIn:
    own_name = "newir" + name.removeprefix("torch")
    try:
        return _StandIn(name, import_module(own_name))
    except ModuleNotFoundError as error:
        if not own_name.startswith(error.name or "?"):
            raise
        raise ModuleNotFoundError(f"newir stands in for torch, and has no module for {name}", name=name) from None


def _is_within(module: str, packages: Iterable[str]) -> bool:
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


class _Importer:
    """Takes the place of `__import__`. The modules in `scope`, or with None all, get newir."""

    def __init__(self) -> None:
        self.original = builtins.__import__
        self.scope: set[str] | None = set()
        self.blocked = {"torch"}

    def __call__(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> Any:
        # C code, such as pickle's, passes a list, and then looks the module up in sys.modules.
        is_statement = level == 0 and not isinstance(fromlist, list)
        if is_statement and name.partition(".")[0] == "torch" and self._serves((globals or {}).get("__name__", "")):
            innermost = _stand_in(name)
            return innermost if fromlist else _stand_in("torch")
        return self.original(name, globals, locals, fromlist or (), level)

    def _serves(self, module: str) -> bool:
        return not _is_within(module, self.blocked) and (self.scope is None or _is_within(module, self.scope))


_active: list[_Importer] = []


def _module_names(given: str | Iterable[str]) -> set[str]:
    names = set(given) if isinstance(given, Iterable) and not isinstance(given, str) else {given}
    enforce(all(isinstance(name, str) for name in names), DTypeError, "it needs names of modules, not {!r}", given)
    return names


def enable_compat(
    *,
    scope: str | Iterable[str] | None = None,
    blocked_modules: str | Iterable[str] | None = None,
    backend: str = "torch",
    silent: bool = False,
) -> None:
    """From now on `import torch` gives newir: in the packages of `scope` or else in all, but for `blocked_modules`.

    Further calls add to both. Unless it is `silent`, one warns if it mixes a scope with none.
    """
    enforce(backend == "torch", ArgumentError, "the only backend is 'torch', not {!r}", backend)
    added, blocked = None if scope is None else _module_names(scope), _module_names(blocked_modules or ())
    if not _active:
        _active.append(_Importer())
        vars(builtins)["__import__"] = _active[0]
    elif (added is None) != (_active[0].scope is None) and not silent:
        warnings.warn("enable_compat was called with a scope and without one, so all modules get newir", stacklevel=2)
    importer = _active[0]
    importer.scope = None if added is None or importer.scope is None else importer.scope | added
    importer.blocked |= blocked


def disable_compat() -> None:
    """End `enable_compat`. A module that has already imported newir as torch keeps it."""
    if not _active:
        warnings.warn("enable_compat is not in effect", stacklevel=2)
        return
    importer = _active.pop()
    importer.scope = set()  # a hook that was put over it goes on calling it
    if vars(builtins)["__import__"] is importer:
        vars(builtins)["__import__"] = importer.original
