import numpy as np
import pytest

import newir
from newir import nn
from newir.amp import GradScaler, auto_cast, decorate
from newir.nn import functional as F
from support import random

X, LABELS = random(8, 4), np.arange(8) % 3


def tensors():
    return newir.to_tensor(random(4, 4)), newir.to_tensor(random(4, 4), "float16")


def dtypes(*results):
    return " ".join(x.dtype.name.replace("float", "f") for x in results)


@pytest.mark.parametrize(
    ("settings", "want"),
    [
        ({}, "f16 f32 f16 f32 f32"),
        ({"dtype": "bfloat16"}, "bf16 f32 f16 f32 f32"),
        ({"level": "O2"}, "f16 f16 f16 f32 f32"),
        ({"level": "O2", "use_promote": False}, "f16 f16 f16 f16 f16"),
        ({"level": "OD"}, "f16 f32 f32 f32 f32"),
        ({"custom_white_list": ["elementwise_add", "exp"], "custom_black_list": {"matmul_v2"}}, "f32 f16 f16 f32 f16"),
    ],
)
def test_each_op_gets_its_dtype(settings, want):
    wide, narrow = tensors()
    with auto_cast(**settings):
        assert dtypes(wide @ narrow, narrow.exp(), F.relu(narrow), F.relu(wide), wide + narrow) == want


@pytest.mark.parametrize("off", [{"enable": False}, {"level": "O0"}])
def test_blocks_nest(off):
    wide, _ = tensors()
    with auto_cast(dtype="bfloat16"):
        with auto_cast(**off):
            assert (dtypes(wide @ wide), newir.amp.is_autocast_enabled()) == ("f32", False)
        assert (dtypes(wide @ wide), newir.amp.get_autocast_dtype()) == ("bf16", "bfloat16")
    assert dtypes(wide @ wide, auto_cast()(newir.matmul)(wide, wide)) == "f32 f16"


def test_what_is_left_alone():
    wide, narrow = tensors()
    norm = nn.BatchNorm1D(4)
    with auto_cast(level="O2", use_promote=False):
        wide[0][1] = 7
        wide.exp_()
        for other in (wide.clone(), narrow.clone()):
            before = other.type
            other[[1, 2]], other[other > 1] = other[:2], 0.5
            assert other.uniform_().fill_(2).copy_(wide).add_(other).type is before
        assert dtypes(wide, wide.double() @ wide.double(), norm(narrow), norm._mean) == "f32 f64 f16 f32"
    assert wide[0, 1].item() == pytest.approx(np.exp(7))
    with auto_cast():
        assert dtypes(narrow.clip(newir.to_tensor(0.0)), narrow * 2, F.dropout(narrow)) == "f16 f16 f16"


def test_bad_settings():
    for settings in (
        {"level": "O3"},
        {"dtype": "float32"},
        {"custom_white_list": ["mul"], "custom_black_list": ["mul"]},
    ):
        with pytest.raises(newir.ArgumentError):
            auto_cast(**settings)
    with pytest.raises(newir.DTypeError, match="list of op names"):
        auto_cast(custom_black_list="exp")
    with pytest.warns(UserWarning, match="matmull"):
        auto_cast(custom_white_list=["matmull"])
    for settings in ({"incr_ratio": 1}, {"decr_ratio": 1}, {"init_loss_scaling": 0}, {"incr_every_n_steps": 0}):
        with pytest.raises(newir.ArgumentError):
            GradScaler(**settings)


def test_a_compiled_function_follows_its_caller():
    wide, _ = tensors()
    square = newir.jit.to_static(lambda x: x @ x)
    with auto_cast():
        inside = square(wide)
    with auto_cast(), newir.profile() as profile:
        square(wide)
    assert dtypes(inside, square(wide)) == "f16 f32"
    assert not [event for event in profile.events if event.category in ("compile", "pass")]


def network():
    newir.seed(0)
    return nn.Sequential(nn.Linear(4, 16), nn.LayerNorm(16), nn.ReLU(), nn.Linear(16, 3))


@pytest.mark.parametrize("compiles", [False, True])
def test_backward_is_the_same_inside_the_block(compiles):
    net = newir.jit.to_static(network()) if compiles else network()
    with auto_cast():
        loss = F.cross_entropy(net(newir.to_tensor(X)), newir.to_tensor(LABELS))
        inside = newir.grad(loss, net.parameters(), retain_graph=True)
    assert dtypes(*inside) == dtypes(*net.parameters())
    np.testing.assert_equal([x.numpy() for x in inside], [x.numpy() for x in newir.grad(loss, net.parameters())])


def test_decorate():
    net = network()
    optimizer = newir.optimizer.SGD(1e-4, parameters=net.parameters())
    assert decorate(net) is net
    assert decorate(net, optimizer, "O2", save_dtype="float32", excluded_layers=net[3]) == (net, optimizer)
    assert dtypes(*net.parameters()) == "f16 f16 f32 f32 f32 f32"
    assert dtypes(*net.state_dict().values()) == "f32 f32 f32 f32 f32 f32"
    net[0].bias.set_value(np.ones(16, "float16"))
    for _ in range(10):  # each step is lost in float16, but not in the master
        net[0].bias.grad = newir.ones([16], "float16")
        optimizer.step()
    np.testing.assert_array_equal(net[0].bias, np.full(16, 0.999, "float16"))
    assert dtypes(*decorate(network(), None, "O2", "bfloat16").parameters()) == " ".join(["bf16"] * 6)
    with pytest.raises(newir.UnsupportedError, match="master_grad"):
        decorate(net, level="O2", master_grad=True)


