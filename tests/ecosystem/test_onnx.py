"""Exports of layers, functions and loaded models, run by ONNX Runtime at other sizes than any that they have seen."""

import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import pytest

import newir
from array_cases import growing
from demo import write_small_model
from effect_cases import doubling
from legacy_writer import LegacyWriter
from newir import _C_ops, nn
from newir.nn import functional as F
from newir.pir import Value, op
from newir.static import InputSpec
from newir_core.dispatch.op import OPS
from onnx_support import Exported
from support import assert_close, prepare, random

IMAGES = InputSpec([None, 3, None, None], name="images")


@pytest.fixture
def export(tmp_path):
    newir.seed(0)
    return partial(Exported, tmp_path)


def declared(values):
    return {x.name: [dim.dim_param or dim.dim_value or None for dim in x.type.tensor_type.shape.dim] for x in values}


@pytest.mark.parametrize("opset", [11, 13, 18, 21])
def test_a_convolutional_net_becomes_the_standard_ops_in_inference_mode(export, opset):
    net = nn.Sequential(
        *(nn.Conv2D(3, 8, 3, padding=1), nn.BatchNorm2D(8), nn.ReLU(), nn.MaxPool2D(3, 2, 1), nn.Dropout()),
        *(nn.Conv2DTranspose(8, 4, 2, 2), nn.Upsample(scale_factor=2), nn.AvgPool2D(2), nn.AdaptiveAvgPool2D(1)),
        *(nn.Flatten(), nn.Linear(4, 5), nn.Softmax()),
    )
    net(newir.to_tensor(random(4, 3, 8, 8) + 1))  # moves the statistics
    exported = export(net, [IMAGES], opset_version=opset)
    assert net.training
    standard = "Conv BatchNormalization Relu MaxPool ConvTranspose Resize AveragePool GlobalAveragePool Gemm Softmax"
    assert exported.op_types - {"Identity", "Reshape"} == set(standard.split())
    assert exported.model.opset_import[0].version == opset
    assert declared(exported.model.graph.output) == {"output_0": ["images_dim0", 5]}
    net.eval()
    for shape in [(1, 3, 9, 14), (5, 3, 16, 7)]:
        exported.check(net, random(*shape))


IMAGE_FUNCTIONS = {
    "same": lambda x: F.conv2d(x, newir.ones([2, 3, 4, 3]), stride=2, padding="SAME"),
    "last": lambda x: F.conv2d(x.transpose([0, 2, 3, 1]), newir.ones([3, 1, 2, 2]), groups=3, data_format="NHWC"),
    "max ceil": lambda x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True),
    "max same": lambda x: F.max_pool2d(x, 3, 2, "SAME"),
    "avg ceil": lambda x: F.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
    "avg inclusive": lambda x: F.avg_pool2d(x, 3, 2, 1, exclusive=False),
    "avg ceil inclusive": lambda x: F.avg_pool2d(x, 3, 2, 1, ceil_mode=True, exclusive=False),
    "adaptive": lambda x: F.adaptive_avg_pool2d(x, (3, 2)),
    "groups": lambda x: F.group_norm(newir.concat([x, x * x], 1), 2, weight=newir.arange(6.0)),
    "instances": lambda x: F.instance_norm(x, bias=newir.arange(3.0)),
    "attention": lambda x: F.scaled_dot_product_attention(*[x.transpose([0, 2, 3, 1])] * 3, is_causal=True),
    "backwards": lambda x: x[:, ::-1, -2:0:-2, 1:-1],
    "roll": lambda x: newir.roll(x, [1, -9], [2, 3]),
}
for mode in ("nearest", "bilinear", "bicubic"):
    for how in ({"size": [13, 1]}, {"size": [4, 21]}, *({"scale_factor": x} for x in (3, 0.5, 1.5, 1.3, 1.0625))):
        IMAGE_FUNCTIONS[f"{mode} {how}"] = partial(F.interpolate, mode=mode, **how)
        if mode != "nearest":
            IMAGE_FUNCTIONS[f"{mode} {how} corners"] = partial(F.interpolate, mode=mode, align_corners=True, **how)
            IMAGE_FUNCTIONS[f"{mode} {how} mode 1"] = partial(F.interpolate, mode=mode, align_mode=1, **how)


