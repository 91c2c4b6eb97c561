"""Writes small programs as Paddle saves them for one of two ranks, or with a rank of None for one process."""

import numpy as np

from legacy_writer import LegacyWriter
from support import random

RING = 3
IDS = np.int64([[0, 7, 11], [5, 6, 2]])
# Each weight, and the axis that the ranks share.
_WEIGHTS = {
    "table": ((12, 8), 0),
    "up": ((8, 16), 1),
    "down": ((16, 8), 0),
    "mix": ((8, 8), 0),
    "head": ((8, 12), 1),
    "QKVW": ((3, 2, 4, 8), 1),
    "QKVBias": ((3, 2, 4), 1),
    "OutLinearW": ((8, 8), 0),
    "OutLinearBias": ((8,), None),
    "Linear1Weight": ((8, 16), 1),
    "Linear1Bias": ((16,), 0),
    "Linear2Weight": ((16, 8), 0),
    "Linear2Bias": ((8,), None),
    "LnScale": ((8,), None),
}


def part(name, whole, rank):
    axis = _WEIGHTS[name][1]
    return whole if rank is None or axis is None else np.split(whole, 2, axis)[rank]


def weight(writer, name, rank):
    if name not in writer.weights:
        writer.weight(name, part(name, random(*_WEIGHTS[name][0], seed=list(_WEIGHTS).index(name)) / 2, rank))
    return name


def language_model(rank):
    """Like PaddleNLP's exports, it has a ring for its layers, and uses ring 0 too."""
    writer = LegacyWriter()

    def exchanged(type, x, **attrs):
        return x if rank is None else writer.op(type, {"X": x}, f"{x}.{type}", **{"ring_id": RING} | attrs)

    def product(x, name):
        return writer.op("matmul_v2", {"X": x, "Y": weight(writer, name, rank)}, f"after {name}")

    inputs = {"Ids": writer.feed("ids", [-1, 3], "int64"), "W": weight(writer, "table", rank)}
    if rank is None:
        x = writer.op("lookup_table_v2", inputs, "x")
    else:
        x = exchanged("mp_allreduce_sum", writer.op("c_embedding", inputs, "x", start_index=6 * rank, vocab_size=12))
    x = writer.op("tanh", {"X": product(exchanged("c_identity", x), "up")}, "hidden")
    x = exchanged("c_allreduce_sum", product(x, "down"), ring_id=0, use_model_parallel=True)
    x = exchanged("mp_allreduce_sum", product(exchanged("c_split", x, rank=rank, nranks=2), "mix"))
    writer.fetch(exchanged("c_concat", product(exchanged("c_identity", x), "head"), rank=rank, nranks=2))
    return writer


def fused_layers(rank):
    """`y` of `x`, and the gradients for `y@GRAD`. `stacked` is the result of a whole fused stack."""
    writer, ring = LegacyWriter(), {"ring_id": -1 if rank is None else RING}
    for name in "x", "y@GRAD":
        writer.variable(name, [-1, 3, 8])
    names = {name: weight(writer, name, rank) for name in _WEIGHTS if name[0].isupper()}
    attention = {"X": "x"} | {name: name for name in names if not name.startswith("Linear")}
    feedforward = {"X": "h"} | {name: name for name in names if name.startswith("Linear")}
    layers = [
        (
            "fused_attention",
            attention,
            "Y",
            "h",
            {"pre_layer_norm": True, "dropout_rate": 0.0, "attn_dropout_rate": 0.0},
        ),
        ("fused_feedforward", feedforward, "Out", "y", {"dropout1_rate": 0.0, "dropout2_rate": 0.0}),
    ]
    for type, inputs, slot, result, attrs in layers:
        writer.op(type, inputs, {slot: result}, **attrs, **ring)
    for type, inputs, slot, result, attrs in reversed(layers):
        grads = {f"{own}@GRAD": f"{name}@GRAD" for own, name in inputs.items()}
        writer.op(f"{type}_grad", inputs | {f"{slot}@GRAD": f"{result}@GRAD"}, grads, **attrs, **ring)
    renamed = {name.replace("Linear", "FFN"): name for name in feedforward if name != "X"}
    writer.op("fused_multi_transformer", attention | renamed | {"FFNLnScale": "LnScale"}, "stacked", **ring)
    return writer


def data_parallel(rank):
    """The startup and main programs of a linear model with a batch norm, as fleet writes them."""
    startup, main, sync = LegacyWriter(), LegacyWriter(), "" if rank is None else "sync_"
    start = {"w": 0.5 + (rank or 0), "scale": 1.0, "bias": 0.0, "mean": 0.0, "variance": 1.0, "rate": 0.1}
    if rank is not None:
        peers = {"endpoint": "a.invalid:1", "other_endpoints": ["b.invalid:1"]}
        startup.op("c_gen_nccl_id", {}, startup.variable("id"), rank=rank, ring_id=0, **peers)
        startup.op("c_comm_init", {"X": "id"}, {}, rank=rank, nranks=2, ring_id=0, endpoints="a.invalid:1,b.invalid:1")
    for name, value in start.items():
        shape = [1 if name == "rate" else 3]
        for writer in startup, main:
            writer.weight(name, np.zeros(shape, "float32"))
        startup.op("fill_constant", {}, name, shape=shape, value=value)
        if rank is not None:
            startup.op("c_broadcast", {"X": name}, name, ring_id=0, root=0)
            startup.op("c_sync_comm_stream", {"X": name}, name, ring_id=0)

    main.op("elementwise_mul", {"X": main.variable("x", [-1, 3]), "Y": "w"}, "a")
    main.op("tanh", {"X": "a"}, "b")
    norm = {"X": "b", "Scale": "scale", "Bias": "bias"}
    running = {"Y": "c", "MeanOut": "mean", "VarianceOut": "variance"}
    main.op(f"{sync}batch_norm", norm | {"Mean": "mean", "Variance": "variance"}, running)
    main.op("sigmoid", {"X": "c"}, "d")
    main.op("mean", {"X": "d"}, "loss")
    main.op("fill_constant", {}, "loss@GRAD", shape=[1], value=1.0, op_role=257)
    if rank is not None:
        main.op("scale", {"X": "loss@GRAD"}, "loss@GRAD", scale=0.5)
    main.op("mean_grad", {"X": "d", "Out@GRAD": "loss@GRAD"}, {"X@GRAD": "d@GRAD"})
    main.op("sigmoid_grad", {"Out": "d", "Out@GRAD": "d@GRAD"}, {"X@GRAD": "c@GRAD"})
    main.op(f"{sync}batch_norm_grad", norm | {"Y@GRAD": "c@GRAD"}, {f"{x}@GRAD": f"{norm[x]}@GRAD" for x in norm})
    main.op("tanh_grad", {"Out": "b", "Out@GRAD": "b@GRAD"}, {"X@GRAD": "a@GRAD"})
    main.op("elementwise_mul_grad", {"X": "x", "Y": "w", "Out@GRAD": "a@GRAD"}, {"Y@GRAD": "w@GRAD"})
    for name in "w", "scale", "bias":
        if rank is not None:
            main.op("c_sync_calc_stream", {"X": f"{name}@GRAD"}, f"{name}@GRAD")
            main.op("c_allreduce_sum", {"X": f"{name}@GRAD"}, f"{name}@GRAD", ring_id=0, use_calc_stream=False)
        main.op("sgd", {"Param": name, "Grad": f"{name}@GRAD", "LearningRate": "rate"}, {"ParamOut": name})
    return startup, main
