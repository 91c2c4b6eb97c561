"""Random draws. They have Paddle's distributions, but not its numbers."""

from math import erf, sqrt

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.settings import as_operand, number_or_tensor, optional_dtype
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.creation import shape_of_result
from newir_core.ir import Dim, DType, Value
from newir_core.ir.shapes import product
from newir_core.ir.types import float32, float64, int64


def key_of(op: LegacyOp) -> Value:
    """An op with a seed of its own draws the same numbers in every run."""
    seed = op.attr("seed", 0)
    return ops.full((), seed, int64) if seed else op.random_key()


def _result(op: LegacyOp) -> tuple[list[Dim], DType]:
    if op.type.endswith("_inplace"):
        return list(op.input("X").dims), op.input("X").dtype
    return list(shape_of_result(op)), optional_dtype(op) or float32


@transcribes("uniform_random", "uniform_random_batch_size_like", "uniform_random_inplace")
def uniform(op: LegacyOp) -> Value:
    """The first `diag_num` of the elements that lie `diag_step` + 1 apart are set to `diag_val`."""
    dims, dtype = _result(op)
    bounds = [as_operand(number_or_tensor(op, name, default=x), float64) for name, x in [("min", -1.0), ("max", 1.0)]]
    draws = ops.uniform(key_of(op), *bounds, dims, dtype)
    count, step, value = op.attr("diag_num", 0), op.attr("diag_step", 0) + 1, op.attr("diag_val", 1.0)
    if not count:
        return draws
    row = ops.reshape(draws, [product(dims)])
    return ops.reshape(ops.set_value_with_tensor(row, as_operand(value, dtype), [0], [0], [count * step], [step]), dims)


@transcribes("gaussian_random", "gaussian_random_batch_size_like", "gaussian_inplace")
def gaussian(op: LegacyOp) -> Value:
    moments = [as_operand(op.attr(name, default), float64) for name, default in [("mean", 0.0), ("std", 1.0)]]
    return ops.gaussian(key_of(op), *moments, *_result(op))


@transcribes("truncated_gaussian_random")
def truncated_gaussian(op: LegacyOp) -> Value:
    """Paddle 3 states the bounds, as values. Before, they were two deviations from the mean."""
    (dims, dtype), mean, std = _result(op), op.attr("mean", 0.0), op.attr("std", 1.0)
    bounds = op.attr("a", mean - 2 * std), op.attr("b", mean + 2 * std)
    masses = [as_operand(erf((bound - mean) / (std * sqrt(2))), float64) for bound in bounds]
    return ops.cast(ops.scale(ops.erfinv(ops.uniform(key_of(op), *masses, dims, float64)), std * sqrt(2), mean), dtype)


@transcribes("randint")
def randint(op: LegacyOp) -> Value:
    bounds = [as_operand(op.attr(name, 0), int64) for name in ("low", "high")]
    return ops.randint(key_of(op), *bounds, shape_of_result(op), optional_dtype(op) or int64)


@transcribes("randperm")
def randperm(op: LegacyOp) -> Value:
    return ops.randperm(key_of(op), op.attr("n"), optional_dtype(op) or int64)


@transcribes("bernoulli", "poisson")
def draw_for_each(op: LegacyOp) -> Value:
    return getattr(ops, op.type)(key_of(op), op.input("X"))


@transcribes("pd_op.standard_gamma")
def standard_gamma(op: LegacyOp) -> Value:
    return ops.standard_gamma(key_of(op), op.input("0"))


@transcribes("exponential")
def exponential(op: LegacyOp) -> Value:
    x = op.input("X")
    return ops.exponential(key_of(op), as_operand(op.attr("lambda", 1.0), float64), x.dims, x.dtype)


@transcribes("multinomial")
def multinomial(op: LegacyOp) -> Value:
    count, replacement = op.number("num_samples", default=1), bool(op.attr("replacement", False))
    return ops.multinomial(key_of(op), op.input("X"), count, replacement)


@transcribes("sampling_id")
def sampling_id(op: LegacyOp) -> Value:
    """For each row of probabilities, where their running sum passes a draw, or else the last position."""
    x = op.input("X")
    bounds = (ops.full((), op.attr(name, default), x.dtype) for name, default in (("min", 0.0), ("max", 1.0)))
    draws = ops.uniform(key_of(op), *bounds, (x.dims[0], 1), x.dtype)
    return ops.sum(ops.cast(ops.cumsum(x[:, :-1], 1) <= draws, int64), [1])


@transcribes("gumbel_softmax")
def gumbel_softmax(op: LegacyOp) -> Value:
    return ops.gumbel_softmax(op.input("X"), key_of(op), op.attr("temperature", 1.0), **op.given("hard axis"))


@transcribes("rrelu")
def rrelu(op: LegacyOp) -> Value:
    x, lower, upper = op.input("X"), op.attr("lower", 1 / 8), op.attr("upper", 1 / 3)
    return (
        ops.leaky_relu(x, (lower + upper) / 2) if op.attr("is_test", False) else ops.rrelu(x, key_of(op), lower, upper)
    )


@transcribes("seed")
def seed(op: LegacyOp) -> Value:
    """Only dropout reads it, and ours follows `newir.seed` instead."""
    op.ignore("deterministic", "rng_name")
    return ops.full([1], op.attr("seed", 0), "int32")


@transcribes("shuffle_batch")
def shuffle_batch(op: LegacyOp) -> Outputs:
    """The rows in a random order. That follows `newir.seed`, so the op's own seed only passes through."""
    op.ignore("startup_seed")
    x, seed = op.input("X"), op.optional_input("Seed")
    rows = ops.reshape(x, [product(x.dims[:-1]), x.dims[-1]])
    order = ops.randperm(op.random_key(), rows.dims[0])
    outputs = {"Out": ops.reshape(ops.gather(rows, order), x.dims), "ShuffleIdx": order}
    return outputs if seed is None else outputs | {"SeedOut": seed}


respells(
    {
        **{name: Respelling(name) for name in "bernoulli gaussian_inplace gumbel_softmax poisson rrelu".split()},
        **{name: Respelling(name, "") for name in ("randperm", "truncated_gaussian_random")},
        "exponential": Respelling("exponential", attrs={"lam": "lambda"}),
        "gaussian": Respelling("gaussian_random", "ShapeTensor"),
        "multinomial": Respelling("multinomial", "X num_samples"),
        "randint": Respelling("randint", "ShapeTensor"),
        "shuffle_batch": Respelling("shuffle_batch", "X Seed", outputs="Out ShuffleIdx SeedOut"),
        "uniform": Respelling("uniform_random", "ShapeTensor min max"),
        "uniform_inplace": Respelling("uniform_random_inplace"),
        "uniform_random_batch_size_like": Respelling("uniform_random_batch_size_like", "Input"),
    }
)
