"""Decides whether results are right.

No fixed tolerance suits random programs, which cancel, divide by almost 0 and branch on last bits. So results that
differ from the reference's are judged element by element, by how far the reference itself moves when each of its
steps is rounded in other ways. Next to a pole or a tie, hardly any of those ways is like the engine's. So the last
resort is a reference that rounds each step as the engine did, where that is within the step's own bound.
"""

import zlib
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import ml_dtypes
import numpy as np

import newir
from fuzz.worker import note_progress
from newir_cinn.prim import PRIMITIVES, Kind, interpreter
from newir_core.ir import as_dtype

# The counts of disturbed runs after which a result is judged. More are only needed for an element near a step.
ROUNDS = 2, 6, 16, 48, 64
# The runs after these round each sum and product of two correctly, so that terms can cancel to exactly 0.
WITH_FUSED_STEPS = 48
EXACT = set("negate absolute floor round round_even fmod select real imag conj make_complex full iota".split())
SUMS = set("matmul conv conv_filter depthwise_conv scatter_add add_windows reduce pool".split())
_plain_reference = interpreter.run_reference


def kind_of(x):
    return as_dtype(x.dtype).kind


def _wide(x):
    return x.astype({"f": np.float64, "c": np.complex128}.get(kind_of(x), x.dtype))


def _terms(name, operands):
    """The operand whose dtype the step computes in."""
    return operands[0 if name == "scatter_add" else -1]


def _is_sum(name, operands, attrs):
    return name in SUMS and attrs.get("combine", "add") == "add" and kind_of(operands[0]) in "fc"


def exact_reference(ir_name, operands, attrs):
    """Sums are taken in double precision, since NumPy adds the rows of a matrix one by one."""
    if _is_sum(ir_name.removeprefix("prim."), operands, attrs):
        operands = [*map(_wide, operands)]
    return _plain_reference(ir_name, operands, attrs)


def _overflowing_against_its_sign(name, total, operands, attrs, largest):
    """The terms of the other sign may come first, and no fused product undoes the infinity that they add up to."""
    sizes = [np.abs(_wide(x)) if kind_of(x) == "f" else x for x in operands]
    against = (_plain_reference(f"prim.{name}", sizes, attrs)[0] - np.abs(total)) / 2
    return np.where(against > largest, np.copysign(np.inf, -total), total)


def _in_their_order(terms, axes):
    """A number for each result, which is the same only for the same terms in the same order."""
    shape = [size if axis in axes else 1 for axis, size in enumerate(terms.shape)]
    return (_wide(terms) * np.random.default_rng(0).random(shape)).sum(axes, keepdims=True)


