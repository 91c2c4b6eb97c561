"""Legacy ops that differ from one of ours only in names."""

from dataclasses import dataclass, field
from typing import Any

from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import TRANSCRIBERS, Outputs
from newir_core.dispatch.op import OPS, Role


@dataclass(frozen=True)
class Renaming:
    """`inputs` are the slots of our op's operands, in order, and `outputs` those of its results.

    An attribute keeps its name unless `attrs` gives the legacy one. Where a file lacks it, our op's default applies.
    """

    op: str
    inputs: str = "X"
    attrs: dict[str, str] = field(default_factory=dict)
    outputs: str = ""

    def __call__(self, legacy: LegacyOp) -> Outputs:
        record, slots = OPS[self.op], iter(self.inputs.split())
        read = {
            Role.OPERAND: legacy.input,
            Role.OPTIONAL_OPERAND: legacy.optional_input,
            Role.OPERAND_LIST: legacy.inputs,
        }
        arguments: dict[str, Any] = {}
        for name, role in record.parameters:
            if role in read:
                arguments[name] = read[role](next(slots))
            elif name == "data_format":
                arguments[name] = legacy.data_format(self.attrs.get(name, name))
            elif (setting := legacy.attr(self.attrs.get(name, name), None)) is not None:
                arguments[name] = setting
        results: Any = record(**arguments)
        return dict(zip(self.outputs.split(), results, strict=True)) if self.outputs else results


TABLE = {
    **{
        name: Renaming(name)
        for name in "abs assign erf exp gelu log relu rsqrt sigmoid softmax sqrt swish tanh".split()
    },
    "silu": Renaming("swish"),
    "hard_sigmoid": Renaming("hardsigmoid"),
    "hard_swish": Renaming("hardswish"),
    "leaky_relu": Renaming("leaky_relu", attrs={"negative_slope": "alpha"}),
    "prelu": Renaming("prelu", "X Alpha"),
    "shape": Renaming("shape", "Input"),
    "stack": Renaming("stack"),
    "transpose": Renaming("transpose", attrs={"perm": "axis"}),
    "transpose2": Renaming("transpose", attrs={"perm": "axis"}),
    "flatten_contiguous_range": Renaming("flatten"),
    "matmul_v2": Renaming("matmul", "X Y", {"transpose_x": "trans_x", "transpose_y": "trans_y"}),
    "conv2d": Renaming("conv2d", "Input Filter"),
    "depthwise_conv2d": Renaming("conv2d", "Input Filter"),
    "layer_norm": Renaming("layer_norm", "X Scale Bias"),
    "prior_box": Renaming("prior_box", "Input Image", outputs="Boxes Variances"),
    "multiclass_nms3": Renaming("multiclass_nms3", "BBoxes Scores", outputs="Out Index NmsRoisNum"),
}
TRANSCRIBERS.update(TABLE)
