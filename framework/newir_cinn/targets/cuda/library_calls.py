"""Picks the matmuls that cuBLASLt runs on tensor cores."""

from newir_cinn import prim
from newir_cinn.fusion import GROUP
from newir_cinn.prim import producer
from newir_cinn.targets.cuda.cublaslt import WORKSPACE_BYTES, LibraryMatmul
from newir_cinn.targets.cuda.target import CudaTarget
from newir_core.ir import (
    YIELD,
    Block,
    Builder,
    Dim,
    Operation,
    Outcome,
    Program,
    Region,
    Rewriter,
    Value,
    apply_rules,
    rewrites,
)
from newir_core.ir.dims import upper_bound
from newir_core.ir.shapes import product
from newir_core.ir.types import bfloat16, float16, float32, uint8

# Below this, a kernel of our own is about as quick, and it takes in the ops that follow.
_FEWEST_MULTIPLY_ADDS = 1 << 24
_FIRST_WITH_BFLOAT16_AND_TF32 = 8, 0


def _swap(rank: int) -> tuple[int, ...]:
    return (*range(rank - 2), rank - 1, rank - 2)


def _in_memory(operand: Value) -> Value:
    """The library transposes matrices as it reads them."""
    transpose = producer(operand, prim.transpose)
    return transpose.operand(0) if transpose and transpose.attr("perm") == _swap(operand.ndim) else operand


def choose_library_calls(program: Program, target: CudaTarget) -> None:
    dtypes = [float16]
    if target.capability >= _FIRST_WITH_BFLOAT16_AND_TF32:
        dtypes += [bfloat16, float32] if target.allows_tf32 else [bfloat16]

    @rewrites(prim.matmul.ir_name)
    def call_cublaslt(op: Operation, rewriter: Rewriter) -> Outcome:
        result, batch = op.result(), op.result().dims[:-2]
        if result.dtype not in dtypes:
            return rewriter.decline()
        if upper_bound(product(result.dims) * op.operand(0).dims[-1]) < _FEWEST_MULTIPLY_ADDS:
            return rewriter.decline("it is small")
        operands = []
        for x in op.operands:
            has_a_stride = product(x.dims[:-2]) == 1 or all(
                a != 1 or b == 1 for a, b in zip(x.dims, batch, strict=False)
            )
            operands.append(x if has_a_stride else prim.broadcast(x, shape=(*batch, *x.dims[-2:])))
        inputs = [*map(_in_memory, operands), prim.allocate(shape=(WORKSPACE_BYTES,), dtype=uint8)]
        inside = Builder(block := Block(), origin=op.origin)
        factors = [block.add_argument(x.type) for x in inputs][:2]
        for n, operand in enumerate(operands):
            if inputs[n] is not operand:
                factors[n] = inside.create(prim.transpose.ir_name, [factors[n]], {"perm": _swap(result.ndim)}).result()
        inside.create(YIELD, inside.create(op.name, factors).results)
        group = rewriter.builder.create(GROUP, inputs, {"library": "cuBLASLt"}, [result.type], [Region(block)])
        return rewriter.replace(group.result())

    if target.has_cublaslt:
        apply_rules(program, "choose library calls", [call_cublaslt], repeat=False, sweep=True)


def describe_library_call(group: Operation) -> tuple[LibraryMatmul, list[Dim]]:
    """The call that a group stands for, and the sizes that it takes."""
    matmul = group.regions[0].blocks[0].ops[-2]
    (x, y), (*batch, rows, columns) = matmul.operands, matmul.result().dims
    call = LibraryMatmul(x.dtype.name, x.defining_op is not None, y.defining_op is not None)
    x_stride, y_stride = (0 if product(z.dims[:-2]) == 1 else product(z.dims[-2:]) for z in (x, y))
    if y_stride == 0 and not call.transposes_x:
        return call, [1, product(batch) * rows, columns, x.dims[-1], 0, 0]
    return call, [product(batch), rows, columns, x.dims[-1], x_stride, y_stride]
