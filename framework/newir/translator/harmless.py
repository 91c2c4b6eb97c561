"""Which attributes a transcriber may leave unread, because they cannot change a result."""

import re
from typing import Any

# These steer Paddle's own scheduling, tuning or bookkeeping, or are what calibration noted for other engines.
_ALWAYS = frozenset(
    """
    op_callstack op_device op_namescope op_role op_role_var struct_name stop_gradient place place_type force_cpu
    use_cudnn use_mkldnn use_onednn use_quantizer mkldnn_data_type onednn_data_type exhaustive_search workspace_size_MB
    grad_merge_cond_name is_test fuse_brelu_threshold force_fp32_output inplace
    with_quant_attr input_threshold out_threshold skip_quant quantization_type bit_length activation_bits weight_bits
    support_int8 @ENABLE_CACHE_RUNTIME_CONTEXT@
    """.split()
)
_RANGE_OF_SLOT = re.compile(r"[A-Za-z]+\d+_threshold")
_SCALES = "Scale_in Scale_in_eltwise Scale_out Scale_weights Scale_x Scale_y scale_out scale_x scale_y"
# Paddle writes these on many ops, at values that ask for nothing.
_NEUTRAL: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(_SCALES.split(), (1.0, [1.0])),
    "data_format": ("AnyLayout", "NCHW"),
}
_OPTIONAL_EXTRAS = ("use_", "fuse_", "fused_", "enable_")


def is_harmless(name: str, value: Any) -> bool:
    """Zero and false are settings like any other, as in `axis=0`, unless they switch off an extra."""
    if name in _ALWAYS or _RANGE_OF_SLOT.fullmatch(name) or value in (None, "", [], *_NEUTRAL.get(name, ())):
        return True
    return not value and name.startswith(_OPTIONAL_EXTRAS)
