from itertools import product
from math import prod

import numpy as np
import pytest

import newir
from legacy_writer import LegacyWriter
from newir.translator import transcribes
from newir.translator.registry import TRANSCRIBERS
from support import assert_close, random


def translated(writer):
    program = newir.pir.translate_to_pir(newir.static.deserialize_program(writer.program_bytes()))
    program.verify()
    assert str(newir.pir.parse(str(program))) == str(program)
    return program


def names(program):
    return [op.name.removeprefix("pd_op.") for op in program.ops if op.name != "pd_op.data"]


def run(writer, feed, *fetches):
    return newir.static.Executor().run(translated(writer), feed, fetches)


def load(writer, folder):
    writer.save_as_paddle_1(folder)
    return newir.load_model(folder)


@pytest.mark.parametrize(("rows", "columns", "unknown"), list(product([1, 2, 3], [1, 2], [False, True])))
def test_mul_and_its_gradient(rows, columns, unknown):
    x, y = random(*[2, 3, 4][:rows], 2, 3), random(*[[6], [3, 2]][columns - 1], 4, 5)
    upstream, attrs = random(*x.shape[:rows], 4, 5), {"x_num_col_dims": rows, "y_num_col_dims": columns}
    writer = LegacyWriter()
    for name, array in {"x": x, "y": y, "d": upstream}.items():
        writer.variable(name, [-1] * array.ndim if unknown else array.shape)
    writer.op("mul", {"X": "x", "Y": "y"}, "out", **attrs)
    assert names(translated(writer)) == ["reshape", "reshape", "matmul", "reshape"]
    inputs = {"X": "x", "Y": "y", "Out@GRAD": "d"}
    writer.op("mul_grad", inputs, {"X@GRAD": "dx", "Y@GRAD": "dy"}, **attrs)
    writer.op("mul_grad", inputs, {"X@GRAD": "only_dx", "Y@GRAD": []}, **attrs)
    writer.op("mul_grad", inputs, {"X@GRAD": "@EMPTY@", "Y@GRAD": "only_dy"}, **attrs)

    left, right, seed = x.reshape(-1, 6), y.reshape(6, 20), upstream.reshape(prod(x.shape[:rows]), 20)
    expected = [
        (left @ right).reshape(upstream.shape),
        *[(seed @ right.T).reshape(x.shape), (left.T @ seed).reshape(y.shape)] * 2,
    ]
    results = run(writer, {"x": x, "y": y, "d": upstream}, "out", "dx", "dy", "only_dx", "only_dy")
    for got, want in zip(results, expected, strict=True):
        assert_close(got, want)


def test_each_slot_of_one_variable_has_its_own_gradient():
    writer, x, upstream = LegacyWriter(), random(3, 3), random(3, 3, seed=1)
    inputs = {"X": writer.variable("x", [3, 3]), "Y": "x", "Out@GRAD": writer.variable("d", [3, 3])}
    writer.op("mul_grad", inputs, {"X@GRAD": "left", "Y@GRAD": "right"})
    left, right = run(writer, {"x": x, "d": upstream}, "left", "right")
    assert_close(left, upstream @ x.T)
    assert_close(right, x.T @ upstream)


def test_a_reassigned_variable_is_fed_first_and_fetched_last():
    writer, x = LegacyWriter(), np.float32([1, 2])
    writer.op("assign", {"X": writer.variable("x", [2])}, "before")
    writer.op("scale", {"X": "x"}, "x", scale=2.0)
    writer.op("scale", {"X": "x"}, "x", bias=1.0)
    assert [result.tolist() for result in run(writer, {"x": x}, "x", "before")] == [[3, 5], [1, 2]]
    assert x.tolist() == [1, 2]


