"""Programs with one wrong index, size or attribute. Each engine must refuse them or agree with the reference."""

import inspect
from functools import cache
from random import Random

import numpy as np

from fuzz.generator import generate
from fuzz.language import NAMES
from fuzz.shrinking import NUMBER, without_dead_lines
from newir_core.dispatch.op import OPS
from op_samples import all_samples, as_function

FAR = [2**32 + 1, -(2**32) - 1, 2**62, 2**63 - 1, -(2**63)]
FLOATS = ["nan", "inf", "-inf", "1e30", "-1e30", "3e9", "-1.0", "0.0", "1000.0"]


@cache
def _samples():
    """Each op's lists of arguments, with the defaults written out."""

    def whole(name, arguments):
        bound = inspect.signature(OPS[name].body).bind(*arguments)
        bound.apply_defaults()
        return list(bound.args)

    return {name: [whole(name, x.arguments) for x in samples] for name, samples in sorted(all_samples().items())}


def _places(argument, path=()):
    if path:
        yield path, argument
    for position, item in enumerate(argument if isinstance(argument, list | tuple) else ()):
        yield from _places(item, (*path, position))


def _changed(argument, path, *, value=None, element=None, shape=None, length=None):
    if path:
        items = list(argument)
        items[path[0]] = _changed(items[path[0]], path[1:], value=value, element=element, shape=shape, length=length)
        return items
    if element is not None:
        argument = np.array(argument)
        argument.flat[element] = np.array(value).astype(argument.dtype)
        return argument
    if length is not None:
        return (list(argument) * 2)[:length]
    return value if shape is None else np.resize(argument, shape)


def sample(feed_array, name, number, path, unknown=False, **change):
    """The results of an op on one of its samples, with a change to the argument at `path`."""
    function, arrays, _ = as_function(OPS[name], _changed(_samples()[name][number], path, **change))
    return function(*(feed_array(f"x{n}", x, range(x.ndim * unknown)) for n, x in enumerate(arrays)))


NAMES["sample"] = sample


def _wrong_integer(random, right):
    return random.choice([0, -1, right - 1, right + 1, right + 2, -right - 1, 2 * right + 3, 50, -50, *FAR])


def _changes(random, argument):
    if isinstance(argument, np.ndarray | np.generic):
        shape, axis = list(argument.shape), random.randrange(argument.ndim or 1)
        shape[axis : axis + 1] = random.choice(
            [[], [0], [1], *([size + n] for size in shape[axis:][:1] for n in (-1, 1))]
        )
        yield f"shape={[max(size, 0) for size in shape]}"
        element = random.randrange(argument.size or 1)
        if argument.size and argument.dtype.kind == "i":
            for _ in range(6):
                yield f"element={element}, value={_wrong_integer(random, int(argument.max()))}"
        elif argument.size and argument.dtype.kind == "f":
            yield f"element={element}, value={random.choice(FLOATS)}"
    elif isinstance(argument, list | tuple):
        yield f"length={max(len(argument) + random.choice([-1, 1]), 0)}"
    elif type(argument) is int:
        yield f"value={_wrong_integer(random, argument)}"
    elif type(argument) is float and random.random() < 0.3:
        yield f"value={random.choice(FLOATS)}"


def _spoiled_sample(random):
    """Ops with more places to go wrong are chosen more often."""
    while True:
        name = random.choice(list(_samples()))
        number = random.randrange(len(_samples()[name]))
        options = [
            (path, x) for path, argument in _places(_samples()[name][number]) for x in _changes(random, argument)
        ]
        if random.random() < (len(options) - 1) / 12:
            path, change = random.choice(options)
            return [f"results = sample(array, {name!r}, {number}, {path}, unknown={random.random() < 0.5}, {change})"]


def generate_mistake(seed):
    random = Random(seed)
    if random.random() < 0.7:
        return _spoiled_sample(random)
    text = "\n".join(without_dead_lines(generate(seed)))
    numbers = [x for x in NUMBER.finditer(text) if "prim." in text[text.rfind("\n", 0, x.start()) + 1 : x.start()]]
    numbers = numbers if numbers and random.random() < 0.7 else list(NUMBER.finditer(text))
    if not numbers:
        return _spoiled_sample(random)
    number = random.choice(numbers)
    line = text[text.rfind("\n", 0, number.start()) + 1 : number.start()]
    is_for_python = "feed(" in line or "weight(" in line or line.endswith(("dims[", "dims[:", ")["))
    wrong = max(int(number[0]) - 1, 0) if is_for_python else _wrong_integer(random, int(number[0]))
    return f"{text[: number.start()]}{wrong}{text[number.end() :]}".split("\n")
