# `make docs` writes this file, with tests/stubs.py.
# ruff: noqa
# fmt: off
import builtins
from collections.abc import Sequence
from typing import Any, Final

from numpy.typing import NDArray

from newir_core.dispatch.arguments import Float, Int, TensorLike
from newir_core.dispatch.tensor import Tensor as Tensor
from newir_core.ir.types import DType
from newir import _C_ops as _C_ops
from newir import _ir_ops as _ir_ops
from newir import amp as amp
from newir import autograd as autograd
from newir import callbacks as callbacks
from newir import cli as cli
from newir import device as device
from newir import distributed as distributed
from newir import explain as explain
from newir import formats as formats
from newir import hapi as hapi
from newir import inference as inference
from newir import io as io
from newir import jit as jit
from newir import linalg as linalg
from newir import metric as metric
from newir import nn as nn
from newir import onnx as onnx
from newir import ops as ops
from newir import optimizer as optimizer
from newir import passes as passes
from newir import pir as pir
from newir import profiler as profiler
from newir import regularizer as regularizer
from newir import static as static
tensor: Any  # a package and a function
from newir import translator as translator
from newir import utils as utils
from newir import version as version
from newir import vision as vision

from newir_core.utils.errors import ArgumentError as ArgumentError
def BFloat16Tensor(*data: Any) -> Tensor:
    """A tensor of the dtype that the name says: of some data, or zeros of the given sizes."""
def BoolTensor(*data: Any) -> Tensor:
    """A tensor of the dtype that the name says: of some data, or zeros of the given sizes."""
def ByteTensor(*data: Any) -> Tensor:
    """A tensor of the dtype that the name says: of some data, or zeros of the given sizes."""
from newir.device.places import CPUPlace as CPUPlace
from newir.device.absent import CUDAPinnedPlace as CUDAPinnedPlace
from newir.device.places import CUDAPlace as CUDAPlace
def CharTensor(*data: Any) -> Tensor:
    """A tensor of the dtype that the name says: of some data, or zeros of the given sizes."""
from newir.device.absent import CustomPlace as CustomPlace
from newir_core.utils.errors import DTypeError as DTypeError
from newir.distributed.parallel import DataParallel as DataParallel
from newir_core.utils.errors import DeviceError as DeviceError
def DoubleTensor(*data: Any) -> Tensor:
    """A tensor of the dtype that the name says: of some data, or zeros of the given sizes."""
from newir_core.utils.errors import Error as Error
def FloatTensor(*data: Any) -> Tensor:
    """A tensor of the dtype that the name says: of some data, or zeros of the given sizes."""
from newir_core.utils.errors import FormatError as FormatError
from newir._generator import Generator as Generator
from newir_core.utils.errors import GradientError as GradientError
def HalfTensor(*data: Any) -> Tensor:
    """A tensor of the dtype that the name says: of some data, or zeros of the given sizes."""
from newir.device.absent import IPUPlace as IPUPlace
from newir_core.utils.errors import IRError as IRError
def IntTensor(*data: Any) -> Tensor:
    """A tensor of the dtype that the name says: of some data, or zeros of the given sizes."""
from newir.nn.parameter import LazyGuard as LazyGuard
from newir.static.lod import LoDTensor as LoDTensor
def LongTensor(*data: Any) -> Tensor:
    """A tensor of the dtype that the name says: of some data, or zeros of the given sizes."""
from newir_core.utils.errors import MissingFileError as MissingFileError
from newir.tensor.exchange import MmapStorage as MmapStorage
from newir_core.utils.errors import ModeError as ModeError
from newir.hapi.model import Model as Model
from newir_core.utils.errors import OutOfMemoryError as OutOfMemoryError
from newir_core.utils.errors import OutOfRangeError as OutOfRangeError
from newir.nn.parameter import ParamAttr as ParamAttr
from newir_core.utils.errors import ParseError as ParseError
from newir_core.utils.errors import ShapeError as ShapeError
def ShortTensor(*data: Any) -> Tensor:
    """A tensor of the dtype that the name says: of some data, or zeros of the given sizes."""