class Disturbance:
    """A reference that errs as a right kernel might. Equal steps err equally, so that ties stay ties."""

    def __init__(self, seed, conv_errs_as_a_whole):
        self._seed, self._conv_errs_as_a_whole = seed, conv_errs_as_a_whole

    def __call__(self, ir_name, operands, attrs):
        name, definition = ir_name.removeprefix("prim."), PRIMITIVES[ir_name]
        is_widened = attrs.get("combine") == "multiply" and self._seed > WITH_FUSED_STEPS  # it then overflows later
        given = [*map(_wide, operands)] if is_widened else operands
        results = exact_reference(ir_name, given, attrs)
        moves = definition.kind in (Kind.VIEW, Kind.MOVEMENT, Kind.HOST) and name != "add_windows"
        if moves or not operands or kind_of(_terms(name, operands)) not in "fc":
            return results
        with np.errstate(all="ignore"):
            return (self._disturb(name, np.asarray(results[0]), operands, attrs),)

    def _noise(self, name, like):
        """From -1 to 1, and a function of each element."""
        salt = np.uint64(zlib.crc32(f"{name} {self._seed}".encode()) * 0x9E3779B1 % 2**64)
        bits = np.atleast_1d(np.real(_wide(like))).astype(np.float64).view(np.uint64) ^ salt
        for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            bits = (bits ^ bits >> np.uint64(31)) * np.uint64(factor)
        return (bits.view(np.int64) / 2.0**63).reshape(like.shape)

    def _disturb(self, name, result, operands, attrs):
        x, noise = _terms(name, operands), self._noise(name, result)
        if name == "reduce" and self._seed > WITH_FUSED_STEPS:  # the same terms in another order err otherwise
            noise = self._noise(name, _in_their_order(x, attrs["axes"]))
        if name in ("cast", "bitcast") and kind_of(result) in "iu":
            bound = 2.0**63 if result.itemsize == 8 else 2.0**31
            is_open = np.isnan(x) if name == "bitcast" else ~(np.abs(_wide(x).real) < bound)
            return np.where(is_open, (noise * 100).astype(np.int64).astype(result.dtype), result)
        if kind_of(result) not in "fc" or name == "bitcast":
            return result
        limits, result = ml_dtypes.finfo(x.dtype), _wide(result)
        if name == "cast":  # a GPU may keep more bits in a register than the dtype has
            limits = ml_dtypes.finfo(attrs["dtype"].dtype)
        combine = attrs.get("combine", name)
        if name not in EXACT and combine not in ("maximum", "minimum", "copy_sign"):
            size, is_open = self._size_of_error(name, result, operands, attrs, limits)
            error = size * float(limits.eps) * (0.25 if limits.bits == 16 else 1)
            error = error + float(limits.tiny) * (name not in ("add", "subtract")) * (np.abs(result) < limits.tiny)
            noise = noise + 1j * self._noise(f"{name} i", result) if result.dtype.kind == "c" else noise
            is_exact = ~np.isfinite(error) | ((size == 0) & (name != "exp"))
            is_exact |= name in ("add", "subtract", "multiply") and self._seed > WITH_FUSED_STEPS
            result = np.where(is_exact, result, result + noise * error)
            if name in ("erf", "tanh") and self._seed > WITH_FUSED_STEPS and result.dtype.kind == "f":
                result = np.clip(result, -1, 1)
            if self._seed > WITH_FUSED_STEPS and name == "multiply" and result.dtype.kind == "f":  # only some are fused
                is_fused = is_open & (self._noise(name, x) > 0)
                result = np.where(is_fused, np.clip(result, -float(limits.max), float(limits.max)), result)
            elif self._seed % 2 == 0:
                result = np.where(is_open, np.nan, result)
            elif self._seed % 4 == 1 and result.dtype.kind == "f":  # as a product does that is fused with a sum
                result = np.where(is_open, np.clip(result, -float(limits.max), float(limits.max)), result)
            elif _is_sum(name, operands, attrs) and result.dtype.kind == "f":
                result = _overflowing_against_its_sign(name, result, operands, attrs, float(limits.max))
            elif name == "reduce" and combine == "multiply":  # a 0 may come before the overflow
                has_finite_terms = np.isfinite(x).all(attrs["axes"], keepdims=True)
                result = np.where(np.isnan(result) & is_open & has_finite_terms, 0, result)
            result = np.where((name == "exp") & (np.abs(result) < 2 * limits.tiny) & (self._seed % 2 == 0), 0, result)
        if self._seed % 3 == 0 and result.dtype.kind == "f":  # no rule gives these a sign
            has_no_sign = np.isnan(result) | ((result == 0) & (name in SUMS or combine in ("maximum", "minimum")))
            result = np.where(has_no_sign, np.copysign(result, self._noise(name, np.ones(()))), result)
        return result

    def _size_of_error(self, name, result, operands, attrs, limits):
        """In units of the last place of 1. Also where the order of the work decides whether it overflows."""

        def run(change):
            changed = [change(_wide(x)) if kind_of(x) in "fc" else x for x in operands]
            return _plain_reference(f"prim.{name}", changed, attrs)[0]

        if name in ("add", "subtract"):  # a product before it may go unrounded
            return 2 * sum(np.abs(_wide(x)) for x in operands), False
        if _is_sum(name, operands, attrs):
            size = run(lambda x: np.where(np.isfinite(x), np.abs(x), 0))
            if name in ("conv", "conv_filter") and self._conv_errs_as_a_whole:
                size = size + 8 * size.max(initial=0)
            terms = run(lambda x: np.ones(x.shape))  # in float64, the reference errs as much as a kernel
            return size * (2 + (terms if limits.bits == 64 else np.sqrt(terms) / 2)), size > limits.max
        if name in SUMS:
            large = run(lambda x: np.where(np.isfinite(x), np.maximum(np.abs(x), 1), 1))
            small = run(lambda x: np.where(np.abs(x) > 0, np.minimum(np.abs(x), 1), 1))
            terms = operands[0].size / max(result.size, 1) * np.prod(attrs.get("window", 1))
            return np.abs(result) * (2 + terms), (large > limits.max) | (small < limits.tiny)
        overflows = name == "multiply" and np.isinf(result) & np.isfinite(operands[0]) & np.isfinite(operands[1])
        return np.abs(result) * (2 if name in ("multiply", "divide", "cast") else 6), overflows


