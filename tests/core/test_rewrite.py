import pytest

import newir
from newir import _C_ops as ops
from newir.pir import apply_rules, parse, rewrites
from newir_core.ir.cleanup import eliminate_common_subexpressions, eliminate_dead_code

TEXT = """program {
  %x = pd_op.data() {name = "x"} : tensor<2xf32>
  %0 = pd_op.exp(%x) : tensor<2xf32>
  %y = pd_op.log(%0) : tensor<2xf32>
  pd_op.fetch(%y) {name = "y"}
}"""


def names(program):
    return [op.name.removeprefix("pd_op.") for op in program.ops]


def test_a_rewrite_is_journalled_and_keeps_origin_and_name():
    @rewrites("pd_op.log")
    def log_of_exp(op, rewriter):
        return rewriter.replace(ops.assign(op.operand(0).defining_op.operand(0)))

    program = parse(TEXT)
    origin = program.ops[2].origin
    stage = apply_rules(program, "cancel", [log_of_exp], sweep=True)
    assert names(program) == ["data", "assign", "fetch"]
    assert (program.ops[1].origin, program.ops[1].result().name) == (origin, "y")
    (entry,) = stage.entries
    assert (entry.rule, stage.ops_before, stage.ops_after) == ("log_of_exp", 4, 3)
    assert [op.name for op in entry.removed] == ["pd_op.log", "pd_op.exp"]
    assert [op.id for op in entry.added] == [program.ops[1].id]


def test_declining_takes_back_new_ops_and_records_why():
    @rewrites("pd_op.log")
    def hesitate(op, rewriter):
        ops.tanh(ops.neg(op.operand(0)))
        return rewriter.decline("it changed its mind")

    program = parse(TEXT)
    apply_rules(program, "try", [hesitate])
    assert str(program) == TEXT
    assert "[hesitate] pd_op.log -> kept, as it changed its mind" in str(program.journal)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda op, rewriter: rewriter.replace(ops.mean(op.operand(0))), r"replaced a tensor<2xf32> by a tensor<f32>"),
        (lambda op, rewriter: rewriter.replace(), "gave 0 values for 1 results"),
        (lambda op, rewriter: ops.neg(op.operand(0)), "must return"),
        (lambda op, rewriter: rewriter.replace(op.result() * 2), "from the op that it replaces"),
        (lambda op, rewriter: rewriter.replace(None), "not a value of the program"),
        (lambda op, rewriter: rewriter.replace(3), "not a value of the program"),
        (lambda op, rewriter: rewriter.erase(), "still uses"),
    ],
)
def test_a_faulty_rule_leaves_the_program_whole(body, message):
    program = parse(TEXT)
    with pytest.raises(newir.IRError, match=message):
        apply_rules(program, "faulty", [rewrites("pd_op.log")(body)])
    assert str(program) == TEXT
    assert newir.in_dynamic_mode()


def test_a_rule_that_never_settles_is_stopped():
    @rewrites("pd_op.log")
    def again(op, rewriter):
        return rewriter.replace(ops.log(op.operand(0)))

    with pytest.raises(newir.IRError, match="again keeps rewriting"):
        apply_rules(parse(TEXT), "loop", [again])


def test_common_subexpressions_and_dead_code():
    program = parse("""program {
      %x = pd_op.data() {name = "x"} : tensor<2xf32>
      %0 = pd_op.scale(%x) {scale = 0.0}
      %1 = pd_op.scale(%x) {scale = 0.0}
      %2 = pd_op.scale(%x) {scale = -0.0}
      %3 = pd_op.exp(%0)
      %4 = pd_op.exp(%1)
      %5 = pd_op.tanh(%3)
      %6 = pd_op.neg(%5)
      %7 = pd_op.concat(%2, %3, %4)
      pd_op.fetch(%7) {name = "y"}
    }""")
    eliminate_common_subexpressions(program)
    eliminate_dead_code(program)
    assert names(program) == ["data", "scale", "scale", "exp", "concat", "fetch"]
    assert program.ops[4].operand(1) is program.ops[4].operand(2)


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_a_rule_that_is_stopped_halfway_raises_its_own_error(error):
    @rewrites("pd_op.log")
    def stopped(op, rewriter):
        ops.neg(op.operand(0))
        op.result().replace_all_uses_with(ops.tanh(op.operand(0)))
        raise error

    program = parse(TEXT)
    with pytest.raises(error):
        apply_rules(program, "stopped", [stopped])
    assert names(program) == ["data", "exp", "tanh", "log", "fetch"]
