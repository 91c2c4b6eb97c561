"""Single ops on oneDNN's kernels. Run with the path of Paddle 2.6.2's Python, it records what its predictor gives."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from legacy_writer import LegacyWriter

RECORD = Path(__file__).parent / "recorded" / "onednn-2.6.2.npz"
LOD = [[0, 2, 6, 9]]
FEED_LIST, FETCH_LIST = 9, 10
GENERATOR = np.random.default_rng(0)
PREDICT = f"""
import sys, numpy as np
from paddle import inference
for prefix in sys.argv[1:]:
    config = inference.Config(prefix + ".pdmodel", prefix + ".pdiparams")
    config.enable_mkldnn(), config.switch_ir_optim(False)
    predictor = inference.create_predictor(config)
    for name, x in np.load(prefix + ".npz").items():
        predictor.get_input_handle(name).copy_from_cpu(x)
        if prefix.endswith("of sequences"):
            predictor.get_input_handle(name).set_lod({LOD})
    predictor.run()
    np.save(prefix, predictor.get_output_handle("result").copy_to_cpu())
"""


def signed(*shape):
    return GENERATOR.integers(-128, 128, shape).astype("int8")


def unsigned(*shape):
    return GENERATOR.integers(0, 256, shape).astype("uint8")


def floats(*shape, spread=1.0):
    return GENERATOR.normal(0, spread, shape).astype("float32")


class Case:
    """`outputs` starts with the slot that is fetched. In bfloat16, the op lies between its conversions."""

    def __init__(self, type, feed, weights=None, outputs="Out", precision="int8", **attrs):
        self.type, self.feed, self.weights, self.outputs = type, feed, weights or {}, outputs.split()
        self.attrs = {"use_mkldnn": True, "mkldnn_data_type": precision, "is_test": True} | attrs
        self.has_lod, self.is_bfloat16 = type.endswith(("gru", "lstm")), precision == "bfloat16"

    def save(self, prefix):
        writer = LegacyWriter()
        for name, type in (("feed", FEED_LIST), ("fetch", FETCH_LIST)):
            writer.message.blocks[0].vars.add(name=name.encode(), type={"type": type}, persistable=True)
        writer.weight("unused", np.zeros(1, "float32"))
        inputs = {
            slot: [writer.weight(f"{slot} {n}", x) for n, x in enumerate(given if isinstance(given, list) else [given])]
            for slot, given in self.weights.items()
        }
        for col, (slot, x) in enumerate(self.feed.items()):
            inputs[slot] = writer.feed(slot, [-1, *x.shape[1:]], x.dtype.name, int(self.has_lod), col)
            if self.is_bfloat16:
                narrow = {"Output": writer.variable(f"narrow {slot}")}
                inputs[slot] = writer.op("quantize", {"Input": slot}, narrow, bfloat16=True)
        outputs = {slot: writer.variable(slot) for slot in self.outputs}
        if self.is_bfloat16 and not self.attrs.get("force_fp32_output"):
            narrow = writer.op(self.type, inputs, outputs, **self.attrs)
            writer.op("dequantize", {"Input": narrow}, {"Output": writer.variable("result")})
        else:
            writer.op(self.type, inputs, outputs | {self.outputs[0]: writer.variable("result")}, **self.attrs)
        writer.fetch("result")
        writer.save_as_paddle_2(prefix)


def conversion(type, x, **attrs):
    return Case(type, {"Input": x}, outputs="Output", **attrs)


def convolution(make=signed, residual=None, groups=1, **attrs):
    filter = floats(4, 4 // groups, 3, 3, spread=0.2)
    feed = {"Input": make(2, 4, 5, 5)} | ({"ResidualData": residual(2, 4, 5, 5)} if residual else {})
    scales = {"Scale_in": 60.0, "Scale_out": 31.3, "Scale_in_eltwise": 41.0}
    scales["Scale_weights"] = (127 / np.abs(filter).max((1, 2, 3))).tolist()
    attrs |= {"strides": [1, 1], "paddings": [1, 1], "groups": groups, "fuse_residual_connection": bool(residual)}
    weights = {"Filter": filter, "Bias": floats(4)}
    return Case("fused_conv2d", feed, weights, "Output", **({} if make is floats else scales) | attrs)


def fully_connected(make, **attrs):
    weights = {"W": floats(12, 5, spread=0.3), "Bias": floats(5)}
    scales = {"Scale_in": 60.0, "Scale_out": 23.3, "Scale_weights": [90.0, 200.0, 150.0, 110.0, 400.0]}
    return Case(
        "fc", {"Input": make(3, 4, 12)}, weights, in_num_col_dims=2, **({} if make is floats else scales) | attrs
    )


def product(type, **attrs):
    return Case(type, {"X": signed(2, 4, 6), "Y": signed(2, 6, 5)}, Scale_x=60.0, Scale_y=70.0, Scale_out=9.3, **attrs)


def elementwise(name, make, **attrs):
    feed = {"X": make(2, 3, 8), "Y": make(2, 3, 1) | 1}
    return Case(f"fused_elementwise_{name}", feed, axis=-1, scale_x=60.0, scale_y=71.0, scale_out=29.3, **attrs)


def pool(make, kind, **attrs):
    geometry = {"ksize": [3, 3], "strides": [2, 2], "paddings": [1, 1]}
    return Case("pool2d", {"X": make(1, 3, 8, 8)}, pooling_type=kind, **geometry | attrs)


def resizing(method, make, **attrs):
    attrs |= {"out_h": 8, "out_w": 4, "align_corners": True, "interp_method": method}
    return Case(f"{method}_interp_v2", {"X": make(1, 2, 5, 6)}, **attrs)


def transposition(x, **attrs):
    return Case("fused_transpose", {"X": x}, outputs="Out XShape", axis=[2, 0, 1], **attrs)


def recurrent(kind, make=unsigned, initial="", **attrs):
    width = 4 * {"gru": 3, "lstm": 4}[kind]
    weights = {"WeightX": floats(5, width, spread=0.5), "WeightH": floats(4, width, spread=0.4)}
    weights["Bias"] = floats(1, width + 12 * attrs.get("use_peepholes", 0))
    weights |= {slot: np.tanh(floats(3, 4)) for slot in initial.split()}
    if make is unsigned:
        attrs |= {"Scale_data": 63.0, "Shift_data": 128.0, "Scale_weights": np.linspace(8, 90, width).tolist()}
    outputs = "Hidden XX BatchedInput ReorderedH0 "
    outputs += "BatchedOut" if kind == "gru" else "Cell BatchedHidden BatchedCell ReorderedC0 CheckedCell"
    return Case(f"fusion_{kind}", {"X": make(9, 5)}, weights, outputs, **attrs)


def stacked_gru(make, layers, has_bias=True, **attrs):
    """Some weights saturate at the larger scales."""
    widths = [5, 5] + [8, 8] * (layers - 1)
    weights = {"WeightX": [floats(width, 12, spread=0.5) for width in widths]}
    weights["WeightH"] = [floats(4, 12, spread=0.4) for _ in widths]
    weights |= {"Bias": [floats(1, 12) for _ in widths]} if has_bias else {}
    if make is unsigned:
        weights["Scale_weights"] = [GENERATOR.uniform(20, 300, 12).astype("float32") for _ in widths]
        attrs |= {"Scale_data": 63.0, "Shift_data": 128.0}
    precision = "int8" if make is unsigned else "float32"
    return Case("multi_gru", {"X": make(9, 5)}, weights, "Hidden", precision, layers=layers, **attrs)


def attention_lstm(outputs, without="", **attrs):
    weights = {"C0": floats(3, 4), "H0": floats(3, 4), "LSTMWeight": floats(9, 16, spread=0.4)}
    weights |= {"LSTMBias": floats(1, 16), "AttentionWeight": floats(9, 1), "AttentionBias": floats(1, 1)}
    weights |= {"AttentionScalar": np.float32([[1.5]]), "AttentionScalarBias": np.float32([[-0.4]])}
    weights = {slot: x for slot, x in weights.items() if slot not in without.split()}
    outputs += " AttentionedX AttentionFCOut LSTMX LSTMOUT"
    return Case("attention_lstm", {"X": floats(9, 5)}, weights, outputs, "float32", use_mkldnn=False, **attrs)


def broadcast(name, first, second):
    feed = {"X": signed(*first), "Y": signed(*second)}
    return Case(f"fused_elementwise_{name}", feed, axis=-1, scale_x=60.0, scale_y=21.0, scale_out=13.3)


def heads_joined(**attrs):
    attrs |= {"fused_transpose_Out": [0, 2, 1, 3], "fused_reshape_Out": [0, 0, 15]}
    feed = {"X": signed(2, 3, 4, 6), "Y": signed(2, 3, 6, 5)}
    return Case("fused_matmul", feed, Scale_x=60.0, Scale_y=70.0, Scale_out=9.3, **attrs)


HALVES = np.arange(-300, 600, 7, dtype="float32") / 64
RESCALING = {"Scale_in": 3.3, "Scale_out": 4.171}
ANCHORS = {"min_sizes": [2.0], "aspect_ratios": [2.0], "variances": [0.1, 0.1, 0.2, 0.2], "flip": True, "clip": True}
CASES = {
    "quantize signed": conversion("quantize", HALVES, Scale=32.0, is_negative_input=True, output_format="NHWC"),
    "quantize unsigned": conversion("quantize", HALVES, Scale=32.0, is_negative_input=False),
    "quantize shifted": conversion("quantize", HALVES, Scale=32.0, Shift=11.0, is_negative_input=True),
    "dequantize": conversion("dequantize", unsigned(30), Scale=3.3, Shift=128.0),
    "requantize": conversion("requantize", signed(60), **RESCALING, Shift_in=0.0, Shift_out=0.0),
    "requantize shifted": conversion("requantize", unsigned(60), **RESCALING, Shift_in=60.0, Shift_out=128.0),
    "convolution": convolution(Scale_weights=[300.0]),
    "convolution by groups": convolution(unsigned, groups=2, fuse_activation="relu6", fuse_beta=6.0),
    "convolution to floats": convolution(groups=4, fuse_activation="relu", force_fp32_output=True),
    "convolution with a signed residual": convolution(unsigned, signed, fuse_activation="relu"),
    "convolution with an unsigned residual": convolution(signed, unsigned, fuse_activation="swish", fuse_alpha=1.0),
    "convolution in bfloat16": convolution(floats, floats, precision="bfloat16", fuse_activation="relu"),
    "fc": fully_connected(unsigned, fuse_activation="tanh", fused_output_scale=3.0, support_int8=False),
    "fc rectified": fully_connected(signed, activation_type="relu", **{"@ENABLE_CACHE_RUNTIME_CONTEXT@": True}),
    "fc to floats": fully_connected(signed, force_fp32_output=True),
    "fc in bfloat16": fully_connected(floats, precision="bfloat16", force_fp32_output=True),
    "mul": Case("mul", {"X": unsigned(6, 12)}, {"Y": floats(12, 5)}, scale_x=60.0, scale_y=[44.0], scale_out=7.3),
    "matmul": product("matmul", alpha=0.5),
    "matmul rectified": product("fused_matmul", matmul_alpha=0.3, fuse_activation="relu"),
    "matmul to floats": product("fused_matmul", force_fp32_output=True),
    "matmul without scales": Case("matmul_v2", {"X": signed(4, 6) // 12, "Y": signed(6, 5) // 12}),
    "add": elementwise("add", unsigned),
    "add rectified": elementwise("add", signed, fuse_activation="relu6", fuse_beta=6.0, fused_output_scale=2.0),
    "add without scales": Case("elementwise_add", {"X": signed(4, 6), "Y": signed(4, 6)}),
    "subtract": elementwise("sub", signed),
    "multiply": elementwise("mul", signed, Scale_out=3.0),
    "divide": elementwise("div", unsigned),
    "maxima": pool(signed, "max"),
    "adaptive maxima": pool(signed, "max", adaptive=True, ksize=[2, 2], paddings=[0, 0]),
    "means": pool(unsigned, "avg", ceil_mode=True),
    "means with padding": pool(signed, "avg", ceil_mode=True, exclusive=False),
    "means of floats": pool(floats, "avg", ceil_mode=True, exclusive=False, precision="float32"),
    "nearest": resizing("nearest", unsigned),
    "bilinear": resizing("bilinear", floats, precision="float32"),
    "transposition that quantises": transposition(floats(2, 3, 4), scale=37.0, shift=20.0, output_data_type="uint8"),
    "transposition that dequantises": transposition(unsigned(2, 3, 4), scale=0.37, shift=20.0, output_data_type="fp32"),
    "anchors": Case(
        "prior_box", {"Input": unsigned(1, 2, 3, 3), "Image": floats(1, 3, 9, 9)}, {}, "Boxes Variances", **ANCHORS
    ),
    "gru": recurrent("gru", origin_mode=True),
    "gru backwards": recurrent("gru", initial="H0", is_reverse=True, force_fp32_output=True),
    "gru in bfloat16": recurrent("gru", floats, precision="bfloat16"),
    "lstm": recurrent("lstm", initial="H0 C0", use_peepholes=False),
    "lstm in bfloat16": recurrent("lstm", floats, precision="bfloat16", use_peepholes=True, is_reverse=True),
    "stacked gru": stacked_gru(unsigned, 2),
    "stacked gru to floats": stacked_gru(unsigned, 3, has_bias=False, origin_mode=True, force_fp32_output=True),
    "stacked gru of floats": stacked_gru(floats, 2, Scale_data=1.0, Shift_data=0.0, Scale_weights=[1.0]),
    "stacked gru of floats without a bias": stacked_gru(floats, 1, has_bias=False, origin_mode=True),
    "attention lstm": attention_lstm("Hidden Cell"),
    "attention lstm's cells": attention_lstm("Cell Hidden", "AttentionScalarBias", candidate_activation="relu"),
    "attention lstm at its barest": attention_lstm(
        "Hidden Cell",
        "H0 AttentionBias AttentionScalar AttentionScalarBias",
        gate_activation="tanh",
        cell_activation="sigmoid",
    ),
    "add to a smaller X": broadcast("add", (2, 3, 1, 1), (2, 3, 4, 5)),
    "subtract from a smaller X": broadcast("sub", (2, 4, 1), (2, 1, 5)),
    "subtract from a larger X that broadcasts": broadcast("sub", (2, 1, 5), (2, 4, 1)),
    "heads joined": heads_joined(),
    "heads joined to floats": heads_joined(force_fp32_output=True),
}

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        prefixes = {name: Path(folder) / (name + " of sequences" * case.has_lod) for name, case in CASES.items()}
        for name, prefix in prefixes.items():
            CASES[name].save(prefix)
            np.savez(prefix, **CASES[name].feed)
        subprocess.run([sys.argv[1], "-c", PREDICT, *prefixes.values()], check=True)
        np.savez_compressed(RECORD, **{name: np.load(f"{prefix}.npy") for name, prefix in prefixes.items()})
