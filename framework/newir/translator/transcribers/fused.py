"""The fused ops that Paddle's optimiser saves, taken apart again. The compiler fuses them in its own way."""

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.settings import number_or_tensor
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.arithmetic import aligned_operands
from newir.translator.transcribers.epilogues import activated, with_epilogue
from newir.translator.transcribers.layers import dropped
from newir.translator.transcribers.onednn import Kernel, reordered
from newir.translator.transcribers.products import flattened_product, fused_product
from newir_core.ir import Value
from newir_core.ir.shapes import product
from newir_core.utils.errors import UnsupportedError, enforce

_BINARY = {"add": ops.add, "sub": ops.subtract, "mul": ops.multiply, "div": ops.divide}
_WEIGHT_PADDING = 4


def _biased(x: Value, bias: Value | None, activation: str) -> Value:
    return activated(x if bias is None else ops.add(x, ops.flatten(bias)), activation)


def fully_connected(x: Value, weight: Value, bias: Value | None, row_axes: int = 1, activation: str = "") -> Value:
    return _biased(flattened_product(x, weight, row_axes), bias, activation)


@transcribes("fc")
def fc(op: LegacyOp) -> Value:
    x, weight, bias = op.input("Input"), op.input("W"), op.optional_input("Bias")
    kernel, activation, residuals = Kernel(op, x), op.attr("activation_type", ""), op.inputs("ResidualData")
    if op.attr("padding_weights", False):
        weight = ops.slice(weight, [0, 1], [0, 0], [-_WEIGHT_PADDING] * 2)
    if residuals := residuals if op.attr("fuse_residual_connection", False) else []:
        kernel.refuse_int8("it has a residual, which Paddle 2.6.2 neither writes nor reads")
    sums = flattened_product(kernel.widened(x), kernel.weight(weight, 1), op.attr("in_num_col_dims", 1))
    result = _biased(kernel.real_sums(sums, -1), bias, activation)
    return kernel.stored(with_epilogue(op, result, *map(kernel.widened, residuals)), activation)


@transcribes("fused_gemm_epilogue")
def fused_gemm_epilogue(op: LegacyOp) -> Value:
    result = ops.matmul(op.input("X"), op.input("Y"), op.attr("trans_x", False), op.attr("trans_y", False))
    name = op.attr("activation", "none")
    return activated(ops.add(result, op.input("Bias")), "gelu_tanh" if name == "gelu" else name)


@transcribes("fusion_repeated_fc_relu")
def repeated_fc_relu(op: LegacyOp) -> Outputs:
    results = [op.input("X")]
    for weight, bias in zip(op.inputs("W"), op.inputs("Bias"), strict=True):
        results.append(fully_connected(results[-1], weight, bias, activation="relu"))
    return {"ReluOut": results[1:-1], "Out": results[-1]}


@transcribes("fusion_squared_mat_sub")
def squared_product_less_product_of_squares(op: LegacyOp) -> Outputs:
    x, y = op.input("X"), op.input("Y")
    squares = {"SquaredX": ops.square(x), "SquaredY": ops.square(y), "SquaredXY": ops.square(ops.matmul(x, y))}
    difference = squares["SquaredXY"] - ops.matmul(squares["SquaredX"], squares["SquaredY"])
    return squares | {"Out": ops.scale(difference, op.attr("scalar", 1.0))}


@transcribes("fused_matmul")
def fused_matmul(op: LegacyOp) -> Value:
    op.ignore("alpha", "transpose_X", "transpose_Y")  # left over from the op that it was made of
    flags, alpha = (op.attr("trans_x", False), op.attr("trans_y", False)), op.attr("matmul_alpha", 1.0)
    return fused_product(op, lambda x, y: ops.matmul(x, y, *flags), alpha)


@transcribes(*(f"fused_elementwise_{name}" for name in _BINARY))
def fused_elementwise(op: LegacyOp) -> Value:
    """In int8, the activation sees the levels."""
    kernel, name = Kernel(op, op.input("X")), op.type.rpartition("_")[2]
    return kernel.like_input(with_epilogue(op, _BINARY[name](*kernel.terms(*aligned_operands(op), name))))


