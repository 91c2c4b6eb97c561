"""Lets users build on a program that was loaded or parsed, as if they had written it: train it, say."""

from newir.autograd.operation_node import follow
from newir.autograd.tensor_state import leaf_of
from newir.ops.io import DATA
from newir.ops.normalization import batch_norm_infer
from newir_core.dispatch.tensor import Parameter, Tensor, traced
from newir_core.dispatch.trace import Trace
from newir_core.dispatch.tracer import GradMode
from newir_core.ir import PARAMETER, Program, Value


def parameter_tensors(program: Program) -> dict[str, Tensor]:
    """The program's parameters as tensors, which it follows from now on. Running statistics are not trainable."""
    parameters, statistics = program.parameters, set()
    for op in program.ops:
        if op.name == batch_norm_infer.ir_name:
            arguments = batch_norm_infer.arguments_of(op.operands, op.attrs)
            statistics |= {arguments["mean"], arguments["variance"]}
    values = {op.attr("name"): op.result() for op in program.ops if op.name == PARAMETER}
    for name, value in values.items():
        if name in parameters and name not in parameters.tensors:
            is_trainable = value.dtype.kind in "fc" and value not in statistics
            parameters.follow(name, Parameter(parameters[name], is_trainable, name=name))
    return {name: parameters.tensors[name] for name in values if name in parameters}


def follow_existing_ops(trace: Trace) -> None:
    """Floating-point inputs want gradients here, since it is too late to ask for one once the ops are there."""
    parameters = parameter_tensors(trace.program)
    tensors: dict[Value, Tensor] = {}
    for op in trace.program.ops:
        if op.name == PARAMETER and (source := parameters.get(op.attr("name"))) is not None:
            capture = trace.captures.get(source) or trace.stand_for(source, op.result(), op.attr("name"))
            tensors[op.result()] = capture.shadow
        elif op.name in (DATA, PARAMETER):
            x = tensors[op.result()] = traced(trace, op.result())
            x._edge = (leaf_of(x), 0) if x.dtype.kind in "fc" else None
        else:
            with GradMode(True):
                follow(trace, [op], tensors)
    for value, tensor in reversed(tensors.items()):
        trace.show(tensor, value)