@pytest.mark.parametrize("name", IMAGE_FUNCTIONS)
def test_windows_and_resizing_at_odd_sizes(export, name):
    function, images = IMAGE_FUNCTIONS[name], [random(2, 3, 7, 10), random(1, 3, 18, 9)]
    for spec, arrays in [(IMAGES, images), (images[0], images[:1])]:
        exported = export(function, [spec])
        for x in arrays:
            call, feed = prepare(function, [x])
            assert_close(exported(x)[0], call.run_reference(feed)[0])


def test_a_transformer(export):
    net = nn.Sequential(nn.Embedding(50, 16), nn.TransformerEncoderLayer(16, 4, 32, activation="gelu"))
    net.eval()
    exported = export(net, [InputSpec([None, None], "int64")])
    assert {"LayerNormalization", "MatMul", "Softmax", "Gather"} <= exported.op_types
    exported.check(net, np.arange(21).reshape(3, 7))


@pytest.mark.parametrize(
    ("make", "op_type"),
    [
        (nn.LSTM, "LSTM"),
        (nn.GRU, "GRU"),
        (nn.SimpleRNN, "RNN"),
        (partial(nn.SimpleRNN, activation="relu"), "RNN"),
        (partial(nn.LSTM, proj_size=3), "Loop"),
    ],
)
def test_recurrent_layers(export, make, op_type):
    net = make(4, 6, 2, direction="bidirect")
    exported = export(net, [InputSpec([None, None, 4])])
    assert op_type in exported.op_types
    exported.check(net, random(3, 5, 4))

    def with_lengths(x, lengths):
        return net(x, sequence_length=lengths)

    exported = export(with_lengths, [InputSpec([None, None, 4]), InputSpec([None], "int64")])
    exported.check(with_lengths, random(3, 5, 4), np.array([2, 5, 0]))


def test_a_branch_inside_a_loop(export):
    weight = newir.to_tensor(random(3, 3))

    def function(x, turns):
        def turn(n, y):
            return n + 1, newir.static.nn.cond(n % 2 == 0, lambda: newir.tanh(y @ weight), lambda: y + x.mean(0))

        return newir.static.nn.while_loop(lambda n, y: n < turns, turn, [newir.zeros([], "int64"), x])

    exported = export(function, [InputSpec([None, 3]), InputSpec([], "int64")])
    (loop,) = (node for node in exported.model.graph.node if node.op_type == "Loop")
    assert "If" in {node.op_type for node in loop.attribute[0].g.node}
    for turns in (0, 1, 4):
        exported.check(function, random(turns + 2, 3), np.array(turns))


def test_a_legacy_loop_that_fills_a_tensor_array(export, tmp_path):
    writer = LegacyWriter()
    x, turns = writer.feed("x", [-1, 2]), writer.feed("turns", [1], "int64", col=1)
    n = writer.op("fill_constant", {}, writer.variable("n", [1], "int64"), shape=[1], value=0.0, dtype=3)
    goes_on = writer.op("less_than", {"X": n, "Y": turns}, writer.variable("goes_on", [1], "bool"))
    array = writer.tensor_array("array")
    with writer.block("while", {"Condition": goes_on, "X": [x, n, turns, array]}, {"Out": [x, n, array]}):
        writer.op("concat", {"X": [x, writer.op("scale", {"X": x}, "twice", scale=2.0)]}, x, axis=0)
        writer.op("write_to_array", {"X": x, "I": n}, array)
        writer.op("increment", {"X": n}, n, step=1.0)
        writer.op("less_than", {"X": n, "Y": turns}, goes_on)
    writer.fetch(writer.op("tensor_array_to_tensor", {"X": array}, "joined", axis=0))
    writer.save_as_paddle_1(tmp_path / "old")
    model = newir.load_model(tmp_path / "old")
    exported = export(model)
    for feed in [(random(1, 2), np.array([3])), (random(3, 2), np.array([1]))]:
        assert_close(exported(*feed)[0], model(*feed)[0])


def boxes(*shape, seed=0):
    generator = np.random.default_rng(seed)
    low = generator.integers(0, 30, (*shape, 2))
    return np.concatenate([low, low + generator.integers(5, 25, (*shape, 2))], -1).astype("float32")