class Imitation(Disturbance):
    """Gives one of an engine's `values` for a step that might be rounded to it. Seed 0 disturbs no other step."""

    def __init__(self, seed, conv_errs_as_a_whole, values):
        super().__init__(seed, conv_errs_as_a_whole)
        self._values = [*values, *(x.transpose(0, 2, 3, 1) for x in values if x.ndim == 4)]

    def _disturb(self, name, result, operands, attrs):
        dtype = _terms(name, operands).dtype
        if name not in (*EXACT, "cast", "bitcast") and kind_of(result) in "fc":
            limits, exact = ml_dtypes.finfo(dtype), _wide(result)
            bound = self._size_of_error(name, exact, operands, attrs, limits)[0] * float(limits.eps)
            for value in self._values:
                if (value.dtype, value.size) == (dtype, result.size):
                    value = value.reshape(result.shape)
                    is_near = np.isfinite(exact) & (np.abs(_wide(value) - exact) <= bound)
                    if (is_near | _same(value, result)).all():
                        return value
        return super()._disturb(name, result, operands, attrs) if self._seed else result


@contextmanager
def using(reference):
    with patch.object(interpreter, "run_reference", reference):
        yield


def _same(got, want):
    return (got == want) | (np.isnan(got) & np.isnan(want))


def _close(got, want):
    if kind_of(want) not in "fc":
        return got == want
    eps, got, want = float(ml_dtypes.finfo(want.dtype).eps), _wide(got), _wide(want)
    finite = np.abs(want[np.isfinite(want)])
    typical = np.median(finite[:: finite.size // 99 + 1]) if finite.size else 0
    is_near = np.abs(got - want) <= min(16 * eps, 1e-2) * (np.abs(want) + typical)
    return _same(got, want) | (is_near & np.isfinite(want))


def _within(got, runs):
    """Whether each element lies as near the first run as the others do. One that they disagree about is free."""
    if kind_of(got) not in "fc":
        return np.any([run != runs[0] for run in runs], 0)
    got, (want, *others) = _wide(got), [*map(_wide, runs)]
    distances = np.array([np.where(_same(x, want), 0, np.abs(x - want)) for x in others])
    return ~np.isfinite(distances).all(0) | (np.abs(got - want) <= 4 * distances.max(0))


class Oracle:
    """`run` gives a program's results on the reference kernels. `values` are an engine's, for the steps to imitate."""

    def __init__(self, run, conv_errs_as_a_whole=False, values=None):
        self._run = lambda: [*map(np.asarray, run())]
        self._rounding = partial(Disturbance, conv_errs_as_a_whole=conv_errs_as_a_whole)
        if values:
            self._rounding = partial(Imitation, conv_errs_as_a_whole=conv_errs_as_a_whole, values=values)
        with using(self._rounding(0) if values else exact_reference):
            self.results = self._run()
        self._runs = [self.results]

    def _disturbed(self, count):
        """None if even the shapes depend on rounding."""
        while len(self._runs) <= count:
            note_progress()
            try:
                with using(self._rounding(len(self._runs))):
                    self._runs.append(self._run())
            except newir.Error:
                return None
        shapes = {tuple(x.shape for x in run) for run in self._runs}
        return self._runs if len(shapes) == 1 else None

    def objection(self, results):
        for number, (got, want) in enumerate(zip(map(np.asarray, results), self.results, strict=True)):
            if (got.shape, got.dtype) != (want.shape, want.dtype):
                return f"result {number} is {got.dtype}{list(got.shape)}, not {want.dtype}{list(want.shape)}"
            with np.errstate(all="ignore"):
                is_right = np.asarray(_close(got, want))
                for count in ROUNDS:
                    if is_right.all():
                        break
                    runs = self._disturbed(count)
                    is_right = np.asarray(runs is None or is_right | _within(got, [run[number] for run in runs]))
            if not is_right.all():
                at = tuple(map(int, np.argwhere(~is_right)[0]))
                return f"result {number} has {(~is_right).sum()} wrong of {got.size}: {got[at]} at {at}, not {want[at]}"
        return None
