"""Optimizers. `Step` reads what they share: the parameter or its master copy, the gradient and the rate."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import TRANSCRIBERS, Outputs, by_slot, transcribes
from newir.translator.settings import as_operand, number_or_tensor
from newir_core.ir import Value
from newir_core.ir.types import bool_, float32, int64
from newir_core.utils.errors import UnsupportedError, enforce

# The new values, by the input slots of the old ones.
Updates: TypeAlias = Mapping[str, Value]
_OUTPUT_SLOTS = {"SquaredAccumulator": "SquaredAccumOut", "LinearAccumulator": "LinearAccumOut"}


def output_slot(slot: str) -> str:
    """Where the new value of an input goes."""
    return _OUTPUT_SLOTS.get(slot, f"{slot}Out")


class Step:
    def __init__(self, op: LegacyOp) -> None:
        master = op.optional_input("MasterParam")
        self.op, self.has_master = op, bool(op.attr("multi_precision", False)) and master is not None
        self.param = op.input("MasterParam" if self.has_master else "Param")
        self.dtype = self.param.dtype if self.param.dtype.itemsize >= 4 else float32
        self.grad = as_operand(with_shape(op.input("Grad"), self.param.dims), self.dtype)
        rate = op.optional_input("LearningRate")
        self.rate = as_operand(1 if rate is None else with_shape(rate, ()), self.dtype)

    def number(self, name: str, slot: str, default: float) -> Value:
        return as_operand(number_or_tensor(self.op, name, slot, default=default), self.dtype)

    def apply(self, update: Callable[..., Any], slots: str, *settings: Any, **named: Any) -> dict[str, Value]:
        """For an op that takes the parameter, the gradient, the rate and then these accumulators."""
        results = update(self.param, self.grad, self.rate, *map(self.op.input, slots.split()), *settings, **named)
        return dict(zip(["Param", *slots.split()], results, strict=True))

    def in_named_rows(self, updates: Updates) -> Updates:
        """With a sparse gradient, the rows that no id has named keep their values."""
        if not self.op._translator.importer.variable(self.op._described.inputs["Grad"][0]).is_sparse:
            return updates
        ids = ops.concat([ops.cast(ops.reshape(x, [-1]), int64) for x in _ids_behind(self.op.input("Grad"))])
        rows = self.param.dims[0]
        marks = ops.scatter(ops.full([rows, 1], 0, int64), ids, ops.full([ids.dims[0], 1], 1, int64), False)
        old = {slot: self.param if slot == "Param" else self.op.input(slot) for slot in updates}
        return {
            slot: ops.where(ops.cast(marks, bool_), new, old[slot]) if new.dims == self.param.dims else new
            for slot, new in updates.items()
        }


def _ids_behind(grad: Value) -> list[Value]:
    """The ids of the embeddings whose gradients were summed and scaled into this one."""
    ids, pending, met = [], [grad], {grad}
    while pending:
        op = pending.pop().defining_op
        if op is not None and op.name == "pd_op.embedding_grad":
            ids.append(op.operand(0))
        elif op is not None:
            pending += (fresh := [x for x in op.operands if x.dims == grad.dims and x not in met])
            met.update(fresh)
    enforce(ids, UnsupportedError, "its sparse gradient is not an embedding's")
    return ids


def optimizer(*types: str) -> Callable[[Callable[[LegacyOp, Step], Updates]], None]:
    def register(rule: Callable[[LegacyOp, Step], Updates]) -> None:
        def transcribe(op: LegacyOp) -> Outputs:
            step = Step(op)
            updates = dict(rule(op, step))
            if step.has_master:
                updates["MasterParam"] = updates["Param"]
            updates = {slot: as_operand(new, op.input(slot).dtype) for slot, new in updates.items()}
            if (skip := op.optional_input("SkipUpdate")) is not None:
                updates = {slot: ops.where(with_shape(skip, ()), op.input(slot), x) for slot, x in updates.items()}
            return {output_slot(slot): new for slot, new in updates.items()}

        transcribe.__name__ = rule.__name__
        transcribes(*types)(transcribe)

    return register


@optimizer("sgd")
def sgd(op: LegacyOp, step: Step) -> Updates:
    return {"Param": ops.sgd_update(step.param, step.grad, step.rate)}


@optimizer("momentum")
def momentum(op: LegacyOp, step: Step) -> Updates:
    method, decay = op.attr("regularization_method", ""), op.attr("regularization_coeff", 0.0)
    enforce(method in ("", "l2_decay"), UnsupportedError, "its regularization is {}", method)
    settings = op.attr("mu"), bool(op.attr("use_nesterov", False)), op.attr("rescale_grad", 1.0)
    return step.apply(ops.momentum_update, "Velocity", *settings, l2=decay if method else 0.0)


def _norm(x: Value) -> Value:
    return ops.sqrt(ops.add_squares(x))


@optimizer("lars_momentum")
def lars_momentum(op: LegacyOp, step: Step) -> Updates:
    """The rate follows the ratio of the parameter's norm to the gradient's."""
    decay, grad = op.number("lars_weight_decay", default=0.0005), step.grad * op.attr("rescale_grad", 1.0)
    size, slope, rate = _norm(step.param), _norm(grad), step.rate
    local = rate * op.attr("lars_coeff", 0.001) * size / (slope + decay * size + op.attr("epsilon", 0.0))
    rate = ops.where(ops.minimum(size, slope) > 0, local, rate) if decay > 0 else rate
    velocity = op.attr("mu") * op.input("Velocity") + rate * (grad + decay * step.param)
    return {"Param": step.param - velocity, "Velocity": velocity}


@optimizer("adam", "adamw")
def adam(op: LegacyOp, step: Step) -> Updates:
    """A sparse gradient takes the same step as a dense one. Paddle's CPU kernel has the next step's powers for it."""
    op.ignore("min_row_size_to_use_multithread", "coeff", "lr_ratio", "Moment2Max")
    param, slots = step.param, ["Moment1", "Moment2", "Beta1Pow", "Beta2Pow"]
    if op.attr("with_decay", False):
        param = param * (1 - step.rate * op.attr("lr_ratio", 1.0) * op.attr("coeff", 0.01))
    betas = step.number("beta1", "Beta1Tensor", 0.9), step.number("beta2", "Beta2Tensor", 0.999)
    epsilon = number_or_tensor(op, "epsilon", "EpsilonTensor", default=1e-8)
    state = [op.input(slot) for slot in slots]
    peak = op.input("Moment2Max") if op.attr("amsgrad", False) else None
    slots += [] if peak is None else ["Moment2Max"]
    if isinstance(epsilon, Value):  # the op takes a number, so only its moments are of use
        _, *new = ops.adam_update(param, step.grad, step.rate, *state, peak, *betas, 0.0)
        power1, power2 = (as_operand(with_shape(x, ()), step.dtype) for x in state[2:])
        divisor = (1 - power1) * (
            ops.sqrt(new[1 if peak is None else 4] / (1 - power2)) + as_operand(epsilon, step.dtype)
        )
        results = [param - step.rate * new[0] / divisor, *new]
    else:
        results = ops.adam_update(param, step.grad, step.rate, *state, peak, *betas, epsilon)
    updates = dict(zip(["Param", *slots], results, strict=True))
    if op.attr("use_global_beta_pow", False):
        del updates["Beta1Pow"], updates["Beta2Pow"]
    return step.in_named_rows(updates) if op.attr("lazy_mode", False) else updates


@optimizer("lamb")
def lamb(op: LegacyOp, step: Step) -> Updates:
    """Before it gave the powers of beta, it did not use them either."""
    settings = op.attr("beta1", 0.9), op.attr("beta2", 0.999), op.attr("epsilon", 1e-6), op.attr("weight_decay")
    powers = [op.input(slot) for slot in ("Beta1Pow", "Beta2Pow")]
    powers = powers if op.output_count("Beta1PowOut") else [ops.full([1], 0, step.dtype)] * 2
    state = op.input("Moment1"), op.input("Moment2"), *powers
    results = ops.lamb_update(step.param, step.grad, step.rate, *state, *settings, bool(op.attr("always_adapt", True)))
    return dict(zip(["Param", "Moment1", "Moment2", "Beta1Pow", "Beta2Pow"], results, strict=True))


@optimizer("adamax")
def adamax(op: LegacyOp, step: Step) -> Updates:
    settings = op.attr("beta1", 0.9), op.attr("beta2", 0.999), op.attr("epsilon", 1e-8)
    return step.apply(ops.adamax_update, "Moment InfNorm Beta1Pow", *settings)


def _with_powers_once(op: LegacyOp, step: Step, update: Callable[..., Any], slots: str, *settings: float) -> Updates:
    """Paddle keeps the first three accumulators, which depend only on the step, for each element."""
    state = [op.input(slot) for slot in slots.split()]
    shared = [ops.slice(ops.reshape(x, [-1]), [0], [0], [1]) for x in state[:3]]
    param, *new = update(step.param, step.grad, step.rate, *shared, *state[3:], *settings)
    new[:3] = (ops.full(old.dims, 0, x.dtype) + with_shape(x, ()) for x, old in zip(new[:3], state, strict=False))
    return dict(zip(["Param", *slots.split()], [param, *new], strict=True))


@optimizer("nadam")
def nadam(op: LegacyOp, step: Step) -> Updates:
    settings = map(op.attr, ("beta1", "beta2", "epsilon", "momentum_decay"))
    return _with_powers_once(
        op, step, ops.nadam_update, "MomentumDecayPow Beta2Pow MuProduct Moment1 Moment2", *settings
    )


@optimizer("radam")
def radam(op: LegacyOp, step: Step) -> Updates:
    settings = map(op.attr, ("beta1", "beta2", "epsilon"))
    return _with_powers_once(op, step, ops.radam_update, "Beta1Pow Beta2Pow Rho Moment1 Moment2", *settings)


@optimizer("asgd")
def asgd(op: LegacyOp, step: Step) -> Updates:
    """`D` is the sum of the last `N` gradients, and `Y` the one that now leaves it."""
    total = op.input("D") - op.input("Y") + step.grad
    count = as_operand(with_shape(op.input("N"), ()), step.dtype)
    return {"Param": step.param - step.rate / count * total, "D": total, "Y": step.grad}


@optimizer("rprop")
def rprop(op: LegacyOp, step: Step) -> Updates:
    """Its settings are tensors, which `rprop_update` does not take."""
    pairs = (with_shape(as_operand(op.input(slot), step.dtype), (2,)) for slot in ("LearningRateRange", "Etas"))
    (least, most), (shrink, grow) = ((pair[0], pair[1]) for pair in pairs)
    agreement, sizes = step.grad * op.input("Prev"), op.input("StepSizes")
    sizes = ops.where(agreement > 0, sizes * grow, ops.where(agreement < 0, sizes * shrink, sizes))
    sizes, grad = ops.minimum(ops.maximum(sizes, least), most), ops.where(agreement < 0, 0, step.grad)
    return {"Param": step.param - ops.sign(grad) * sizes, "Prev": grad, "StepSizes": sizes}


@optimizer("adagrad")
def adagrad(op: LegacyOp, step: Step) -> Updates:
    return step.apply(ops.adagrad_update, "Moment", op.attr("epsilon", 1e-6))


@optimizer("decayed_adagrad")
def decayed_adagrad(op: LegacyOp, step: Step) -> Updates:
    keep = op.attr("decay", 0.95)
    moment = keep * op.input("Moment") + (1 - keep) * step.grad * step.grad
    change = step.rate * step.grad / (ops.sqrt(moment) + op.attr("epsilon", 1e-6))
    return {"Param": step.param - change, "Moment": moment}


@optimizer("adadelta")
def adadelta(op: LegacyOp, step: Step) -> Updates:
    settings = op.attr("rho", 0.95), op.attr("epsilon", 1e-6)
    return step.apply(ops.adadelta_update, "AvgSquaredGrad AvgSquaredUpdate", *settings)


@optimizer("rmsprop")
def rmsprop(op: LegacyOp, step: Step) -> Updates:
    is_centered, mean = bool(op.attr("centered", False)), op.optional_input("MeanGrad")
    state = op.input("Moment"), op.input("MeanSquare"), op.input("MeanSquare") if mean is None else mean
    settings = op.attr("decay", 0.9), op.attr("epsilon", 1e-10), op.attr("momentum", 0.0), is_centered
    results = ops.rmsprop_update(step.param, step.grad, step.rate, *state, *settings)
    return dict(zip(["Param", "Moment", "MeanSquare", "MeanGrad"][: 3 + (mean is not None)], results, strict=False))


def _shrunk(x: Value, by: Any) -> Value:
    """x, moved toward zero and not past it."""
    return ops.sign(x) * ops.relu(ops.abs(x) - by)


@optimizer("ftrl")
def ftrl(op: LegacyOp, step: Step) -> Updates:
    """Paddle adds 1e-10 to both penalties."""
    l1, l2, power = op.attr("l1", 0.0) + 1e-10, op.attr("l2", 0.0) + 1e-10, -op.attr("lr_power", -0.5)
    before = op.input("SquaredAccumulator")
    squares = before + step.grad * step.grad
    linear = op.input("LinearAccumulator") + step.grad - (squares**power - before**power) / step.rate * step.param
    param = -_shrunk(linear, l1) / (squares**power / step.rate + 2 * l2)
    return step.in_named_rows({"Param": param, "SquaredAccumulator": squares, "LinearAccumulator": linear})


@optimizer("proximal_gd", "proximal_adagrad")
def proximal(op: LegacyOp, step: Step) -> Updates:
    state, direction = {}, step.grad
    if op.type == "proximal_adagrad":
        state["Moment"] = op.input("Moment") + step.grad * step.grad
        direction = step.grad / ops.sqrt(state["Moment"])
    moved = _shrunk(step.param - step.rate * direction, step.rate * op.attr("l1", 0.0))
    return state | {"Param": moved / (1 + step.rate * op.attr("l2", 0.0))}


@transcribes("merged_momentum", "merged_adam")
def merged(op: LegacyOp) -> Outputs:
    """Each slot and each list has an entry for every parameter, or one for all."""
    type, results = op.type.removeprefix("merged_"), dict[str, list[Value]]()
    for number in range(len(op.inputs("Param"))):
        inputs = {slot: [xs[number % len(xs)]] for slot, xs in op._inputs.items() if xs}
        attrs = {k: x[number % len(x)] if isinstance(x, list) else x for k, x in op._attrs.items() if x != []}
        one = LegacyOp(replace(op._described, type=type, attrs=attrs), inputs, op._translator)
        for slot, values in by_slot(TRANSCRIBERS[type](one), []).items():
            results.setdefault(slot, []).extend(values)
        op.ignore(*one._read)
    return results
