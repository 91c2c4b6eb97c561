"""The gradient ops and the optimizers of Paddle 3's programs, with their operands in the order that Paddle saves."""

import numpy as np
import pytest

import newir
from json_writer import JsonWriter, attribute, tensor
from support import assert_close, random

X, W, GRAD = random(3, 4), random(4, 2, seed=1), random(3, 4, seed=2)
UNWANTED = {"#": "NULL"}


def deserialized(writer):
    return newir.static.deserialize_program(writer.program_bytes())


def computed(writer, *values, **feed):
    return newir.static.Executor().run(deserialized(writer), feed, [f"value_{value}" for value in values])


def lasting(writer, value):
    writer.ops[-1]["OA"] = [{"N": "persistable", "AT": attribute([True], 64)}]
    return value


def constant(writer, array):
    array = np.float32(array)
    return writer.op("assign_value", shape=list(array.shape), dtype="float32", values=array.ravel().tolist())


class Training:
    """A startup program and a main one, which share their parameters and their optimizer's state."""

    def __init__(self):
        self.startup, self.main, self.executor = JsonWriter(), JsonWriter(), newir.static.Executor()

    def parameter(self, name, array):
        self.startup.op("0.set_parameter", constant(self.startup, array), results=[], parameter_name=name)
        return self.main.parameter(name, np.float32(array))

    def state(self, name, array):
        initial = lasting(self.startup, constant(self.startup, array))
        self.startup.op("0.shadow_output", initial, results=[], output_name=name)
        return lasting(self.main, self.main.data(name, *np.shape(array)))

    def steps(self, feeds, fetches):
        self.executor.run(deserialized(self.startup))
        main = deserialized(self.main)
        return [self.executor.run(main, feed, fetches) for feed in feeds]


def test_a_layer_learns_and_its_loss_is_fetched_by_name():
    training = Training()
    op, w, x = training.main.op, training.parameter("w", W), training.main.data("x", -1, 4)
    plain, axes = {"transpose_x": False, "transpose_y": False}, op("full_int_array", value=[], dtype="int64")
    y = op("tanh", op("matmul", x, w, **plain))
    loss = op("mean", y, axes, keepdim=False)
    op("0.shadow_output", loss, results=[], output_name="loss")
    grad = op("mean_grad", y, op("full_like", loss, training.main.full(1)), axes, keepdim=False, reduce_all=False)
    _, grad = op("matmul_grad", x, w, op("tanh_grad", y, grad), results=[UNWANTED, tensor()], **plain)
    op("sgd_", w, training.parameter("rate", 0.5), grad, 0, results=[tensor(), UNWANTED], multi_precision=False)
    batches, weight = [X, X[:2], X * 2], W
    for x, (loss, got) in zip(batches, training.steps([{"x": x} for x in batches], ["loss", "w"]), strict=True):
        y = np.tanh(x @ weight)
        weight = weight - x.T @ (1 - y * y) / y.size / 2
        assert_close(loss, y.mean())
        assert_close(got, weight)


ZEROS, ONES = np.zeros_like(W), np.ones_like(W)
BETAS = {"beta1": 0.9, "beta2": 0.8, "epsilon": 1e-8}
ADAM = ["w", "grad", "rate", ZEROS, ZEROS, None, [0.9], [0.8], None, None, *BETAS.values()]
# Its name among ours, the operands and the count of results, and its settings in the op and for our optimizer.
OPTIMIZERS = [
    ("Momentum", ["w", "grad", ZEROS, "rate", None], 3, {"mu": 0.5}, {"momentum": 0.5}),
    ("Adam", ADAM, 7, {"amsgrad": False}, BETAS),
    ("Adam", [*ADAM[:5], ZEROS, *ADAM[6:]], 7, {"amsgrad": True}, BETAS | {"amsgrad": True}),
    ("AdamW", ADAM, 7, {"with_decay": True, "coeff": 0.3, "lr_ratio": 1.0}, BETAS | {"weight_decay": 0.3}),
    ("Adagrad", ["w", "grad", ZEROS, "rate", None], 3, {"epsilon": 1e-6}, {}),
    ("Adadelta", ["w", "grad", ZEROS, ZEROS, "rate", None], 4, {"rho": 0.9}, {"rho": 0.9}),
    (
        "RMSProp",
        ["w", ZEROS, "grad", ZEROS, "rate", ZEROS, None],
        5,
        {"decay": 0.9, "epsilon": 1e-6, "momentum": 0.5, "centered": True},
        {"rho": 0.9, "momentum": 0.5, "centered": True},
    ),
    ("Lamb", ADAM[:5] + ADAM[6:10], 6, BETAS | {"weight_decay": 0.01, "always_adapt": False}, BETAS),
    ("NAdam", ["w", "grad", "rate", *[ONES] * 3, ZEROS, ZEROS, None], 7, BETAS | {"momentum_decay": 0.004}, BETAS),
    ("RAdam", ["w", "grad", "rate", *[ONES] * 3, ZEROS, ZEROS, None], 7, BETAS, BETAS),
    ("Rprop", ["w", "grad", ZEROS, ONES / 10, None, [[1e-5, 50]], [[0.5, 1.2]]], 4, {}, {}),
    ("ASGD", ["w", "grad", "rate", ZEROS, ZEROS, [1], None], 4, {}, {}),
]


