"""The public names with their signatures, one to a line. Running this module adds the new ones to the snapshot."""

import ast
import inspect
import re
import sys
from enum import EnumType
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import newir

SNAPSHOT = Path(__file__).with_name("public_api.txt")
MANUAL = Path(__file__).parents[2] / "docs/architecture.md"
# Users are handed these, but do not name them.
RESULT_CLASSES = ["newir.inference.model.LoadedModel"]
INHERITS = " < "
NOT_INTERFACE = {"__init__", "__new__", "__init_subclass__", "__reduce_cython__", "__setstate_cython__"}
Parameter = inspect.Parameter


def public_modules():
    """The manual's list is the only one."""
    sentence = re.search(r"The public interface is .*? its modules(.*?)The rest", MANUAL.read_text(), re.DOTALL)[1]
    names = re.findall(r"`([a-z][a-z_.]*)`", sentence)
    return ["newir", "newir._C_ops", *(name if name.startswith("newir_") else f"newir.{name}" for name in names)]


def is_only_handed_out(name, member):
    """The constructors of such classes may change."""
    is_explains = name.startswith("newir.explain.") and isinstance(member, type)
    return name in RESULT_CLASSES or (is_explains and member not in (newir.explain.Case, newir.explain.Compilation))


class Verbatim(str):
    __repr__ = str.__str__


def spelled(default):
    """`...` stands for a default that has no literal."""
    is_plain = isinstance(default, bool | int | float | str | tuple | list | newir.dtype | None)
    return Verbatim(repr(default) if is_plain and "<" not in repr(default) else "...")


def signature_of(member):
    if isinstance(member, EnumType):  # that one is Python's, and changes with its version
        return ""
    try:
        parameters = list(inspect.signature(member).parameters.values())
    except (TypeError, ValueError):
        return ""
    if parameters and parameters[0].name == "self":
        parameters[0] = parameters[0].replace(kind=Parameter.POSITIONAL_ONLY)
    bare = [
        Parameter(x.name, x.kind, default=x.empty if x.default is x.empty else spelled(x.default)) for x in parameters
    ]
    return str(inspect.Signature(bare))


def class_lines(name, cls, listed):
    """What it inherits from another listed class is left to that one's lines."""
    bases = [base for base in cls.__mro__[1:] if base in listed or base.__module__ == "builtins"]
    nearest = [base for base in bases if not any(base in other.__mro__[1:] for other in bases)]
    yield from (f"{name}{INHERITS}{listed.get(x, f'builtins.{x.__name__}')}" for x in nearest if x is not object)
    owners = [x for x in cls.__mro__ if x.__module__.startswith("newir") and not any(x in b.__mro__ for b in bases)]
    for key in {key for owner in owners for key in vars(owner)} - NOT_INTERFACE:
        member = getattr(cls, key, None)
        if not key.startswith("_"):
            yield f"{name}.{key}{signature_of(member)}"
        elif key.startswith("__") and callable(member):
            yield f"{name}.{key}"


def current_lines():
    members = {}
    for module in map(import_module, public_modules()):
        names = dir(module) if module is newir._C_ops else module.__all__
        members |= {f"{module.__name__}.{name}": getattr(module, name) for name in names}
    members |= {name: resolve_name(name) for name in RESULT_CLASSES}
    classes = {member: name for name, member in sorted(members.items(), reverse=True) if isinstance(member, type)}
    lines = {name + ("" if is_only_handed_out(name, x) else signature_of(x)) for name, x in members.items()}
    return sorted(lines.union(*(class_lines(name, cls, classes) for cls, name in classes.items())))


def parameters_in(signature):
    """The names by position, the names that can be keywords, each default's text, and the stars."""
    arguments = ast.parse(f"def f{signature}: pass").body[0].args
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults + arguments.kw_defaults
    return (
        [x.arg for x in positional],
        {x.arg for x in arguments.args + arguments.kwonlyargs},
        {x.arg: y and ast.unparse(y) for x, y in zip(positional + arguments.kwonlyargs, defaults, strict=True)},
        {star for star, x in [("*args", arguments.vararg), ("**kwargs", arguments.kwarg)] if x},
    )


def incompatibility(old, new):
    """Why some call that fits the old signature fails, or means something else, with the new one."""
    if not new:
        return "it has no signature any more"
    old_order, old_keywords, old_defaults, old_stars = parameters_in(old)
    order, keywords, defaults, stars = parameters_in(new)
    if old_stars - stars:
        return f"it no longer takes {min(old_stars - stars)}"
    successors = dict(zip(old_order, order, strict=False))
    for name, default in old_defaults.items():
        if name in old_keywords and name not in keywords:
            return f"it no longer takes {name!r} by name"
        successor = name if name in old_keywords else successors.get(name)
        if name in old_order and (successor is None or successors.get(name) != successor):
            return f"{name!r} is no longer argument {old_order.index(name) + 1}"
        if default not in (None, defaults[successor]):
            return f"the default of {name!r} is no longer {default}"
    if "*args" in old_stars and len(order) > len(old_order):
        return f"{order[-1]!r} takes the place of the first of *args"
    known = {*old_defaults, *successors.values()}
    needed = [name for name, default in defaults.items() if default is None and name not in known]
    return f"it needs the new argument {needed[0]!r}" if needed else None


def fault_in(line):
    name, _, base = line.partition(INHERITS)
    name, bracket, rest = name.partition("(")
    try:
        member = resolve_name(name)
        if base and not issubclass(member, resolve_name(base)):
            return f"{name} no longer derives from {base}"
    except (AttributeError, ImportError):
        return f"{line} is gone"
    now = signature_of(member)
    reason = bracket and now != bracket + rest and incompatibility(bracket + rest, now)
    return f"{name}: {reason}\n    was {bracket}{rest}\n    now {now}" if reason else None


def complaint(lines):
    faults = "\n".join(filter(None, map(fault_in, lines)))
    advice = (
        f"Keep the old form working. If no release had it, delete its line from {SNAPSHOT.name} and run `make api`."
    )
    return faults and f"Programs written against an earlier newir would break:\n{faults}\n{advice}"


if __name__ == "__main__":
    if message := complaint(SNAPSHOT.read_text().splitlines()):
        sys.exit(message)
    SNAPSHOT.write_text("".join(f"{line}\n" for line in current_lines()))
