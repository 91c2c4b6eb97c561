"""Products of 8-bit floats."""

from newir._checks import choice
from newir._public import Operand, public
from newir.ops.activation import gelu, relu
from newir.ops.elementwise import FLOAT8
from newir.tensor.products import matmul
from newir_core.ir import as_dtype
from newir_core.utils.errors import DTypeError, enforce

_ACTIVATIONS = {"relu": relu, "gelu": gelu}


@public
def fp8_fp8_half_gemm_fused(
    x: Operand,
    y: Operand,
    transpose_x: bool = False,
    transpose_y: bool = False,
    bias: Operand | None = None,
    scale: float = 1.0,
    output_dtype: object = "float16",
    act: str = "identity",
) -> Operand:
    """act(scale * (x @ y) + bias) for float8 matrices. It is computed in float32, and rounded to 16 bits."""
    enforce(x.dtype in FLOAT8 and y.dtype in FLOAT8, DTypeError, "it needs float8, not {} and {}", x.type, y.type)
    half = choice("output_dtype", as_dtype(output_dtype).name, "float16", "bfloat16")
    activation = _ACTIVATIONS.get(choice("act", act, "identity", *_ACTIVATIONS))
    product = matmul(x.astype("float32"), y.astype("float32"), transpose_x, transpose_y) * scale
    product = product if bias is None else product + bias.astype("float32")
    return (activation(product) if activation else product).astype(half)
