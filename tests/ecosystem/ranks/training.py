"""Run by two ranks. Each way of training on half a batch must follow one process that has all of it."""

import sys
from pathlib import Path

import numpy as np

import newir as paddle
import newir.distributed as dist
from newir import nn
from newir.nn.functional import cross_entropy
from newir.static import InputSpec
from support import assert_close, random

dist.init_parallel_env()
RANK = dist.get_rank()
IMAGES, LABELS = random(4, 8, 2, 5, 5), np.random.default_rng(0).integers(3, size=(4, 8))


def network(seed=0, norm=nn.BatchNorm2D):
    paddle.seed(seed)
    layers = nn.Conv2D(2, 4, 3, bias_attr=False), norm(4), nn.Tanh(), nn.Flatten(), nn.Linear(36, 3)
    return nn.Sequential(*layers)


def optimizer_of(net):
    return paddle.optimizer.Momentum(0.1, 0.9, net.parameters(), grad_clip=nn.ClipGradByGlobalNorm(1.0))


def eager(net, optimizer):
    def step(x, y):
        (loss := cross_entropy(net(x), y)).backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss

    return step


def compiled_step(net, optimizer):
    return paddle.jit.to_static(eager(net, optimizer), [InputSpec([None, 2, 5, 5]), InputSpec([None], "int64")])


def compiled_forward(net, optimizer):
    return eager(paddle.jit.to_static(lambda x: net(x)), optimizer)


def minimizing(net, optimizer):
    def step(x, y):
        optimizer.minimize(loss := cross_entropy(net(x), y))
        return loss

    return step


def static(net, optimizer):
    with paddle.static.program_guard(program := paddle.static.Program()):
        x, y = paddle.static.data("x", [None, 2, 5, 5]), paddle.static.data("y", [None], "int64")
        loss = minimizing(net, optimizer)(x, y)
    executor = paddle.static.Executor()
    return lambda x, y: paddle.to_tensor(executor.run(program, {"x": x, "y": y}, [loss])[0])


def accumulating(net, optimizer):
    def step(x, y):
        penalty = (net.parameters()[0] ** 2).sum()  # it is older than the forward pass, so backward meets it later
        with net.no_sync() if isinstance(net, paddle.DataParallel) else paddle.enable_grad():
            cross_entropy(net(x * 2), y).backward()
        ((loss := cross_entropy(net(x), y)) + penalty * x.mean()).backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss

    return step


def compiled_accumulating(net, optimizer):
    return paddle.jit.to_static(accumulating(net, optimizer))


def losses_of(step, rows):
    batches = zip(IMAGES[:, rows], LABELS[:, rows], strict=True)
    return paddle.stack([step(*map(paddle.to_tensor, batch)).detach() for batch in batches])


def assert_same_state(got, want):
    assert list(got.state_dict()) == list(want.state_dict())
    for key, tensor in got.state_dict().items():
        assert_close(tensor, want.state_dict()[key])
        dist.all_gather(copies := [], tensor)
        assert np.array_equal(*copies), key


for plain, ways in {
    eager: [eager, compiled_step, compiled_forward, minimizing, static],
    accumulating: [accumulating, compiled_accumulating],
}.items():
    want = losses_of(plain(whole := network(), optimizer_of(whole)), slice(None))
    for way in ways:
        print(way.__name__, flush=True)
        net = paddle.DataParallel(nn.SyncBatchNorm.convert_sync_batchnorm(network(RANK)), comm_buffer_size=3e-4)
        losses = losses_of(way(net, optimizer_of(net)), slice(4 * RANK, 4 * RANK + 4))
        dist.all_reduce(losses, dist.ReduceOp.AVG)
        assert_close(losses, want)
        assert_same_state(net, whole)

uneven = nn.SyncBatchNorm(2)(paddle.to_tensor(np.split(IMAGES[0], [1])[RANK]))
assert_close(uneven, np.split(nn.BatchNorm2D(2)(paddle.to_tensor(IMAGES[0])).numpy(), [1])[RANK])


class Heads(nn.LayerList):
    def forward(self, x):
        return {"y": self[RANK](x)}


heads = paddle.DataParallel(Heads(nn.Linear(1, 1, bias_attr=False) for _ in range(3)))
with heads.no_sync():
    heads(paddle.ones([1]))["y"].backward()
assert [x.grad is not None for x in heads.parameters()] == [RANK == 0, RANK == 1, False]
heads(paddle.full([1], RANK + 1.0))["y"].backward()
assert [x.grad and x.grad.item() for x in heads.parameters()] == [1, 1.5, None]
heads.clear_gradients(False)
paddle.jit.to_static(lambda x: heads(x)["y"].backward())(paddle.full([1], RANK + 1.0))
assert [x.grad and x.grad.item() for x in heads.parameters()] == [0.5, 1, None]


class Logs(paddle.callbacks.Callback):
    def __init__(self):
        self.seen = []

    def on_train_batch_end(self, step, logs=None):
        self.seen.append((logs["loss"][0], logs["acc"]))


folder, logs = Path(sys.argv[1], str(RANK)), Logs()
data = paddle.io.TensorDataset([IMAGES.reshape(32, 2, 5, 5), LABELS.reshape(32)])
want = losses_of(eager(whole := network(), optimizer_of(whole)), slice(None))
model = paddle.Model(net := network(RANK, nn.SyncBatchNorm))
model.prepare(optimizer_of(net), nn.CrossEntropyLoss(), paddle.metric.Accuracy())
model.fit(data, data, batch_size=4, shuffle=False, save_dir=folder, callbacks=logs)
assert_close(np.array(logs.seen, "float32")[:, 0], want)
assert_same_state(net, whole)
dist.all_gather_object(everyones := [], logs.seen)
assert everyones[0] == everyones[1]
assert (folder / "final.pdparams").exists() == (RANK == 0)