from newir.tensor.constructors import Size as Size
from newir_core.utils.errors import UnsupportedError as UnsupportedError
from newir.device.absent import XPUPinnedPlace as XPUPinnedPlace
from newir.device.absent import XPUPlace as XPUPlace
def abs(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The magnitude of x."""
def abs_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`abs`, in place."""
def acos(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The inverse of the cosine."""
def acos_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`acos`, in place."""
def acosh(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The inverse of the hyperbolic cosine."""
def acosh_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`acosh`, in place."""
def adaptive_avg_pool1d(x: TensorLike, output_size: Any, name: Any = None, *, out: Any = ...) -> Tensor:
    """The means of `output_size` windows that cover sequences."""
def add(x: TensorLike, y: Any, *, alpha: Any = 1, name: Any = None, out: Any = ...) -> Tensor:
    """x + alpha * y."""
def add_n(inputs: TensorLike | Sequence[TensorLike] | Tensor, name: Any = None, *, out: Any = ...) -> Tensor:
    """The sum of tensors of one shape."""
def addmm(input: TensorLike, x: TensorLike, y: TensorLike, beta: Float = 1.0, alpha: Float = 1.0, name: Any = None, *, mat1: Any = ..., mat2: Any = ..., out: Any = ...) -> Tensor:
    """beta * input + alpha * x @ y, for matrices x and y."""
def addmm_(input: TensorLike, x: TensorLike, y: TensorLike, beta: Float = 1.0, alpha: Float = 1.0, name: Any = None, *, mat1: Any = ..., mat2: Any = ..., out: Any = ...) -> Tensor:
    """`addmm`, in place."""
from newir._alias import alias_paddle as alias_paddle
def all(x: TensorLike, axis: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
    """Whether no element is 0."""
def allclose(x: TensorLike, y: TensorLike, rtol: Float = 1e-05, atol: Float = 1e-08, equal_nan: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """Whether `isclose` holds everywhere."""
def amax(x: TensorLike, axis: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
    """The same as `max`."""
def amin(x: TensorLike, axis: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
    """The same as `min`."""
def angle(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The angle from the positive real axis, in radians."""
def any(x: TensorLike, axis: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
    """Whether there is an element other than 0."""
def arange(start: Any = 0, end: Any = None, step: Any = 1, dtype: Any = None, *, name: Any = None, device: Any = ..., requires_grad: Any = ..., pin_memory: Any = ..., out: Any = ...) -> Tensor:
    """start, start + step and so on, up to but without `end`. One bound alone is the end. Integers give int64."""
def argmax(x: TensorLike, axis: Any = None, keepdim: builtins.bool = False, dtype: Any = 'int64', name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
    """The position of the first largest element along an axis, or among all."""
def argmin(x: TensorLike, axis: Any = None, keepdim: builtins.bool = False, dtype: Any = 'int64', name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
    """The position of the first smallest element along an axis, or among all."""
def argsort(x: TensorLike, axis: Int = -1, descending: builtins.bool = False, stable: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """The positions that put the elements in order. Equal ones keep their order, even without `stable`."""
def argwhere(input: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The coordinates of the elements that are not 0, one to a row."""
def as_complex(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The complex numbers whose two parts lie along the last axis."""
def as_real(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The real and imaginary parts, along a new last axis."""
def as_strided(x: TensorLike, shape: Any, stride: Any, offset: Int = 0, name: Any = None, *, out: Any = ...) -> Tensor:
    """A copy of the elements that strides reach in x's row-major order. They count elements, but `offset` bytes."""
def as_tensor(data: Any, dtype: Any = None, device: Any = None, requires_grad: builtins.bool = False, pin_memory: builtins.bool = False) -> Tensor:
    """`to_tensor`, with PyTorch's names for the arguments. `newir.tensor(...)` is the same."""
def asarray(obj: Any, *, dtype: Any = None, device: Any = None, copy: builtins.bool | None = None, requires_grad: builtins.bool = False) -> Tensor:
    """`as_tensor`, unless `copy` is false: then `obj` must be a tensor of the right dtype, and is itself the result."""
def asin(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The inverse of the sine."""
def asin_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`asin`, in place."""
def asinh(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The inverse of the hyperbolic sine."""
def asinh_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`asinh`, in place."""
def assign(x: Any, output: TensorLike | None = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """A copy of a tensor or of data, which goes into `output` if there is one. Data keeps the dtype that NumPy sees."""
def atan(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The inverse of the tangent."""
def atan2(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The angle of the point with the ordinate x and the abscissa y. Integers give float64."""
def atan_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`atan`, in place."""
def atanh(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The inverse of the hyperbolic tangent."""
def atanh_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`atanh`, in place."""
def atleast_1d(*inputs: Any, name: Any = None, out: Any = ...) -> Any:
    """Each input with at least one axis. Several give a list."""
def atleast_2d(*inputs: Any, name: Any = None, out: Any = ...) -> Any:
    """Each input with at least two axes: a vector becomes a row. Several give a list."""
def atleast_3d(*inputs: Any, name: Any = None, out: Any = ...) -> Any:
    """Each input with at least three axes: [n] becomes [1, n, 1], and [m, n] becomes [m, n, 1]. Several give a list."""
from newir.amp.casting import autocast as autocast
def baddbmm(input: TensorLike, x: TensorLike, y: TensorLike, beta: Float = 1.0, alpha: Float = 1.0, name: Any = None, *, batch1: Any = ..., batch2: Any = ..., out: Any = ...) -> Tensor:
    """beta * input + alpha * x @ y, for batches of matrices x and y."""
def baddbmm_(input: TensorLike, x: TensorLike, y: TensorLike, beta: Float = 1.0, alpha: Float = 1.0, name: Any = None, *, batch1: Any = ..., batch2: Any = ..., out: Any = ...) -> Tensor:
    """`baddbmm`, in place."""
def bartlett_window(window_length: Int, periodic: builtins.bool = True, *, dtype: Any = 'float32', device: Any = ..., requires_grad: Any = ..., pin_memory: Any = ...) -> Tensor:
    """A triangle."""
from newir._reader import batch as batch
def bernoulli(x: TensorLike, p: Float | None = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """1 with the probability x, or p if that is given, and else 0."""
def bernoulli_(x: TensorLike, p: Any = 0.5, name: Any = None, *, out: Any = ...) -> Tensor:
    """Fill x with 1 with the probability p, and else 0. Beyond [0, 1], p counts as 0 or 1."""
bfloat16: DType
def bincount(x: TensorLike, weights: TensorLike | None = None, minlength: Any = 0, name: Any = None, *, out: Any = ...) -> Tensor:
    """How often 0, 1, 2 and so on occur in x, or the sums of their weights."""
def binomial(count: TensorLike, prob: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """How many of `count` trials succeed, if each does with the probability `prob`."""
def bitwise_and(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x & y."""
def bitwise_and_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`bitwise_and`, in place."""
def bitwise_invert(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """~x."""
def bitwise_invert_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`bitwise_not`, in place."""
def bitwise_left_shift(x: TensorLike, y: TensorLike, is_arithmetic: builtins.bool = True, name: Any = None, *, out: Any = ...) -> Tensor:
    """x << y. To the left, an arithmetic shift is the same as a logical one."""
def bitwise_left_shift_(x: TensorLike, y: TensorLike, is_arithmetic: builtins.bool = True, name: Any = None, *, out: Any = ...) -> Tensor:
    """`bitwise_left_shift`, in place."""
def bitwise_not(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """~x."""
def bitwise_not_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`bitwise_not`, in place."""
def bitwise_or(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x | y."""
def bitwise_or_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`bitwise_or`, in place."""
def bitwise_right_shift(x: TensorLike, y: TensorLike, is_arithmetic: builtins.bool = True, name: Any = None, *, out: Any = ...) -> Tensor:
    """x >> y. An arithmetic shift brings in copies of the sign bit, and a logical one zeros."""
def bitwise_right_shift_(x: TensorLike, y: TensorLike, is_arithmetic: builtins.bool = True, name: Any = None, *, out: Any = ...) -> Tensor:
    """`bitwise_right_shift`, in place."""
def bitwise_xor(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x ^ y."""
def bitwise_xor_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`bitwise_xor`, in place."""
def blackman_window(window_length: Int, periodic: builtins.bool = True, *, dtype: Any = 'float32', device: Any = ..., requires_grad: Any = ..., pin_memory: Any = ...) -> Tensor:
    """0.42 - 0.5 cos t + 0.08 cos 2t, over one turn."""
def block_diag(inputs: Sequence[TensorLike] | Tensor, name: Any = None, *, out: Any = ...) -> Tensor:
    """A matrix with these along its diagonal, and zeros elsewhere. A vector counts as a row."""
def bmm(x: TensorLike, y: TensorLike, name: Any = None, *, mat2: Any = ..., out: Any = ...) -> Tensor:
    """The products of two equally long batches of matrices."""
bool: DType
def broadcast_shape(x_shape: Any, y_shape: Any, name: Any = None, *, out: Any = ...) -> list[builtins.int]:
    """The shape that two broadcast to."""
def broadcast_shapes(*shapes: Any, name: Any = None, out: Any = ...) -> list[builtins.int]:
    """The shape that these broadcast to. -1 stands for an unknown size."""
def broadcast_tensors(input: Sequence[TensorLike] | Tensor, name: Any = None, *, out: Any = ...) -> list[Tensor]:
    """Copies of the tensors, broadcast to one shape."""
def broadcast_to(x: TensorLike, shape: Any, *sizes: Any, name: Any = None, out: Any = ...) -> Tensor:
    """A copy of x, broadcast to a shape in which -1 keeps x's size."""
def bucketize(x: TensorLike, sorted_sequence: TensorLike, out_int32: builtins.bool = False, right: builtins.bool = False, name: Any = None, *, boundaries: Any = ..., out: Any = ...) -> Tensor:
    """For each element, the number of its bucket between the sorted boundaries."""
def cartesian_prod(x: Sequence[TensorLike] | Tensor, name: Any = None, *, out: Any = ...) -> Tensor:
    """Every way to take one element from each vector, one to a row. A single vector stays as it is."""
def cast(x: TensorLike, dtype: Any, name: Any = None, *, out: Any = ...) -> Tensor:
    """x as another dtype. Fractions are cut off, and a float8 stops at its largest number."""
def cast_(x: TensorLike, dtype: Any, name: Any = None, *, out: Any = ...) -> Tensor:
    """`cast`, in place."""
def cat(x: Sequence[TensorLike] | Tensor, axis: Any = 0, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """Join tensors along an axis that they have."""
def cauchy_(x: TensorLike, loc: Any = 0, scale: Any = 1, name: Any = None, *, out: Any = ...) -> Tensor:
    """Fill x with draws from a Cauchy distribution."""
def cdist(x: TensorLike, y: TensorLike, p: Float = 2.0, compute_mode: str = 'use_mm_for_euclid_dist_if_necessary', name: Any = None, *, x1: Any = ..., x2: Any = ..., out: Any = ...) -> Tensor:
    """The p-norm distance from each row of x to each row of y. The mode says when a matrix product may find it."""
cdouble: DType
def ceil(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x, rounded up."""
cfloat: DType
def check_shape(shape: Any, op_name: str = 'check_shape', expected_shape_type: Any = ..., expected_element_type: Any = ..., expected_tensor_dtype: Any = ...) -> None:
    """Raise unless `shape` can give an op its sizes: a tensor of integers, or a list of integers and such tensors."""
def cholesky(x: TensorLike, upper: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """The lower triangular L with x = L @ L.H, or with `upper` its adjoint. Only that triangle of x is read."""
def chunk(x: TensorLike, chunks: Int, axis: Any = 0, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> list[Tensor]:
    """Cut x into so many equal pieces."""
def clamp(x: TensorLike, min: Any = None, max: Any = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """x, limited to [min, max]. Integers become float32 if a bound is a float."""
def clip(x: TensorLike, min: Any = None, max: Any = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """x, limited to [min, max]. Integers become float32 if a bound is a float."""
def clone(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """A copy of x, through which gradients flow."""
def column_stack(x: Sequence[TensorLike] | Tensor, name: Any = None, *, out: Any = ...) -> Tensor:
    """Join tensors along their second axis. A vector counts as a column."""
def combinations(x: TensorLike, r: Int = 2, with_replacement: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """Every way to take r elements of a vector in their order, one to a row."""
def complex(real: TensorLike, imag: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """real + imag * 1j."""
complex128: DType
complex64: DType
def concat(x: Sequence[TensorLike] | Tensor, axis: Any = 0, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """Join tensors along an axis that they have."""
def concatenate(x: Sequence[TensorLike] | Tensor, axis: Any = 0, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """Join tensors along an axis that they have."""
def conj(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The complex conjugate."""
def conv1d(x: TensorLike, weight: TensorLike, bias: TensorLike | None = None, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: Int = 1, data_format: str = 'NCL', name: Any = None, *, out: Any = ...) -> Tensor:
    """Cross-correlate sequences with a weight of shape [outputs, inputs / groups, width]."""
def conv2d(x: TensorLike, weight: TensorLike, bias: TensorLike | None = None, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: Int = 1, data_format: str = 'NCHW', name: Any = None, *, out: Any = ...) -> Tensor:
    """Cross-correlate images with a weight of shape [outputs, inputs / groups, height, width]."""
def conv3d(x: TensorLike, weight: TensorLike, bias: TensorLike | None = None, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: Int = 1, data_format: str = 'NCDHW', name: Any = None, *, out: Any = ...) -> Tensor:
    """Cross-correlate volumes with a weight of shape [outputs, inputs / groups, depth, height, width]."""
def copysign(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The magnitude of x with the sign of y."""
def copysign_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`copysign`, in place."""
def cos(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The cosine."""
def cos_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`cos`, in place."""
def cosh(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The hyperbolic cosine."""
def cosh_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`cosh`, in place."""
def count_nonzero(x: TensorLike, axis: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
    """How many elements are not 0."""
from newir.nn.parameter import create_parameter as create_parameter
def crop(x: TensorLike, shape: Any = None, offsets: Any = None, name: Any = None, *, size: Any = ..., out: Any = ...) -> Tensor:
    """A copy of the block of that shape which begins at `offsets`. A size of -1 reaches to the end."""
def cross(x: TensorLike, y: TensorLike, axis: Int | None = 9, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """The cross products of the vectors along an axis of size 3. The default, 9, means the first such axis."""
def cummax(x: TensorLike, axis: Int | None = None, dtype: Any = 'int64', name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Any:
    """The largest element so far along an axis, or among all, and the last position that held it."""
def cummin(x: TensorLike, axis: Int | None = None, dtype: Any = 'int64', name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Any:
    """The smallest element so far along an axis, or among all, and the last position that held it."""
def cumprod(x: TensorLike, dim: Int | None = None, dtype: Any = None, name: Any = None, *, axis: Any = ..., out: Any = ...) -> Tensor:
    """The running product along an axis, or over all elements."""
def cumprod_(x: TensorLike, dim: Int | None = None, dtype: Any = None, name: Any = None, *, axis: Any = ..., out: Any = ...) -> Tensor:
    """`cumprod`, in place."""
def cumsum(x: TensorLike, axis: Int | None = None, dtype: Any = None, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """The running sum along an axis, or over all elements. Without a dtype, integers are summed as int64."""
def cumsum_(x: TensorLike, axis: Int | None = None, dtype: Any = None, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """`cumsum`, in place."""
def cumulative_trapezoid(y: TensorLike, x: TensorLike | None = None, dx: Any = None, axis: Int = -1, name: Any = None, *, input: Any = ..., tensor: Any = ..., tensors: Any = ..., dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """`trapezoid`, up to each sample after the first."""
def deg2rad(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """Degrees as radians."""
def diag(x: TensorLike, offset: Int = 0, padding_value: Float = 0, name: Any = None, *, diagonal: Any = ..., out: Any = ...) -> Tensor:
    """A diagonal of a matrix, or a matrix with a vector on that diagonal and `padding_value` elsewhere."""
def diag_embed(input: Any, offset: Int = 0, dim1: Int = -2, dim2: Int = -1, name: Any = None, *, out: Any = ...) -> Tensor:
    """Square matrices, on two new axes, with the last axis of the input on a diagonal and zeros elsewhere."""
def diagflat(x: TensorLike, offset: Int = 0, name: Any = None, *, out: Any = ...) -> Tensor:
    """A matrix with all of x's elements on a diagonal, and zeros elsewhere."""
def diagonal(x: TensorLike, offset: Int = 0, axis1: Int = 0, axis2: Int = 1, name: Any = None, *, dim1: Any = ..., dim2: Any = ..., out: Any = ...) -> Tensor:
    """A diagonal of the matrices that two axes span, as the last axis. It is a view if `flatten` of the two is."""
def diagonal_scatter(x: TensorLike, y: TensorLike, offset: Int = 0, axis1: Int = 0, axis2: Int = 1, name: Any = None, *, out: Any = ...) -> Tensor:
    """x with y on a diagonal of the matrices that two axes span."""
def diff(x: TensorLike, n: Int = 1, axis: Int = -1, prepend: TensorLike | None = None, append: TensorLike | None = None, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """The differences of neighbours along an axis, taken n times, after `prepend` and `append` are joined to x."""
def digamma(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The derivative of `lgamma`."""
def digamma_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`digamma`, in place."""
from newir._compat.switch import disable_compat as disable_compat
from newir._process import disable_signal_handler as disable_signal_handler
from newir._mode import disable_static as disable_static
def dist(x: TensorLike, y: TensorLike, p: Float = 2, name: Any = None, *, out: Any = ...) -> Tensor:
    """The p-norm of x - y."""
def div(x: TensorLike, y: Any, *, rounding_mode: str | None = None, name: Any = None, out: Any = ...) -> Tensor:
    """x / y, which for integers is float32 unless it is rounded by "trunc" or "floor"."""
def div_(x: TensorLike, y: Any, *, rounding_mode: str | None = None, name: Any = None, out: Any = ...) -> Tensor:
    """`divide`, in place."""
def divide(x: TensorLike, y: Any, *, rounding_mode: str | None = None, name: Any = None, out: Any = ...) -> Tensor:
    """x / y, which for integers is float32 unless it is rounded by "trunc" or "floor"."""
def divide_(x: TensorLike, y: Any, *, rounding_mode: str | None = None, name: Any = None, out: Any = ...) -> Tensor:
    """`divide`, in place."""
def dot(x: TensorLike, y: TensorLike, name: Any = None, *, tensor: Any = ..., out: Any = ...) -> Tensor:
    """The dot product of two vectors, or of each pair of rows of two matrices."""
double: DType
def dsplit(x: TensorLike, num_or_indices: Any, name: Any = None, *, out: Any = ...) -> list[Tensor]:
    """`tensor_split` along the third axis."""
def dstack(x: Sequence[TensorLike] | Tensor, name: Any = None, *, out: Any = ...) -> Tensor:
    """Join tensors along their third axis, after `atleast_3d`."""
from newir_core.ir.types import DType as DType
dtype = DType
e: builtins.float
def eigvalsh(x: TensorLike, UPLO: str = 'L', name: Any = None, *, out: Any = ...) -> Tensor:
    """The rising eigenvalues of Hermitian matrices, of which it reads the triangle "L" or "U"."""
def einsum(equation: str, *operands: TensorLike, name: Any = None, out: Any = ...) -> Tensor:
    """Products of the operands, summed over the labels that the result lacks: "ij,jk->ik" multiplies matrices."""
def empty(shape: Any, *more: Any, dtype: Any = None, name: Any = None, device: Any = ..., requires_grad: Any = ..., pin_memory: Any = ..., out: Any = ...) -> Tensor:
    """A tensor whose elements are still to be set. It takes the arguments of `zeros`."""
def empty_like(x: TensorLike, dtype: Any = None, *, name: Any = None, device: Any = ..., requires_grad: Any = ..., pin_memory: Any = ..., out: Any = ...) -> Tensor:
    """A tensor of x's shape, and by default of its dtype, whose elements are still to be set."""
from newir._compat.switch import enable_compat as enable_compat
from newir.autograd.modes import enable_grad as enable_grad
from newir._mode import enable_static as enable_static
def eq(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x == y."""
def equal(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x == y."""
def equal_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`equal`, in place."""
def equal_all(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """Whether x and y have one shape and the same elements."""
def erf(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The error function of x."""
def erf_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`erf`, in place."""
def erfinv(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The inverse of the error function."""
def exp(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """e to the power of x."""
def expand(x: TensorLike, shape: Any, *sizes: Any, name: Any = None, out: Any = ...) -> Tensor:
    """A copy of x, broadcast to a shape in which -1 keeps x's size."""
def expand_as(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """A copy of x, broadcast to y's shape."""
def expm1(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """exp(x) - 1, accurate near 0."""
def expm1_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`expm1`, in place."""
def eye(num_rows: Any, num_columns: Any = None, dtype: Any = None, *, name: Any = None, device: Any = ..., requires_grad: Any = ..., pin_memory: Any = ..., n: Any = ..., m: Any = ..., out: Any = ...) -> Tensor:
    """A matrix with ones on its diagonal and zeros elsewhere. It is square by default."""
def finfo(dtype: Any) -> Any:
    """The range, the precision and the width of a floating-point dtype, or of the parts of a complex one."""
def flatten(x: TensorLike, start_axis: Int = 0, stop_axis: Int = -1, name: Any = None, *, start_dim: Any = ..., end_dim: Any = ..., out: Any = ...) -> Tensor:
    """Merge the axes from `start_axis` to `stop_axis`, both included."""
def flatten_(x: TensorLike, start_axis: Int = 0, stop_axis: Int = -1, name: Any = None, *, start_dim: Any = ..., end_dim: Any = ..., out: Any = ...) -> Tensor:
    """`flatten`, in place."""
def flip(x: TensorLike, axis: Any, name: Any = None, *, out: Any = ...) -> Tensor:
    """A copy of x with the order reversed along some axes."""
float: DType
float16: DType
float32: DType
float64: DType
float8_e4m3fn: DType
float8_e5m2: DType
def floor(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x, rounded down."""
def floor_divide(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x // y, as Python has it."""
def floor_divide_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`floor_divide`, in place."""
def floor_mod(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x % y, with the sign of y. For complex numbers, it is what the nearest whole quotient leaves."""
def floor_mod_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`remainder`, in place."""
from newir.hapi.overview import flops as flops
def fmax(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The larger of x and y, or the one that is not NaN."""
def fmin(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The smaller of x and y, or the one that is not NaN."""
def frac(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """What `trunc` cuts off."""
def frac_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`frac`, in place."""
def frexp(x: TensorLike, name: Any = None, *, out: Any = ...) -> tuple[Tensor, Tensor]:
    """A mantissa with a magnitude in [0.5, 1), and an exponent, such that x = mantissa * 2 ** exponent."""
def from_dlpack(dlpack: Any, *, device: Any = None, copy: builtins.bool | None = None) -> Tensor:
    """A tensor from another library's, or from a capsule. It shares the memory if it can, unless `copy` is true."""
def from_numpy(ndarray: Any) -> Tensor:
    """A tensor that shares the array's memory, so that a write to one shows in the other."""
def full(shape: Any, fill_value: Any, dtype: Any = None, *, name: Any = None, device: Any = ..., requires_grad: Any = ..., pin_memory: Any = ..., out: Any = ...) -> Tensor:
    """A tensor with one value everywhere. It has the default dtype, unless the value is a bool or is complex."""
def full_like(x: TensorLike, fill_value: Any, dtype: Any = None, *, name: Any = None, device: Any = ..., requires_grad: Any = ..., pin_memory: Any = ..., out: Any = ...) -> Tensor:
    """One value everywhere in x's shape, and by default in its dtype."""
def gammainc(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The regularised lower incomplete gamma function, with the shape x, up to y."""
def gammainc_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`gammainc`, in place."""
def gammaincc(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The regularised upper incomplete gamma function, with the shape x, from y on."""
def gammaincc_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`gammaincc`, in place."""
def gammaln(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The logarithm of the magnitude of the gamma function."""
def gammaln_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`gammaln`, in place."""
def gather(x: TensorLike, *args: Any, name: Any = None, out: Any = ..., **named: Any) -> Tensor:
    """`gather(x, index, axis=0)` takes slices along an axis. `gather(x, dim, index)` is `take_along_axis`."""
def gather_nd(x: TensorLike, index: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The elements or slices of x whose leading coordinates the last axis of `index` holds."""
def gcd(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The greatest common divisor."""
def gcd_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`gcd`, in place."""
def ge(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x >= y."""
def geometric_(x: TensorLike, probs: Any, name: Any = None, *, out: Any = ...) -> Tensor:
    """Fill x with waiting times for a success of this probability. As in Paddle, they are not rounded up."""
def ger(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The matrix of each element of x times each element of y."""
from newir.amp.casting import get_autocast_cpu_dtype as get_autocast_cpu_dtype
from newir.amp.casting import get_autocast_dtype as get_autocast_dtype
from newir.amp.casting import get_autocast_gpu_dtype as get_autocast_gpu_dtype
from newir._generator import get_cuda_rng_state as get_cuda_rng_state
from newir.device.absent import get_cudnn_version as get_cudnn_version
from newir._public import get_default_dtype as get_default_dtype
from newir.device.places import get_device as get_device
from newir_core.utils.flags import get_flags as get_flags
from newir._generator import get_rng_state as get_rng_state
from newir.autograd.functional import grad as grad
def greater(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x > y."""
def greater_equal(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x >= y."""
def greater_equal_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`greater_equal`, in place."""
def greater_than(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x > y."""
def greater_than_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`greater_than`, in place."""
def group_norm(x: TensorLike, num_groups: Int, epsilon: Float = 1e-05, weight: TensorLike | None = None, bias: TensorLike | None = None, data_format: str = 'NCHW', name: Any = None, *, eps: Any = ..., out: Any = ...) -> Tensor:
    """Normalise each group of channels in each sample, then scale and shift each channel."""
def gt(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x > y."""
half: DType
def hamming_window(window_length: Int, periodic: builtins.bool = True, alpha: Float = 0.54, beta: Float = 0.46, *, dtype: Any = 'float32', device: Any = ..., requires_grad: Any = ..., pin_memory: Any = ...) -> Tensor:
    """alpha - beta cos t, over one turn."""
def hann_window(window_length: Int, periodic: builtins.bool = True, *, dtype: Any = 'float32', device: Any = ..., requires_grad: Any = ..., pin_memory: Any = ...) -> Tensor:
    """0.5 - 0.5 cos t, over one turn."""
def heaviside(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """1 where x is positive, y where x is 0, and else 0."""
def histogram(input: TensorLike, bins: Int = 100, min: Float = 0.0, max: Float = 0.0, weight: TensorLike | None = None, density: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """How many elements, or how much weight, each of equal bins holds. If `min` equals `max`, they span the data."""
def histogram_bin_edges(input: TensorLike, bins: Int = 100, min: Float = 0.0, max: Float = 0.0, name: Any = None, *, out: Any = ...) -> Tensor:
    """The edges of equal bins from `min` to `max`. If both are 0, the bins span the data."""
def histogramdd(x: TensorLike, bins: Any = 10, ranges: Any = None, density: builtins.bool = False, weights: TensorLike | None = None, name: Any = None, *, out: Any = ...) -> tuple[Tensor, list[Tensor]]:
    """A histogram of the points along x's last axis, and its edges.

    `bins` is a count, or for each coordinate a count or a tensor of edges. `ranges` lists each one's two bounds."""
def hsplit(x: TensorLike, num_or_indices: Any, name: Any = None, *, out: Any = ...) -> list[Tensor]:
    """`tensor_split` along a vector, or else along the second axis."""
def hstack(x: Sequence[TensorLike] | Tensor, name: Any = None, *, out: Any = ...) -> Tensor:
    """Join vectors end to end, and other tensors along their second axis."""
def hypot(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """sqrt(x * x + y * y), without overflow."""
def hypot_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`hypot`, in place."""
def i0(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The modified Bessel function of the first kind and order 0."""
def i0_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`i0`, in place."""
def i0e(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """i0(x) * exp(-|x|)."""
def i1(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The modified Bessel function of the first kind and order 1."""
def i1e(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """i1(x) * exp(-|x|)."""
def iinfo(dtype: Any) -> Any:
    """The range and the width of an integer dtype."""
def imag(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The imaginary part."""
from newir._mode import in_dynamic_mode as in_dynamic_mode
from newir._mode import in_dynamic_or_new_ir_mode as in_dynamic_or_new_ir_mode
from newir._mode import in_dynamic_or_new_ir_mode as in_dynamic_or_new_ir_mode
in_dynamic_or_pir_mode = in_dynamic_or_new_ir_mode
from newir._mode import in_new_ir_mode as in_new_ir_mode
from newir._mode import in_new_ir_mode as in_new_ir_mode
in_pir_mode = in_new_ir_mode
def increment(x: TensorLike, value: Float = 1.0, name: Any = None, *, out: Any = ...) -> Tensor:
    """Add a number to a tensor of one element, in place."""
def index_add(x: TensorLike, index: Any, axis: Any, value: TensorLike, alpha: Float = 1, name: Any = None, *, source: Any = ..., out: Any = ...) -> Tensor:
    """x with alpha times the slices of `value` added at a list of indices. The axis may also come before them."""
def index_add_(x: TensorLike, index: Any, axis: Any, value: TensorLike, alpha: Float = 1, name: Any = None, *, source: Any = ..., out: Any = ...) -> Tensor:
    """`index_add`, in place."""
def index_fill(x: TensorLike, index: TensorLike, axis: Int, value: Any, name: Any = None, *, out: Any = ...) -> Tensor:
    """x with one value in the slices at a list of indices."""
def index_fill_(x: TensorLike, index: TensorLike, axis: Int, value: Any, name: Any = None, *, out: Any = ...) -> Tensor:
    """`index_fill`, in place."""
def index_put(x: TensorLike, indices: Sequence[TensorLike] | Tensor, value: Any, accumulate: builtins.bool = False, name: Any = None, *, values: Any = ..., out: Any = ...) -> Tensor:
    """x after x[indices] = value, for integers or masks on the leading axes. `accumulate` adds the values."""
def index_put_(x: TensorLike, indices: Sequence[TensorLike] | Tensor, value: Any, accumulate: builtins.bool = False, name: Any = None, *, values: Any = ..., out: Any = ...) -> Tensor:
    """`index_put`, in place."""
def index_sample(x: TensorLike, index: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """From each row of a matrix, the elements that the same row of `index` names."""
def index_select(x: TensorLike, index: Any, axis: Any = 0, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """The slices at a list of indices along an axis. The axis may also come before the indices."""
inf: builtins.float
def inner(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The dot product of each vector along x's last axis with each along y's."""
int: DType
int16: DType
int32: DType
int64: DType
int8: DType
def inverse(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The inverse of each square matrix."""
from newir.amp.casting import is_autocast_enabled as is_autocast_enabled
from newir.device.absent import is_compiled_with_cinn as is_compiled_with_cinn
from newir.device.places import is_compiled_with_cuda as is_compiled_with_cuda
from newir.device.absent import is_compiled_with_custom_device as is_compiled_with_custom_device
from newir.device.absent import is_compiled_with_distribute as is_compiled_with_distribute
from newir.device.absent import is_compiled_with_ipu as is_compiled_with_ipu
from newir.device.absent import is_compiled_with_rocm as is_compiled_with_rocm
from newir.device.absent import is_compiled_with_xpu as is_compiled_with_xpu
def is_complex(x: TensorLike, name: Any = None, *, out: Any = ...) -> builtins.bool:
    """Whether x holds complex numbers."""
def is_empty(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """Whether x has no elements, as a tensor."""
def is_floating_point(x: TensorLike, name: Any = None, *, out: Any = ...) -> builtins.bool:
    """Whether x holds real floating-point numbers."""
from newir_core.dispatch.tracer import is_grad_enabled as is_grad_enabled
def is_integer(x: TensorLike, name: Any = None, *, out: Any = ...) -> builtins.bool:
    """Whether x holds integers, which bools are not."""
def is_tensor(x: Any) -> builtins.bool:
    """Whether x is a tensor, or a value of a static program."""
def isclose(x: TensorLike, y: TensorLike, rtol: Float = 1e-05, atol: Float = 1e-08, equal_nan: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """Whether |x - y| <= atol + rtol * |y|, element by element."""
def isfinite(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """Whether x is neither infinite nor NaN."""
def isin(x: TensorLike, test_x: TensorLike, assume_unique: builtins.bool = False, invert: builtins.bool = False, name: Any = None, *, elements: Any = ..., test_elements: Any = ..., out: Any = ...) -> Tensor:
    """Whether each element of x is among those of `test_x`. `assume_unique` is only a hint."""
def isinf(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """Whether x, or a part of it, is infinite."""
def isnan(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """Whether x, or a part of it, is NaN."""
def isneginf(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """Whether x is negative infinity."""
def isposinf(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """Whether x is positive infinity."""
def isreal(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """Whether the imaginary part is 0."""
def kaiser_window(window_length: Int, periodic: builtins.bool = True, beta: Float = 12.0, *, dtype: Any = 'float32', device: Any = ..., requires_grad: Any = ..., pin_memory: Any = ...) -> Tensor:
    """I0(beta sqrt(1 - t²)) / I0(beta), for t from -1 to 1."""
def kron(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The Kronecker product: a copy of y for each element of x, scaled by it."""
def kthvalue(x: TensorLike, k: Int, axis: Int | None = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Any:
    """The k-th smallest element along an axis, by default the last, and its position. k counts from 1."""
def layer_norm(x: TensorLike, normalized_shape: Any, weight: TensorLike | None = None, bias: TensorLike | None = None, epsilon: Float = 1e-05, name: Any = None, *, eps: Any = ..., out: Any = ...) -> Tensor:
    """Normalise over the last axes, which have `normalized_shape`, then scale and shift."""
def lcm(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The least common multiple."""
def lcm_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`lcm`, in place."""
def ldexp(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x * 2 ** y, in float64 if either is, and else in the default dtype."""
def ldexp_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`ldexp`, in place."""
def le(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x <= y."""
def lerp(x: TensorLike, y: TensorLike, weight: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x + weight * (y - x), which is exactly y at a weight of 1."""
def less(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x < y."""
def less_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`less_than`, in place."""
def less_equal(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x <= y."""
def less_equal_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`less_equal`, in place."""
def less_than(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x < y."""
def less_than_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`less_than`, in place."""
def lgamma(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The logarithm of the magnitude of the gamma function."""
def lgamma_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`lgamma`, in place."""
def linspace(start: Any, stop: Any, num: Any, dtype: Any = None, *, name: Any = None, device: Any = ..., requires_grad: Any = ..., pin_memory: Any = ..., end: Any = ..., steps: Any = ..., out: Any = ...) -> Tensor:
    """`num` evenly spaced numbers from `start` to `stop`, both included."""
from newir.formats.checkpoint import load as load
from newir._notebook import load_ipython_extension as load_ipython_extension
from newir.inference.model import load_model as load_model
def log(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The natural logarithm of x."""
def log10(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The logarithm to the base 10."""
def log10_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`log10`, in place."""
def log1p(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """log(1 + x), accurate near 0."""
def log1p_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`log1p`, in place."""
def log2(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The logarithm to the base 2."""
def log2_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`log2`, in place."""
def log_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`log`, in place."""
def log_normal(mean: Any = 1.0, std: Any = 2.0, shape: Any = None, name: Any = None, *, size: Any = ..., out: Any = ...) -> Tensor:
    """The exponentials of what `normal` draws."""
def log_normal_(x: TensorLike, mean: Any = 1.0, std: Any = 2.0, name: Any = None, *, out: Any = ...) -> Tensor:
    """Fill x with the exponentials of normal draws."""
def logaddexp(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """log(exp(x) + exp(y)), without overflow."""
def logcumsumexp(x: TensorLike, axis: Int | None = None, dtype: Any = None, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """log(cumsum(exp(x))), without overflow."""
def logical_and(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """Whether neither x nor y is 0."""
def logical_and_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`logical_and`, in place."""
def logical_not(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """Whether x is 0."""
def logical_not_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`logical_not`, in place."""
def logical_or(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """Whether x or y is not 0."""
def logical_or_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`logical_or`, in place."""
def logical_xor(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """Whether exactly one of x and y is 0."""
def logical_xor_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`logical_xor`, in place."""
def logit(x: TensorLike, eps: Float | None = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """log(x / (1 - x)), the inverse of the sigmoid. With `eps`, x is first limited to [eps, 1 - eps]."""
def logit_(x: TensorLike, eps: Float | None = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """`logit`, in place."""
def logspace(start: Any, stop: Any, num: Any, base: Any = 10.0, dtype: Any = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """`base` to the powers that `linspace` gives."""
def logsumexp(x: TensorLike, axis: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
    """log(sum(exp(x))), without overflow."""
long: DType
def lt(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x < y."""
from newir._generator import seed as seed
manual_seed = seed
def masked_fill(x: TensorLike, mask: TensorLike, value: Any, name: Any = None, *, out: Any = ...) -> Tensor:
    """x with `value` wherever the mask holds."""
def masked_fill_(x: TensorLike, mask: TensorLike, value: Any, name: Any = None, *, out: Any = ...) -> Tensor:
    """`masked_fill`, in place."""
def masked_scatter(x: TensorLike, mask: TensorLike, value: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x with the first elements of `value`, in order, wherever the mask holds."""
def masked_scatter_(x: TensorLike, mask: TensorLike, value: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`masked_scatter`, in place."""
def masked_select(x: TensorLike, mask: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The elements where the mask holds, in one row. The two broadcast together."""
def matmul(x: TensorLike, y: TensorLike, transpose_x: builtins.bool = False, transpose_y: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """The matrix product, as in NumPy. Axes before the last two broadcast."""
def matrix_transpose(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x with its last two axes swapped."""
def max(x: TensorLike, axis: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Any:
    """The largest element over some axes, or all. Elements that tie share the gradient."""
def maximum(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The larger of x and y, or NaN if either is."""
def mean(x: TensorLike, axis: Any = None, keepdim: builtins.bool = False, *, dtype: Any = None, name: Any = None, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
    """The mean over some axes, or all."""
def median(x: TensorLike | None = None, axis: Int | None = None, keepdim: builtins.bool = False, mode: str | None = None, *, input: TensorLike | None = None, dim: Int | None = None, name: Any = None, tensor: Any = ..., tensors: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Any:
    """The mean of the two middle elements, or in the mode "min" the lower one, and with an axis its position too.

    The mode is "avg" by default, but "min" with PyTorch's keywords `input` or `dim`."""
def meshgrid(*args: Any, indexing: str | None = None, name: Any = None, out: Any = ...) -> list[Tensor]:
    """For each vector, its coordinate at every point of the grid that all span. "xy" swaps the first two axes."""
def min(x: TensorLike, axis: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Any:
    """The smallest element over some axes, or all. Elements that tie share the gradient."""
def minimum(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The smaller of x and y, or NaN if either is."""
def mm(input: TensorLike, mat2: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The matrix product."""
def mod(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x % y, with the sign of y. For complex numbers, it is what the nearest whole quotient leaves."""
def mod_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`remainder`, in place."""
def mode(x: TensorLike, axis: Int = -1, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> tuple[Tensor, Tensor]:
    """The smallest of the most frequent elements, and its last position."""
def moveaxis(x: TensorLike, source: Any, destination: Any, name: Any = None, *, out: Any = ...) -> Tensor:
    """Move some axes to new places. The others keep their order."""
def msort(input: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The elements in order along the first axis."""
def mul(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x * y."""
def multigammaln(x: TensorLike, p: Int, name: Any = None, *, out: Any = ...) -> Tensor:
    """The logarithm of the gamma function of p dimensions."""
def multigammaln_(x: TensorLike, p: Int, name: Any = None, *, out: Any = ...) -> Tensor:
    """`multigammaln`, in place."""
def multinomial(x: TensorLike, num_samples: Int = 1, replacement: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """Positions along the last axis, drawn in proportion to the weights there."""
def multiplex(inputs: Sequence[TensorLike] | Tensor, index: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """Row i of the result is row i of the input that index[i] names."""
def multiply(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x * y."""
def multiply_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`multiply`, in place."""
def mv(x: TensorLike, vec: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The product of a matrix and a vector."""
nan: builtins.float
def nan_to_num(x: TensorLike, nan: Float = 0.0, posinf: Float | None = None, neginf: Float | None = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """x with numbers in place of NaN and the infinities. By default, the latter become the dtype's extremes."""
def nan_to_num_(x: TensorLike, nan: Float = 0.0, posinf: Float | None = None, neginf: Float | None = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """`nan_to_num`, in place."""
def nanmean(x: TensorLike, axis: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
    """The mean of the elements that are not NaN."""
def nanmedian(x: TensorLike, axis: Any = None, keepdim: builtins.bool = False, mode: str = 'avg', name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Any:
    """`median` among the elements that are not NaN. The position comes too if the axis is one number."""
def nanquantile(x: TensorLike, q: Any, axis: Any = None, keepdim: builtins.bool = False, interpolation: str = 'linear', name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
    """`quantile` among the elements that are not NaN."""
def nansum(x: TensorLike, axis: Any = None, dtype: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
    """The sum of the elements that are not NaN."""
def narrow(input: TensorLike, dim: Int, start: Any, length: Any, name: Any = None, *, out: Any = ...) -> Tensor:
    """`length` slices along an axis, from `start`."""
def ne(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x != y."""
def neg(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """-x."""
def neg_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`neg`, in place."""
def negative(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """-x."""
newaxis: None
def nextafter(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The number that follows x in the direction of y."""
from newir.autograd.modes import no_grad as no_grad
def nonzero(x: TensorLike, as_tuple: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Any:
    """The coordinates of the elements that are not 0: one to a row, or as a tuple with a vector for each axis."""
def norm(x: TensorLike, p: Float | str | None = None, axis: Any = None, keepdim: builtins.bool = False, *, dtype: Any = None, name: Any = None, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., ord: Any = ..., A: Any = ..., out: Any = ...) -> Tensor:
    """`matrix_norm` if two axes are named or p is "nuc", and else `vector_norm`. The default p is 2 for both."""
def normal(mean: Any = 0.0, std: Any = 1.0, shape: Any = None, name: Any = None, *, size: Any = ..., out: Any = ...) -> Tensor:
    """Draws from normal distributions. If the mean or std is a tensor, it gives the shape and gets a gradient."""
def normal_(x: TensorLike, mean: Any = 0.0, std: Any = 1.0, name: Any = None, *, out: Any = ...) -> Tensor:
    """Fill x with draws from a normal distribution."""
def not_equal(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x != y."""
def not_equal_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`not_equal`, in place."""
def numel(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The number of elements, as a 0-d int64."""
def ones(shape: Any, *more: Any, dtype: Any = None, name: Any = None, device: Any = ..., requires_grad: Any = ..., pin_memory: Any = ..., out: Any = ...) -> Tensor:
    """A tensor of ones: `ones([2, 3], "int32")` or `ones(2, 3, dtype="int32")`."""
def ones_like(x: TensorLike, dtype: Any = None, *, name: Any = None, device: Any = ..., requires_grad: Any = ..., pin_memory: Any = ..., out: Any = ...) -> Tensor:
    """Ones in x's shape, and by default in its dtype."""
def outer(x: TensorLike, y: TensorLike, name: Any = None, *, vec2: Any = ..., out: Any = ...) -> Tensor:
    """The matrix of each element of x times each element of y."""
def pdist(x: TensorLike, p: Float = 2.0, name: Any = None, *, out: Any = ...) -> Tensor:
    """The p-norm distance of each pair of rows, in the order of `triu_indices`."""
def permute(input: TensorLike, dims: Any, *more: Int, name: Any = None, out: Any = ...) -> Tensor:
    """Axis i of the result is axis dims[i] of the input."""
pi: builtins.float
def poisson(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """Counts from Poisson distributions with the means x."""
def polar(abs: TensorLike, angle: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The complex number with this magnitude and angle."""
def polygamma(x: TensorLike, n: Int, name: Any = None, *, out: Any = ...) -> Tensor:
    """The n-th derivative of `digamma`."""
def polygamma_(x: TensorLike, n: Int, name: Any = None, *, out: Any = ...) -> Tensor:
    """`polygamma`, in place."""
def positive(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x itself."""
def pow(x: TensorLike, y: Any, name: Any = None, *, exponent: Any = ..., out: Any = ...) -> Tensor:
    """x ** y."""
def pow_(x: TensorLike, y: Any, name: Any = None, *, exponent: Any = ..., out: Any = ...) -> Tensor:
    """`pow`, in place."""
def prod(x: TensorLike, axis: Any = None, keepdim: builtins.bool = False, dtype: Any = None, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
    """The product over some axes, or all."""
from newir_core.utils.profiler import profile as profile
pstring: Any
def put_along_axis(arr: TensorLike, indices: TensorLike, values: Any, axis: Int, reduce: str = 'assign', include_self: builtins.bool = True, broadcast: builtins.bool = True, name: Any = None, *, input: Any = ..., out: Any = ...) -> Tensor:
    """`arr` with values written where `take_along_axis` reads, by assign, add, mul, mean, amax or amin."""
def quantile(x: TensorLike, q: Any, axis: Any = None, keepdim: builtins.bool = False, interpolation: str = 'linear', name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
    """The numbers below which the shares q of the elements lie. More than one share adds a first axis."""
def rad2deg(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """Radians as degrees."""
def rand(shape: Any, *sizes: Any, dtype: Any = None, name: Any = None, out: Any = ..., **placement: Any) -> Tensor:
    """Draws from [0, 1)."""
def rand_like(input: TensorLike, *, dtype: Any = None, name: Any = None, out: Any = ..., **placement: Any) -> Tensor:
    """Draws from [0, 1), in the shape and by default the dtype of the input."""
def randint(low: Int = 0, high: Int | None = None, shape: Any = ..., dtype: Any = None, name: Any = None, *, size: Any = ..., out: Any = ...) -> Tensor:
    """Whole numbers from [low, high), or without `high` from [0, low)."""
def randint_like(x: TensorLike, low: Int = 0, high: Int | None = None, dtype: Any = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """`randint`, in the shape and by default the dtype of x."""
def randn(shape: Any, *sizes: Any, dtype: Any = None, name: Any = None, out: Any = ..., **placement: Any) -> Tensor:
    """Draws from the normal distribution with a mean of 0 and a variance of 1."""
def randn_like(x: TensorLike, dtype: Any = None, *, name: Any = None, out: Any = ..., **placement: Any) -> Tensor:
    """`randn`, in the shape and by default the dtype of x."""
def randperm(n: Int, dtype: Any = 'int64', *, name: Any = None, out: Any = ..., **placement: Any) -> Tensor:
    """The numbers from 0 to n - 1, shuffled."""
def range(start: Any = 0, end: Any = None, step: Any = 1, dtype: Any = None, *, name: Any = None, device: Any = ..., requires_grad: Any = ..., pin_memory: Any = ..., out: Any = ...) -> Tensor:
    """`arange` with the end included, and in the default dtype."""
def rank(input: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The number of axes, as a 0-d tensor of int32."""
def ravel(input: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """All the elements, in one row."""
raw: Any
def real(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The real part."""
def reciprocal(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """1 / x."""
def reduce_as(x: TensorLike, target: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x, summed over the axes along which `target` would broadcast to it."""
def remainder(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x % y, with the sign of y. For complex numbers, it is what the nearest whole quotient leaves."""
def remainder_(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`remainder`, in place."""
def renorm(x: TensorLike, p: Float, axis: Int, max_norm: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x, with each slice along an axis scaled down to a p-norm of at most `max_norm`."""
def renorm_(x: TensorLike, p: Float, axis: Int, max_norm: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`renorm`, in place."""
def repeat_interleave(x: TensorLike, repeats: Any, axis: Int | None = None, *, output_size: Int | None = None, name: Any = None, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """Each slice along an axis, or each element, so many times in a row. `repeats` may hold a count for each."""
def reshape(x: TensorLike, shape: Any, *sizes: Any, name: Any = None, out: Any = ...) -> Tensor:
    """The same elements in another shape. A size of 0 copies x's size there, and one -1 takes what is left.

    Beside a -1, an empty tensor keeps its 0 wherever the shape has it, unless that is at the front."""
def reshape_(x: TensorLike, shape: Any, *sizes: Any, name: Any = None, out: Any = ...) -> Tensor:
    """`reshape`, in place."""
def reverse(x: TensorLike, axis: Any, name: Any = None, *, out: Any = ...) -> Tensor:
    """A copy of x with the order reversed along some axes."""
def roll(x: TensorLike, shifts: Any, axis: Any = None, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """x shifted along some axes, or as one row. What leaves at one end comes in at the other."""
def rot90(x: TensorLike, k: Int = 1, axes: Any = ..., name: Any = None, *, out: Any = ...) -> Tensor:
    """x after k quarter turns, from the first of two axes towards the second."""
def round(x: TensorLike, decimals: Int = 0, name: Any = None, *, out: Any = ...) -> Tensor:
    """The nearest number with so many decimals. A half goes to the even one, and integers stay as they are."""
def row_stack(x: Sequence[TensorLike] | Tensor, name: Any = None, *, out: Any = ...) -> Tensor:
    """Join tensors along their first axis. A vector counts as a row."""
def rsqrt(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """1 / sqrt(x)."""
from newir.formats.checkpoint import save as save
def scale(x: TensorLike, scale: Any = 1.0, bias: Any = 0.0, bias_after_scale: builtins.bool = True, act: str | None = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """x * scale + bias, or (x + bias) * scale, in the dtype of x; and then the activation named by `act`."""
def scatter(x: TensorLike, *args: Any, name: Any = None, out: Any = ..., **named: Any) -> Tensor:
    """`scatter(x, index, updates, overwrite=True)` replaces rows, by the last of their updates or else by the sum.

    `scatter(x, dim, index, src, reduce=None)` is `put_along_axis`."""
def scatter_(x: TensorLike, *args: Any, name: Any = None, out: Any = ..., **named: Any) -> Tensor:
    """`scatter`, in place."""
def scatter_add(input: TensorLike, dim: Int, index: TensorLike, src: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The input with `src` added where `take_along_axis` reads."""
def scatter_add_(input: TensorLike, dim: Int, index: TensorLike, src: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`scatter_add`, in place."""
def scatter_nd(index: TensorLike, updates: TensorLike, shape: Any, name: Any = None, *, out: Any = ...) -> Tensor:
    """Zeros of a shape, with the updates added where `gather_nd` reads."""
def scatter_nd_add(x: TensorLike, index: TensorLike, updates: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x with the updates added where `gather_nd` reads."""
def scatter_reduce(input: TensorLike, dim: Int, index: TensorLike, src: TensorLike, reduce: str, *, include_self: builtins.bool = True, name: Any = None, out: Any = ...) -> Tensor:
    """The input with `src` combined in where `take_along_axis` reads, by sum, prod, mean, amax or amin."""
def searchsorted(sorted_sequence: TensorLike, values: Any, out_int32: builtins.bool = False, right: builtins.bool = False, *, side: str | None = None, sorter: TensorLike | None = None, name: Any = None, input: Any = ..., out: Any = ...) -> Tensor:
    """For each value, how many elements of its row of the sequence are smaller, or with `right` no larger."""
from newir._generator import seed as seed
def select_scatter(x: TensorLike, values: TensorLike, axis: Int, index: Int, name: Any = None, *, out: Any = ...) -> Tensor:
    """x with one slice along an axis replaced."""
from newir._generator import set_cuda_rng_state as set_cuda_rng_state
from newir._public import set_default_dtype as set_default_dtype
from newir.device.places import set_device as set_device
from newir_core.utils.flags import set_flags as set_flags
from newir.autograd.modes import set_grad_enabled as set_grad_enabled
def set_printoptions(precision: Int | None = None, threshold: Int | None = None, edgeitems: Int | None = None, sci_mode: builtins.bool | None = None, linewidth: Int | None = None) -> None:
    """Choose how tensors print. One of more than `threshold` elements shows only `edgeitems` at each end."""
from newir._generator import set_rng_state as set_rng_state
def sgn(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """-1, 0 or 1, and NaN for NaN. A complex number is divided by its magnitude."""
def shape(input: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The sizes, as a tensor of int64."""
def shard_index(input: TensorLike, index_num: Int, nshards: Int, shard_id: Int, ignore_value: Int = -1, name: Any = None, *, out: Any = ...) -> Tensor:
    """Ids counted from the start of one of the equal shards of `index_num` ids, or `ignore_value` outside it."""
short: DType
from newir._notebook import show as show
from newir._notebook import show_mode as show_mode
def sigmoid(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """1 / (1 + exp(-x))."""
def sign(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """-1, 0 or 1, and NaN for NaN. A complex number is divided by its magnitude."""
def signbit(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """Whether x is negative, as -0.0 is."""
def sin(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The sine."""
def sin_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`sin`, in place."""
def sinc(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """sin(pi * x) / (pi * x), and 1 at 0 and, as in Paddle, where x is not finite."""
def sinc_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`sinc`, in place."""
def sinh(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The hyperbolic sine."""
def sinh_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`sinh`, in place."""
def slice(input: TensorLike, axes: Any, starts: Any, ends: Any, name: Any = None, *, out: Any = ...) -> Tensor:
    """input[start:end] on each of the axes."""
def slice_scatter(x: TensorLike, value: TensorLike, axes: Any, starts: Any, ends: Any, strides: Any, name: Any = None, *, out: Any = ...) -> Tensor:
    """x with `value` where `strided_slice` reads."""
def softmax(input: TensorLike, dim: Int | None = None, dtype: Any = None, name: Any = None, *, out: Any = ...) -> Tensor:
    """exp(input), scaled to sum to 1 along `dim`. By default that is 0 for a rank of 0, 1 or 3, and else 1."""
def sort(x: TensorLike, axis: Int = -1, descending: builtins.bool = False, stable: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Any:
    """The elements in order along an axis. NaN is the largest."""
def split(x: TensorLike, num_or_sections: Any, axis: Any = 0, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> list[Tensor]:
    """Cut x into so many equal pieces, or into pieces of the listed sizes, of which one may be -1 for the rest."""
def sqrt(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The square root of x."""
def square(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x * x."""
def square_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`square`, in place."""
def squeeze(x: TensorLike, axis: Any = None, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """Drop those of the axes, or of all axes, that have size 1."""
def squeeze_(x: TensorLike, axis: Any = None, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """`squeeze`, in place."""
def stack(x: Sequence[TensorLike] | Tensor, axis: Int = 0, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """Join tensors of one shape along a new axis."""
def standard_gamma(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """Draws from gamma distributions with the shapes x and a scale of 1."""
def standard_normal(shape: Any, dtype: Any = None, *, name: Any = None, out: Any = ..., **placement: Any) -> Tensor:
    """The same as `randn`."""
def stanh(x: TensorLike, scale_a: Float = 0.67, scale_b: Float = 1.7159, name: Any = None, *, out: Any = ...) -> Tensor:
    """scale_b * tanh(scale_a * x)."""
def std(x: TensorLike, axis: Any = None, unbiased: builtins.bool = True, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
    """The standard deviation."""
def strided_slice(x: TensorLike, axes: Any, starts: Any, ends: Any, strides: Any, name: Any = None, *, out: Any = ...) -> Tensor:
    """x[start:end:stride] on each of the axes."""
def sub(x: TensorLike, y: Any, *, alpha: Any = 1, name: Any = None, out: Any = ...) -> Tensor:
    """x - alpha * y."""
def sub_(x: TensorLike, y: Any, *, alpha: Any = 1, name: Any = None, out: Any = ...) -> Tensor:
    """`subtract`, in place."""
def subtract(x: TensorLike, y: Any, *, alpha: Any = 1, name: Any = None, out: Any = ...) -> Tensor:
    """x - alpha * y."""
def subtract_(x: TensorLike, y: Any, *, alpha: Any = 1, name: Any = None, out: Any = ...) -> Tensor:
    """`subtract`, in place."""
def sum(x: TensorLike, axis: Any = None, dtype: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
    """The sum over some axes, or all. Without a dtype, bool and int32 are summed as int64."""
from newir.hapi.overview import summary as summary
def swapaxes(x: TensorLike, *axes: Any, name: Any = None, axis0: Any = ..., axis1: Any = ..., out: Any = ..., **named: Any) -> Tensor:
    """`transpose`, under the name that suits its two-axis form."""
def swapdims(x: TensorLike, *axes: Any, name: Any = None, out: Any = ..., **named: Any) -> Tensor:
    """`transpose`, under the name that suits its two-axis form."""
def t(input: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The transpose of a matrix. A vector or a number stays as it is."""
def t_(input: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`t`, in place."""
def take(x: TensorLike, index: TensorLike, mode: str = 'raise', name: Any = None, *, out: Any = ...) -> Tensor:
    """The elements at row-major positions. The mode for one out of range is "raise", "wrap" or "clip"."""
def take_along_axis(arr: TensorLike, indices: TensorLike, axis: Int, broadcast: builtins.bool = True, name: Any = None, *, input: Any = ..., out: Any = ...) -> Tensor:
    """For each index, the element of `arr` at that index on one axis, and at the index's own place on the others."""
def take_along_dim(arr: TensorLike, indices: TensorLike, axis: Int, broadcast: builtins.bool = True, name: Any = None, *, out: Any = ...) -> Tensor:
    """For each index, the element of `arr` at that index on one axis, and at the index's own place on the others."""
def tan(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The tangent."""
def tan_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`tan`, in place."""
def tanh(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The hyperbolic tangent of x."""
def tanh_(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`tanh`, in place."""
def tensor_split(x: TensorLike, num_or_indices: Any, axis: Any = 0, name: Any = None, *, dim: Any = ..., dims: Any = ..., indices_or_sections: Any = ..., indices: Any = ..., sections: Any = ..., out: Any = ...) -> list[Tensor]:
    """Views of x between the indices, or copies of so many pieces, of which the first may be longer by one."""
def tensordot(x: TensorLike, y: TensorLike, axes: Any = 2, name: Any = None, *, out: Any = ...) -> Tensor:
    """The sum of products over x's last and y's first so many axes, over listed axes, or over a list for each.

    A list that is too short is completed from the other."""
def tile(x: TensorLike, repeat_times: Any, name: Any = None, *, dims: Any = ..., out: Any = ...) -> Tensor:
    """Copies of x side by side, so many along each of the last axes."""
def to_dlpack(x: TensorLike) -> Any:
    """A DLPack capsule, through which another library can share x's memory."""
def to_tensor(data: Any, dtype: Any = None, place: Any = None, stop_gradient: builtins.bool = True) -> Tensor:
    """A tensor with a copy of `data`. Python's floats get the default dtype. In a program, it is a constant."""
def tolist(x: TensorLike) -> Any:
    """The elements as nested lists of Python's numbers."""
def topk(x: TensorLike, k: Any, axis: Int | None = None, largest: builtins.bool = True, sorted: builtins.bool = True, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Any:
    """The k largest or smallest elements along an axis, by default the last, and their positions."""
def trace(x: TensorLike, offset: Int = 0, axis1: Int = 0, axis2: Int = 1, name: Any = None, *, out: Any = ...) -> Tensor:
    """The sum along a diagonal of the matrices that two axes span."""
def transpose(x: TensorLike, perm: Any = None, dim1: Int | str | None = None, *, dim0: Int | None = None, name: Any = None, dims: Any = ..., out: Any = ...) -> Tensor:
    """Axis i of the result is axis perm[i] of x. Given two axes instead, it swaps them."""
def transpose_(x: TensorLike, perm: Any = None, dim1: Int | str | None = None, *, dim0: Int | None = None, name: Any = None, dims: Any = ..., out: Any = ...) -> Tensor:
    """`transpose`, in place."""
def trapezoid(y: TensorLike, x: TensorLike | None = None, dx: Any = None, axis: Int = -1, name: Any = None, *, input: Any = ..., tensor: Any = ..., tensors: Any = ..., dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """The integral of y by the trapezoidal rule, for samples at x or `dx` apart."""
def tril(x: TensorLike, diagonal: Any = 0, name: Any = None, *, out: Any = ...) -> Tensor:
    """x with zeros above a diagonal. 0 is the main one, and those above it are positive."""
def tril_(x: TensorLike, diagonal: Any = 0, name: Any = None, *, out: Any = ...) -> Tensor:
    """`tril`, in place."""
def tril_indices(row: Int, col: Int | None = None, offset: Int = 0, dtype: Any = 'int64', name: Any = None, *, out: Any = ...) -> Tensor:
    """The rows and the columns of the elements that `tril` keeps, as two rows."""
def triu(x: TensorLike, diagonal: Any = 0, name: Any = None, *, out: Any = ...) -> Tensor:
    """x with zeros below a diagonal. 0 is the main one, and those above it are positive."""
def triu_(x: TensorLike, diagonal: Any = 0, name: Any = None, *, out: Any = ...) -> Tensor:
    """`triu`, in place."""
def triu_indices(row: Int, col: Int | None = None, offset: Int = 0, dtype: Any = 'int64', name: Any = None, *, out: Any = ...) -> Tensor:
    """The rows and the columns of the elements that `triu` keeps, as two rows."""
def true_divide(x: TensorLike, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x / y. Integers give float32."""
def trunc(input: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The input, rounded towards zero."""
def trunc_(input: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """`trunc`, in place."""
uint16: DType
uint32: DType
uint64: DType
uint8: DType
def unbind(input: TensorLike, axis: Int = 0, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> list[Tensor]:
    """Views of all the slices along an axis, which they lack."""
def unflatten(x: TensorLike, axis: Int, shape: Any, name: Any = None, *, sizes: Any = ..., out: Any = ...) -> Tensor:
    """Split one axis into several, of the given sizes."""
def unfold(x: TensorLike, axis: Int, size: Int, step: Int, name: Any = None, *, dimension: Any = ..., out: Any = ...) -> Tensor:
    """Copies of the windows of `size` elements that begin a `step` apart on an axis, along a new last axis."""
def uniform(shape: Any, dtype: Any = None, min: Float = 0.0, max: Float = 1.0, seed: Int = 0, *, name: Any = None, out: Any = ..., **placement: Any) -> Tensor:
    """Draws from [min, max). A seed other than 0 gives the same ones each time."""
def unique(x: TensorLike, return_index: builtins.bool = False, return_inverse: builtins.bool = False, return_counts: builtins.bool = False, axis: Int | None = None, dtype: Any = 'int64', sorted: builtins.bool = True, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Any:
    """The distinct elements, or slices along an axis. They come sorted, even if `sorted` would allow another order.

    On request it adds where each first occurs, which of them each of x's is, and how often each occurs."""
def unique_consecutive(x: TensorLike, return_inverse: builtins.bool = False, return_counts: builtins.bool = False, axis: Int | None = None, dtype: Any = 'int64', name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Any:
    """One of each run of equal elements, or slices. On request it adds the run of each, and each run's length."""
def unsqueeze(x: TensorLike, axis: Any, name: Any = None, *, out: Any = ...) -> Tensor:
    """Insert axes of size 1, one after the other."""
def unsqueeze_(x: TensorLike, axis: Any, name: Any = None, *, out: Any = ...) -> Tensor:
    """`unsqueeze`, in place."""
def unstack(x: TensorLike, axis: Int = 0, num: Int | None = None, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> list[Tensor]:
    """Copies of all the slices along an axis, which they lack. `num` gives their number if x's shape does not."""
def vander(x: TensorLike, n: Int | None = None, increasing: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
    """The powers of a vector as columns, from n - 1 down to 0, or upwards. It is square by default."""
def var(x: TensorLike, axis: Any = None, unbiased: builtins.bool | None = None, keepdim: builtins.bool = False, *, correction: Float = 1, name: Any = None, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
    """The variance, with the count lessened by `correction`, or by 1 or 0 as `unbiased` says."""
def vecdot(x: TensorLike, y: TensorLike, axis: Int = -1, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
    """The sum of conj(x) * y along an axis."""
def view(x: TensorLike, shape_or_dtype: Any, *sizes: Any, name: Any = None, size: Any = ..., dtype: Any = ..., out: Any = ...) -> Tensor:
    """x in another shape, or a copy of its bytes as another dtype, for which the last axis grows or shrinks."""
def view_as(x: TensorLike, other: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """x in the shape of another tensor."""
def view_as_complex(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The complex numbers whose two parts lie along the last axis."""
def view_as_real(x: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
    """The real and imaginary parts, along a new last axis."""
def vsplit(x: TensorLike, num_or_indices: Any, name: Any = None, *, out: Any = ...) -> list[Tensor]:
    """`tensor_split` along the first of at least two axes."""
def vstack(x: Sequence[TensorLike] | Tensor, name: Any = None, *, out: Any = ...) -> Tensor:
    """Join tensors along their first axis. A vector counts as a row."""
def where(condition: TensorLike, x: Any = None, y: Any = None, name: Any = None, *, input: Any = ..., tensor: Any = ..., tensors: Any = ..., other: Any = ..., out: Any = ...) -> Any:
    """x where the condition holds, and else y. Without them, the coordinates where it holds."""
def where_(condition: TensorLike, x: TensorLike, y: Any, name: Any = None, *, out: Any = ...) -> Tensor:
    """`where`, with the result written into x."""
def zeros(shape: Any, *more: Any, dtype: Any = None, name: Any = None, device: Any = ..., requires_grad: Any = ..., pin_memory: Any = ..., out: Any = ...) -> Tensor:
    """A tensor of zeros: `zeros([2, 3], "int32")` or `zeros(2, 3, dtype="int32")`."""
def zeros_like(x: TensorLike, dtype: Any = None, *, name: Any = None, device: Any = ..., requires_grad: Any = ..., pin_memory: Any = ..., out: Any = ...) -> Tensor:
    """Zeros in x's shape, and by default in its dtype."""
__version__: str

__all__ = ['ArgumentError', 'BFloat16Tensor', 'BoolTensor', 'ByteTensor', 'CPUPlace', 'CUDAPinnedPlace', 'CUDAPlace', 'CharTensor', 'CustomPlace', 'DTypeError', 'DataParallel', 'DeviceError', 'DoubleTensor', 'Error', 'FloatTensor', 'FormatError', 'Generator', 'GradientError', 'HalfTensor', 'IPUPlace', 'IRError', 'IntTensor', 'LazyGuard', 'LoDTensor', 'LongTensor', 'MissingFileError', 'MmapStorage', 'ModeError', 'Model', 'OutOfMemoryError', 'OutOfRangeError', 'ParamAttr', 'ParseError', 'ShapeError', 'ShortTensor', 'Size', 'Tensor', 'UnsupportedError', 'XPUPinnedPlace', 'XPUPlace', 'abs', 'abs_', 'acos', 'acos_', 'acosh', 'acosh_', 'adaptive_avg_pool1d', 'add', 'add_n', 'addmm', 'addmm_', 'alias_paddle', 'all', 'allclose', 'amax', 'amin', 'angle', 'any', 'arange', 'argmax', 'argmin', 'argsort', 'argwhere', 'as_complex', 'as_real', 'as_strided', 'as_tensor', 'asarray', 'asin', 'asin_', 'asinh', 'asinh_', 'assign', 'atan', 'atan2', 'atan_', 'atanh', 'atanh_', 'atleast_1d', 'atleast_2d', 'atleast_3d', 'autocast', 'baddbmm', 'baddbmm_', 'bartlett_window', 'batch', 'bernoulli', 'bernoulli_', 'bfloat16', 'bincount', 'binomial', 'bitwise_and', 'bitwise_and_', 'bitwise_invert', 'bitwise_invert_', 'bitwise_left_shift', 'bitwise_left_shift_', 'bitwise_not', 'bitwise_not_', 'bitwise_or', 'bitwise_or_', 'bitwise_right_shift', 'bitwise_right_shift_', 'bitwise_xor', 'bitwise_xor_', 'blackman_window', 'block_diag', 'bmm', 'bool', 'broadcast_shape', 'broadcast_shapes', 'broadcast_tensors', 'broadcast_to', 'bucketize', 'cartesian_prod', 'cast', 'cast_', 'cat', 'cauchy_', 'cdist', 'cdouble', 'ceil', 'cfloat', 'check_shape', 'cholesky', 'chunk', 'clamp', 'clip', 'clone', 'column_stack', 'combinations', 'complex', 'complex128', 'complex64', 'concat', 'concatenate', 'conj', 'conv1d', 'conv2d', 'conv3d', 'copysign', 'copysign_', 'cos', 'cos_', 'cosh', 'cosh_', 'count_nonzero', 'create_parameter', 'crop', 'cross', 'cummax', 'cummin', 'cumprod', 'cumprod_', 'cumsum', 'cumsum_', 'cumulative_trapezoid', 'deg2rad', 'diag', 'diag_embed', 'diagflat', 'diagonal', 'diagonal_scatter', 'diff', 'digamma', 'digamma_', 'disable_compat', 'disable_signal_handler', 'disable_static', 'dist', 'div', 'div_', 'divide', 'divide_', 'dot', 'double', 'dsplit', 'dstack', 'dtype', 'e', 'eigvalsh', 'einsum', 'empty', 'empty_like', 'enable_compat', 'enable_grad', 'enable_static', 'eq', 'equal', 'equal_', 'equal_all', 'erf', 'erf_', 'erfinv', 'exp', 'expand', 'expand_as', 'expm1', 'expm1_', 'eye', 'finfo', 'flatten', 'flatten_', 'flip', 'float', 'float16', 'float32', 'float64', 'float8_e4m3fn', 'float8_e5m2', 'floor', 'floor_divide', 'floor_divide_', 'floor_mod', 'floor_mod_', 'flops', 'fmax', 'fmin', 'frac', 'frac_', 'frexp', 'from_dlpack', 'from_numpy', 'full', 'full_like', 'gammainc', 'gammainc_', 'gammaincc', 'gammaincc_', 'gammaln', 'gammaln_', 'gather', 'gather_nd', 'gcd', 'gcd_', 'ge', 'geometric_', 'ger', 'get_autocast_cpu_dtype', 'get_autocast_dtype', 'get_autocast_gpu_dtype', 'get_cuda_rng_state', 'get_cudnn_version', 'get_default_dtype', 'get_device', 'get_flags', 'get_rng_state', 'grad', 'greater', 'greater_equal', 'greater_equal_', 'greater_than', 'greater_than_', 'group_norm', 'gt', 'half', 'hamming_window', 'hann_window', 'heaviside', 'histogram', 'histogram_bin_edges', 'histogramdd', 'hsplit', 'hstack', 'hypot', 'hypot_', 'i0', 'i0_', 'i0e', 'i1', 'i1e', 'iinfo', 'imag', 'in_dynamic_mode', 'in_dynamic_or_new_ir_mode', 'in_dynamic_or_pir_mode', 'in_new_ir_mode', 'in_pir_mode', 'increment', 'index_add', 'index_add_', 'index_fill', 'index_fill_', 'index_put', 'index_put_', 'index_sample', 'index_select', 'inf', 'inner', 'int', 'int16', 'int32', 'int64', 'int8', 'inverse', 'is_autocast_enabled', 'is_compiled_with_cinn', 'is_compiled_with_cuda', 'is_compiled_with_custom_device', 'is_compiled_with_distribute', 'is_compiled_with_ipu', 'is_compiled_with_rocm', 'is_compiled_with_xpu', 'is_complex', 'is_empty', 'is_floating_point', 'is_grad_enabled', 'is_integer', 'is_tensor', 'isclose', 'isfinite', 'isin', 'isinf', 'isnan', 'isneginf', 'isposinf', 'isreal', 'kaiser_window', 'kron', 'kthvalue', 'layer_norm', 'lcm', 'lcm_', 'ldexp', 'ldexp_', 'le', 'lerp', 'less', 'less_', 'less_equal', 'less_equal_', 'less_than', 'less_than_', 'lgamma', 'lgamma_', 'linspace', 'load', 'load_ipython_extension', 'load_model', 'log', 'log10', 'log10_', 'log1p', 'log1p_', 'log2', 'log2_', 'log_', 'log_normal', 'log_normal_', 'logaddexp', 'logcumsumexp', 'logical_and', 'logical_and_', 'logical_not', 'logical_not_', 'logical_or', 'logical_or_', 'logical_xor', 'logical_xor_', 'logit', 'logit_', 'logspace', 'logsumexp', 'long', 'lt', 'manual_seed', 'masked_fill', 'masked_fill_', 'masked_scatter', 'masked_scatter_', 'masked_select', 'matmul', 'matrix_transpose', 'max', 'maximum', 'mean', 'median', 'meshgrid', 'min', 'minimum', 'mm', 'mod', 'mod_', 'mode', 'moveaxis', 'msort', 'mul', 'multigammaln', 'multigammaln_', 'multinomial', 'multiplex', 'multiply', 'multiply_', 'mv', 'nan', 'nan_to_num', 'nan_to_num_', 'nanmean', 'nanmedian', 'nanquantile', 'nansum', 'narrow', 'ne', 'neg', 'neg_', 'negative', 'newaxis', 'nextafter', 'no_grad', 'nonzero', 'norm', 'normal', 'normal_', 'not_equal', 'not_equal_', 'numel', 'ones', 'ones_like', 'outer', 'pdist', 'permute', 'pi', 'poisson', 'polar', 'polygamma', 'polygamma_', 'positive', 'pow', 'pow_', 'prod', 'profile', 'pstring', 'put_along_axis', 'quantile', 'rad2deg', 'rand', 'rand_like', 'randint', 'randint_like', 'randn', 'randn_like', 'randperm', 'range', 'rank', 'ravel', 'raw', 'real', 'reciprocal', 'reduce_as', 'remainder', 'remainder_', 'renorm', 'renorm_', 'repeat_interleave', 'reshape', 'reshape_', 'reverse', 'roll', 'rot90', 'round', 'row_stack', 'rsqrt', 'save', 'scale', 'scatter', 'scatter_', 'scatter_add', 'scatter_add_', 'scatter_nd', 'scatter_nd_add', 'scatter_reduce', 'searchsorted', 'seed', 'select_scatter', 'set_cuda_rng_state', 'set_default_dtype', 'set_device', 'set_flags', 'set_grad_enabled', 'set_printoptions', 'set_rng_state', 'sgn', 'shape', 'shard_index', 'short', 'show', 'show_mode', 'sigmoid', 'sign', 'signbit', 'sin', 'sin_', 'sinc', 'sinc_', 'sinh', 'sinh_', 'slice', 'slice_scatter', 'softmax', 'sort', 'split', 'sqrt', 'square', 'square_', 'squeeze', 'squeeze_', 'stack', 'standard_gamma', 'standard_normal', 'stanh', 'std', 'strided_slice', 'sub', 'sub_', 'subtract', 'subtract_', 'sum', 'summary', 'swapaxes', 'swapdims', 't', 't_', 'take', 'take_along_axis', 'take_along_dim', 'tan', 'tan_', 'tanh', 'tanh_', 'tensor_split', 'tensordot', 'tile', 'to_dlpack', 'to_tensor', 'tolist', 'topk', 'trace', 'transpose', 'transpose_', 'trapezoid', 'tril', 'tril_', 'tril_indices', 'triu', 'triu_', 'triu_indices', 'true_divide', 'trunc', 'trunc_', 'uint16', 'uint32', 'uint64', 'uint8', 'unbind', 'unflatten', 'unfold', 'uniform', 'unique', 'unique_consecutive', 'unsqueeze', 'unsqueeze_', 'unstack', 'vander', 'var', 'vecdot', 'view', 'view_as', 'view_as_complex', 'view_as_real', 'vsplit', 'vstack', 'where', 'where_', 'zeros', 'zeros_like']
