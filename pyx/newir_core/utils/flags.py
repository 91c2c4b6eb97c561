"""Process-wide settings. Each starts from the environment variable of its name."""

import os
from collections.abc import Iterable, Mapping

from newir_core.utils.errors import ArgumentError, enforce

_SPELLINGS = {"1": True, "true": True, "on": True, "yes": True, "0": False, "false": False, "off": False, "no": False}
_flags: dict[str, "Flag"] = {}
changes = 0  # tells a cache that what it holds may have been compiled under other settings


class Flag:
    """A named switch. Making one registers it with `get_flags` and `set_flags`."""

    def __init__(self, name: str, default: bool) -> None:
        self.name = name
        self.value = self.parse(os.environ.get(name) or default)
        _flags[name] = self

    def parse(self, setting: object) -> bool:
        text = str(setting).strip().lower()
        enforce(text in _SPELLINGS, ArgumentError, "{} must be true or false, not {!r}", self.name, setting)
        return _SPELLINGS[text]


def _find(name: str) -> Flag:
    enforce(name in _flags, ArgumentError, "there is no flag {!r}; the flags are {}", name, ", ".join(_flags))
    return _flags[name]


def get_flags(flags: str | Iterable[str]) -> dict[str, bool]:
    """The values of the named flags."""
    return {name: _find(name).value for name in ([flags] if isinstance(flags, str) else flags)}


def set_flags(flags: Mapping[str, object]) -> None:
    """Set flags by name. If one name or value is wrong, none is set."""
    global changes
    for name, value in {name: _find(name).parse(setting) for name, setting in flags.items()}.items():
        changes += _flags[name].value != value
        _flags[name].value = value
