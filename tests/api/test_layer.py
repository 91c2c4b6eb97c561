"""Layer, its containers, parameters and initializers."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest

import newir as paddle
from newir import nn
from newir.nn import initializer
from support import assert_close, random

X, T = random(2, 3), paddle.to_tensor


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first, self.rest = nn.Linear(3, 4), nn.Sequential(nn.Dropout(), nn.Linear(4, 2, bias_attr=False))
        self.gain = self.create_parameter([1], default_initializer=initializer.Constant(2))
        self.register_buffer("calls", T([0.0]))
        self.scratch = T([1])

    def forward(self, x):
        self.calls = self.calls + 1
        return self.rest(self.first(x)) * self.gain


def test_the_state_dict_has_paddles_keys_and_order():
    net = Net()
    assert list(net.state_dict()) == ["gain", "calls", "first.weight", "first.bias", "rest.1.weight"]
    assert [name for name, _ in net.named_buffers()] == ["calls", "scratch"]
    assert [name for name, _ in net.named_sublayers()] == ["first", "rest", "rest.0", "rest.1"]
    assert [p.name for p in net.first.parameters()] == [f"{net.first.full_name()}.{kind}_0" for kind in "wb"]
    assert net.first.weight.shape == [3, 4]


def test_loading_copies_into_the_same_tensors():
    source, target = Net().eval(), Net().eval()
    weight = target.first.weight
    assert target.set_state_dict(source.state_dict()) == ([], [])
    assert target.first.weight is weight
    assert_close(target(T(X)), source(T(X)))
    source.gain.set_value([5.0])
    assert target.gain.item() == 2


def test_loading_reports_what_does_not_fit():
    layer = nn.Linear(3, 2)
    with pytest.warns(UserWarning, match="weight has shape"):
        keys = layer.set_state_dict({"weight": X, "bias": X[0, :2], "other": X})
    assert keys == (["weight"], ["weight", "other"])
    assert_close(layer.bias, X[0, :2])


@pytest.mark.parametrize("bias", [np.zeros(2), np.zeros(3, "float32")])
def test_a_refused_load_changes_nothing(bias):
    layer = nn.Linear(3, 2)
    before = layer.weight.numpy()
    with pytest.raises(paddle.Error, match="bias"):
        layer.load_state_dict({"weight": X.T, "bias": bias})
    assert_close(layer.weight, before)


def test_a_shared_parameter_is_trained_once_and_saved_twice():
    layer = nn.Linear(2, 2)
    both = nn.Sequential(layer, layer)
    assert (len(both.parameters()), len(both.state_dict())) == (2, 4)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda layer: pickle.loads(pickle.dumps(layer))])
def test_a_copy_is_independent(duplicate):
    net = Net().eval()
    twin = duplicate(net)
    assert_close(twin(T(X)), net(T(X)))
    twin.first.bias.set_value(np.ones(4, "float32"))
    twin.rest.append(nn.Linear(2, 2))
    assert not net.first.bias.numpy().any()
    assert twin.first.bias is twin.state_dict()["first.bias"]
    assert (len(net.parameters()), len(twin.parameters())) == (4, 6)


def test_a_layer_is_freed_without_the_collector():
    gc.disable()
    try:
        net = weakref.ref(Net())
        assert net() is None
    finally:
        gc.enable()


def test_members_keep_their_kind():
    net = Net()
    with pytest.raises(TypeError, match="Parameter or None"):
        net.gain = T([1.0])
    net.gain = None
    del net.first
    assert list(net.state_dict()) == ["calls", "rest.1.weight"]
    assert not hasattr(net, "first")


def test_a_missing_super_call_is_named():
    class Hasty(nn.Layer):
        def __init__(self):
            self.inner = nn.ReLU()

    with pytest.raises(ValueError, match=r"super\(\).__init__"):
        Hasty()


def test_hooks_replace_inputs_and_outputs_until_removed():
    layer = nn.Identity()
    handles = [
        layer.register_forward_pre_hook(lambda _, inputs: inputs[0] + 1),
        layer.register_forward_post_hook(lambda _, inputs, output: output * 10),
        layer.register_forward_post_hook(lambda _, inputs, output: output + 2, prepend=True),
    ]
    assert layer(1) == 40
    for handle in handles:
        handle.remove()
    assert layer(1) == 1


def test_casting_keeps_the_parameters_and_their_gradients():
    net = Net()
    weight = net.first.weight
    net(T(X)).sum().backward()
    net.to(dtype="float64")
    assert net.first.weight is weight
    assert (weight.dtype, weight.grad.dtype, net.scratch.dtype) == (paddle.float64, paddle.float64, paddle.int64)
    net(T(X, "float64")).sum().backward()
    net.clear_gradients()
    assert not weight.grad.numpy().any()


def test_a_static_program_uses_the_parameters_and_updates_the_buffers():
    net, program = Net().eval(), paddle.static.Program()
    with paddle.static.program_guard(program):
        result = net(paddle.static.data("x", [None, 3]))
    for _ in range(2):
        (got,) = paddle.static.Executor().run(program, {"x": X}, [result])
    assert net.calls.item() == 2
    assert_close(got, net(T(X)))


def test_a_compiled_function_follows_changes_to_the_layer():
    net, x = Net(), T(X)
    compiled = paddle.jit.to_static(lambda x: net(x))
    changes = [
        net.train,
        net.eval,
        lambda: net.rest.append(nn.ELU()),
        lambda: setattr(net.rest[2], "alpha", 3.0),
        lambda: net.first.register_forward_post_hook(lambda _, inputs, output: -output),
        lambda: setattr(net, "gain", paddle.create_parameter([1], "float32")),
        lambda: net.set_state_dict(Net().state_dict()),
    ]
    for change in changes:
        change()
        results = []
        for function in (compiled, net):
            paddle.seed(0)
            results.append(function(x))
        assert_close(*results)
    assert net.calls.item() == 2


def test_a_compiled_function_may_switch_modes_and_keep_results():
    class Keeper(nn.Dropout):
        def forward(self, x):
            self.last = x * 2
            return super().forward(x)

    @paddle.jit.to_static
    def evaluate(x):
        y = layer.eval()(x)
        layer.train()
        return y

    layer = Keeper()
    for _ in range(4):
        assert_close(evaluate(T(X)), X)
    assert (evaluate._trace_count, layer.training) == (2, True)  # the second finds that `last` is never read


def test_lists_of_layers():
    a, b, c = nn.Linear(1, 1), nn.ReLU(), nn.Linear(1, 1, bias_attr=False)
    layers = nn.LayerList([a, b])
    layers.insert(0, c)
    assert (list(layers), list(layers[1:]), layers[-1]) == ([c, a, b], [a, b], b)
    del layers[0]
    assert list(layers.state_dict()) == ["0.weight", "0.bias"]
    with pytest.raises(IndexError):
        layers[2]
    named = nn.Sequential(("hidden", a), ("act", b))
    assert named["hidden"] is named.hidden is named[0] is a


def test_dictionaries_and_lists_of_parameters():
    weight = paddle.create_parameter([2], "float32")
    layers = nn.LayerDict({"items": nn.ParameterList([weight]), "b": nn.ParameterDict({"w": weight})})
    assert list(layers.state_dict()) == ["items.0", "b.w"]
    assert layers.pop("items")[0] is weight
    assert [key for key, _ in layers.items()] == ["b"]


def test_repr_shows_the_tree():
    assert (
        repr(nn.Sequential(nn.Sequential(nn.ELU(0.5))))
        == "Sequential(\n  (0): Sequential(\n    (0): ELU(alpha=0.5)\n  )\n)"
    )


def test_param_attr():
    attr = paddle.ParamAttr("own", initializer.Assign(X), learning_rate=0.5, trainable=False)
    weight = nn.Linear(2, 3, attr).weight
    assert (weight.name, weight.stop_gradient, weight.optimize_attr) == ("own", True, {"learning_rate": 0.5})
    assert_close(weight, X)


def test_the_global_initializer_yields_only_to_an_attr():
    initializer.set_global_initializer(initializer.Constant(3), initializer.Constant(4))
    try:
        layer = nn.Linear(1, 1, initializer.Constant(5))
        assert (layer.weight.item(), layer.bias.item(), nn.PReLU()._weight.item()) == (5, 4, 3)
    finally:
        initializer.set_global_initializer(None)


def test_lazy_parameters_wait_for_initialize():
    with paddle.LazyGuard():
        weight = nn.Linear(1, 1, initializer.Constant(5)).weight
    assert weight.item() == 0
    weight.initialize()
    assert weight.item() == 5


def test_pytorchs_keywords():
    layers = nn.ModuleList(modules=[nn.Linear(1, 1)]).append(module=nn.Softshrink(lambd=0.1))
    assert (layers.parameters(recurse=False), layers[1].threshold) == ([], 0.1)


def drawn(filler, shape):
    return paddle.create_parameter(shape, "float32", default_initializer=filler).numpy()


@pytest.mark.parametrize(
    ("filler", "shape", "variance"),
    [
        (None, [300, 100], 2 / 400),
        (initializer.XavierNormal(gain=2), [40, 60, 3, 3], 8 / 900),
        (initializer.KaimingNormal(), [300, 100], 2 / 300),
        (initializer.KaimingUniform(mode="fan_out"), [40, 60, 3, 3], 2 / 360),
        (initializer.Uniform(0, 6), [30000], 3),
        (initializer.TruncatedNormal(), [30000], 0.7737),
    ],
)
def test_draws_have_their_variance_and_follow_the_seed(filler, shape, variance):
    paddle.seed(1)
    first, second = drawn(filler, shape), drawn(filler, shape)
    paddle.seed(1)
    assert first.var() == pytest.approx(variance, rel=0.03)
    assert np.array_equal(drawn(filler, shape), first)
    assert not np.array_equal(second, first)


def test_structured_initializers():
    rows = drawn(initializer.Orthogonal(), [3, 2, 4]).reshape(3, 8)
    assert_close(rows @ rows.T, np.eye(3, dtype="float32"))
    assert np.argwhere(drawn(initializer.Dirac(2), [4, 2, 3])).tolist() == [[0, 0, 1], [1, 1, 1], [2, 0, 1], [3, 1, 1]]
    assert_close(nn.init.eye_(nn.Linear(2, 3).weight), np.eye(2, 3, dtype="float32"))


def test_a_write_after_dropout_leaves_its_input_alone_in_inference_too():
    x = T(X)
    nn.Dropout().eval()(x).zero_()
    assert_close(x, X)
