"""Trainings with higher gradients or branches. Run with Paddle's Python, it records its programs and their outcome."""

from pathlib import Path

import numpy as np

RECORDS = Path(__file__).parent / "recorded"
FEEDS = [{"x": np.float32(np.sin(np.arange(12) * step + 1).reshape(3, 4) + (-1) ** step)} for step in (1, 2, 3)]
# Each is a function of `h`, which is [3, 8], or `image`, which has its elements. `new` makes a parameter.
SECOND = {
    "activations": [
        *(f"F.{name}(h)" for name in ("relu", "sigmoid", "tanh", "softplus")),
        *(f"F.{name}(h, 0.7)" for name in ("leaky_relu", "elu", "celu")),
        *(f"paddle.{name}(h * h + 1)" for name in ("log", "sqrt", "rsqrt")),
        "h.abs() - h.cos()",
        "h.clip(-0.5, 0.7) + (h - h.detach()).clip(0.0, 1.0)",
        "h / (h.square() + 2) / (new(8).pow(2.0) + 1)",
    ],
    "layers": [
        "F.conv2d(F.pad(image, [1, 0, 1, 1], value=0.5), new(3, 2, 2, 2))",
        "F.conv3d(h.reshape([3, 1, 2, 2, 2]), new(2, 1, 2, 2, 2))",
        "F.avg_pool2d(image, 2, 1, 1)",
        "paddle.nn.BatchNorm2D(2)(image)",
        "paddle.nn.BatchNorm2D(2, use_global_stats=True)(image)",
        "paddle.nn.InstanceNorm2D(2)(image)",
    ],
}
THIRD = ["F.tanh(h) * F.sigmoid(h)", "h.cos().pow(3.0)"]
# `g` is like `h`. Paddle cannot save a gradient that reads what an arm computes.
BRANCHES = [
    "cond(is_up, lambda: h * g, lambda: h.sin().transpose([1, 0]).transpose([1, 0]))",
    "cond(is_up, lambda: h, lambda: cond(is_wide, lambda: g - h, lambda: F.gelu(g)))",
    "cond(is_up, lambda: paddle.index_add(h.sin(), rows, 0, g), lambda: g * h) + h * g",
]


def loss_of(paddle, formulas, order):
    random, functional = np.random.default_rng(0), paddle.nn.functional

    def new(*shape):
        initial = paddle.nn.initializer.Assign(np.float32(random.normal(size=shape) / 2))
        return paddle.static.create_parameter(shape, "float32", default_initializer=initial)

    x = paddle.static.data("x", [3, 4])
    x.stop_gradient = order == 1
    names = {"paddle": paddle, "F": functional, "new": new, "cond": paddle.static.nn.cond}
    if order == 1:
        names |= {"is_up": x.sum() > 0, "is_wide": x.min() < -1.97, "rows": paddle.assign(np.int64([0, 0, 2]))}
    results = []
    for formula in formulas:
        h = x @ new(4, 8) + new(8)
        names |= {"h": h, "g": x @ new(4, 8)} if order == 1 else {"h": h, "image": h.reshape([3, 2, 2, 2])}
        results.append(eval(formula, names).sin())
    for _ in range(order - 1):
        results = [paddle.static.gradients(results, [x])[0].sin()]
    return sum(y.mean() for y in results)


def saved(paddle, program, folder):
    if paddle.__version__ >= "3":
        paddle.save(program, f"{folder}/program.json")
        return Path(folder, "program.json").read_bytes()
    message = paddle.base.proto.framework_pb2.ProgramDesc.FromString(program.desc.serialize_to_string())
    for attr in (attr for op in message.blocks[0].ops for attr in op.attrs if attr.name == "op_callstack"):
        attr.ClearField("strings")  # they name the recording machine's files
    return message.SerializeToString()


def record(paddle, folder):
    paddle.enable_static()
    cases = {name: (formulas, 2) for name, formulas in SECOND.items()} | {"third": (THIRD, 3)}
    found = {}
    for name, case in (cases | ({"branches": (BRANCHES, 1)} if paddle.__version__ >= "3" else {})).items():
        programs = {"main": paddle.static.Program(), "startup": paddle.static.Program()}
        with paddle.static.program_guard(*programs.values()):
            paddle.optimizer.SGD(0.05).minimize(loss_of(paddle, *case))
        executor, scope = paddle.static.Executor(), paddle.static.global_scope()
        executor.run(programs["startup"])
        for feed in FEEDS:
            executor.run(programs["main"], feed)
        for weight in programs["main"].global_block().all_parameters():
            found[f"{name}/weights/{weight.name}"] = np.array(scope.find_var(weight.name).get_tensor())
        found |= {f"{name}/{key}": np.frombuffer(saved(paddle, x, folder), "uint8") for key, x in programs.items()}
    np.savez_compressed(RECORDS / f"gradients-{paddle.__version__}.npz", **found)


if __name__ == "__main__":
    with __import__("tempfile").TemporaryDirectory() as scratch:
        record(__import__("paddle"), scratch)
