"""Runs functions of primitives, with no framework in between."""

import numpy as np

from newir_cinn import prim
from newir_cinn.compiler import compile_program
from newir_cinn.prim.interpreter import interpret
from newir_core.ir import Builder, Program, Scope, as_dtype, symbol, tensor_type
from support import assert_close, target_named


def build(function, arrays, unknown=()):
    """Each size on an `unknown` axis becomes a symbol, unless it is 1. Equal sizes share theirs."""
    program, symbols = Program(), {}
    builder = Builder(program.body)
    with Scope(builder):
        inputs = []
        for x in arrays:
            dims = [symbols.setdefault(d, symbol()) if n in unknown and d != 1 else d for n, d in enumerate(x.shape)]
            inputs.append(
                builder.create(
                    prim.INPUT, (), {"name": f"x{len(inputs)}"}, [tensor_type(dims, as_dtype(x.dtype))]
                ).result()
            )
        results = function(*inputs)
        builder.create(prim.OUTPUT, list(results) if isinstance(results, list | tuple) else [results])
    return program


def reference(function, *arrays, unknown=()):
    return interpret(build(function, arrays, unknown), arrays, {})


def check(function, *arrays, unknown=(), target=None, tolerance=2e-5):
    """The compiled results, which must match the references' and be the same on one thread and three."""
    plan = compile_program(build(function, arrays, unknown), target_named(target)).bind({})
    results = plan.run(list(arrays), 3)
    for got, alone, want in zip(results, plan.run(list(arrays), 1), reference(function, *arrays), strict=True):
        if want.dtype.kind == "c":
            np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)
        else:
            assert_close(got, want, tolerance)
        np.testing.assert_array_equal(got, alone)
    return results


def backward(function):
    """A function of the result's gradient and the inputs, that gives the gradient of each input that has one."""

    def gradients(seed, *inputs):
        block = inputs[0].defining_op.block
        earlier = len(block.ops)
        result = function(*inputs)
        found = {result: prim.broadcast(seed, shape=result.dims)}
        for op in reversed(block.ops[earlier:-1]):
            for position, operand in enumerate(op.operands if op.result() in found else ()):
                if (grad := prim.operand_gradient(op, position, found[op.result()])) is not None:
                    assert grad.type is operand.type
                    found[operand] = prim.add(found[operand], grad) if operand in found else grad
        zeros = [prim.full(shape=x.dims, value=0, dtype=x.dtype) for x in inputs]
        return [found.get(x, zero) for x, zero in zip(inputs, zeros, strict=True)]

    return gradients