@transcribes("fused_softplus")
def fused_softplus(op: LegacyOp) -> Value:
    return with_epilogue(op, ops.softplus(op.input("X"), op.attr("beta", 1.0), op.attr("threshold", 20.0)))


@transcribes("fused_transpose")
def fused_transpose(op: LegacyOp) -> Value:
    x, squeezed = reordered(op, op.input("X")), op.attr("fused_squeeze2_axes", [])
    return with_epilogue(op, ops.transpose(ops.squeeze(x, squeezed) if squeezed else x, op.attr("axis")))


@transcribes("fusion_transpose_flatten_concat")
def transpose_flatten_concat(op: LegacyOp) -> Value:
    turned, axis = [ops.transpose(x, op.attr("trans_axis")) for x in op.inputs("X")], op.attr("flatten_axis")
    matrices = [ops.reshape(x, [product(x.dims[:axis]), product(x.dims[axis:])]) for x in turned]
    return ops.concat(matrices, op.attr("concat_axis"))


@transcribes("fused_elemwise_activation", "fused_elemwise_add_activation")
def composed(op: LegacyOp) -> Outputs:
    """The list names the outer function first: binary(x, unary(y)), or unary(binary(x, y))."""
    op.ignore("save_intermediate_out")
    outer, inner = (name.removeprefix("elementwise_").removesuffix("_grad") for name in op.attr("functor_list"))
    factor = op.attr("scale", 0.0)

    def unary(name: str, x: Value) -> Value:
        return ops.scale(x, factor) if name == "scale" else activated(x, "gelu_tanh" if name == "gelu" else name)

    x, y = aligned_operands(op)
    if outer in _BINARY:
        halfway = unary(inner, y)
        return {"Out": _BINARY[outer](x, halfway), "IntermediateOut": ops.reshape(halfway, op.input("Y").dims)}
    halfway = _BINARY[inner](x, y)
    return {"Out": unary(outer, halfway), "IntermediateOut": halfway}


@transcribes("fused_dropout_add")
def dropout_add(op: LegacyOp) -> Value:
    op.ignore("seed", "seed_tensor", "fix_seed")
    rate = number_or_tensor(op, "p", "PTensor")
    return ops.add(dropped(op, op.input("x"), rate, op.attr("mode"))["Out"], op.input("y"))


@transcribes("transfer_layout")
def transfer_layout(op: LegacyOp) -> Value:
    """The layouts are numbered: 1 is NHWC, and 2 is NCHW."""
    x, layouts = op.input("X"), (op.attr("src_layout", -1), op.attr("dst_layout"))
    orders = {(1, 2): [0, 3, 1, 2], (2, 1): [0, 2, 3, 1]}
    enforce(layouts in orders, UnsupportedError, "it goes from layout {} to {}", *layouts)
    return ops.transpose(x, orders[layouts])


_COMPOSED = Respelling("fused_elemwise_activation", "X Y", outputs="Out IntermediateOut")
_FC = Respelling("fc", "Input W Bias")
respells(
    {
        **{f"fused_elementwise_{name}": Respelling(f"fused_elementwise_{name}", "X Y") for name in _BINARY},
        "fc": _FC,
        "fused_dropout_add": Respelling("fused_dropout_add", "x y seed_tensor"),
        "fused_elemwise_activation": _COMPOSED,
        "fused_elemwise_add_activation": _COMPOSED,
        "fused_gemm_epilogue": Respelling("fused_gemm_epilogue", "X Y Bias"),
        "fused_matmul": Respelling("fused_matmul", "X Y ResidualData"),
        "fused_softplus": Respelling("fused_softplus"),
        "fused_transpose": Respelling("fused_transpose"),
        "fusion_repeated_fc_relu": Respelling("fusion_repeated_fc_relu", "X W Bias", outputs="ReluOut Out"),
        "fusion_squared_mat_sub": Respelling(
            "fusion_squared_mat_sub", "X Y", outputs="SquaredX SquaredY SquaredXY Out"
        ),
        "fusion_transpose_flatten_concat": Respelling("fusion_transpose_flatten_concat"),
        "gemm_epilogue": _FC,
        "transfer_layout": Respelling("transfer_layout"),
    }
)