@pytest.mark.parametrize(("name", "operands", "count", "attrs", "settings"), OPTIMIZERS)
def test_an_optimizer_keeps_its_state_from_step_to_step(name, operands, count, attrs, settings):
    training, grads = Training(), [random(4, 2, seed=step) / (1 + step) for step in range(8)]
    named = {"w": training.parameter("w", W), "rate": training.parameter("rate", 0.1)}
    named["grad"] = training.main.data("grad", 4, 2)

    def operand(place, x):
        if isinstance(x, list | np.ndarray):
            return training.state(f"state{place}", x)
        return training.main.full(x) if isinstance(x, float) else named.get(x, 0)

    training.main.op(f"{name.lower()}_", *map(operand, range(99), operands), results=[tensor()] * count, **attrs)
    weight = newir.to_tensor(W, stop_gradient=False)
    optimizer = getattr(newir.optimizer, name)(0.1, parameters=[weight], **settings)
    for grad, (got,) in zip(grads, training.steps([{"grad": x} for x in grads], ["w"]), strict=True):
        (weight * newir.to_tensor(grad)).sum().backward()
        optimizer.step()
        optimizer.clear_grad()
        assert_close(got, weight)


def test_a_batch_norm_updates_its_statistics_and_has_gradients_for_three_operands():
    training, layer = Training(), newir.nn.BatchNorm1D(4)
    writer, settings = training.main, {"is_test": False, "momentum": 0.9, "epsilon": 1e-5, "data_format": "NCHW"}
    x, grad = writer.data("x", 3, 4), writer.data("grad", 3, 4)
    state = [training.parameter(name, [first] * 4) for name, first in zip("mvsb", (0, 1, 1, 0), strict=True)]
    _, *kept = writer.op("batch_norm_", x, *state, results=[tensor()] * 6, **settings)
    grads = writer.op("batch_norm_grad", x, *state[2:], *kept, grad, results=[tensor()] * 3, **settings)
    _, got = training.steps([{"x": X, "grad": GRAD}] * 2, ["m", "v", *(f"value_{x}" for x in grads)])
    x = newir.to_tensor(X, stop_gradient=False)
    layer(x)
    want = newir.grad(layer(x), [x, layer.weight, layer.bias], newir.to_tensor(GRAD))
    for pair in zip(got, [layer._mean, layer._variance, *want], strict=True):
        assert_close(*pair)


@pytest.mark.parametrize(("name", "slope"), [("tanh", 1 - np.tanh(X) ** 2), ("sin", np.cos(np.sin(X)))])
def test_a_value_between_two_equal_ops_is_the_result_or_the_operand_as_the_op_has_it(name, slope):
    writer = JsonWriter()
    x, grad = writer.data("x", 3, 4), writer.data("grad", 3, 4)
    between = writer.op(name, x)
    writer.op(name, between)
    assert_close(computed(writer, writer.op(f"{name}_grad", between, grad), x=X, grad=GRAD)[0], GRAD * slope)


