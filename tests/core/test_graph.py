import gc

import pytest

import newir
from newir_core.ir import Block, Builder, Operation, Program, Region, parse, tensor_type
from newir_core.ir.attributes import attribute
from newir_core.ir.origin import TextOrigin

TEXT = """program {
  %x = pd_op.data() {name = "x"} : tensor<2xf32>
  %a = pd_op.exp(%x) : tensor<2xf32>
  %b = pd_op.add(%a, %a) : tensor<2xf32>
}"""


def test_types_and_attributes_are_interned():
    assert tensor_type([2, 3], newir.float32) is tensor_type((2, 3), newir.float32)
    assert attribute([1, [2.0, "a"]]) is attribute((1, (2.0, "a")))
    assert attribute(float("nan")) is attribute(float("nan"))
    assert len({attribute(value) for value in (0, 0.0, -0.0, False, None, "0", "float32", newir.float32)}) == 8


def test_use_lists_follow_edits():
    program = parse(TEXT)
    data, exp, add = program.ops
    assert exp.result().uses == [(add, 0), (add, 1)]
    version = program.version
    exp.result().replace_all_uses_with(data.result())
    assert (exp.result().uses, data.result().users) == ([], [exp, add])
    exp.erase()
    assert program.ops == [data, add]
    assert data.result().use_count == 2
    assert program.version > version
    program.verify()


def test_an_op_in_use_cannot_be_erased():
    with pytest.raises(newir.IRError, match=r"pd_op\.add still uses"):
        parse(TEXT).ops[1].erase()


@pytest.mark.parametrize(
    "use",
    [
        *(lambda op, _, __, name=name: getattr(op, name) for name in ("name", "operands", "results", "attrs", "block")),
        lambda op, value, program: op.erase(),
        lambda op, value, program: str(op),
        lambda op, value, program: op.set_operand(0, program.ops[0].result()),
        lambda op, value, program: program.body.insert(op),
        lambda op, value, program: program.body.insert(program.ops[0], op),
        lambda op, value, program: value.type,
        lambda op, value, program: value.uses,
        lambda op, value, program: program.ops[1].set_operand(0, value),
        lambda op, value, program: Builder(program.body).create("pd_op.exp", [value]),
        lambda op, value, program: Builder(program.body, op).create("pd_op.exp", [program.ops[0].result()]),
    ],
)
def test_using_an_erased_op_raises(use):
    program = parse(TEXT)
    op = program.ops[-1]
    value = op.result()
    op.erase()
    with pytest.raises(newir.IRError, match="erased"):
        use(op, value, program)
    program.verify()


def test_erasing_an_op_releases_what_its_regions_use():
    program = parse(TEXT)
    x, block = program.ops[0].result(), Block()
    inner = Builder(block).create("pd_op.exp", [x])
    outer = Builder(program.body).create("legacy.loop", (), {}, (), [Region(block)])
    with pytest.raises(newir.IRError, match="inside itself"):
        block.insert(outer)
    outer.erase()
    assert inner.erased
    assert x.use_count == 1


def test_the_verifier_finds_a_use_before_its_definition():
    program = parse(TEXT)
    _, exp, add = program.ops
    program.body.insert(add, exp)
    with pytest.raises(newir.IRError, match=r"(?s)pd_op\.add: operand 0 is not defined before.*line 4"):
        program.verify()


def test_a_long_program_is_freed_without_recursion():
    program, type = Program(), tensor_type([1], newir.float32)
    operands = []
    for _ in range(200_000):
        op = Operation("legacy.step", operands, {}, [type], (), TextOrigin(1, 1))
        program.body.insert(op)
        operands = op.results
    assert len(program.body) == 200_000
    del program, op, operands
    assert gc.collect() >= 400_000