def eager(net, optimizer, scaler, **settings):
    def step(x, labels):
        with auto_cast(**settings):
            loss = F.cross_entropy(net(x), labels)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()
        return loss

    return step


def compiled(*arguments, **settings):
    return newir.jit.to_static(eager(*arguments, **settings))


def static(net, optimizer, scaler, **settings):
    program = newir.static.Program()
    with newir.static.program_guard(program), auto_cast(**settings):
        loss = F.cross_entropy(net(newir.static.data("x", [8, 4])), newir.static.data("labels", [8], "int64"))
    scaler.minimize(optimizer, scaler.scale(loss))
    return lambda x, labels: newir.static.Executor().run(program, {"x": x, "labels": labels}, [loss])[0]


def trainer(way, level="O1", **scaling):
    net, scaler = network(), GradScaler(**scaling)
    optimizer = newir.optimizer.Adam(0.02, parameters=net.parameters())
    decorate(net, optimizer, "O2" if level == "O2" else "O1")
    step = way(net, optimizer, scaler, level=level)
    return lambda x=X: step(newir.to_tensor(x), newir.to_tensor(LABELS)).item(), net, optimizer, scaler


def snapshot(net, optimizer):
    state = optimizer.state_dict()
    masters = state.pop("master_weights", {})
    return [x.numpy() for x in (*net.parameters(), *state.values(), *masters.values())]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("level", ["O1", "O2"])
@pytest.mark.parametrize("way", [eager, compiled, static])
def test_training_follows_float32_and_skips_an_overflow(way, level):
    exact, *_ = trainer(eager, "O0", enable=False)
    step, net, optimizer, scaler = trainer(way, level, init_loss_scaling=256, incr_every_n_steps=3)
    losses, scales = [], []
    for number in range(8):
        if number == 4:
            before = snapshot(net, optimizer)
            assert np.isnan(step(X * 1e6))
            np.testing.assert_equal(snapshot(net, optimizer), before)
        losses.append(step())
        scales.append(scaler.state_dict()["scale"].item())
    assert scales == [256, 256, 512, 512, 256, 256, 512, 512]
    np.testing.assert_allclose(losses, [exact() for _ in losses], atol=0.01)
    assert losses[-1] < losses[0] / 2


def test_a_saved_state_reaches_a_compiled_step(tmp_path):
    step, *_, scaler = trainer(compiled, init_loss_scaling=256, incr_every_n_steps=3)
    step()
    newir.save(GradScaler(init_loss_scaling=4, incr_ratio=8, incr_every_n_steps=1).state_dict(), tmp_path / "scaler")
    with pytest.raises(newir.ArgumentError, match="lacks"):
        scaler.load_state_dict({})
    scaler.load_state_dict(newir.load(tmp_path / "scaler"))
    step()
    assert (scaler.state_dict()["scale"].tolist(), scaler.get_incr_ratio()) == ([32], 8)


def one_weight(optimizer=newir.optimizer.SGD):
    weight = newir.to_tensor([1.0], stop_gradient=False)
    return weight, optimizer(1.0, parameters=[weight])


@pytest.mark.parametrize("compiles", [False, True])
def test_gradients_are_unscaled_once(compiles):
    (weight, optimizer), scaler = one_weight(), GradScaler(init_loss_scaling=8)
    step = newir.jit.to_static(lambda: scaler.step(optimizer)) if compiles else lambda: scaler.step(optimizer)
    for number, unscales in enumerate([True, False, True, False]):
        scaler.scale((3 * weight).sum()).backward()
        if unscales:
            scaler.unscale_(optimizer)
            assert weight.grad.tolist() == [3]
        step()
        assert weight.tolist() == [-2 - 3 * number]
        with pytest.raises(newir.ModeError, match="before an update"):
            step()
        scaler.update()
        optimizer.clear_grad()


class OwnStep(newir.optimizer.SGD):
    def step(self):
        for parameter in self._parameter_list:
            parameter.set_value(parameter - parameter.grad)


@pytest.mark.parametrize("kind", [newir.optimizer.SGD, OwnStep])
def test_each_optimizer_skips_on_its_own(kind):
    (good, first), (bad, second), scaler = one_weight(kind), one_weight(kind), GradScaler(init_loss_scaling=8)
    scaler.scale((good + bad * np.inf).sum()).backward()
    scaler.step(second)
    scaler.step(first)
    scaler.update()
    assert (good.item(), bad.item(), scaler.state_dict()["scale"].item()) == (0, 1, 4)


def test_minimize_with_a_fixed_scale():
    (weight, optimizer), scaler = one_weight(), GradScaler(init_loss_scaling=8, use_dynamic_loss_scaling=False)
    for slope in (2, np.nan, 3):
        scaled = scaler.scale((slope * weight).sum())
        scaled.backward()
        scaler.minimize(optimizer, scaled)
        optimizer.clear_grad()
    assert (weight.item(), scaler.state_dict()["scale"].item()) == (-4, 8)


def test_a_model_takes_amp_configs(tmp_path):
    net = network()
    model, optimizer = newir.Model(net), newir.optimizer.Adam(0.02, parameters=net.parameters())
    with pytest.raises(newir.ArgumentError, match="loss_scale"):
        model.prepare(optimizer, F.cross_entropy, amp_configs={"loss_scale": 2})
    model.prepare(optimizer, F.cross_entropy, amp_configs={"level": "O2", "init_loss_scaling": 256})
    losses = [model.train_batch(X, LABELS)[0] for _ in range(8)]
    assert (net[0].weight.dtype.name, losses[-1] < losses[0] / 2) == ("float16", True)
    model.save(tmp_path / "model")
    assert newir.load(tmp_path / "model.pdscaler")["incr_count"] == 8