def test_operands_in_another_order_or_other_settings_are_another_op():
    writer = JsonWriter()
    x, y, grad = (writer.data(name, 3, 4) for name in ("x", "y", "grad"))
    writer.op("divide", x, y)
    writer.op("divide", y, x)
    for axis in (0, 1):
        writer.op("cumsum", x, writer.full(axis, "int32"), flatten=False, exclusive=False, reverse=False)
    grads = writer.op("divide_grad", x, y, 0, grad, results=[tensor()] * 2, axis=-1)
    summed = writer.op("cumsum_grad", x, grad, writer.full(0, "int32"), flatten=False, exclusive=False, reverse=False)
    got, divisor = computed(writer, *grads, summed, x=X, y=X + 3, grad=GRAD), X + 3
    for pair in zip(got, [GRAD / divisor, -GRAD * X / divisor**2, GRAD[::-1].cumsum(0)[::-1]], strict=True):
        assert_close(*pair)


def test_the_gradients_of_a_selection_skip_its_condition():
    writer = JsonWriter()
    x, grad = writer.data("x", 3, 4), writer.data("grad", 3, 4)
    operands = writer.op("greater_than", x, writer.full(0)), x, x
    writer.op("where", *operands)
    got = computed(writer, *writer.op("where_grad", *operands, grad, results=[tensor()] * 2), x=X, grad=GRAD)
    np.testing.assert_equal(got, [GRAD * (X > 0), GRAD * (X <= 0)])


@pytest.mark.parametrize(
    ("name", "attrs", "undo"),
    [
        ("transpose", {"perm": [-1, 0, 1]}, lambda grad: grad.transpose(1, 2, 0)),
        ("tril", {"diagonal": 1}, lambda grad: np.tril(grad, 1)),
        ("label_smooth", {"epsilon": 0.25}, lambda grad: grad * 0.75),
        ("floor", {}, np.zeros_like),
        ("assign", {}, np.copy),
    ],
)
def test_a_gradient_op_that_keeps_nothing_of_its_forward_op(name, attrs, undo):
    writer, grad = JsonWriter(), random(2, 3, 4)
    (got,) = computed(writer, writer.op(f"{name}_grad", writer.data("grad", -1, 3, 4), **attrs), grad=grad)
    assert_close(got, undo(grad))


def test_a_gradient_op_whose_forward_op_had_other_settings_is_a_gap(tmp_path):
    writer = JsonWriter()
    x = writer.data("x", 3, 4)
    writer.op("elu", x, alpha=1.0)
    (gap,) = writer.load(tmp_path, writer.op("elu_grad", x, 0, writer.data("grad", 3, 4), alpha=2.0)).report.gaps
    assert (gap.type, "no forward op" in gap.reason) == ("pd_op.elu_grad", True)


def test_tensors_in_one_buffer_are_themselves_but_a_buffer_of_unknown_sizes_is_a_gap(tmp_path):
    writer = JsonWriter()
    listed = {"#": "0.t_vec", "D": [tensor(-1, 4)]}
    operand = writer.op("0.combine", writer.data("x", -1, 4))
    pieces, whole = writer.op("coalesce_tensor", operand, results=[listed, tensor()], copy_data=True, dtype="float32")
    assert_close(writer.load(tmp_path, writer.op("0.split", pieces))(X)[0], X)
    assert list(writer.load(tmp_path, whole).report.unsupported) == ["pd_op.coalesce_tensor"]


def test_loss_scaling_keeps_its_scale_and_its_counts():
    training = Training()
    writer, listed, scale = training.main, {"#": "0.t_vec", "D": [tensor()]}, training.state("scale", [8])
    counts = [training.state(name, [0]) for name in ("good", "bad")]
    grads = writer.op("0.combine", writer.op("assign", writer.data("grad", 1)))
    grads, found = writer.op("check_finite_and_unscale_", grads, scale, results=[listed, tensor()])
    settings = {"incr_every_n_steps": 2, "decr_every_n_nan_or_inf": 1, "incr_ratio": 2.0, "decr_ratio": 0.25}
    operands = grads, found, scale, *counts, writer.full(0, "bool")
    grads, *_ = writer.op("update_loss_scaling_", *operands, results=[listed, *[tensor()] * 3], **settings)
    writer.op("0.shadow_output", writer.op("0.split", grads), results=[], output_name="unscaled")
    got = training.steps([{"grad": np.float32([x])} for x in (4, 4, 4, np.inf)], ["unscaled", "scale"])
    assert np.squeeze(got).tolist() == [[0.5, 8], [0.5, 16], [0.25, 16], [0, 4]]


