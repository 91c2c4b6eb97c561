"""A program is lines of Python that run in either mode. The last names its `results`."""

import zlib
from functools import lru_cache, partial
from math import inf, nan

import ml_dtypes
import numpy as np

import newir
from newir.ops.record import op
from newir.static.nn import cond, while_loop
from newir_cinn.prim import PRIMITIVES
from newir_core.ir import Value, as_dtype

ODD_FLOATS = [inf, -inf, nan, 0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 89.0, -104.0, 1e-20, 3e9, -1e20]


@op()
def one_primitive(operands: list[Value], name: str, settings: tuple) -> Value:
    """Gives any primitive an eager form and a place on the tape."""
    attrs = {key: as_dtype(x) if key == "dtype" else x for key, x in settings}
    return PRIMITIVES[f"prim.{name}"](*operands, **attrs)


class Primitives:
    def __getattr__(self, name):
        return lambda *operands, **attrs: one_primitive(list(operands), name, tuple(attrs.items()))


def contents(name, dtype, shape, fill):
    """`fill` is "normal", "positive", "whole" (with ties and zeros), "odd" (with extremes), or a bound for indices."""
    random, dtype = np.random.default_rng(zlib.crc32(name.encode())), as_dtype(dtype)
    if isinstance(fill, int):
        return np.asarray(random.integers(max(fill, 1), size=shape), dtype.dtype)
    values = np.asarray(random.standard_normal(shape))
    if dtype.kind == "b":
        return np.asarray(values > (1.5 if fill == "odd" else 0))
    if dtype.kind == "c":
        values = values + 1j * random.standard_normal(shape)
    values = {"positive": np.abs(values) + 0.25, "whole": np.round(values * 2) + 0.0}.get(fill, values)
    if dtype.kind in "iu":
        values = np.asarray(values * (1 if fill == "whole" else 9)).astype(np.int64)
    values = np.array(values).astype(dtype.dtype)
    if fill == "odd":
        limits = ml_dtypes.iinfo(dtype.dtype) if dtype.kind in "iu" else None
        odd = np.array([limits.min, limits.max, 0, -1, 64] if limits else ODD_FLOATS)
        places = np.asarray(random.random(shape) < min(0.3, random.choice([2, 8]) / max(values.size, 1)))
        with np.errstate(all="ignore"):
            values[places] = random.choice(odd, places.sum()).astype(dtype.dtype)
    return values


def gradient(y, x, weights):
    """That of the weighted sum of y."""
    (found,) = newir.grad([y], [x], [weights], create_graph=True, allow_unused=True)
    return newir.zeros_like(x) if found is None else found


def repeat(count, body, x):
    """`body`, as often as a tensor says."""
    return while_loop(lambda n, x: n > 0, lambda n, x: (n - 1, body(x)), [count, x])[1]


def widened(x):
    return x.astype("float64") if x.dtype == newir.float32 else x


NAMES = {"newir": newir, "F": newir.nn.functional, "prim": Primitives(), "cond": cond, "inf": inf, "nan": nan}
NAMES |= {"gradient": gradient, "repeat": repeat, "widened": widened}


@lru_cache(4096)
def _compiled(line):
    return compile(line, line, "exec")


def target_of(line):
    """The variable that the line defines, if any."""
    name, equals, _ = line.partition(" = ")
    return name if equals and name.isidentifier() else None


class Run:
    """Runs lines eagerly, or into `program`. `shifts` are added to the inputs of their names."""

    def __init__(self, program=None, unknown_sizes=False, shifts=None):
        self.program, self._unknown_sizes, self._shifts = program, unknown_sizes, shifts or {}
        self.feeds, self._name = {}, None
        self.variables = NAMES | {"feed": self._input, "weight": partial(self._input, is_fed=False)}
        self.variables["array"] = self._array

    def _input(self, dtype, shape, fill="normal", unknown=(), leaf=False, is_fed=True):
        array = contents(self._name, dtype, shape, fill)
        array = np.asarray(array + self._shifts[self._name]) if self._name in self._shifts else array
        x = self._array(self._name, array, unknown) if is_fed else newir.Tensor(array)
        x.stop_gradient = not leaf
        return x

    def _array(self, name, array, unknown):
        if self.program is None:
            return newir.Tensor(array)
        self.feeds[name] = array
        dims = [None if self._unknown_sizes and axis in unknown else size for axis, size in enumerate(array.shape)]
        return newir.static.data(name, dims, array.dtype)

    def lines(self, *lines):
        for line in lines:
            self._name = target_of(line)
            if self.program is None:
                exec(_compiled(line), self.variables)
            else:
                with newir.static.program_guard(self.program):
                    exec(_compiled(line), self.variables)
        return self

    @property
    def results(self):
        return list(self.variables["results"])
