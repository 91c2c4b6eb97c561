"""Builds programs from functions, and compares compiled code with the reference kernels."""

from dataclasses import replace

import numpy as np

import newir
from newir.static.call import Call
from newir.static.executable import to_primitives
from newir_cinn.compiler import lower
from newir_cinn.fusion import GROUP
from newir_cinn.targets.cpu.target import Target, find_target

TARGETS = [name for name in ("avx512", "avx2", "sse2", "neon") if find_target(name).runs_here]
if "avx512" not in TARGETS:
    TARGETS.append("avx512 tiles")


def target_named(name):
    """LLVM splits vectors that are too wide, so any CPU can run the schedules of AVX-512."""
    if name == "avx512 tiles":
        return replace(find_target(), machine=find_target("avx512").machine)
    return name if isinstance(name, Target) else find_target(name)


def random(*shape, dtype="float32", seed=0):
    values = np.random.default_rng([seed, *shape]).standard_normal(shape)
    return (
        np.asarray(values * (1 if np.dtype(dtype).kind == "f" else 9))
        .astype(dtype if dtype != "uint8" else "int8")
        .astype(dtype)
    )


def constant(*shape, **options):
    """An eager tensor, which a static program captures as a parameter."""
    return newir.Tensor(random(*shape, seed=1, **options))


def prepare(function, arrays, unknown=(), target=None):
    """`unknown` lists the axes whose sizes are left open, in every input that has them and where they are not 1."""
    program = newir.static.Program()
    with newir.static.program_guard(program):
        shapes = [[None if n in unknown and size != 1 else size for n, size in enumerate(x.shape)] for x in arrays]
        results = function(*(newir.static.data(f"x{n}", shapes[n], x.dtype) for n, x in enumerate(arrays)))
    feed = {f"x{n}": array for n, array in enumerate(arrays)}
    return Call(
        program, feed, list(results) if isinstance(results, list | tuple) else [results], target_named(target)
    ), feed


def assert_close(got, want, tolerance=2e-5):
    got, want = np.asarray(got), np.asarray(want)
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    if want.dtype == "bfloat16":
        got, want, tolerance = got.astype("float32"), want.astype("float32"), 2e-2
    if want.dtype.kind not in "fc":
        np.testing.assert_array_equal(got, want)
        return
    tolerance = {16: 2e-3, 32: tolerance, 64: 1e-12}[np.finfo(want.dtype).bits]
    scale = np.abs(want[np.isfinite(want)]).max(initial=1)
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance * scale)


def check(function, *arrays, unknown=(), target=None, tolerance=2e-5):
    """The compiled results, which must match the reference kernels' and be the same on one thread and three."""
    call, feed = prepare(function, arrays, unknown, target)
    results = call.run(feed, 3)
    for got, alone, want in zip(results, call.run(feed, 1), call.run_reference(feed), strict=True):
        assert_close(got, want, tolerance)
        np.testing.assert_array_equal(got, alone)
    return results


def lowered(function, *arrays, unknown=(), target=None):
    """The fused program."""
    call, _ = prepare(function, arrays, unknown)
    program = to_primitives(call.trace, call.types)
    lower(program, target_named(target))
    program.verify()
    return program


def groups(program):
    """For each kernel, the names of its primitives."""
    blocks = [op.regions[0].blocks[0] for op in program.ops if op.name == GROUP]
    return [[op.name.removeprefix("prim.") for op in block.ops[:-1]] for block in blocks]


def compile_events(profile):
    return [event.name for event in profile.events if event.category in ("compile", "pass")]
