"""What the operands and results of second and third gradient ops are, in either format.

A role is `x` and a slot for that operand of the forward op, `y` for its result, and `g` for that result's gradient.
`d` is the first gradient of the first operand, and `s` and a slot the seed of that operand's first gradient. In a third
gradient, `t` and a role is the seed of the second gradient for that role. A result has the role that it is the gradient
of. `m` and a slot is a statistic that has the type of that operand, and `_` is not needed.
"""

from dataclasses import replace
from typing import NamedTuple

from newir.formats.legacy import OpDesc


class Layout(NamedTuple):
    """The forward op's type, and the role of each slot."""

    forward: str
    operands: dict[str, str]
    results: dict[str, str]


_JSON_SECOND = {
    "abs leaky_relu": ("x0 s0", "g"),
    "add subtract": ("x1 g s0 s1", "g"),
    "batch_norm": ("x0 x3 x1 x2 m1 m2 g s0 s3 s4", "x0 x3 g"),
    "celu cos elu log pow sin softplus square": ("x0 g s0", "x0 g"),
    "clip": ("x0 s0 x1 x2", "g"),
    "conv2d conv3d depthwise_conv2d matmul multiply": ("x0 x1 g s0 s1", "x0 x1 g"),
    "conv2d_transpose": ("x0 x1 g s0 s1 x2", "x0 x1 g"),
    "divide": ("x1 y g _ s0 s1", "x1 y g"),
    "instance_norm": ("x0 x1 _ _ g s0 s1 s2", "x0 x1 g"),
    "pad pad3d": ("s0 x1", "g"),
    "pool2d": ("x0 s0 x1", "g"),
    "relu": ("y s0", "g"),
    "reshape": ("g s0", "g"),
    "rsqrt sqrt": ("y d s0", "y g"),
    "sigmoid tanh": ("y g s0", "y g"),
}
_JSON_THIRD = {
    "add": ("s0 s1 tg", "s0 s1"),
    "cos pow sin": ("x0 g s0 tx0 tg", "x0 g s0"),
    "matmul multiply": ("x0 x1 g s0 s1 tx0 tx1 tg", "x0 x1 g s0 s1"),
    "sigmoid tanh": ("y g s0 ty tg", "y g s0"),
}

_OLDER_SECOND = """
abs batch_norm celu clip conv2d conv2d_transpose conv3d cos depthwise_conv2d elementwise_add elementwise_div
elementwise_mul elementwise_sub elu instance_norm leaky_relu log matmul matmul_v2 mul pad3d pool2d pow relu reshape2
rsqrt sigmoid sin softplus sqrt square tanh
"""
_OLDER_THIRD = "cos elementwise_add elementwise_mul matmul_v2 pow sigmoid sin tanh"
# Paddle 2 renamed the slots of one op after another. A slot that is not here is a setting of the forward op.
_OLDER_OPERANDS = {
    **{f"x{slot}": slot for slot in ("Y", "Input", "Filter")},
    "xX": "X x",
    "xScale": "Scale fwd_scale",
    "y": "Out",
    "g": "DOut DOutput DY grad_out grad_y fwd_grad_out grad_out_forward",
    "d": "DX grad_x",
    "sX": "DDX grad_x@GRAD grad_grad_x grad_x_grad_forward",
    "sY": "DDY grad_y@GRAD grad_grad_y",
    **{f"s{slot}": f"DD{slot} grad_{slot.lower()}@GRAD" for slot in ("Input", "Filter", "Scale", "Bias")},
    "_": "saved_mean saved_variance SavedMean SavedVariance",
}
_OLDER_STATISTICS = {"mMean": "SavedMean", "mVariance": "SavedVariance"}
_OLDER_SEEDS = {
    "txX": "D_DX grad_x@GRAD",
    "txY": "D_DY grad_y@GRAD",
    "ty": "D_DOut_New grad_out@GRAD grad_out_new@GRAD",
    "tg": "D_DDOut grad_grad_out@GRAD grad_out_grad@GRAD",
}
_OLDER_RESULTS = {
    **{f"x{slot}": f"D{slot} D_{slot} {slot}@GRAD" for slot in ("Y", "Input", "Filter")},
    "xX": "DX D_X X@GRAD x@GRAD",
    "xScale": "DScale fwd_scale@GRAD",
    "y": "DOut DOutNew D_OutNew Out@GRAD",
    "g": "DDOut DDOutput DDY D_DOut grad_out@GRAD grad_y@GRAD fwd_grad_out@GRAD grad_out_forward@GRAD",
    "sX": "D_DDX D_DDx grad_grad_x@GRAD grad_x_grad_forward@GRAD",
    "sY": "D_DDY grad_grad_y@GRAD",
}


def _by_position(forward: str, *sides: str) -> Layout:
    return Layout(forward, *({str(place): role for place, role in enumerate(side.split())} for side in sides))


def _by_name(forward: str, operands: dict[str, str]) -> Layout:
    sides = operands | (_OLDER_STATISTICS if forward == "batch_norm" else {}), _OLDER_RESULTS
    return Layout(forward, *({slot: role for role, slots in side.items() for slot in slots.split()} for side in sides))


def _layouts(
    json: dict[str, tuple[str, str]], older: str, operands: dict[str, str], *suffixes: str
) -> dict[str, Layout]:
    layouts = [_by_position(f"pd_op.{name}", *sides) for names, sides in json.items() for name in names.split()]
    layouts += [_by_name(name, operands) for name in older.split()]
    return {layout.forward + suffix: layout for layout in layouts for suffix in suffixes}


SECOND_GRADIENTS = _layouts(_JSON_SECOND, _OLDER_SECOND, _OLDER_OPERANDS, "_double_grad", "_grad_grad")
THIRD_GRADIENTS = _layouts(_JSON_THIRD, _OLDER_THIRD, _OLDER_OPERANDS | _OLDER_SEEDS, "_triple_grad")


def with_needed_operands(op: OpDesc) -> OpDesc:
    """A forward op need not compute the others. A batch norm that does not train has no statistics of its batch."""
    if (layout := SECOND_GRADIENTS.get(op.type.removesuffix("_"))) is None:
        return op
    unneeded = ("_", "m") if op.attrs.get("is_test") or op.attrs.get("use_global_stats") else ("_",)
    inputs = {slot: x for slot, x in op.inputs.items() if not layout.operands.get(slot, "").startswith(unneeded)}
    return replace(op, inputs=inputs)
