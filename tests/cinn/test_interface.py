import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import newir_cinn as cinn
from newir_cinn import primitives as P


def random(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def layer(x):
    return P.maximum(x @ random(5, 7) + random(7), 0)


def python(code):
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stderr == ""
    return result.stdout


def test_one_compilation_serves_every_size():
    function = cinn.compile(cinn.trace(layer, ["N", 5]))
    with cinn.profile() as profile:
        for rows in (0, 1, 3, 40):
            want = np.maximum(random(rows, 5) @ random(5, 7) + random(7), 0)
            np.testing.assert_allclose(function(np.asfortranarray(random(rows, 5))), want, atol=1e-5, strict=True)
    assert {(event.category, event.name) for event in profile.events} == {("kernel", function.kernels[0].label)}


def test_text_parses_back_and_compiling_leaves_the_program_alone():
    program = cinn.trace(layer, ["N", 5])
    parsed = cinn.parse(text := str(program))
    with pytest.raises(cinn.ArgumentError, match="the parameter 'constant' has no value"):
        cinn.compile(parsed)
    parsed.parameters.update(program.parameters)
    function, want = cinn.compile(parsed), cinn.interpret(program, random(3, 5))
    parsed.parameters["constant"] = np.zeros((5, 7), np.float32)
    np.testing.assert_allclose(function(random(3, 5)), want, atol=1e-5)
    assert str(parsed) == text


def test_operators_mean_what_they_do_in_numpy():
    def formulas(x, y):
        return (2 - x) / (y * y + 1), -x * np.float32(3), 1 / (3 + y), x < y, x >= 0, y > x, x <= x, x == x, x != y

    x, y = random(3, 4), random(4)
    for got, want in zip(cinn.compile(cinn.trace(formulas, [None, 4], [4]))(x, y), formulas(x, y), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-6, strict=True)


def test_the_primitives_that_take_attributes():
    def function(x, indices):
        rows, _ = x.shape
        return (
            P.reduce(x, "add", [0]) / rows,
            P.select(x > 0, x, 0.5),
            P.cast(x * 9, "int32"),
            P.bitcast(x, np.int32),
            P.reshape(x, [2 * rows, 2]),
            P.broadcast(P.reshape(P.iota(rows), [rows, 1]), [rows, 2]),
            P.concat([x, P.full([rows, 1], 7)], -1),
            P.scatter_add(x, indices, 2),
            P.pool(P.reshape(x, [1, rows, 4, 1]), "add", (1, 2), strides=(1, 2)),
        )

    x, program = random(3, 4), cinn.trace(function, ["N", 4], cinn.Input(["N"], "int64"))
    wanted = [x.mean(0, keepdims=True), np.where(x > 0, x, 0.5), (x * 9).astype("int32"), x.view("int32")]
    wanted += [x.reshape(6, 2), np.arange(3).repeat(2).reshape(3, 2), np.pad(x, [(0, 0), (0, 1)], constant_values=7)]
    wanted += [np.stack([x[1], x[0] + x[2]]), x.reshape(1, 3, 2, 2).sum(3, keepdims=True)]
    for source in (program, cinn.Schedule(program)):
        for got, want in zip(cinn.compile(source)(x, [1, 0, 1]), wanted, strict=True):
            np.testing.assert_allclose(got, want, rtol=1e-5, strict=True)


def test_code_can_be_read_for_any_target():
    program = cinn.trace(layer, ["N", 5])
    (kernel,) = cinn.lower(program, "neon")
    assert "multiply_add" in kernel.code("loops")
    assert "llvm.fmuladd.v4f32" in kernel.code("LLVM")
    assert "fmla" in kernel.code("assembly")
    assert "vfmadd" in cinn.lower(program, "avx2")[0].code("assembly")
    with pytest.raises(cinn.ArgumentError, match="it has code in"):
        kernel.code("CUDA C")
    (kernel,) = cinn.lower(program, "sm_90")
    assert "__global__" in kernel.code("CUDA C")


@pytest.mark.parametrize(
    ("inputs", "error", "message"),
    [
        ([random(2, 3)], cinn.ArgumentError, "takes 2 arrays, not 1"),
        ([random(2, 3), np.ones((2, 3))], cinn.DTypeError, "input 1 must be float32, not float64"),
        ([random(2, 3), random(4, 3)], cinn.ShapeError, r"input 1 must have the shape \[2, 3\], not \[4, 3\]"),
        ([random(2, 3), random(2)], cinn.ShapeError, "input 1 must have the shape"),
        ([random(2, 3), random(2, 4)], cinn.ShapeError, r"add: the shapes do not broadcast(.|\n)*lambda x, y: x \+ y"),
        ([random(2, 3), random(2, 1)], cinn.ShapeError, "only a 1 in a type broadcasts"),
    ],
)
def test_a_wrong_call_says_why(inputs, error, message):
    program = cinn.trace(lambda x, y: x + y, ["N", None], ["N", None])
    for function in (cinn.compile(program), lambda *arrays: cinn.interpret(program, *arrays)):
        with pytest.raises(error, match=message):
            function(*inputs)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: cinn.trace(abs, [-1, 3]), cinn.ShapeError, "or None; not -1"),
        (lambda: cinn.trace(abs, ["a b"]), cinn.ShapeError, "not 'a b'"),
        (lambda: cinn.trace(abs, random(2)), cinn.DTypeError, "a list of sizes or an Input, not ndarray"),
        (lambda: cinn.trace(lambda x: None, [3]), cinn.DTypeError, "not NoneType"),
        (lambda: cinn.trace(lambda x: x @ x, [2, 3]), cinn.ShapeError, "the inner dimensions differ"),
        (lambda: cinn.trace(lambda x: x if x > 0 else -x, []), cinn.ModeError, "use `select`"),
        (lambda: cinn.trace(lambda x: x * 0.5, cinn.Input([2], "int32")), cinn.DTypeError, "int32 cannot hold 0.5"),
        (lambda: cinn.trace(lambda x: P.select(x > 0, 1, 0), [2]), cinn.DTypeError, "has only numbers"),
        (lambda: P.exp(random(2)), cinn.ModeError, "that `trace` is running"),
        (lambda: cinn.parse("program {\n  %0 = prim.exp("), cinn.ParseError, "line 2"),
        (lambda: cinn.parse("program { builtin.yield() }"), cinn.IRError, "builtin.yield is not a primitive"),
        (lambda: cinn.compile(layer), cinn.DTypeError, "a Program is needed, not function"),
        (lambda: cinn.compile(cinn.trace(P.exp, [2]), "tpu"), cinn.ArgumentError, "not 'tpu'"),
        (lambda: cinn.compile(cinn.trace(P.exp, [2]), "cuda:x"), cinn.ArgumentError, "not 'cuda:x'"),
        (lambda: cinn.compile(cinn.trace(P.exp, [2]), "sm_90"), cinn.ArgumentError, "only for `lower`"),
        (lambda: cinn.compile(cinn.trace(P.exp, [2]), threads=0), cinn.ArgumentError, "threads must be"),
        (lambda: cinn.set_flags({"FLAGS_nothing": True}), cinn.ArgumentError, "there is no flag"),
    ],
)
def test_a_mistake_says_why(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()


def test_the_manual_runs_without_the_framework():
    samples = re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/compiler.md").read_text(), re.DOTALL
    )
    loaded = python("\n".join([*samples, "import sys; print(*sys.modules)"])).splitlines()[-1].split()
    assert "newir_cinn.manual.nest" in loaded
    assert not {"newir", "newir_widgets", "newir_core.dispatch", "IPython"} & set(loaded)


def test_every_public_name_exists():
    assert all(getattr(module, name) for module in (cinn, P) for name in module.__all__)
