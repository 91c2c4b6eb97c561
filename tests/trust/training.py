"""A training run with every kind of state, and every way to save."""

import numpy as np

import newir
from newir import nn

OPTIMIZERS = [name for name in newir.optimizer.__all__ if name not in ("Optimizer", "LBFGS")]


class Training:
    def __init__(self, optimizer, is_compiled, seed):
        newir.seed(seed)
        np.random.seed(seed)
        self.net = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1D(8), nn.Dropout(0.3), nn.Linear(8, 1))
        self.schedule = newir.optimizer.lr.CosineAnnealingDecay(0.01, 10)
        rate = 0.01 if optimizer == "Rprop" else self.schedule
        self.optimizer = getattr(newir.optimizer, optimizer)(learning_rate=rate, parameters=self.net.parameters())
        self.scaler = newir.amp.GradScaler(init_loss_scaling=3.0, incr_ratio=1.7, incr_every_n_steps=2)
        samples = list(np.sin(np.arange(96, dtype="float32")).reshape(24, 4))
        self.loader = newir.io.DataLoader(samples, batch_size=8, shuffle=True)
        self.step = newir.jit.to_static(self.step) if is_compiled else self.step

    def step(self, x):
        self.scaler.scale(((self.net(x) - x[:, :1]) ** 2).mean()).backward()
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.clear_grad()

    def epoch(self):
        for x in self.loader:
            self.step(x)
            self.schedule.step()

    def state(self):
        parts = {name: getattr(self, name).state_dict() for name in ("net", "optimizer", "scaler")}
        return parts | {"draws": newir.get_rng_state(), "order": np.random.get_state()}

    def restore(self, state):
        self.net.set_state_dict(state["net"])
        self.optimizer.set_state_dict(state["optimizer"])
        self.scaler.load_state_dict(state["scaler"])
        newir.set_rng_state(state["draws"])
        np.random.set_state(state["order"])


def layer(number):
    return nn.Linear(32, 32, nn.initializer.Constant(number))


def program_with_adam(number):
    program = newir.static.Program()
    with newir.static.program_guard(program):
        x = newir.static.data("x", [None, 32])
        loss = layer(number)(x).mean()
        newir.optimizer.Adam().minimize(loss)
    return program, x, loss


def save_inference_model(folder, number):
    program, x, loss = program_with_adam(number)
    newir.static.save_inference_model(folder / "net", [x], [loss], program=program)


def save_model(folder, number):
    model = newir.Model(net := layer(number))
    model.prepare(newir.optimizer.Adam(parameters=net.parameters()), nn.MSELoss())
    model.train_batch([np.ones((1, 32), "float32")], [np.ones((1, 32), "float32")])
    model.save(folder / "net")


def save_profile(folder, number):
    with newir.profiler.Profiler(on_trace_ready=lambda _: None) as profiler:
        for _ in range(20 * number):
            newir.ones([2]) + 1
    profiler.export(folder / "trace.json")


SPEC = [newir.static.InputSpec([None, 32])]
SAVES = {
    "pickle": lambda folder, number: newir.save(layer(number).state_dict(), folder / "net.pdparams"),
    "safetensors": lambda folder, number: newir.save(layer(number).state_dict(), folder / "net.safetensors"),
    "jit": lambda folder, number: newir.jit.save(layer(number), folder / "net", SPEC),
    "static": lambda folder, number: newir.static.save(program_with_adam(number)[0], folder / "net"),
    "inference": save_inference_model,
    "Model": save_model,
    "profile": save_profile,
    "view": lambda folder, number: newir.show(program_with_adam(number)[0]).save(folder / "view.txt"),
}
