"""Paddle 3's ops. Most are an older op with positions for slots and new names for attributes."""

from dataclasses import dataclass, field

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import TRANSCRIBERS, Outputs, by_slot, transcribes
from newir.translator.transcribers.shapes import dtype_of
from newir_core.ir import Value


@dataclass(frozen=True)
class Respelling:
    """`inputs` and `outputs` are the older op's slots by position, and `attrs` maps new names to older ones."""

    type: str
    inputs: str = "X"
    attrs: dict[str, str] = field(default_factory=dict)
    outputs: str = "Out"

    def __call__(self, op: LegacyOp) -> Outputs:
        slots = {str(position): slot for position, slot in enumerate(self.inputs.split())}
        outputs = self.outputs.split()
        results = by_slot(op._transcribe_as(self.type, TRANSCRIBERS[self.type], slots, self.attrs), outputs)
        return {str(outputs.index(slot)): values for slot, values in results.items()}


_SAME = "abs assign erf exp gelu log relu relu6 rsqrt sigmoid silu softmax sqrt stack swish tanh"
_ELEMENTWISE = {"add": "add", "subtract": "sub", "multiply": "mul", "maximum": "max", "minimum": "min"}
_BATCH_NORM = Respelling("batch_norm", "X Mean Variance Scale Bias", {"data_format": "data_layout"})
_REDUCTION_NAMES = {"axis": "dim", "keepdim": "keep_dim", "dtype": "out_dtype"}
_RESPELLINGS = {
    **{name: Respelling(name) for name in _SAME.split()},
    **{name: Respelling(f"elementwise_{old}", "X Y") for name, old in _ELEMENTWISE.items()},
    **{name: Respelling(f"reduce_{name}", "X dim", _REDUCTION_NAMES) for name in ("sum", "mean", "max", "min")},
    "batch_norm": _BATCH_NORM,
    "batch_norm_": _BATCH_NORM,
    "argmax": Respelling("arg_max", "X axis"),
    "bilinear_interp": Respelling("bilinear_interp_v2", "X OutSize SizeTensor Scale", {"data_format": "data_layout"}),
    "cast": Respelling("cast", attrs={"dtype": "out_dtype"}),
    "clip": Respelling("clip", "X Min Max"),
    "concat": Respelling("concat", "X AxisTensor"),
    "conv2d": Respelling("conv2d", "Input Filter"),
    "conv2d_transpose": Respelling("conv2d_transpose", "Input Filter output_size"),
    "depthwise_conv2d": Respelling("depthwise_conv2d", "Input Filter"),
    "depthwise_conv2d_transpose": Respelling("depthwise_conv2d_transpose", "Input Filter output_size"),
    "divide": Respelling("elementwise_div", "X Y"),
    "dropout": Respelling("dropout", "X Seed dropout_prob", {"mode": "dropout_implementation", "p": "dropout_prob"}),
    "expand": Respelling("expand_v2", "X Shape"),
    "flatten": Respelling("flatten_contiguous_range"),
    "full": Respelling("fill_constant", ""),
    "full_with_tensor": Respelling("fill_constant", "ValueTensor ShapeTensor"),
    "hardsigmoid": Respelling("hard_sigmoid"),
    "hardswish": Respelling("hard_swish"),
    "layer_norm": Respelling("layer_norm", "X Scale Bias"),
    "leaky_relu": Respelling("leaky_relu", attrs={"negative_slope": "alpha"}),
    "matmul": Respelling("matmul_v2", "X Y", {"transpose_x": "trans_x", "transpose_y": "trans_y"}),
    "nearest_interp": Respelling("nearest_interp_v2", "X OutSize SizeTensor Scale", {"data_format": "data_layout"}),
    "pool2d": Respelling("pool2d", "X ksize"),
    "prelu": Respelling("prelu", "X Alpha"),
    "reshape": Respelling("reshape2", "X Shape"),
    "scale": Respelling("scale", "X ScaleTensor"),
    "shape": Respelling("shape", "Input"),
    "slice": Respelling("slice", "Input StartsTensor EndsTensor"),
    "split": Respelling("split", "X SectionsTensorList AxisTensor"),
    "split_with_num": Respelling("split", "X AxisTensor"),
    "squeeze": Respelling("squeeze2", "X axes"),
    "transpose": Respelling("transpose2", attrs={"perm": "axis"}),
    "unsqueeze": Respelling("unsqueeze2", "X AxesTensor"),
}
TRANSCRIBERS.update({f"pd_op.{name}": respelling for name, respelling in _RESPELLINGS.items()})


@transcribes("pd_op.full_int_array")
def full_int_array(op: LegacyOp) -> Value:
    values = op.attr("value")
    return ops.assign_value([len(values)], dtype_of(op.attr("dtype")), values)


@transcribes("pd_op.shape64")
def shape64(op: LegacyOp) -> Value:
    return ops.cast(ops.shape(op.input("0")), "int64")
