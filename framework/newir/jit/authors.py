"""Whose code a trace meets: the user's, an installed library's, or code that keeps no state that it must watch."""

import sys
import sysconfig
from collections.abc import Mapping
from types import GetSetDescriptorType, WrapperDescriptorType
from typing import Any

from newir_core.ir.origin import OUR_PACKAGES

_LIBRARY_FOLDERS = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
# Their generators, clocks and files are looked out for one by one.
_STEADY_PACKAGES = sys.stdlib_module_names | {"numpy", "scipy", "ml_dtypes"}
_HEAP_TYPE = 1 << 9
# Our modules that call users' functions, which may be a library's.
CALLERS = ("newir.jit.", "newir.nn.layer.layers", "newir.nn.layer.hooks", "newir.static.", "newir.autograd.")


def is_library(file: str) -> bool:
    return file.startswith((*_LIBRARY_FOLDERS, "<frozen"))


def package_of(variables: Mapping[str, Any]) -> str:
    """From a module's variables."""
    return str(variables.get("__name__")).partition(".")[0]


def is_steady(variables: Mapping[str, Any]) -> bool:
    package, file = package_of(variables), variables.get("__file__")
    return package in OUR_PACKAGES or (package in _STEADY_PACKAGES and (not file or is_library(file)))


def extension_of(function: Any) -> str | None:
    """The package of a compiled function or method, unless that is steady."""
    module = getattr(function, "__module__", None)
    if module is None:
        owner = getattr(function, "__self__", None)
        kinds = [*(owner.__mro__ if isinstance(owner, type) else ()), *type(owner).__mro__]
        module = next((kind.__module__ for kind in kinds if function.__name__ in vars(kind)), "builtins")
    package = str(module).partition(".")[0]
    return None if package in _STEADY_PACKAGES or package in OUR_PACKAGES else package


def _is_compiled(kind: type) -> bool:
    members = [x for name, x in vars(kind).items() if name not in ("__dict__", "__weakref__")]
    has_slots = any(
        type(x) in (GetSetDescriptorType, WrapperDescriptorType) and x.__objclass__ is kind for x in members
    )
    return has_slots or getattr(vars(kind).get("__new__"), "__self__", None) is kind


def is_extension_class(kind: type) -> bool:
    """Whether a library that may keep state has compiled it, or a base. No hook of Python's sees its operators run."""
    for base in () if issubclass(kind, BaseException) else kind.__mro__:
        package = str(base.__module__).partition(".")[0]
        is_unnamed = package == "builtins" and base.__flags__ & _HEAP_TYPE  # as PyO3 leaves its classes
        is_known = package in _STEADY_PACKAGES or package in OUR_PACKAGES or package.startswith("_cython")
        if (is_unnamed or not is_known) and "cython_function" not in base.__name__ and _is_compiled(base):
            return True
    return False