def test_shape_arithmetic_becomes_symbolic_sizes():
    writer = LegacyWriter()
    writer.op("shape", {"Input": writer.variable("x", [-1, 4, -1])}, "shape")
    writer.op(
        "slice",
        {"Input": "shape"},
        writer.variable("width", [1], "int32"),
        axes=[0],
        starts=[2],
        ends=[3],
        decrease_axis=[0],
    )
    writer.op("scale", {"X": "width"}, "twice", scale=2.0)
    writer.op("fill_constant", {}, "rest", shape=[1], dtype=2, value=0.0, str_value="-1")
    writer.op(
        "reshape2", {"X": "x", "ShapeTensor": ["rest", "twice"]}, {"Out": "y", "XShape": "unused"}, shape=[-1, -1]
    )
    data, *_, reshape = translated(writer).ops
    assert reshape.result().dims == (2 * data.result().dims[0], 2 * data.result().dims[2])
    assert_close(run(writer, {"x": random(3, 4, 5)}, "y")[0], random(3, 4, 5).reshape(6, 10))


@pytest.mark.parametrize(
    ("type", "arrays", "attrs", "expected"),
    [
        ("elementwise_sub", [[1.0, 2.0], [[[10.0], [20.0]]]], {"axis": 1}, [[[-9], [-18]]]),
        ("elementwise_div", [[7, -7], [2, 2]], {}, [3, -3]),
        ("dropout", [[4.0]], {"is_test": 1, "dropout_prob": 0.25}, [3]),
        ("reduce_sum", [[[1.0, 2.0], [3.0, 4.0]]], {"dim": [0], "reduce_all": True}, 10),
        ("matmul", [[[1.0, 2.0]], [[3.0, 4.0]]], {"transpose_Y": True, "alpha": 0.5}, [[5.5]]),
        ("relu6", [[-1.0, 9.0]], {"threshold": 4.0}, [0, 4]),
        ("flatten2", [[[[1.0], [2.0]]]], {"axis": 2}, [[1], [2]]),
    ],
)
def test_paddles_quirks(type, arrays, attrs, expected):
    writer, feed = LegacyWriter(), dict(zip("XY", map(np.array, arrays), strict=False))
    writer.op(type, {name: writer.variable(name, x.shape, x.dtype.name) for name, x in feed.items()}, "out", **attrs)
    assert run(writer, feed, "out")[0].tolist() == expected


def test_sequences_keep_their_lod(tmp_path):
    writer = LegacyWriter()
    words, table = writer.feed("words", [-1, 1], "int64", lod_level=1), writer.weight("table", random(9, 6))
    writer.op("lookup_table", {"Ids": words, "W": table}, "gates", padding_idx=-1)
    writer.op("gru", {"Input": "gates", "Weight": writer.weight("w", random(2, 6))}, {"Hidden": "h"}, is_reverse=True)
    writer.fetch("h")
    model, ids = load(writer, tmp_path), np.int64([[1], [8], [3], [1], [8]])
    (hidden,) = model(newir.LoDTensor(ids, [[0, 2, 3, 5]]))
    assert hidden.lod == [[0, 2, 3, 5]]
    np.testing.assert_array_equal(np.asarray(hidden)[:2], np.asarray(hidden)[3:])
    assert_close(np.asarray(hidden)[1], np.asarray(model(newir.LoDTensor(ids[1:2], [[0, 1]]))[0])[0])
    with pytest.raises(newir.ArgumentError, match=r"'words' holds sequences; pass newir\.LoDTensor"):
        model(ids)
    gates = newir.LoDTensor(writer.weights["table"][ids[:, 0]], hidden.lod)
    assert_close(model.run({"gates": gates})[0], hidden)
    with pytest.raises(newir.OutOfRangeError, match="index 9"):
        model(newir.LoDTensor(ids + 1, [[0, 5]]))


def test_the_first_operands_lod_is_passed_on():
    writer, rows = LegacyWriter(), random(3, 1)
    a, b = (writer.variable(name, [-1, 1], lod_level=1) for name in "ab")
    writer.op("elementwise_add", {"X": a, "Y": b}, "ab")
    writer.op("elementwise_add", {"X": b, "Y": a}, "ba")
    feed = {a: newir.LoDTensor(rows, [[0, 1, 3]]), b: newir.LoDTensor(rows, [[0, 2, 3]])}
    assert [result.lod for result in run(writer, feed, "ab", "ba")] == [[[0, 1, 3]], [[0, 2, 3]]]