def test_a_write_to_a_buffer_shows_in_its_pieces(tmp_path):
    writer, results = JsonWriter(), [{"#": "0.t_vec", "D": [tensor(3, 4), tensor(4, 2)]}, tensor()]
    operand = writer.op("0.combine", writer.data("x", 3, 4), writer.data("w", 4, 2))
    pieces, whole = writer.op("coalesce_tensor", operand, results=results, copy_data=True, use_align=False)
    whole = writer.op("tanh_", whole)
    got = writer.load(tmp_path, whole, *writer.op("0.split", pieces, results=[tensor()] * 2))(X, W)
    for result, want in zip(got, [np.append(X, W), X, W], strict=True):
        assert_close(result, np.tanh(want))


def plain_feedforward(x, first, first_bias, second, second_bias):
    return newir.nn.functional.relu(x @ first + first_bias) @ second + second_bias


def plain_attention(x, first, first_bias, second, second_bias):
    heads = (x @ first.reshape([12, 4]).T + first_bias.flatten()).reshape([2, 3, 3, 2, 2])
    query, key, value = heads.transpose([2, 0, 3, 1, 4])
    shares = newir.nn.functional.softmax(query @ key.transpose([0, 1, 3, 2]) * 0.5**0.5)
    return (shares @ value).transpose([0, 2, 1, 3]).reshape([2, 3, 4]) @ second + second_bias


# The shapes of its first layer, its operands, its number of results, and its gradient op's operands and results.
# A number is a result of the forward op, and - is absent or the gradient of an inner step.
FUSED_LAYERS = {
    "feedforward": (
        plain_feedforward,
        [(4, 4), (4,)],
        "x - - w1 b1 w2 b2 pre_scale pre_bias post_scale post_bias",
        11,
        "grad x w1 b1 w2 1 2 7 9 10 pre_scale pre_bias 8 3 4 post_scale post_bias 5 6 b2",
        "x w1 b1 w2 b2 pre_scale pre_bias post_scale post_bias",
    ),
    "attention": (
        plain_attention,
        [(3, 2, 2, 4), (3, 2, 2)],
        "x pre_scale pre_bias w1 b1 - - w2 b2 post_scale post_bias",
        20,
        "grad x w1 b1 4 - 11 w2 b2 pre_scale pre_bias post_scale post_bias 2 0 1 15 16 17 3 5 6 7 8 9 10 12 13 14",
        "b1 - - b2 pre_scale pre_bias post_scale post_bias x w1 w2" + " -" * 10,
    ),
}


@pytest.mark.parametrize("place", ["pre", "post"])
@pytest.mark.parametrize("name", FUSED_LAYERS)
def test_the_gradients_of_a_fused_layer_are_those_of_its_plain_ops(name, place):
    plain, first, operands, count, kept, results = FUSED_LAYERS[name]
    names = ["x", "w1", "b1", "w2", "b2", f"{place}_scale", f"{place}_bias", "grad"]
    shapes = [(2, 3, 4), *first, (4, 4), (4,), (4,), (4,), (2, 3, 4)]
    feed = {key: random(*shape, seed=seed) for seed, (key, shape) in enumerate(zip(names, shapes, strict=True))}
    writer, rates = (
        JsonWriter(),
        ["attn_dropout_rate", "dropout_rate"] if count == 20 else ["dropout1_prob", "dropout2_prob"],
    )
    attrs = (
        dict.fromkeys(rates, 0.0) | {"pre_layer_norm": place == "pre"} | ({} if count == 20 else {"act_method": "relu"})
    )
    values = {key: writer.data(key, *x.shape) for key, x in feed.items()}
    made = writer.op(
        f"fused_{name}", *(values.get(x, 0) for x in operands.split()), results=[tensor()] * count, **attrs
    )
    values |= {str(number): value for number, value in enumerate(made)}
    types = [tensor() if x in (*names, "-") else UNWANTED for x in results.split()]
    grads = writer.op(f"fused_{name}_grad", *(values.get(x, 0) for x in kept.split()), results=types, **attrs)
    got = computed(writer, *(grads[results.split().index(key)] for key in names[:-1]), **feed)

    *sources, grad = (newir.to_tensor(x, stop_gradient=False) for x in feed.values())
    (x, *weights, scale, bias), norm = sources, newir.nn.functional.layer_norm
    y = (
        x + plain(norm(x, [4], scale, bias), *weights)
        if place == "pre"
        else norm(x + plain(x, *weights), [4], scale, bias)
    )
    for pair in zip(got, newir.grad(y, sources, grad), strict=True):
        assert_close(*pair)
