import numpy as np
import pytest

import newir
from newir import nn, static
from newir.nn import functional as F
from support import assert_close, random

FEED = {"x": random(6, 4), "y": np.arange(6) % 3}


def parts():
    newir.seed(0)
    net = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1D(8), nn.Dropout(0.25), nn.Linear(8, 3))
    rate = newir.optimizer.lr.ExponentialDecay(0.1, 0.5)
    return net, rate, newir.optimizer.Momentum(rate, parameters=net.parameters())


def build(net, optimizer):
    program = static.Program()
    with static.program_guard(program, static.Program()):
        logits = net(x := static.data("x", [None, 4]))
        loss = F.cross_entropy(logits, static.data("y", [None], "int64"))
        optimizer.minimize(loss)
    return program, x, logits, loss


def test_minimize_trains_as_eager_code_does_and_a_clone_evaluates(tmp_path):
    net, rate, optimizer = parts()
    want = []
    for _ in range(3):
        want.append(F.cross_entropy(net(newir.to_tensor(FEED["x"])), newir.to_tensor(FEED["y"])))
        want[-1].backward()
        optimizer.step()
        optimizer.clear_grad()
        rate.step()
    predictions = net.eval()(newir.to_tensor(FEED["x"]))

    net, rate, optimizer = parts()
    (program, x, logits, loss), executor = build(net, optimizer), static.Executor()
    assert executor.run(static.default_startup_program()) == []
    for expected in want:
        got, weight = executor.run(program, FEED, [loss, net[0].weight])
        assert_close(got, expected)
        assert_close(weight, net[0].weight)
        rate.step()
    evaluation = program.clone(for_test=True)
    for _ in range(2):
        assert_close(executor.run(evaluation, {"x": FEED["x"]}, [logits])[0], predictions)
    static.save_inference_model(tmp_path / "model", [x], [logits], executor, program=program)
    loaded, feeds, fetches = static.load_inference_model(tmp_path / "model", executor)
    assert feeds == ["x"]
    assert_close(executor.run(loaded, {"x": FEED["x"]}, fetches)[0], predictions)


def test_a_checkpoint_resumes_a_program(tmp_path):
    net, _, optimizer = parts()
    (program, _, _, loss), executor = build(net, optimizer), static.Executor()
    executor.run(program, FEED)
    static.save(program, tmp_path / "run")
    first = [executor.run(program, FEED, loss)[0] for _ in range(2)]
    static.load(program, tmp_path / "run")
    assert [executor.run(program, FEED, loss)[0] for _ in range(2)] == first
    assert set(program.all_parameters()) == set(net.parameters())


def test_gradients_and_append_backward():
    w, unused, program = (
        newir.create_parameter([2], "float32"),
        newir.create_parameter([2], "float32"),
        static.Program(),
    )
    with static.program_guard(program):
        x = static.data("x", [2])
        x.stop_gradient = False
        loss, _ = (x**3 * w).sum(), unused + 1
    first, nothing = static.gradients(loss, [x, unused])
    (second,) = static.gradients(first, x)
    ((parameter, grad),) = static.append_backward(loss)
    assert (nothing, parameter is w) == (None, True)
    got = static.Executor().run(program, {"x": (array := random(2))}, [first, second, grad])
    for result, want in zip(got, [3 * array**2 * w.numpy(), 6 * array * w.numpy(), array**3], strict=True):
        assert_close(result, want)


def test_a_parsed_program_can_be_differentiated_and_trained():
    program = newir.pir.parse("""program {
      %x = pd_op.data() {name = "x"} : tensor<2xf32>
      %w = builtin.parameter() {name = "w"} : tensor<2xf32>
      %y = pd_op.multiply(%x, %w) : tensor<2xf32>
    }""")
    program.parameters["w"] = np.ones(2, "float32")
    x, _, y = program.list_vars()
    with static.program_guard(program):
        (grad,) = static.gradients(y, x)
        newir.optimizer.SGD(0.5).minimize(y.sum())
    feed, executor = {"x": np.array([1, 2], "float32")}, static.Executor()
    assert [executor.run(program, feed, [grad])[0].tolist() for _ in range(2)] == [[1, 1], [0.5, 0]]
    assert program.parameters["w"].tolist() == [0, -1]


def test_a_captured_tensor_is_followed_and_written():
    count, program, executor = newir.zeros([1]), static.Program(), static.Executor()
    with static.program_guard(program):
        doubled = count.add_(static.data("step", [1])) * 2
    assert executor.run(program, {"step": [1.0]}, [doubled])[0] == 2
    count.add_(newir.ones([1]))
    assert (executor.run(program, {"step": [1.0]}, [doubled])[0], count.item()) == (6, 3)
    with pytest.raises(newir.ArgumentError, match="lacks 'step'"):
        executor.run(program)
    assert count.item() == 3


def test_fc_makes_its_own_parameters():
    program = static.Program()
    with static.program_guard(program):
        y = static.nn.fc(static.data("x", [None, 2, 3]), 5, activation="relu")
    weight, bias = (parameter.numpy() for parameter in program.all_parameters())
    (got,) = static.Executor().run(program, {"x": random(4, 2, 3)}, [y])
    assert_close(got, np.maximum(random(4, 2, 3).reshape(4, 6) @ weight + bias, 0))
