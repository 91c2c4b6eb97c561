"""Products of operands that are rounded to bfloat16. A CPU that lacks the instruction runs a stand-in for it."""

from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest

import newir
from newir import _C_ops as ops
from newir_cinn.fusion import GROUP
from newir_cinn.loops.group import Group
from newir_cinn.loops.schedules import schedule
from newir_cinn.passes.bfloat16 import paired
from newir_cinn.targets.cpu import arithmetic, native
from newir_cinn.targets.cpu.assembler import constant as number
from newir_cinn.targets.cpu.emitter import emit
from newir_cinn.targets.cpu.target import find_target
from primitives import reference
from support import assert_close, constant, lowered, prepare, random

HAS_INSTRUCTION = "+avx512bf16" in find_target().features


def rounded(x):
    return np.asarray(x).astype(ml_dtypes.bfloat16).astype("float32")


def in_plain_instructions(out, x, y, total):
    for opcode, operand in [("shl", 16), ("and", -0x10000)]:
        halves = (out.binary(opcode, out.convert("bitcast", z, "i32"), number(operand, "i32")) for z in (x, y))
        total = out.call("fmuladd", *(out.convert("bitcast", half, "float") for half in halves), total)
    return total


@pytest.fixture
def target(monkeypatch):
    if not HAS_INSTRUCTION:
        monkeypatch.setattr(arithmetic, "_add_pair_products", in_plain_instructions)
    return find_target().having(bfloat16=True)


def test_rounding_goes_to_the_nearest_even_number():
    x = np.random.default_rng(0).integers(0, 2**32, 10_000, np.uint32)
    x[:6] = 0x3F808000, 0x3F818000, 0x7F800000, 0x7F800001, 0xFFFFFFFF, 0x7F7FFFFF
    bits = reference(lambda x: paired(x, 0), x.view("float32"))[0].view("uint32")
    with np.errstate(invalid="ignore"):
        want = rounded(x.view("float32"))
    np.testing.assert_array_equal(np.concatenate([bits << 16, bits >> 16 << 16]).view("float32"), want)


@pytest.mark.parametrize(
    ("product", "shape", "weights"),
    [
        (ops.matmul, (13, 33), (33, 70)),
        (lambda x, w: ops.conv2d(x, w, [2, 2], [1, 1]), (2, 19, 9, 8), (40, 19, 3, 3)),
        (ops.conv2d, (2, 64, 5, 5), (64, 64, 1, 1)),
    ],
)
def test_products_are_those_of_the_rounded_operands(target, product, shape, weights):
    x, weights = random(*shape), constant(*weights)
    call, feed = prepare(lambda x: product(x, weights), [x], unknown=[0], target=target)
    (got,) = call.run(feed, 2)
    assert_close(got, product(newir.to_tensor(rounded(x)), newir.to_tensor(rounded(weights))))
    assert np.abs(got - call.run_reference(feed)[0]).max() > 1e-3


def test_the_instruction_is_selected():
    target, weights = replace(find_target("avx512"), cpu="cooperlake").having(bfloat16=True), constant(64, 64)
    *_, group = (op for op in lowered(lambda x: x @ weights, random(12, 64), target=target).ops if op.name == GROUP)
    assert "vdpbf16ps\t%zmm" in native.assembly(emit(schedule(Group(group), target.machine)).text, target)


def test_load_model_rounds_or_refuses(tmp_path):
    layer, x = newir.nn.Linear(64, 64), random(5, 64)
    newir.jit.save(layer, tmp_path / "model", [newir.static.InputSpec([None, 64])])
    with pytest.raises(newir.ArgumentError, match="precision"):
        newir.load_model(tmp_path / "model", precision="half")
    if HAS_INSTRUCTION:
        model = newir.load_model(tmp_path / "model", precision="bfloat16")
        assert_close(model(x)[0], rounded(x) @ rounded(layer.weight))
    else:
        with pytest.raises(newir.UnsupportedError, match="AVX512-BF16"):
            newir.load_model(tmp_path / "model", precision="bfloat16")
