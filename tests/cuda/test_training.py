"""Training on the GPU gives the CPU's losses, and no step waits for the host."""

import functools

import numpy as np
import pytest

import newir
import standin
from digits import WAYS
from newir import nn
from support import random

pytestmark = pytest.mark.usefixtures("exact_allocations", "many_kernels")

IMAGES, LABELS = random(6, 1, 8, 8), np.arange(6) % 3


def network(device):
    newir.set_device(device)
    newir.seed(0)
    features = nn.Conv2D(1, 4, 3, padding=1, bias_attr=False), nn.BatchNorm2D(4), nn.Silu(), nn.MaxPool2D(2)
    head = nn.Flatten(), nn.Linear(64, 16), nn.LayerNorm(16), nn.Dropout(0.1), nn.Linear(16, 3)
    net = nn.Sequential(*features, *head)
    clip = nn.ClipGradByGlobalNorm(1.0)
    return net, newir.optimizer.AdamW(0.02, parameters=net.parameters(), grad_clip=clip)


def losses_of(step):
    images, labels = newir.to_tensor(IMAGES), newir.to_tensor(LABELS)
    return [loss.item() for loss in [step(images, labels) for _ in range(6)]]


@functools.cache
def cpu_losses():
    return losses_of(WAYS["eager"](*network("cpu")))


@pytest.mark.parametrize("way", WAYS)
def test_the_losses_match_the_cpus(way):
    net, optimizer = network("gpu")
    losses = losses_of(WAYS[way](net, optimizer))
    assert all(x.place.is_gpu_place() for x in (*net.state_dict().values(), *optimizer.state_dict().values()))
    np.testing.assert_allclose(losses, cpu_losses(), rtol=1e-4)
    assert losses[-1] < losses[0] / 2


def mixed_step(net, optimizer, level, dtype):
    newir.amp.decorate(net, optimizer, level, dtype)
    scaler = newir.amp.GradScaler(init_loss_scaling=256)

    def step(images, labels):
        with newir.amp.auto_cast(level=level, dtype=dtype):
            loss = nn.functional.cross_entropy(net(images), labels)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()
        return loss

    return step


@pytest.mark.parametrize(
    ("level", "dtype", "compiles", "tolerance"), [("O1", "float16", False, 0.002), ("O2", "bfloat16", True, 0.02)]
)
def test_mixed_precision_matches_the_cpus(level, dtype, compiles, tolerance):
    steps = (mixed_step(*network(device), level, dtype) for device in ("gpu", "cpu"))
    losses, want = (losses_of(newir.jit.to_static(step) if compiles else step) for step in steps)
    np.testing.assert_allclose(losses, want, atol=tolerance)
    assert losses[-1] < losses[0] / 2


@pytest.mark.standin
@pytest.mark.parametrize("compiles", [False, True])
def test_a_scaled_step_does_not_wait_for_the_host(compiles):
    newir.set_flags({"FLAGS_use_system_allocator": False})  # the driver's own free waits
    step = mixed_step(*network("gpu"), "O1", "float16")
    step = newir.jit.to_static(step) if compiles else step
    images, labels = newir.to_tensor(IMAGES), newir.to_tensor(LABELS)
    for _ in range(3):
        step(images, labels).item()
    with standin.counting() as made:
        loss = step(images, labels)
    assert (made.synchronizations, made.kernels_run) == (0, 0)
    assert np.isfinite(loss.item())