@pytest.mark.parametrize(("tried", "kept", "background"), [(-1, -1, -1), (12, 9, 0), (100, 5, 2)])
@pytest.mark.parametrize("normalized", [True, False])
def test_suppression_in_several_images_and_in_none(export, tried, kept, background, normalized):
    def by_image(boxes, scores):
        hard = _C_ops.multiclass_nms3(boxes, scores, None, 0.3, tried, kept, 0.4, normalized, 1.0, background)
        soft = _C_ops.matrix_nms(boxes, scores, 0.3, tried, kept, 0.2, normalized, 2.0, background, normalized)
        return hard, soft

    def by_region(boxes, scores, counts):
        return _C_ops.multiclass_nms3(boxes, scores, counts, 0.3, tried, kept, 0.4, normalized, 1.0, background)

    first = export(by_image, [InputSpec([None, None, 4]), InputSpec([None, 3, None])])
    second = export(by_region, [InputSpec([None, 3, 4]), InputSpec([None, 3]), InputSpec([None], "int32")])
    assert "NonMaxSuppression" in first.op_types & second.op_types
    for scores in (random(3, 3, 40), np.zeros((3, 3, 40), "float32")):
        first.check(by_image, boxes(3, 40), scores)
        second.check(by_region, boxes(40, 3), scores[0].T.copy(), np.int32([25, 0, 15]))


def test_sizes_that_depend_on_data(export):
    def function(x):
        chosen = x[x > 0.5]
        return chosen, newir.unique(x.astype("int64")), newir.ones(chosen.shape).cumsum(), newir.sort(chosen)

    exported = export(function, [InputSpec([None, None])])
    for x in (3 * random(4, 5), np.zeros((2, 2), "float32")):
        exported.check(function, x)


@pytest.mark.parametrize("dtype", ["float16", "float64", "int32", "int64", "uint8", "int8", "int16", "bool"])
def test_other_dtypes(export, dtype):
    def function(x, y):
        return x + y, x * y, newir.where(x < y, x, y), newir.maximum(x, y), x.max(0), x.sum(1), x[::-1]

    export(function, [InputSpec([None, 4], dtype)] * 2).check(function, *(random(2, 3, 4, dtype="int8").astype(dtype)))


def test_integers_keep_all_their_digits(export):
    def function(x, y):
        return x // y, x % y, newir.maximum(x, y), x.max(), x.min(), y**3, x >> 3, x ^ y, x.cumsum()

    x, y = np.array([2**62 + 1, -(2**60) - 3, 2**32 + 2**31, 5]), np.array([7, 1000003, 2**32, -3])
    export(function, [InputSpec([None], "int64")] * 2).check(function, x, y)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_functions_that_are_put_together_from_others(export, dtype):
    def function(x):
        return newir.erf(x), newir.expm1(x.clip(max=3)), newir.log1p(x), x.round(), newir.copysign(x[::-1], x)

    x = np.array([-np.inf, -30, -5.9, -2.5, -0.5, -1e-9, -0.0, 0, 1e-20, 0.49999997, 1.5, 4, 7, np.inf, np.nan], dtype)
    for got, want in zip(export(function, [x])(x), function(newir.to_tensor(x)), strict=True):
        np.testing.assert_allclose(got, want, rtol=20 * np.finfo(dtype).eps)


def test_a_users_own_op(export):
    @op()
    def cubic_gate(x: Value, slope: float = 2.0) -> Value:
        """A gate of one's own."""
        return F.softmax(x * x * x) * slope

    try:
        exported = export(lambda x: cubic_gate(x, 3.0), [InputSpec([None, 4])])
        assert "Softmax" in exported.op_types
        exported.check(lambda x: cubic_gate(x, 3.0), random(2, 4))
    finally:
        del OPS["cubic_gate"]


