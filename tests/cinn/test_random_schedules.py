"""Every accepted schedule gives the reference's answer, and touches no memory outside its arrays."""

import ctypes
import mmap
import os
import random
from contextlib import suppress

import numpy as np
import pytest

import newir_cinn as cinn
from newir_cinn import primitives as P
from newir_cinn.manual import nest as nests
from newir_cinn.targets.cpu.target import find_target

SEEDS = range(int(os.environ.get("NEWIR_TEST_SCHEDULES", "3")))
TARGETS = [name for name in ("avx512", "avx2", "sse2", "neon") if find_target(name).runs_here]
FENCE = 1 << 20
SIZES = [1, 2, 3, 5, 7, 13, 17, 33]


def softmax(x):
    e = P.exp(x - P.reduce(x, "maximum", [-1]))
    return e / P.reduce(e, "add", [-1])


def conv_block(x, w, bias):
    return P.maximum(P.conv(x, w, strides=(2, 1), dilations=(1, 2), low=(1, 2), high=(2, 3), groups=2) + bias, 0)


def moves(x, y, indices):
    picked = P.take(P.pad(P.transpose(x, [1, 0]), [1, 0], [2, 0]), indices)
    return P.concat([picked * 2, P.slice(y, [y.shape[0] - 1, 0], y.shape, [-1, 1])])


# A function, and its inputs. A capital letter is a size that each seed draws, and may leave unknown.
PROGRAMS = {
    "elementwise": (lambda x, y: P.tanh(x * y + 1), ["A", "B", "C"], ["B", 1]),
    "moves": (moves, ["A", "B"], ["C", "A"], cinn.Input(["D"], "int64")),
    "sum": (lambda x, y: P.reduce(x * y, "add", [0, 2]) * 0.5, ["A", "B", "C"], ["C"]),
    "integer maximum": (lambda x: P.reduce(x, "maximum", [1]) < 3, cinn.Input(["A", "B", "C"], "int32")),
    "any": (lambda x: P.reduce(x > 1.5, "maximum", [0]), ["A", "B"]),
    "softmax": (softmax, ["A", "B"]),
    "matmul": (lambda x, w, bias: P.maximum(x @ w + bias, 0), ["A", "B"], ["B", "C"], ["C"]),
    "batched matmul": (
        lambda x, y: x @ P.transpose(y, [0, 2, 1]),
        *(cinn.Input(shape, "float64") for shape in (["A", "B"], ["D", "C", "B"])),
    ),
    "conv": (conv_block, [2, "A", "B", 6], [3, 2, 3, 10], [10]),
    "pool": (lambda x: -P.pool(x, "maximum", (3, 2), strides=(2, 1), low=(1, 1), high=(1, 0)), [1, "A", "B", "C"]),
}


def fenced(array, at_end):
    """A copy that begins or ends at memory which cannot be read."""
    room = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * FENCE), np.uint8)
    for offset in (0, FENCE + room):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + offset), ctypes.c_size_t(FENCE), 0) == 0
    start = FENCE + (room - array.nbytes if at_end else 0)
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def run_between_fences(function, arrays, at_end):
    """Calls the kernels one by one, with each buffer of the plan between fences of its own."""
    plan = function._plan
    slots, _, _ = plan.measure(dict(enumerate(x.shape for x in arrays)), -1)
    shapes = [[slots[dim] for dim in buffer.dims] for buffer in plan.spec.buffers]
    blanks = [np.full(shape, 77, buffer.dtype) for shape, buffer in zip(shapes, plan.spec.buffers, strict=True)]
    buffers = [fenced(x, at_end) for x in (*arrays, *blanks[len(arrays) :])]
    for step in plan.spec.steps:
        pointers = np.array([buffers[number].ctypes.data for number in step.buffers])
        sizes = np.array([slots[slot] for slot in step.sizes], np.int64)
        kernel = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 4)(plan.kernels[step.kernel].address)
        for task in reversed(range(slots[step.tasks])):
            kernel(pointers.ctypes.data, sizes.ctypes.data, task, task + 1)
    (output,) = plan.spec.outputs
    return buffers[output.buffer].reshape([slots[dim] for dim in output.dims])


def take_random_steps(nest, draw):
    """A round in the order that leads to tiles, and then any steps. Many are refused."""

    def attempt(step, *arguments):
        before = nest._order
        try:
            getattr(nest, step)(*arguments)
        except cinn.ScheduleError:
            assert nest._order is before

    def arguments_for(step):
        if step == "reorder":
            return draw.sample(nest.loops, draw.randint(1, len(nest.loops)))
        return [draw.choice(nest.loops), *([draw.choice([1, 2, 3, 4, 5, 8, 16])] if step == "split" else [])]

    for _ in range(draw.randint(1, 4)):
        attempt("split", *arguments_for("split"))
    inner_last = draw.random() < 0.6
    nest.reorder(*sorted(nest.loops, key=lambda name: draw.random() + (inner_last and name.endswith("inner"))))
    if draw.random() < 0.7:
        attempt("vectorize", nest.loops[-1])
    for name in nest.loops[::-1][: draw.randint(0, 4)]:
        attempt("unroll", name)
    for name in nest.loops[: draw.randint(0, 3)]:
        attempt("parallel", name)
    for step in draw.choices(["split", "reorder", "vectorize", "unroll", "parallel"], k=4):
        attempt(step, *arguments_for(step))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_random_schedule_is_right_and_stays_in_bounds(name, seed, monkeypatch):
    monkeypatch.setattr(nests, "MAX_COPIES", 24)  # more only take longer to compile
    draw, numbers = random.Random(f"{name} {seed}"), np.random.default_rng(seed)
    function, *inputs = PROGRAMS[name]
    inputs = [x if isinstance(x, cinn.Input) else cinn.Input(x) for x in inputs]
    known = {letter: draw.choice(SIZES) for letter in "ABCD" if draw.random() < 0.5}
    program = cinn.trace(function, *(x._replace(shape=[known.get(size, size) for size in x.shape]) for x in inputs))
    schedule = cinn.Schedule(program)
    for nest in schedule.nests:
        if nest.loops:
            take_random_steps(nest, draw)
    compiled = cinn.compile(schedule, draw.choice(TARGETS), threads=2)

    for choices in (SIZES, SIZES, [0, 1, 4, 16]):
        sizes = {letter: draw.choice(choices) for letter in "ABCD"} | known
        shapes = [[sizes.get(size, size) for size in x.shape] for x in inputs]
        scales = [9 if x.dtype.startswith("int") else 1 for x in inputs]
        arrays = [
            (numbers.standard_normal(shape) * scale).astype(x.dtype)
            for x, shape, scale in zip(inputs, shapes, scales, strict=True)
        ]
        want = None
        with suppress(cinn.ShapeError):
            want = cinn.interpret(program, *arrays)
        if want is None:  # a window does not fit in an empty image
            assert 0 in sizes.values()
            with pytest.raises(cinn.ShapeError):
                compiled(*arrays)
            continue
        for got in (run_between_fences(compiled, arrays, False), run_between_fences(compiled, arrays, True)):
            np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-4, err_msg=f"{sizes}\n{schedule}", strict=True)
        np.testing.assert_array_equal(compiled(*arrays), got, strict=True)
