"""Eager calls, compiled functions and training steps, written once for newir, Paddle, PyTorch and JAX.

`m` is a library's module. Every call makes a new result, as a user's would.
"""

import sys
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from side_by_side import Run


def data(*shape: int) -> np.ndarray:
    return np.random.RandomState(sum(shape)).standard_normal(shape).astype("float32")


def rms_norm(m: Any, x: Any, w: Any) -> Any:
    return x / m.sqrt((x * x).mean(-1)[:, None] + 1e-6) * w


def bias_gelu(m: Any, x: Any, w: Any) -> Any:
    y = x + w
    return 0.5 * y * (1 + m.tanh(0.7978846 * (y + 0.044715 * y * y * y)))


def gated_softmax(m: Any, x: Any, w: Any) -> Any:
    e = m.exp(m.tanh(x * w) * 5)
    return e / e.sum(-1)[:, None]


def column_norm(m: Any, x: Any, w: Any) -> Any:
    d = x - x.mean(0)
    return d / m.sqrt((d * d).mean(0) + 1e-5) * w


def small_ops(m: Any, x: Any, w: Any) -> Any:
    for _ in range(250):
        x = m.tanh(x * w + w) - w * 0.5
    return x


FUSED = {f"fused_{formula.__name__}": formula for formula in (rms_norm, bias_gelu, gated_softmax, column_norm)}
FORMULAS = FUSED | {"eager_small_ops": small_ops}
PEERS = {
    **{name: ["torch.compile", "jax"] for name in FUSED},
    **{f"train_{network}": ["paddle", "torch", "torch.compile"] for network in ("mlp", "cnn", "transformer")},
    **{f"eager_{name}": ["paddle", "torch"] for name in ("small_ops", "train_mlp", "train_cnn")},
}


def library(engine: str, threads: int) -> Any:
    """The others read their threads from the environment, or from the cores that the process may use."""
    m = import_module("jax.numpy" if engine == "jax" else engine.partition(".")[0])
    if engine.startswith("torch"):
        m.set_num_threads(threads)
    return m


def open_formula(engine: str, name: str, operands: list[np.ndarray], threads: int) -> Run:
    m = library(engine, threads)
    tensors = [(m.to_tensor if engine in ("newir", "paddle") else m.asarray)(array) for array in operands]

    def call(x: Any, w: Any) -> Any:
        return FORMULAS[name](m, x, w)

    if engine == "jax":
        jitted = import_module("jax").jit(call)
        return lambda: jitted(*tensors).block_until_ready()
    if name in FUSED:
        return partial(m.compile(call) if engine == "torch.compile" else m.jit.to_static(call), *tensors)
    return partial(call, *tensors)


def network(nn: Any, is_torch: bool, name: str, batch: int | None) -> tuple[Any, np.ndarray]:
    if name.endswith("mlp"):
        layers = [nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10)]
        return nn.Sequential(*layers), data(batch or 64, 784)
    if name.endswith("cnn"):
        conv, norm, pool = (
            getattr(nn, kind + ("2d" if is_torch else "2D")) for kind in ("Conv", "BatchNorm", "MaxPool")
        )
        stages = [(conv(a, b, 3, padding=1), norm(b), nn.ReLU(), pool(2)) for a, b in [(3, 32), (32, 64), (64, 128)]]
        return nn.Sequential(*sum(stages, ()), nn.Flatten(), nn.Linear(2048, 10)), data(batch or 32, 3, 32, 32)
    options = {"batch_first": True} if is_torch else {}
    blocks = [nn.TransformerEncoderLayer(256, 4, 1024, 0.0, "gelu", **options) for _ in range(2)]
    return nn.Sequential(*blocks, nn.Flatten(), nn.Linear(64 * 256, 10)), data(batch or 8, 64, 256)


def open_training(engine: str, name: str, threads: int, batch: int | None) -> Run:
    """A run is one step with Adam, and gives the loss over the first step's."""
    m, is_torch = library(engine, threads), engine.startswith("torch")
    net, images = network(m.nn, is_torch, name, batch)
    x, y = ((m.asarray if is_torch else m.to_tensor)(array) for array in (images, np.arange(len(images)) % 10))
    forward = m.compile(net) if engine == "torch.compile" else net
    if is_torch:
        optimizer = m.optim.Adam(net.parameters(), 1e-5, fused=True)
    else:
        optimizer = m.optimizer.Adam(1e-5, parameters=net.parameters())
    clear = optimizer.zero_grad if is_torch else optimizer.clear_grad

    def step(x: Any, y: Any) -> Any:
        loss = m.nn.functional.cross_entropy(forward(x), y)
        loss.backward()
        optimizer.step()
        clear()
        return loss

    def matrices() -> list[np.ndarray]:
        return [np.array(weight.detach().numpy()) for weight in net.parameters() if weight.ndim > 1]

    call = m.jit.to_static(step) if engine == "newir" and name.startswith("train") else step
    before, first_loss = matrices(), call(x, y).item()
    for _ in range(5):
        call(x, y)
    if any(map(np.array_equal, before, matrices())):
        sys.exit("a weight was not trained")
    return lambda: call(x, y).item() / first_loss


def job(engine: str, name: str, threads: int, batch: int | None) -> tuple[Any, Any]:
    """What builds the work, and what judges an answer."""
    if name not in FORMULAS:
        return partial(open_training, engine, name, threads, batch), lambda loss_ratio: bool(0 <= loss_ratio < 1)
    operands = [data(4096, 768), data(768)] if name in FUSED else [data(4, 4), data(4) / 4]
    want = FORMULAS[name](np, *operands)

    def is_right(got: np.ndarray) -> bool:
        return got.shape == want.shape and np.allclose(got, want, rtol=1e-3, atol=1e-4)

    return partial(open_formula, engine, name, operands, threads), is_right