def test_a_loaded_model_keeps_its_names_and_can_have_its_sizes_fixed(export, tmp_path):
    write_small_model(tmp_path / "digits")
    model, x = newir.load_model(tmp_path / "digits"), random(3, 1, 28, 28)
    for subject, spec, batch in [(model, None, "image_dim0"), (model, [x], 3)]:
        exported = export(subject, spec)
        assert declared(exported.model.graph.input) == {"image": [batch, 1, 28, 28]}
        assert declared(exported.model.graph.output) == {"probabilities": [batch, 10]}
        assert "conv.w" in {weight.name for weight in exported.model.graph.initializer}
        assert_close(exported(x)[0], model(x)[0])
    assert_close(export(newir.jit.load(tmp_path / "digits"))(x)[0], model(x)[0])
    for spec, error in [
        ([InputSpec([1, 1, 9, 9])], newir.ShapeError),
        ([InputSpec(x.shape, "int64")], newir.DTypeError),
        ([InputSpec(x.shape, name="picture")], newir.ArgumentError),
        ([x, x], newir.ArgumentError),
        (x, newir.DTypeError),
    ]:
        with pytest.raises(error):
            export(model, spec)


def test_outputs_that_are_inputs_constants_or_each_other(export):
    def function(x, unused):
        return x, x, newir.ones([2])

    export(function, [InputSpec([2], name="output_0"), InputSpec([1], name="constant")]).check(
        function, random(2), random(1)
    )


def test_all_that_cannot_be_exported_is_listed_and_no_file_is_touched(export, tmp_path):
    def function(x):
        newir.linalg.svd(x)  # no output needs it
        return newir.linalg.det(x), newir.lgamma(x), newir.rand([2]), x.astype("int32") & 1

    (tmp_path / "model.onnx").write_text("old")
    with pytest.raises(newir.UnsupportedError) as error:
        export(function, [InputSpec([3, 3])], opset_version=13)
    text = str(error.value)
    assert all(word in text for word in ("det (at ", "test_onnx.py", "lgamma", "keeps no state", "before opset 18"))
    assert "svd" not in text
    assert (tmp_path / "model.onnx").read_text() == "old"


def test_a_size_that_takes_another_way_through_an_op_fails_by_name(export):
    exported = export(lambda x: x.squeeze(), [InputSpec([None, 1, 3])])
    assert exported(random(2, 1, 3))[0].shape == (2, 3)
    with pytest.raises(Exception, match="squeeze_was_exported_for_larger_sizes"):
        exported(random(1, 1, 3))


def test_wrong_arguments(export):
    with pytest.raises(newir.ArgumentError, match="from 11 to"):
        export(nn.ReLU(), [IMAGES], opset_version=9)
    with pytest.raises(newir.ArgumentError, match=r"onnx\.export needs input_spec"):
        export(nn.ReLU())
    with pytest.raises(newir.DTypeError, match="not a str"):
        export("model.pdmodel")


def test_the_command(tmp_path):
    def command(*arguments):
        line = [sys.executable, "-m", "newir", "export", *arguments]
        return subprocess.run(line, capture_output=True, text=True, cwd=tmp_path)

    write_small_model(tmp_path / "digits")
    assert command("digits", "-o", "out/m.onnx", "--shape", "2,1,28,28", "--opset", "13").stderr == ""
    model = onnx.load(tmp_path / "out/m.onnx")
    assert (model.opset_import[0].version, declared(model.graph.input)) == (13, {"image": [2, 1, 28, 28]})

    writer = LegacyWriter()
    writer.fetch(writer.op("sequence_reverse", {"X": writer.feed("words", [-1, 1], lod_level=1)}, {"Y": "y"}))
    writer.save_as_paddle_1(tmp_path / "mirror")
    result = command("mirror", "-o", "m.onnx")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "the input 'words': ONNX has no LoD" in result.stderr


def test_the_page_of_the_manual(tmp_path):
    page = (Path(__file__).parents[2] / "docs/onnx.md").read_text()
    code = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)
    assert (tmp_path / "net.onnx").exists()


@pytest.mark.parametrize("load", [newir.load_model, newir.jit.load])
def test_prints_and_assertions_are_left_out(export, tmp_path, load):
    exported = export(load(doubling(tmp_path)))
    assert [exported(np.float32([x]))[0].item() for x in (1.5, 3.75)] == [12, 15]


def test_an_output_that_is_a_tensor_array_is_refused(tmp_path):
    writer = growing()
    writer.fetch("all")
    writer.save_as_paddle_2(tmp_path / "m")
    with pytest.raises(newir.UnsupportedError, match="an output is a tensor array"):
        newir.onnx.export(newir.jit.load(tmp_path), tmp_path / "m")
