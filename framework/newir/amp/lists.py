"""Which ops run in half precision (the white list), which in float32 (the black list), and which are left alone."""

import warnings
from collections.abc import Iterable

from newir_core.dispatch.op import OPS
from newir_core.utils.errors import ArgumentError, DTypeError, enforce

Names = frozenset[str]


def _names(text: str) -> Names:
    return frozenset(text.split())


def _families(*modules: str) -> Names:
    return frozenset(name for name, op in OPS.items() if op.body.__module__.removeprefix("newir.ops.") in modules)


WHITE = _names("matmul linear project einsum conv2d convolution")
BLACK_AT_EVERY_LEVEL = _names("embedding scatter") | _families("resizing", "detection", "solvers", "decomposition")
BLACK = (
    BLACK_AT_EVERY_LEVEL
    | _names(
        "exp expm1 log log2 log10 pow elementwise_pow square reciprocal rsqrt erfinv tan acos asin sinh cosh atanh"
    )
    | _names("sum mean prod cumsum cumprod logsumexp var std vector_norm renorm normalize cosine_similarity")
    | _names("softmax log_softmax softplus tanh_shrink layer_norm group_norm pairwise_distance")
    | _families("loss", "classification", "metric", "alignment")
)
# They work in float32 inside, so their weights and statistics keep their dtypes.
NORMS = _names("batch_norm_infer batch_norm_train layer_norm group_norm rms_norm")
# A cast would cut a view from its base, or change the dtype of state.
UNTOUCHED = (
    _names("cast view_dtype expand where index_put put_rows embedding_renorm power_iteration")
    | _names("complex polar as_complex")
    | _families("views", "creation", "distributions", "optimizers", "clipping", "loss_scaling")
    | {name for name, op in OPS.items() if op.is_view}
)

# Paddle's names for ops that have other names here, or several forms.
_SPELLINGS = {
    "matmul": "matmul linear project",
    "mul": "matmul linear project",
    "conv2d": "conv2d convolution",
    "conv3d": "convolution",
    "depthwise_conv2d": "conv2d convolution",
    "conv2d_transpose": "conv2d_transpose convolution_transpose",
    "conv3d_transpose": "convolution_transpose",
    "pool2d": "pool2d max_pool avg_pool adaptive_avg_pool",
    "batch_norm": "batch_norm_infer batch_norm_train",
    "instance_norm": "group_norm",
    "elementwise_add": "add",
    "elementwise_sub": "subtract",
    "elementwise_mul": "multiply",
    "elementwise_div": "divide",
    "elementwise_max": "maximum",
    "elementwise_min": "minimum",
    "scale": "scale scale_with_tensor",
    "lookup_table": "embedding",
    "softmax_with_cross_entropy": "cross_entropy soft_cross_entropy",
    "cross_entropy_with_softmax": "cross_entropy soft_cross_entropy",
    "sigmoid_cross_entropy_with_logits": "binary_cross_entropy_with_logits",
    "p_norm": "vector_norm",
    "hard_swish": "hardswish",
    "hard_sigmoid": "hardsigmoid",
}


def _ops_called(name: str) -> Names:
    for spelling in (name, name.removesuffix("_v2").removeprefix("reduce_")):
        if found := _names(_SPELLINGS.get(spelling, spelling)) & OPS.keys():
            return frozenset(found)
    return frozenset()


def _custom(argument: str, names: Iterable[str] | None) -> Names:
    enforce(not isinstance(names, str), DTypeError, "{} must be a list of op names, not {!r}", argument, names)
    found: Names = frozenset()
    for name in names or ():
        enforce(isinstance(name, str), DTypeError, "{} must hold names of ops, not {!r}", argument, name)
        if not (ops := _ops_called(name) - UNTOUCHED):
            warnings.warn(f"{argument} names {name!r}, which is no op that auto_cast casts", stacklevel=4)
        found |= ops
    return found


def lists_for(
    level: str, custom_white: Iterable[str] | None, custom_black: Iterable[str] | None
) -> tuple[Names, Names]:
    """The white list and the black list. A custom entry wins over a built-in one."""
    white, black = _custom("custom_white_list", custom_white), _custom("custom_black_list", custom_black)
    enforce(not white & black, ArgumentError, "{} cannot be on both custom lists", sorted(white & black))
    usual_black = {"O1": BLACK, "O2": BLACK_AT_EVERY_LEVEL}.get(level, frozenset())
    return (WHITE - black) | white, (usual_black - white) | black
