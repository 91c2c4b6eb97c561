import numpy as np
import pytest

import newir_cinn as cinn
from newir_cinn import primitives as P


def matmul(rows="M", depth="K", columns=128):
    program = cinn.trace(lambda x, w, b: P.maximum(x @ w + b, 0), [rows, depth], [depth, columns], [columns])
    return program, (schedule := cinn.Schedule(program)), schedule.nests[0]


def test_a_plain_nest_holds_its_epilogue_and_loops_keep_their_names():
    _, schedule, nest = matmul("i", 5, 3)
    assert (len(schedule.nests), nest.loops) == (1, ["i", "j", "k"])
    assert str(nest).splitlines()[1:] == [
        "  for i in range(i0):",
        "    for j in range(3):",
        "      sum[0] = 0",
        "      for k in range(5):",
        "        sum[0] = multiply_add(in0[5 * i + k], in1[3 * k + j], sum[0])",
        "      out[3 * i + j] = maximum((sum[0] + in2[j]), 0)",
    ]


def test_a_tile_sums_in_registers():
    program, schedule, nest = matmul()
    plain = cinn.compile(schedule)
    nest.split("i", 6, ("rows", "row"))
    nest.split("j", 8, ("j", "lane"))
    nest.split("j", 2, ("panel", "vector"))
    nest.reorder("panel", "rows", "k", "row", "vector", "lane")
    nest.vectorize("lane")
    nest.unroll("vector")
    nest.unroll("row")
    nest.parallel("panel")
    (kernel,) = cinn.lower(schedule, "avx2")
    assert kernel.code("loops") == str(nest)
    blocks = [block for block in kernel.code("assembly").split(".LBB") if "vfmadd" in block]
    assert any(block.count("vfmadd") == 12 and "(%rsp)" not in block.partition("\tj")[0] for block in blocks)
    assert "vector[" not in plain.kernels[0].code("loops")

    arrays = [np.random.default_rng(0).standard_normal(shape, np.float32) for shape in [(20, 9), (9, 128), (128,)]]
    for function in (plain, cinn.compile(schedule, threads=2)):
        np.testing.assert_allclose(function(*arrays), cinn.interpret(program, *arrays), atol=1e-5)


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ([("split", "q", 2)], r"there is no loop 'q'; the loops are \['i', 'j', 'k'\]"),
        ([("split", "i", 0)], "a factor for i is from 1 to"),
        ([("split", "i", 2.5)], "not 2.5"),
        ([("split", "i", 1 << 63)], "a factor for i is from 1 to"),
        ([("split", "i", 2, ("j", "x"))], "there is a loop j already"),
        ([("split", "i", 2, "ab")], "two different identifiers"),
        ([("reorder", "i", "i")], "named twice"),
        ([("parallel", "k")], "threads would race"),
        ([("parallel", "j")], "parallel loops must be the outermost, but j would be inside i"),
        ([("parallel", "i"), ("reorder", "k", "i")], "parallel loops must be the outermost"),
        ([("parallel", "i"), ("split", "i", 2)], "it is parallel already"),
        ([("unroll", "i")], "its extent, M, is unknown until a call"),
        ([("unroll", "j"), ("split", "k", 4), ("unroll", "k_inner")], "written 512 times"),
        ([("vectorize", "j")], "it has 128 steps, and a vector at most 64 lanes"),
        ([("split", "j", 8), ("vectorize", "j_inner")], "must be the innermost, but k would be inside j_inner"),
        ([("split", "k", 8), ("vectorize", "k_inner"), ("reorder", "k_inner", "j")], "must be the innermost"),
    ],
)
def test_an_illegal_step_is_refused_and_changes_nothing(steps, reason):
    *_, nest = matmul()
    for step, *arguments in steps[:-1]:
        getattr(nest, step)(*arguments)
    before, (step, *arguments) = str(nest), steps[-1]
    with pytest.raises(cinn.ScheduleError, match=reason):
        getattr(nest, step)(*arguments)
    assert str(nest) == before


def test_a_gpu_takes_no_schedule():
    with pytest.raises(cinn.UnsupportedError, match="is for CPUs"):
        cinn.compile(matmul()[1], "cuda")


def test_a_long_chain_becomes_several_nests():
    def chain(x):
        for _ in range(150):
            x = x + P.transpose(x, [1, 0]) * 0.01 if _ % 50 == 0 else x * 0.5 + 1
        return x

    program, x = cinn.trace(chain, [3, 3]), np.eye(3, k=1, dtype=np.float32)
    np.testing.assert_allclose(cinn.compile(cinn.Schedule(program))(x), cinn.interpret(program, x), rtol=1e-5)


GEOMETRY = "strides = [2, 1], dilations = [1, 1], low = [1, 1], high = [0, 1]"


@pytest.mark.parametrize(
    ("op", "second"),
    [
        (f"prim.depthwise_conv(%x, %y) {{{GEOMETRY}}}", (2, 3, 6)),
        (f"prim.conv_filter(%x, %y) {{window = [2, 3], groups = 2, {GEOMETRY}}}", (2, 3, 5, 10)),
    ],
)
def test_the_sums_that_only_text_can_name(op, second):
    program = cinn.parse(f"""program {{
        %x = prim.input() {{name = "x"}} : tensor<?x6x5x6xf32>
        %y = prim.input() {{name = "y"}} : tensor<{"x".join(map(str, second))}xf32>
        %z = {op}
        prim.output(%z)
    }}""")
    (nest,) = (schedule := cinn.Schedule(program)).nests
    nest.reorder(*nest.loops[::-1])
    nest.vectorize(nest.split(nest.loops[-1], 4)[1])
    arrays = [np.random.default_rng(0).standard_normal(shape, np.float32) for shape in [(2, 6, 5, 6), second]]
    np.testing.assert_allclose(cinn.compile(schedule)(*arrays), cinn.interpret(program, *arrays), atol=1e-4)


@pytest.mark.parametrize("shape", [(1, 1), (3, 1), (0, 2), (2, 0)])
def test_sizes_that_leave_no_loop_or_no_step(shape):
    def function(x):
        return x, x @ P.transpose(x, [1, 0]) + 1, P.reshape(P.reduce(x, "multiply", [0, 1]), []) * 2, P.full([2], 3)

    program, x = cinn.trace(function, shape), np.full(shape, 2, np.float32)
    for got, want in zip(cinn.compile(cinn.Schedule(program))(x), cinn.interpret(program, x), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


def test_a_schedule_is_compiled_with_the_latest_weights():
    program = cinn.trace(lambda x: x @ np.ones((2, 3), "float32"), [1, 2])
    schedule, (name,) = cinn.Schedule(program), program.parameters
    program.parameters[name] = np.full((2, 3), 4, "float32")
    assert cinn.compile(schedule)(np.ones((1, 2), "float32")).tolist() == [[8, 8, 8]]


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (lambda x: P.reduce(x, "add", 0), "axes"),
        (lambda x: P.conv(x, x, strides=2), "strides"),
        (lambda x: P.pool(x, "maximum", 2), "window"),
    ],
)
def test_a_lone_number_for_several_axes_is_named(function, name):
    with pytest.raises(cinn.DTypeError, match=f"`{name}` is a sequence"):
        cinn.trace(function, [2, 2, 2, 2])
