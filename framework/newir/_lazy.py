"""Members of a package that are imported when they are first asked for."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any


class Members:
    """`modules` names submodules, and `names` has the others by their modules. Spaces separate the names."""

    def __init__(self, namespace: dict[str, Any], modules: str, names: Mapping[str, str]) -> None:
        self._namespace, self._modules = namespace, modules.split()
        self.homes = {name: module for module, text in names.items() for name in text.split()}

    def get(self, name: str) -> Any:
        package = self._namespace["__name__"]
        if name in self._modules:
            return import_module(f"{package}.{name}")
        if name not in self.homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return self._namespace.setdefault(name, getattr(import_module(self.homes[name]), name))

    def all(self) -> list[str]:
        return sorted({*self._namespace, *self._modules, *self.homes})
