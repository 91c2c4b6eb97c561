"""The passes over pd_op, and its decomposition into primitives."""

from newir.passes.batch_norm import fold_batch_norm_into_conv
from newir_core.ir import Program, apply_rules
from newir_core.ir.cleanup import eliminate_common_subexpressions, eliminate_dead_code


def optimize(program: Program) -> None:
    """Constant folding and the layout come later, on primitives, where one rule serves every op."""
    eliminate_common_subexpressions(program)
    apply_rules(program, "batch norm into convolution", [fold_batch_norm_into_conv], sweep=True)
    eliminate_dead_code(program)