def test_what_translation_built_in_cannot_change_silently():
    writer = LegacyWriter()
    writer.op("squeeze2", {"X": writer.variable("x", [-1, 3, 1])}, "squeezed")
    writer.op("shape", {"Input": "squeezed"}, "shape")
    writer.op("fill_constant", {"ShapeTensor": "shape"}, "ones", value=1.0)
    writer.op("elementwise_add", {"X": "squeezed", "Y": "ones"}, "y")
    assert run(writer, {"x": random(2, 3, 1)}, "y")[0].shape == (2, 3)
    for fetch in ("y", "ones"):
        with pytest.raises(
            newir.ShapeError, match=r"built in that .* is a tensor<1x3xf32>, but here it is a tensor<3xf32>"
        ):
            run(writer, {"x": random(1, 3, 1)}, fetch)
    with pytest.raises(newir.ArgumentError, match="cannot feed 'shape'"):
        run(writer, {"x": random(2, 3, 1), "shape": [4, 3]}, "ones")


def model_with_gaps(rows=-1):
    writer = LegacyWriter()
    x = writer.feed("x", [rows, 4])
    for number, type in enumerate(["warp", "relu", "weft", "warp"]):
        attrs = {} if type == "relu" else {"turns": number}
        x = writer.op(type, {"X": x}, writer.variable(f"v{number}", [rows, 4]), **attrs)
    writer.fetch(x)
    return writer


def test_all_gaps_are_reported_and_the_rest_still_shows(tmp_path):
    model = load(model_with_gaps(), tmp_path)
    assert model.report.unsupported == {"warp": [1, 4], "weft": [3]}
    assert names(model.program) == ["legacy.warp", "relu", "legacy.weft", "legacy.warp", "fetch"]
    assert str(newir.pir.parse(str(model.program))) == str(model.program)
    for attempt in (lambda: model(random(1, 4)), lambda: translated(model_with_gaps())):
        with pytest.raises(newir.UnsupportedError, match=r"(?s)warp \(2, at 1, 4\).*weft \(1, at 3\)"):
            attempt()


def test_a_rule_can_fill_the_gaps_too(tmp_path):
    model = load(model_with_gaps(rows=2), tmp_path)
    negate = newir.pir.rewrites("legacy.warp", "legacy.weft")(lambda op, rewriter: rewriter.replace(-op.operand(0)))
    newir.pir.apply_rules(model.program, "fill", [negate])
    assert_close(model(random(2, 4))[0], np.maximum(-random(2, 4), 0))
    with pytest.raises(newir.IRError, match=r"replaced a tensor<{s0}x4xf32> by a tensor<{s1}x4xf32>"):
        newir.pir.apply_rules(load(model_with_gaps(), tmp_path).program, "fill", [negate])


def test_a_user_fills_the_gaps(tmp_path, monkeypatch):
    for type in ("warp", "weft"):
        monkeypatch.setitem(TRANSCRIBERS, type, None)

    @transcribes("warp", "weft")
    def turn(op):
        return op.input("X") + op.attr("turns")

    model = load(model_with_gaps(), tmp_path)
    assert_close(model(random(2, 4))[0], np.maximum(random(2, 4), 0) + 5)
    assert "[turn] legacy.weft -> pd_op.full, pd_op.add" in str(model.program.journal)
    assert str(model.program.ops[-2].origin) == "op 4 of the Paddle program (warp)"


@pytest.mark.parametrize(
    ("type", "inputs", "attrs", "reason"),
    [
        ("relu", {}, {"fuse_activation": "gelu"}, "does not handle fuse_activation='gelu'"),
        ("relu", {"Residual": "x"}, {}, "does not handle the input Residual"),
        ("dropout", {}, {"dropout_implementation": "other"}, "its dropout is other"),
        ("reshape2", {}, {"shape": [7]}, "cannot be reshaped"),
    ],
)
def test_what_is_not_understood_is_never_dropped(type, inputs, attrs, reason):
    writer = LegacyWriter()
    writer.op(type, {"X": writer.variable("x", [1]), **inputs}, "y", **attrs)
    with pytest.raises(newir.UnsupportedError, match=reason):
        translated(writer)
