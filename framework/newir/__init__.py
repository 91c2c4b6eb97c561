"""A small deep-learning framework with PaddlePaddle's API, which shows its own workings in a notebook."""

from newir_core.utils import collector as _collector

with _collector.making_lasting_objects():
    from newir import _C_ops, _ir_ops, _lazy, _wiring, autograd, device, static, tensor, translator, version
    from newir._alias import alias_paddle
    from newir._generator import Generator, get_cuda_rng_state, get_rng_state, seed, set_cuda_rng_state, set_rng_state
    from newir._mode import disable_static, enable_static, in_dynamic_mode, in_dynamic_or_new_ir_mode, in_new_ir_mode
    from newir._notebook import load_ipython_extension, show, show_mode
    from newir._other_dtypes import pstring, raw
    from newir._process import disable_signal_handler
    from newir._public import get_default_dtype, set_default_dtype
    from newir._reader import batch
    from newir.autograd import enable_grad, grad, is_grad_enabled, no_grad, set_grad_enabled
    from newir.device import CPUPlace, CUDAPlace, get_device, is_compiled_with_cuda, set_device
    from newir.device.absent import *
    from newir.inference.model import load_model
    from newir.static.lod import LoDTensor
    from newir.tensor import *
    from newir_core.dispatch.tensor import Tensor
    from newir_core.ir.types import DType as dtype
    from newir_core.ir.types import (
        bfloat16,
        complex64,
        complex128,
        float8_e4m3fn,
        float8_e5m2,
        float16,
        float32,
        float64,
        int8,
        int16,
        int32,
        int64,
        uint8,
        uint16,
        uint32,
        uint64,
    )
    from newir_core.ir.types import bool_ as bool
    from newir_core.utils.errors import (
        ArgumentError,
        DeviceError,
        DTypeError,
        Error,
        FormatError,
        GradientError,
        IRError,
        MissingFileError,
        ModeError,
        OutOfMemoryError,
        OutOfRangeError,
        ParseError,
        ShapeError,
        UnsupportedError,
    )
    from newir_core.utils.flags import get_flags, set_flags
    from newir_core.utils.profiler import profile

__version__ = version.newir_version
in_pir_mode, in_dynamic_or_pir_mode = in_new_ir_mode, in_dynamic_or_new_ir_mode
manual_seed = seed
half, float, double, cfloat, cdouble = float16, float32, float64, complex64, complex128
short, int, long = int16, int32, int64

# A script that only runs a model does not wait for these.
_later = _lazy.Members(
    globals(),
    modules="amp callbacks distributed explain hapi io jit linalg metric nn onnx optimizer pir profiler regularizer "
    "utils vision",
    names={
        "newir._compat.switch": "disable_compat enable_compat",
        "newir.amp.casting": "autocast get_autocast_cpu_dtype get_autocast_dtype get_autocast_gpu_dtype "
        "is_autocast_enabled",
        "newir.distributed": "DataParallel",
        "newir.formats.checkpoint": "load save",
        "newir.hapi": "Model flops summary",
        "newir.nn.functional": "adaptive_avg_pool1d conv1d conv2d conv3d group_norm layer_norm",
        "newir.nn.parameter": "LazyGuard ParamAttr create_parameter",
    },
)
__getattr__, __dir__ = _later.get, _later.all

__all__ = [name for name, member in globals().items() if not (name.startswith("_") or isinstance(member, type(static)))]
__all__ += _later.homes
