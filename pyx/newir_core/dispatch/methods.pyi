# `make docs` writes this file, with tests/stubs.py.
# ruff: noqa
# fmt: off
import builtins
from collections.abc import Sequence
from typing import Any, Final

from numpy.typing import NDArray

from newir_core.dispatch.arguments import Float, Int, TensorLike
from newir_core.dispatch.tensor import Tensor
from newir_core.ir.types import DType

class Methods:
    T: Tensor
    def __dlpack__(self, *, stream: Int | None = None, max_version: Any = None, dl_device: Any = None, copy: builtins.bool | None = None) -> Any:
        """A capsule over x's memory. On a GPU it waits for the work that is queued, so any stream may read it."""
    def __dlpack_device__(self) -> tuple[builtins.int, builtins.int]:
        """DLPack's code for the kind of device, and its index."""
    def abs(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The magnitude of x."""
    def abs_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`abs`, in place."""
    def acos(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The inverse of the cosine."""
    def acos_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`acos`, in place."""
    def acosh(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The inverse of the hyperbolic cosine."""
    def acosh_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`acosh`, in place."""
    def add(self, y: Any, *, alpha: Any = 1, name: Any = None, out: Any = ...) -> Tensor:
        """x + alpha * y."""
    def add_(self, y: Any, *, alpha: Any = 1, name: Any = None, out: Any = ...) -> Tensor:
        """`add`, in place."""
    def add_n(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The sum of tensors of one shape."""
    def addmm(self, x: TensorLike, y: TensorLike, beta: Float = 1.0, alpha: Float = 1.0, name: Any = None, *, mat1: Any = ..., mat2: Any = ..., out: Any = ...) -> Tensor:
        """beta * input + alpha * x @ y, for matrices x and y."""
    def addmm_(self, x: TensorLike, y: TensorLike, beta: Float = 1.0, alpha: Float = 1.0, name: Any = None, *, mat1: Any = ..., mat2: Any = ..., out: Any = ...) -> Tensor:
        """`addmm`, in place."""
    def all(self, axis: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
        """Whether no element is 0."""
    def allclose(self, y: TensorLike, rtol: Float = 1e-05, atol: Float = 1e-08, equal_nan: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
        """Whether `isclose` holds everywhere."""
    def amax(self, axis: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
        """The same as `max`."""
    def amin(self, axis: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
        """The same as `min`."""
    def angle(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The angle from the positive real axis, in radians."""
    def any(self, axis: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
        """Whether there is an element other than 0."""
    def apply(self, func: Any) -> Tensor:
        """`func(x)`, for a tensor that needs no gradient."""
    def apply_(self, func: Any) -> Tensor:
        """`apply`, in place."""
    def argmax(self, axis: Any = None, keepdim: builtins.bool = False, dtype: Any = 'int64', name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
        """The position of the first largest element along an axis, or among all."""
    def argmin(self, axis: Any = None, keepdim: builtins.bool = False, dtype: Any = 'int64', name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
        """The position of the first smallest element along an axis, or among all."""
    def argsort(self, axis: Int = -1, descending: builtins.bool = False, stable: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
        """The positions that put the elements in order. Equal ones keep their order, even without `stable`."""
    def argwhere(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The coordinates of the elements that are not 0, one to a row."""
    def as_complex(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The complex numbers whose two parts lie along the last axis."""
    def as_real(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The real and imaginary parts, along a new last axis."""
    def as_strided(self, shape: Any, stride: Any, offset: Int = 0, name: Any = None, *, out: Any = ...) -> Tensor:
        """A copy of the elements that strides reach in x's row-major order. They count elements, but `offset` bytes."""
    def asin(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The inverse of the sine."""
    def asin_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`asin`, in place."""
    def asinh(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The inverse of the hyperbolic sine."""
    def asinh_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`asinh`, in place."""
    def astype(self, dtype: Any) -> Tensor:
        """x in another dtype, or x itself if it has that one."""
    def atan(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The inverse of the tangent."""
    def atan2(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """The angle of the point with the ordinate x and the abscissa y. Integers give float64."""
    def atan_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`atan`, in place."""
    def atanh(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The inverse of the hyperbolic tangent."""
    def atanh_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`atanh`, in place."""
    def atleast_1d(self, *inputs: Any, name: Any = None, out: Any = ...) -> Any:
        """Each input with at least one axis. Several give a list."""
    def atleast_2d(self, *inputs: Any, name: Any = None, out: Any = ...) -> Any:
        """Each input with at least two axes: a vector becomes a row. Several give a list."""
    def atleast_3d(self, *inputs: Any, name: Any = None, out: Any = ...) -> Any:
        """Each input with at least three axes: [n] becomes [1, n, 1], and [m, n] becomes [m, n, 1]. Several give a list."""
    def backward(self, grad_tensor: TensorLike | None = None, retain_graph: builtins.bool = False, *, dump_backward_graph_path: str | None = None) -> None:
        """Add x's gradient to the `grad` of every leaf that it depends on."""
    def baddbmm(self, x: TensorLike, y: TensorLike, beta: Float = 1.0, alpha: Float = 1.0, name: Any = None, *, batch1: Any = ..., batch2: Any = ..., out: Any = ...) -> Tensor:
        """beta * input + alpha * x @ y, for batches of matrices x and y."""
    def baddbmm_(self, x: TensorLike, y: TensorLike, beta: Float = 1.0, alpha: Float = 1.0, name: Any = None, *, batch1: Any = ..., batch2: Any = ..., out: Any = ...) -> Tensor:
        """`baddbmm`, in place."""
    def bernoulli_(self, p: Any = 0.5, name: Any = None, *, out: Any = ...) -> Tensor:
        """Fill x with 1 with the probability p, and else 0. Beyond [0, 1], p counts as 0 or 1."""
    def bfloat16(self) -> Tensor:
        """x as bfloat16."""
    def bincount(self, weights: TensorLike | None = None, minlength: Any = 0, name: Any = None, *, out: Any = ...) -> Tensor:
        """How often 0, 1, 2 and so on occur in x, or the sums of their weights."""
    def bitwise_and(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x & y."""
    def bitwise_and_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`bitwise_and`, in place."""
    def bitwise_invert(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """~x."""
    def bitwise_invert_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`bitwise_not`, in place."""
    def bitwise_left_shift(self, y: TensorLike, is_arithmetic: builtins.bool = True, name: Any = None, *, out: Any = ...) -> Tensor:
        """x << y. To the left, an arithmetic shift is the same as a logical one."""
    def bitwise_left_shift_(self, y: TensorLike, is_arithmetic: builtins.bool = True, name: Any = None, *, out: Any = ...) -> Tensor:
        """`bitwise_left_shift`, in place."""
    def bitwise_not(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """~x."""
    def bitwise_not_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`bitwise_not`, in place."""
    def bitwise_or(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x | y."""
    def bitwise_or_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`bitwise_or`, in place."""
    def bitwise_right_shift(self, y: TensorLike, is_arithmetic: builtins.bool = True, name: Any = None, *, out: Any = ...) -> Tensor:
        """x >> y. An arithmetic shift brings in copies of the sign bit, and a logical one zeros."""
    def bitwise_right_shift_(self, y: TensorLike, is_arithmetic: builtins.bool = True, name: Any = None, *, out: Any = ...) -> Tensor:
        """`bitwise_right_shift`, in place."""
    def bitwise_xor(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x ^ y."""
    def bitwise_xor_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`bitwise_xor`, in place."""
    def block_diag(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """A matrix with these along its diagonal, and zeros elsewhere. A vector counts as a row."""
    def bmm(self, y: TensorLike, name: Any = None, *, mat2: Any = ..., out: Any = ...) -> Tensor:
        """The products of two equally long batches of matrices."""
    def bool(self) -> Tensor:
        """x as bool."""
    def broadcast_shape(self, y_shape: Any, name: Any = None, *, out: Any = ...) -> list[builtins.int]:
        """The shape that two broadcast to."""
    def broadcast_tensors(self, name: Any = None, *, out: Any = ...) -> list[Tensor]:
        """Copies of the tensors, broadcast to one shape."""
    def broadcast_to(self, shape: Any, *sizes: Any, name: Any = None, out: Any = ...) -> Tensor:
        """A copy of x, broadcast to a shape in which -1 keeps x's size."""
    def bucketize(self, sorted_sequence: TensorLike, out_int32: builtins.bool = False, right: builtins.bool = False, name: Any = None, *, boundaries: Any = ..., out: Any = ...) -> Tensor:
        """For each element, the number of its bucket between the sorted boundaries."""
    def byte(self) -> Tensor:
        """x as uint8."""
    def cast(self, dtype: Any, name: Any = None, *, out: Any = ...) -> Tensor:
        """x as another dtype. Fractions are cut off, and a float8 stops at its largest number."""
    def cast_(self, dtype: Any, name: Any = None, *, out: Any = ...) -> Tensor:
        """`cast`, in place."""
    def cauchy_(self, loc: Any = 0, scale: Any = 1, name: Any = None, *, out: Any = ...) -> Tensor:
        """Fill x with draws from a Cauchy distribution."""
    def cdist(self, y: TensorLike, p: Float = 2.0, compute_mode: str = 'use_mm_for_euclid_dist_if_necessary', name: Any = None, *, x1: Any = ..., x2: Any = ..., out: Any = ...) -> Tensor:
        """The p-norm distance from each row of x to each row of y. The mode says when a matrix product may find it."""
    def cdouble(self) -> Tensor:
        """x as complex128."""
    def ceil(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """x, rounded up."""
    def ceil_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`ceil`, in place."""
    def cfloat(self) -> Tensor:
        """x as complex64."""
    def char(self) -> Tensor:
        """x as int8."""
    def cholesky(self, upper: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
        """The lower triangular L with x = L @ L.H, or with `upper` its adjoint. Only that triangle of x is read."""
    def cholesky_inverse(self, upper: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
        """The inverse of the matrix whose Cholesky factor is x."""
    def cholesky_solve(self, y: TensorLike, upper: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
        """The z with A @ z = x, where y is the Cholesky factor of A."""
    def chunk(self, chunks: Int, axis: Any = 0, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> list[Tensor]:
        """Cut x into so many equal pieces."""
    def clamp(self, min: Any = None, max: Any = None, name: Any = None, *, out: Any = ...) -> Tensor:
        """x, limited to [min, max]. Integers become float32 if a bound is a float."""
    def clamp_(self, min: Any = None, max: Any = None, name: Any = None, *, out: Any = ...) -> Tensor:
        """`clip`, in place."""
    def clear_grad(self, set_to_zero: builtins.bool = True) -> None:
        """The same as `clear_gradient`."""
    def clear_gradient(self, set_to_zero: builtins.bool = True) -> None:
        """Make the gradient zero, if there is one, or forget it."""
    def clip(self, min: Any = None, max: Any = None, name: Any = None, *, out: Any = ...) -> Tensor:
        """x, limited to [min, max]. Integers become float32 if a bound is a float."""
    def clip_(self, min: Any = None, max: Any = None, name: Any = None, *, out: Any = ...) -> Tensor:
        """`clip`, in place."""
    def clone(self) -> Tensor:
        """A copy of x, through which gradients pass."""
    def combinations(self, r: Int = 2, with_replacement: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
        """Every way to take r elements of a vector in their order, one to a row."""
    def complex128(self) -> Tensor:
        """x as complex128."""
    def complex64(self) -> Tensor:
        """x as complex64."""
    def concat(self, axis: Any = 0, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
        """Join tensors along an axis that they have."""
    def cond(self, p: Float | str | None = None, name: Any = None, *, out: Any = ...) -> Tensor:
        """The condition number of each matrix: its norm times that of its inverse. The default norm is the 2-norm."""
    def conj(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The complex conjugate."""
    def contiguous(self) -> Tensor:
        """x itself if it is contiguous, and else a copy."""
    def copy_(self, src: TensorLike, blocking: builtins.bool = True) -> Tensor:
        """Overwrite x with `src`, which is broadcast and converted."""
    def copysign(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """The magnitude of x with the sign of y."""
    def copysign_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`copysign`, in place."""
    def corrcoef(self, rowvar: builtins.bool = True, name: Any = None, *, out: Any = ...) -> Tensor:
        """Pearson's correlations of x's rows, or else its columns."""
    def cos(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The cosine."""
    def cos_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`cos`, in place."""
    def cosh(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The hyperbolic cosine."""
    def cosh_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`cosh`, in place."""
    def count_nonzero(self, axis: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
        """How many elements are not 0."""
    def cov(self, rowvar: builtins.bool = True, ddof: builtins.bool = True, fweights: TensorLike | None = None, aweights: TensorLike | None = None, name: Any = None, *, out: Any = ...) -> Tensor:
        """The covariances of x's rows, or else its columns. Observations may have counts, `fweights`, and weights."""
    def cpu(self) -> Tensor:
        """x on the CPU."""
    def cross(self, y: TensorLike, axis: Int | None = 9, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
        """The cross products of the vectors along an axis of size 3. The default, 9, means the first such axis."""
    def cuda(self, device_id: Int | None = None, blocking: builtins.bool = True) -> Tensor:
        """x on a GPU. The copy is queued there, and comes before all later work whatever `blocking` says."""
    def cummax(self, axis: Int | None = None, dtype: Any = 'int64', name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Any:
        """The largest element so far along an axis, or among all, and the last position that held it."""
    def cummin(self, axis: Int | None = None, dtype: Any = 'int64', name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Any:
        """The smallest element so far along an axis, or among all, and the last position that held it."""
    def cumprod(self, dim: Int | None = None, dtype: Any = None, name: Any = None, *, axis: Any = ..., out: Any = ...) -> Tensor:
        """The running product along an axis, or over all elements."""
    def cumprod_(self, dim: Int | None = None, dtype: Any = None, name: Any = None, *, axis: Any = ..., out: Any = ...) -> Tensor:
        """`cumprod`, in place."""
    def cumsum(self, axis: Int | None = None, dtype: Any = None, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
        """The running sum along an axis, or over all elements. Without a dtype, integers are summed as int64."""
    def cumsum_(self, axis: Int | None = None, dtype: Any = None, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
        """`cumsum`, in place."""
    def cumulative_trapezoid(self, x: TensorLike | None = None, dx: Any = None, axis: Int = -1, name: Any = None, *, input: Any = ..., tensor: Any = ..., tensors: Any = ..., dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
        """`trapezoid`, up to each sample after the first."""
    data: Tensor
    def data_ptr(self) -> builtins.int:
        """The address of the first element. It stays valid, so from now on every write to x is a copy into it."""
    def deg2rad(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """Degrees as radians."""
    def detach(self) -> Tensor:
        """A tensor that shares x's elements, and through which no gradient passes."""
    def detach_(self) -> Tensor:
        """Cut x off from the ops that made it."""
    device: Any
    def diag(self, offset: Int = 0, padding_value: Float = 0, name: Any = None, *, diagonal: Any = ..., out: Any = ...) -> Tensor:
        """A diagonal of a matrix, or a matrix with a vector on that diagonal and `padding_value` elsewhere."""
    def diag_embed(self, offset: Int = 0, dim1: Int = -2, dim2: Int = -1, name: Any = None, *, out: Any = ...) -> Tensor:
        """Square matrices, on two new axes, with the last axis of the input on a diagonal and zeros elsewhere."""
    def diagflat(self, offset: Int = 0, name: Any = None, *, out: Any = ...) -> Tensor:
        """A matrix with all of x's elements on a diagonal, and zeros elsewhere."""
    def diagonal(self, offset: Int = 0, axis1: Int = 0, axis2: Int = 1, name: Any = None, *, dim1: Any = ..., dim2: Any = ..., out: Any = ...) -> Tensor:
        """A diagonal of the matrices that two axes span, as the last axis. It is a view if `flatten` of the two is."""
    def diagonal_scatter(self, y: TensorLike, offset: Int = 0, axis1: Int = 0, axis2: Int = 1, name: Any = None, *, out: Any = ...) -> Tensor:
        """x with y on a diagonal of the matrices that two axes span."""
    def diff(self, n: Int = 1, axis: Int = -1, prepend: TensorLike | None = None, append: TensorLike | None = None, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
        """The differences of neighbours along an axis, taken n times, after `prepend` and `append` are joined to x."""
    def digamma(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The derivative of `lgamma`."""
    def digamma_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`digamma`, in place."""
    def dim(self) -> builtins.int:
        """The number of dimensions."""
    def dist(self, y: TensorLike, p: Float = 2, name: Any = None, *, out: Any = ...) -> Tensor:
        """The p-norm of x - y."""
    def div(self, y: Any, *, rounding_mode: str | None = None, name: Any = None, out: Any = ...) -> Tensor:
        """x / y, which for integers is float32 unless it is rounded by "trunc" or "floor"."""
    def div_(self, y: Any, *, rounding_mode: str | None = None, name: Any = None, out: Any = ...) -> Tensor:
        """`divide`, in place."""
    def divide(self, y: Any, *, rounding_mode: str | None = None, name: Any = None, out: Any = ...) -> Tensor:
        """x / y, which for integers is float32 unless it is rounded by "trunc" or "floor"."""
    def divide_(self, y: Any, *, rounding_mode: str | None = None, name: Any = None, out: Any = ...) -> Tensor:
        """`divide`, in place."""
    def dot(self, y: TensorLike, name: Any = None, *, tensor: Any = ..., out: Any = ...) -> Tensor:
        """The dot product of two vectors, or of each pair of rows of two matrices."""
    def double(self) -> Tensor:
        """x as float64."""
    def dsplit(self, num_or_indices: Any, name: Any = None, *, out: Any = ...) -> list[Tensor]:
        """`tensor_split` along the third axis."""
    def eig(self, name: Any = None, *, out: Any = ...) -> tuple[Tensor, Tensor]:
        """The complex eigenvalues of square matrices, and the eigenvectors as columns of length 1."""
    def eigvals(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The complex eigenvalues of square matrices."""
    def eigvalsh(self, UPLO: str = 'L', name: Any = None, *, out: Any = ...) -> Tensor:
        """The rising eigenvalues of Hermitian matrices, of which it reads the triangle "L" or "U"."""
    def element_size(self) -> builtins.int:
        """The bytes that one element takes."""
    def eq(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x == y."""
    def equal(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x == y."""
    def equal_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`equal`, in place."""
    def equal_all(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """Whether x and y have one shape and the same elements."""
    def erf(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The error function of x."""
    def erf_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`erf`, in place."""
    def erfinv(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The inverse of the error function."""
    def erfinv_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`erfinv`, in place."""
    def exp(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """e to the power of x."""
    def exp_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`exp`, in place."""
    def expand(self, shape: Any, *sizes: Any, name: Any = None, out: Any = ...) -> Tensor:
        """A copy of x, broadcast to a shape in which -1 keeps x's size."""
    def expand_as(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """A copy of x, broadcast to y's shape."""
    def expm1(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """exp(x) - 1, accurate near 0."""
    def expm1_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`expm1`, in place."""
    def exponential_(self, lam: Float = 1.0, name: Any = None, *, lambd: Any = ..., out: Any = ...) -> Tensor:
        """Fill x with draws from the exponential distribution with the rate `lam`."""
    def fill_(self, value: Any, name: Any = None, *, out: Any = ...) -> Tensor:
        """Set every element to one value, in place."""
    def fill_diagonal_(self, value: Float, offset: Int = 0, wrap: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
        """Set a diagonal to one value, in place. With `wrap`, it starts again below each square of a tall matrix."""
    def fill_diagonal_tensor(self, y: TensorLike, offset: Int = 0, dim1: Int = 0, dim2: Int = 1, name: Any = None, *, out: Any = ...) -> Tensor:
        """`diagonal_scatter`, under its older name."""
    def fill_diagonal_tensor_(self, y: TensorLike, offset: Int = 0, dim1: Int = 0, dim2: Int = 1, name: Any = None, *, out: Any = ...) -> Tensor:
        """`fill_diagonal_tensor`, in place."""
    def flatten(self, start_axis: Int = 0, stop_axis: Int = -1, name: Any = None, *, start_dim: Any = ..., end_dim: Any = ..., out: Any = ...) -> Tensor:
        """Merge the axes from `start_axis` to `stop_axis`, both included."""
    def flatten_(self, start_axis: Int = 0, stop_axis: Int = -1, name: Any = None, *, start_dim: Any = ..., end_dim: Any = ..., out: Any = ...) -> Tensor:
        """`flatten`, in place."""
    def flip(self, axis: Any, name: Any = None, *, out: Any = ...) -> Tensor:
        """A copy of x with the order reversed along some axes."""
    def float(self) -> Tensor:
        """x as float32."""
    def float16(self) -> Tensor:
        """x as float16."""
    def float32(self) -> Tensor:
        """x as float32."""
    def float64(self) -> Tensor:
        """x as float64."""
    def floor(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """x, rounded down."""
    def floor_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`floor`, in place."""
    def floor_divide(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x // y, as Python has it."""
    def floor_divide_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`floor_divide`, in place."""
    def floor_mod(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x % y, with the sign of y. For complex numbers, it is what the nearest whole quotient leaves."""
    def floor_mod_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`remainder`, in place."""
    def fmax(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """The larger of x and y, or the one that is not NaN."""
    def fmin(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """The smaller of x and y, or the one that is not NaN."""
    def frac(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """What `trunc` cuts off."""
    def frac_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`frac`, in place."""
    def frexp(self, name: Any = None, *, out: Any = ...) -> tuple[Tensor, Tensor]:
        """A mantissa with a magnitude in [0.5, 1), and an exponent, such that x = mantissa * 2 ** exponent."""
    def gammainc(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """The regularised lower incomplete gamma function, with the shape x, up to y."""
    def gammainc_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`gammainc`, in place."""
    def gammaincc(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """The regularised upper incomplete gamma function, with the shape x, from y on."""
    def gammaincc_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`gammaincc`, in place."""
    def gammaln(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The logarithm of the magnitude of the gamma function."""
    def gammaln_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`gammaln`, in place."""
    def gather(self, *args: Any, name: Any = None, out: Any = ..., **named: Any) -> Tensor:
        """`gather(x, index, axis=0)` takes slices along an axis. `gather(x, dim, index)` is `take_along_axis`."""
    def gather_nd(self, index: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """The elements or slices of x whose leading coordinates the last axis of `index` holds."""
    def gcd(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """The greatest common divisor."""
    def gcd_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`gcd`, in place."""
    def ge(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x >= y."""
    def geometric_(self, probs: Any, name: Any = None, *, out: Any = ...) -> Tensor:
        """Fill x with waiting times for a success of this probability. As in Paddle, they are not rounded up."""
    def ger(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """The matrix of each element of x times each element of y."""
    def get_device(self) -> builtins.int:
        """The index of x's GPU, or -1 on the CPU."""
    def get_strides(self) -> list[builtins.int]:
        """For each axis, how many elements apart in memory its neighbours are. A convolution's result is channels-last."""
    grad: Any
    grad_fn: Any
    def gradient(self) -> Any:
        """The gradient as a NumPy array, or None."""
    def greater(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x > y."""
    def greater_equal(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x >= y."""
    def greater_equal_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`greater_equal`, in place."""
    def greater_than(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x > y."""
    def greater_than_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`greater_than`, in place."""
    def gt(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x > y."""
    def half(self) -> Tensor:
        """x as float16."""
    def heaviside(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """1 where x is positive, y where x is 0, and else 0."""
    def histogram(self, bins: Int = 100, min: Float = 0.0, max: Float = 0.0, weight: TensorLike | None = None, density: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
        """How many elements, or how much weight, each of equal bins holds. If `min` equals `max`, they span the data."""
    def histogram_bin_edges(self, bins: Int = 100, min: Float = 0.0, max: Float = 0.0, name: Any = None, *, out: Any = ...) -> Tensor:
        """The edges of equal bins from `min` to `max`. If both are 0, the bins span the data."""
    def histogramdd(self, bins: Any = 10, ranges: Any = None, density: builtins.bool = False, weights: TensorLike | None = None, name: Any = None, *, out: Any = ...) -> tuple[Tensor, list[Tensor]]:
        """A histogram of the points along x's last axis, and its edges.

        `bins` is a count, or for each coordinate a count or a tensor of edges. `ranges` lists each one's two bounds."""
    def householder_product(self, tau: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """The first columns of Q, the product of the Householder reflections below x's diagonal with the scales tau."""
    def hsplit(self, num_or_indices: Any, name: Any = None, *, out: Any = ...) -> list[Tensor]:
        """`tensor_split` along a vector, or else along the second axis."""
    def hypot(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """sqrt(x * x + y * y), without overflow."""
    def hypot_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`hypot`, in place."""
    def i0(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The modified Bessel function of the first kind and order 0."""
    def i0_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`i0`, in place."""
    def i0e(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """i0(x) * exp(-|x|)."""
    def i1(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The modified Bessel function of the first kind and order 1."""
    def i1e(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """i1(x) * exp(-|x|)."""
    def imag(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The imaginary part."""
    def increment(self, value: Float = 1.0, name: Any = None, *, out: Any = ...) -> Tensor:
        """Add a number to a tensor of one element, in place."""
    def index_add(self, index: Any, axis: Any, value: TensorLike, alpha: Float = 1, name: Any = None, *, source: Any = ..., out: Any = ...) -> Tensor:
        """x with alpha times the slices of `value` added at a list of indices. The axis may also come before them."""
    def index_add_(self, index: Any, axis: Any, value: TensorLike, alpha: Float = 1, name: Any = None, *, source: Any = ..., out: Any = ...) -> Tensor:
        """`index_add`, in place."""
    def index_fill(self, index: TensorLike, axis: Int, value: Any, name: Any = None, *, out: Any = ...) -> Tensor:
        """x with one value in the slices at a list of indices."""
    def index_fill_(self, index: TensorLike, axis: Int, value: Any, name: Any = None, *, out: Any = ...) -> Tensor:
        """`index_fill`, in place."""
    def index_put(self, indices: Sequence[TensorLike] | Tensor, value: Any, accumulate: builtins.bool = False, name: Any = None, *, values: Any = ..., out: Any = ...) -> Tensor:
        """x after x[indices] = value, for integers or masks on the leading axes. `accumulate` adds the values."""
    def index_put_(self, indices: Sequence[TensorLike] | Tensor, value: Any, accumulate: builtins.bool = False, name: Any = None, *, values: Any = ..., out: Any = ...) -> Tensor:
        """`index_put`, in place."""
    def index_sample(self, index: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """From each row of a matrix, the elements that the same row of `index` names."""
    def index_select(self, index: Any, axis: Any = 0, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
        """The slices at a list of indices along an axis. The axis may also come before the indices."""
    def initialize(self) -> None:
        """Give its first values to a parameter that was made inside a `LazyGuard`."""
    def inner(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """The dot product of each vector along x's last axis with each along y's."""
    inplace_version: Any
    def int(self) -> Tensor:
        """x as int32."""
    def int16(self) -> Tensor:
        """x as int16."""
    def int32(self) -> Tensor:
        """x as int32."""
    def int64(self) -> Tensor:
        """x as int64."""
    def int8(self) -> Tensor:
        """x as int8."""
    def inv(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The inverse of each square matrix."""
    def inverse(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The inverse of each square matrix."""
    def is_complex(self, name: Any = None, *, out: Any = ...) -> builtins.bool:
        """Whether x holds complex numbers."""
    def is_contiguous(self) -> builtins.bool:
        """False for a view whose elements are not in row-major order, or have gaps between them."""
    is_cpu: Any
    is_cuda: Any
    def is_dense(self) -> builtins.bool:
        """True: every tensor is dense, and whole in its process."""
    def is_dist(self) -> builtins.bool:
        """False: every tensor is dense, and whole in its process."""
    def is_empty(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """Whether x has no elements, as a tensor."""
    def is_floating_point(self, name: Any = None, *, out: Any = ...) -> builtins.bool:
        """Whether x holds real floating-point numbers."""
    def is_integer(self, name: Any = None, *, out: Any = ...) -> builtins.bool:
        """Whether x holds integers, which bools are not."""
    is_leaf: builtins.bool
    def is_same_shape(self, y: TensorLike) -> builtins.bool:
        """Whether the two have one shape."""
    def is_selected_rows(self) -> builtins.bool:
        """False: every tensor is dense, and whole in its process."""
    def is_sparse(self) -> builtins.bool:
        """False: every tensor is dense, and whole in its process."""
    def is_sparse_coo(self) -> builtins.bool:
        """False: every tensor is dense, and whole in its process."""
    def is_sparse_csr(self) -> builtins.bool:
        """False: every tensor is dense, and whole in its process."""
    def is_tensor(self) -> builtins.bool:
        """True: every tensor is dense, and whole in its process."""
    def isclose(self, y: TensorLike, rtol: Float = 1e-05, atol: Float = 1e-08, equal_nan: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
        """Whether |x - y| <= atol + rtol * |y|, element by element."""
    def isfinite(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """Whether x is neither infinite nor NaN."""
    def isin(self, test_x: TensorLike, assume_unique: builtins.bool = False, invert: builtins.bool = False, name: Any = None, *, elements: Any = ..., test_elements: Any = ..., out: Any = ...) -> Tensor:
        """Whether each element of x is among those of `test_x`. `assume_unique` is only a hint."""
    def isinf(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """Whether x, or a part of it, is infinite."""
    def isnan(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """Whether x, or a part of it, is NaN."""
    def isneginf(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """Whether x is negative infinity."""
    def isposinf(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """Whether x is positive infinity."""
    def isreal(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """Whether the imaginary part is 0."""
    def item(self, *index: Int) -> Any:
        """One element as a Python number: the only one, or that at a flat position or at an index for each axis."""
    itemsize: Any
    def kron(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """The Kronecker product: a copy of y for each element of x, scaled by it."""
    def kthvalue(self, k: Int, axis: Int | None = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Any:
        """The k-th smallest element along an axis, by default the last, and its position. k counts from 1."""
    def lcm(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """The least common multiple."""
    def lcm_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`lcm`, in place."""
    def ldexp(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x * 2 ** y, in float64 if either is, and else in the default dtype."""
    def ldexp_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`ldexp`, in place."""
    def le(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x <= y."""
    def lerp(self, y: TensorLike, weight: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x + weight * (y - x), which is exactly y at a weight of 1."""
    def lerp_(self, y: TensorLike, weight: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`lerp`, in place."""
    def less(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x < y."""
    def less_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`less_than`, in place."""
    def less_equal(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x <= y."""
    def less_equal_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`less_equal`, in place."""
    def less_than(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x < y."""
    def less_than_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`less_than`, in place."""
    def lgamma(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The logarithm of the magnitude of the gamma function."""
    def lgamma_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`lgamma`, in place."""
    def log(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The natural logarithm of x."""
    def log10(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The logarithm to the base 10."""
    def log10_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`log10`, in place."""
    def log1p(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """log(1 + x), accurate near 0."""
    def log1p_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`log1p`, in place."""
    def log2(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The logarithm to the base 2."""
    def log2_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`log2`, in place."""
    def log_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`log`, in place."""
    def log_normal_(self, mean: Any = 1.0, std: Any = 2.0, name: Any = None, *, out: Any = ...) -> Tensor:
        """Fill x with the exponentials of normal draws."""
    def logaddexp(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """log(exp(x) + exp(y)), without overflow."""
    def logcumsumexp(self, axis: Int | None = None, dtype: Any = None, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
        """log(cumsum(exp(x))), without overflow."""
    def logical_and(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """Whether neither x nor y is 0."""
    def logical_and_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`logical_and`, in place."""
    def logical_not(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """Whether x is 0."""
    def logical_not_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`logical_not`, in place."""
    def logical_or(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """Whether x or y is not 0."""
    def logical_or_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`logical_or`, in place."""
    def logical_xor(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """Whether exactly one of x and y is 0."""
    def logical_xor_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`logical_xor`, in place."""
    def logit(self, eps: Float | None = None, name: Any = None, *, out: Any = ...) -> Tensor:
        """log(x / (1 - x)), the inverse of the sigmoid. With `eps`, x is first limited to [eps, 1 - eps]."""
    def logit_(self, eps: Float | None = None, name: Any = None, *, out: Any = ...) -> Tensor:
        """`logit`, in place."""
    def logsumexp(self, axis: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
        """log(sum(exp(x))), without overflow."""
    def long(self) -> Tensor:
        """x as int64."""
    def lstsq(self, y: TensorLike, rcond: Float | None = None, driver: str | None = None, name: Any = None, *, out: Any = ...) -> tuple[Tensor, ...]:
        """The shortest z that brings x @ z nearest to y, its squared errors, and x's rank and singular values.

        As with LAPACK's drivers, "gelsy" leaves the errors and the singular values empty, and "gels" the last two results."""
    def lt(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x < y."""
    def lu(self, pivot: builtins.bool = True, get_infos: builtins.bool = False, name: Any = None, *, out: Any = ...) -> tuple[Tensor, ...]:
        """L and U in one matrix, and the row swaps counted from 1. `get_infos` adds the first zero pivot, or 0."""
    def lu_unpack(self, y: TensorLike, unpack_ludata: builtins.bool = True, unpack_pivots: builtins.bool = True, name: Any = None, *, out: Any = ...) -> tuple[Tensor, ...]:
        """P, L and U from the results of `lu`. Those that are not asked for are empty."""
    mT: Tensor
    def masked_fill(self, mask: TensorLike, value: Any, name: Any = None, *, out: Any = ...) -> Tensor:
        """x with `value` wherever the mask holds."""
    def masked_fill_(self, mask: TensorLike, value: Any, name: Any = None, *, out: Any = ...) -> Tensor:
        """`masked_fill`, in place."""
    def masked_scatter(self, mask: TensorLike, value: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x with the first elements of `value`, in order, wherever the mask holds."""
    def masked_scatter_(self, mask: TensorLike, value: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`masked_scatter`, in place."""
    def masked_select(self, mask: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """The elements where the mask holds, in one row. The two broadcast together."""
    def matmul(self, y: TensorLike, transpose_x: builtins.bool = False, transpose_y: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
        """The matrix product, as in NumPy. Axes before the last two broadcast."""
    def matrix_power(self, n: Int, name: Any = None, *, out: Any = ...) -> Tensor:
        """Square matrices to a whole power, which may be negative."""
    def matrix_transpose(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """x with its last two axes swapped."""
    def max(self, axis: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Any:
        """The largest element over some axes, or all. Elements that tie share the gradient."""
    def maximum(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """The larger of x and y, or NaN if either is."""
    def mean(self, axis: Any = None, keepdim: builtins.bool = False, *, dtype: Any = None, name: Any = None, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
        """The mean over some axes, or all."""
    def median(self, axis: Int | None = None, keepdim: builtins.bool = False, mode: str | None = None, *, input: TensorLike | None = None, dim: Int | None = None, name: Any = None, tensor: Any = ..., tensors: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Any:
        """The mean of the two middle elements, or in the mode "min" the lower one, and with an axis its position too.

        The mode is "avg" by default, but "min" with PyTorch's keywords `input` or `dim`."""
    def min(self, axis: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Any:
        """The smallest element over some axes, or all. Elements that tie share the gradient."""
    def minimum(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """The smaller of x and y, or NaN if either is."""
    def mm(self, mat2: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """The matrix product."""
    def mod(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x % y, with the sign of y. For complex numbers, it is what the nearest whole quotient leaves."""
    def mod_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`remainder`, in place."""
    def mode(self, axis: Int = -1, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> tuple[Tensor, Tensor]:
        """The smallest of the most frequent elements, and its last position."""
    def moveaxis(self, source: Any, destination: Any, name: Any = None, *, out: Any = ...) -> Tensor:
        """Move some axes to new places. The others keep their order."""
    def msort(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The elements in order along the first axis."""
    def mul(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x * y."""
    def mul_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`multiply`, in place."""
    def multi_dot(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The product of a chain of matrices, in the cheapest order. The first and the last may be vectors."""
    def multigammaln(self, p: Int, name: Any = None, *, out: Any = ...) -> Tensor:
        """The logarithm of the gamma function of p dimensions."""
    def multigammaln_(self, p: Int, name: Any = None, *, out: Any = ...) -> Tensor:
        """`multigammaln`, in place."""
    def multinomial(self, num_samples: Int = 1, replacement: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
        """Positions along the last axis, drawn in proportion to the weights there."""
    def multiplex(self, index: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """Row i of the result is row i of the input that index[i] names."""
    def multiply(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x * y."""
    def multiply_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`multiply`, in place."""
    def mv(self, vec: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """The product of a matrix and a vector."""
    name: str
    def nan_to_num(self, nan: Float = 0.0, posinf: Float | None = None, neginf: Float | None = None, name: Any = None, *, out: Any = ...) -> Tensor:
        """x with numbers in place of NaN and the infinities. By default, the latter become the dtype's extremes."""
    def nan_to_num_(self, nan: Float = 0.0, posinf: Float | None = None, neginf: Float | None = None, name: Any = None, *, out: Any = ...) -> Tensor:
        """`nan_to_num`, in place."""
    def nanmean(self, axis: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
        """The mean of the elements that are not NaN."""
    def nanmedian(self, axis: Any = None, keepdim: builtins.bool = False, mode: str = 'avg', name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Any:
        """`median` among the elements that are not NaN. The position comes too if the axis is one number."""
    def nanquantile(self, q: Any, axis: Any = None, keepdim: builtins.bool = False, interpolation: str = 'linear', name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
        """`quantile` among the elements that are not NaN."""
    def nansum(self, axis: Any = None, dtype: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
        """The sum of the elements that are not NaN."""
    def narrow(self, dim: Int, start: Any, length: Any, name: Any = None, *, out: Any = ...) -> Tensor:
        """`length` slices along an axis, from `start`."""
    nbytes: Any
    def ndimension(self) -> builtins.int:
        """The number of dimensions."""
    def ne(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x != y."""
    def neg(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """-x."""
    def neg_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`neg`, in place."""
    def negative(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """-x."""
    def new_empty(self, shape: Any, *more: Any, dtype: Any = None, name: Any = None, device: Any = ..., requires_grad: Any = ..., pin_memory: Any = ..., out: Any = ...) -> Tensor:
        """`empty`, with x's dtype by default."""
    def new_full(self, shape: Any, fill_value: Any, dtype: Any = None, *, name: Any = None, device: Any = ..., requires_grad: Any = ..., pin_memory: Any = ..., out: Any = ...) -> Tensor:
        """`full`, with x's dtype by default."""
    def new_ones(self, shape: Any, *more: Any, dtype: Any = None, name: Any = None, device: Any = ..., requires_grad: Any = ..., pin_memory: Any = ..., out: Any = ...) -> Tensor:
        """`ones`, with x's dtype by default."""
    def new_zeros(self, shape: Any, *more: Any, dtype: Any = None, name: Any = None, device: Any = ..., requires_grad: Any = ..., pin_memory: Any = ..., out: Any = ...) -> Tensor:
        """`zeros`, with x's dtype by default."""
    def nextafter(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """The number that follows x in the direction of y."""
    def nonzero(self, as_tuple: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Any:
        """The coordinates of the elements that are not 0: one to a row, or as a tuple with a vector for each axis."""
    def norm(self, p: Float | str | None = None, axis: Any = None, keepdim: builtins.bool = False, *, dtype: Any = None, name: Any = None, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., ord: Any = ..., A: Any = ..., out: Any = ...) -> Tensor:
        """`matrix_norm` if two axes are named or p is "nuc", and else `vector_norm`. The default p is 2 for both."""
    def normal_(self, mean: Any = 0.0, std: Any = 1.0, name: Any = None, *, out: Any = ...) -> Tensor:
        """Fill x with draws from a normal distribution."""
    def not_equal(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x != y."""
    def not_equal_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`not_equal`, in place."""
    def numel(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The number of elements, as a 0-d int64."""
    def numpy(self) -> NDArray[Any]:
        """A copy of the elements. As in Paddle, bfloat16 comes as its bits, in uint16."""
    def ormqr(self, tau: TensorLike, y: TensorLike, left: builtins.bool = True, transpose: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
        """Q @ y, or without `left` y @ Q, for the square Q of `householder_product`. `transpose` takes Q's adjoint."""
    def outer(self, y: TensorLike, name: Any = None, *, vec2: Any = ..., out: Any = ...) -> Tensor:
        """The matrix of each element of x times each element of y."""
    def pca_lowrank(self, q: Int | None = None, center: builtins.bool = True, niter: Int = 2, name: Any = None, *, out: Any = ...) -> tuple[Tensor, ...]:
        """`svd_lowrank` of rows less their mean, unless `center` is false. V's columns are the principal directions."""
    def permute(self, dims: Any, *more: Int, name: Any = None, out: Any = ...) -> Tensor:
        """Axis i of the result is axis dims[i] of the input."""
    persistable: Any
    def pinv(self, rcond: Any = 1e-15, hermitian: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
        """The pseudo-inverse. Singular values up to `rcond` times the largest count as 0."""
    place: Any
    def polar(self, angle: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """The complex number with this magnitude and angle."""
    def polygamma(self, n: Int, name: Any = None, *, out: Any = ...) -> Tensor:
        """The n-th derivative of `digamma`."""
    def polygamma_(self, n: Int, name: Any = None, *, out: Any = ...) -> Tensor:
        """`polygamma`, in place."""
    def pow(self, y: Any, name: Any = None, *, exponent: Any = ..., out: Any = ...) -> Tensor:
        """x ** y."""
    def pow_(self, y: Any, name: Any = None, *, exponent: Any = ..., out: Any = ...) -> Tensor:
        """`pow`, in place."""
    def prod(self, axis: Any = None, keepdim: builtins.bool = False, dtype: Any = None, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
        """The product over some axes, or all."""
    def put_along_axis(self, indices: TensorLike, values: Any, axis: Int, reduce: str = 'assign', include_self: builtins.bool = True, broadcast: builtins.bool = True, name: Any = None, *, input: Any = ..., out: Any = ...) -> Tensor:
        """`arr` with values written where `take_along_axis` reads, by assign, add, mul, mean, amax or amin."""
    def put_along_axis_(self, indices: TensorLike, values: Any, axis: Int, reduce: str = 'assign', include_self: builtins.bool = True, broadcast: builtins.bool = True, name: Any = None, *, input: Any = ..., out: Any = ...) -> Tensor:
        """`put_along_axis`, in place."""
    def qr(self, mode: str = 'reduced', name: Any = None, *, out: Any = ...) -> Any:
        """Q with orthonormal columns and an upper triangular R, with x = Q @ R. "complete" makes Q square; "r" gives R."""
    def quantile(self, q: Any, axis: Any = None, keepdim: builtins.bool = False, interpolation: str = 'linear', name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
        """The numbers below which the shares q of the elements lie. More than one share adds a first axis."""
    def rad2deg(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """Radians as degrees."""
    def random_(self, from_: Int = 0, to: Int | None = None, *, generator: Any = None, name: Any = None, out: Any = ...) -> Tensor:
        """Fill x with whole numbers from [from_, to), or from [0, from_), or with any that its dtype holds from 0 up."""
    def rank(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The number of axes, as a 0-d tensor of int32."""
    def ravel(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """All the elements, in one row."""
    def real(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The real part."""
    def reciprocal(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """1 / x."""
    def reciprocal_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`reciprocal`, in place."""
    def reduce_as(self, target: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x, summed over the axes along which `target` would broadcast to it."""
    def register_hook(self, hook: Any) -> Any:
        """Call `hook` with each gradient of x. What it returns, unless that is None, replaces the gradient."""
    def remainder(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x % y, with the sign of y. For complex numbers, it is what the nearest whole quotient leaves."""
    def remainder_(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`remainder`, in place."""
    def renorm(self, p: Float, axis: Int, max_norm: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x, with each slice along an axis scaled down to a p-norm of at most `max_norm`."""
    def renorm_(self, p: Float, axis: Int, max_norm: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`renorm`, in place."""
    def repeat(self, repeats: Any, *more: Any, name: Any = None, out: Any = ...) -> Tensor:
        """`tile`, with counts that may be spelled out as arguments."""
    def repeat_interleave(self, repeats: Any, axis: Int | None = None, *, output_size: Int | None = None, name: Any = None, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
        """Each slice along an axis, or each element, so many times in a row. `repeats` may hold a count for each."""
    requires_grad: Any
    def requires_grad_(self, requires_grad: builtins.bool = True) -> Tensor:
        """Set whether x wants a gradient."""
    def reshape(self, shape: Any, *sizes: Any, name: Any = None, out: Any = ...) -> Tensor:
        """The same elements in another shape. A size of 0 copies x's size there, and one -1 takes what is left.

        Beside a -1, an empty tensor keeps its 0 wherever the shape has it, unless that is at the front."""
    def reshape_(self, shape: Any, *sizes: Any, name: Any = None, out: Any = ...) -> Tensor:
        """`reshape`, in place."""
    def resize_(self, shape: Any, fill_zero: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
        """Give x another shape in place. It keeps its first elements, and any new ones are always zeros."""
    def retain_grads(self) -> None:
        """Keep the gradient of a tensor that is no leaf."""
    def reverse(self, axis: Any, name: Any = None, *, out: Any = ...) -> Tensor:
        """A copy of x with the order reversed along some axes."""
    def roll(self, shifts: Any, axis: Any = None, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
        """x shifted along some axes, or as one row. What leaves at one end comes in at the other."""
    def rot90(self, k: Int = 1, axes: Any = ..., name: Any = None, *, out: Any = ...) -> Tensor:
        """x after k quarter turns, from the first of two axes towards the second."""
    def round(self, decimals: Int = 0, name: Any = None, *, out: Any = ...) -> Tensor:
        """The nearest number with so many decimals. A half goes to the even one, and integers stay as they are."""
    def round_(self, decimals: Int = 0, name: Any = None, *, out: Any = ...) -> Tensor:
        """`round`, in place."""
    def rsqrt(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """1 / sqrt(x)."""
    def rsqrt_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`rsqrt`, in place."""
    def scale(self, scale: Any = 1.0, bias: Any = 0.0, bias_after_scale: builtins.bool = True, act: str | None = None, name: Any = None, *, out: Any = ...) -> Tensor:
        """x * scale + bias, or (x + bias) * scale, in the dtype of x; and then the activation named by `act`."""
    def scale_(self, scale: Any = 1.0, bias: Any = 0.0, bias_after_scale: builtins.bool = True, act: str | None = None, name: Any = None, *, out: Any = ...) -> Tensor:
        """`scale`, in place."""
    def scatter(self, *args: Any, name: Any = None, out: Any = ..., **named: Any) -> Tensor:
        """`scatter(x, index, updates, overwrite=True)` replaces rows, by the last of their updates or else by the sum.

        `scatter(x, dim, index, src, reduce=None)` is `put_along_axis`."""
    def scatter_(self, *args: Any, name: Any = None, out: Any = ..., **named: Any) -> Tensor:
        """`scatter`, in place."""
    def scatter_add(self, dim: Int, index: TensorLike, src: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """The input with `src` added where `take_along_axis` reads."""
    def scatter_add_(self, dim: Int, index: TensorLike, src: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """`scatter_add`, in place."""
    def scatter_nd(self, updates: TensorLike, shape: Any, name: Any = None, *, out: Any = ...) -> Tensor:
        """Zeros of a shape, with the updates added where `gather_nd` reads."""
    def scatter_nd_add(self, index: TensorLike, updates: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x with the updates added where `gather_nd` reads."""
    def scatter_reduce(self, dim: Int, index: TensorLike, src: TensorLike, reduce: str, *, include_self: builtins.bool = True, name: Any = None, out: Any = ...) -> Tensor:
        """The input with `src` combined in where `take_along_axis` reads, by sum, prod, mean, amax or amin."""
    def select_scatter(self, values: TensorLike, axis: Int, index: Int, name: Any = None, *, out: Any = ...) -> Tensor:
        """x with one slice along an axis replaced."""
    def set_(self, source: TensorLike | None = None, shape: Any = None, stride: Any = None, offset: Int = 0, name: Any = None, *, size: Any = ..., out: Any = ...) -> Tensor:
        """Make x a copy of `source`, or of what `as_strided` reads from it. Without a source, x becomes empty."""
    def set_value(self, value: Any) -> None:
        """Overwrite the elements, unseen by gradients. Outside `to_static`, a real tensor changes at once in any mode."""
    def sgn(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """-1, 0 or 1, and NaN for NaN. A complex number is divided by its magnitude."""
    def shard_index(self, index_num: Int, nshards: Int, shard_id: Int, ignore_value: Int = -1, name: Any = None, *, out: Any = ...) -> Tensor:
        """Ids counted from the start of one of the equal shards of `index_num` ids, or `ignore_value` outside it."""
    def short(self) -> Tensor:
        """x as int16."""
    def sigmoid(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """1 / (1 + exp(-x))."""
    def sigmoid_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`sigmoid`, in place."""
    def sign(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """-1, 0 or 1, and NaN for NaN. A complex number is divided by its magnitude."""
    def signbit(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """Whether x is negative, as -0.0 is."""
    def sin(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The sine."""
    def sin_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`sin`, in place."""
    def sinc(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """sin(pi * x) / (pi * x), and 1 at 0 and, as in Paddle, where x is not finite."""
    def sinc_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`sinc`, in place."""
    def sinh(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The hyperbolic sine."""
    def sinh_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`sinh`, in place."""
    size: Any
    def slice(self, axes: Any, starts: Any, ends: Any, name: Any = None, *, out: Any = ...) -> Tensor:
        """input[start:end] on each of the axes."""
    def slice_scatter(self, value: TensorLike, axes: Any, starts: Any, ends: Any, strides: Any, name: Any = None, *, out: Any = ...) -> Tensor:
        """x with `value` where `strided_slice` reads."""
    def slogdet(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The sign of each determinant and the logarithm of its magnitude, stacked along a new first axis."""
    def softmax(self, dim: Int | None = None, dtype: Any = None, name: Any = None, *, out: Any = ...) -> Tensor:
        """exp(input), scaled to sum to 1 along `dim`. By default that is 0 for a rank of 0, 1 or 3, and else 1."""
    def solve(self, y: TensorLike, left: builtins.bool = True, name: Any = None, *, A: Any = ..., B: Any = ..., out: Any = ...) -> Tensor:
        """The z with x @ z = y, or without `left` with z @ x = y. y holds vectors if its shape is x.shape[:-1]."""
    def sort(self, axis: Int = -1, descending: builtins.bool = False, stable: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Any:
        """The elements in order along an axis. NaN is the largest."""
    def split(self, num_or_sections: Any, axis: Any = 0, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> list[Tensor]:
        """Cut x into so many equal pieces, or into pieces of the listed sizes, of which one may be -1 for the rest."""
    def split_with_sizes(self, split_sizes: Any, dim: Int = 0, name: Any = None, *, out: Any = ...) -> list[Tensor]:
        """Views of x that cut it into pieces of the listed sizes."""
    def sqrt(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The square root of x."""
    def sqrt_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`sqrt`, in place."""
    def square(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """x * x."""
    def square_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`square`, in place."""
    def squeeze(self, axis: Any = None, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
        """Drop those of the axes, or of all axes, that have size 1."""
    def squeeze_(self, axis: Any = None, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
        """`squeeze`, in place."""
    def stack(self, axis: Int = 0, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
        """Join tensors of one shape along a new axis."""
    def stanh(self, scale_a: Float = 0.67, scale_b: Float = 1.7159, name: Any = None, *, out: Any = ...) -> Tensor:
        """scale_b * tanh(scale_a * x)."""
    def std(self, axis: Any = None, unbiased: builtins.bool = True, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
        """The standard deviation."""
    stop_gradient: builtins.bool
    def stride(self, dim: Int | None = None) -> Any:
        """`get_strides`, or one of them."""
    def strided_slice(self, axes: Any, starts: Any, ends: Any, strides: Any, name: Any = None, *, out: Any = ...) -> Tensor:
        """x[start:end:stride] on each of the axes."""
    strides: list[builtins.int]
    def sub(self, y: Any, *, alpha: Any = 1, name: Any = None, out: Any = ...) -> Tensor:
        """x - alpha * y."""
    def sub_(self, y: Any, *, alpha: Any = 1, name: Any = None, out: Any = ...) -> Tensor:
        """`subtract`, in place."""
    def subtract(self, y: Any, *, alpha: Any = 1, name: Any = None, out: Any = ...) -> Tensor:
        """x - alpha * y."""
    def subtract_(self, y: Any, *, alpha: Any = 1, name: Any = None, out: Any = ...) -> Tensor:
        """`subtract`, in place."""
    def sum(self, axis: Any = None, dtype: Any = None, keepdim: builtins.bool = False, name: Any = None, *, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
        """The sum over some axes, or all. Without a dtype, bool and int32 are summed as int64."""
    def svd_lowrank(self, q: Int | None = None, niter: Int = 2, M: TensorLike | None = None, name: Any = None, *, out: Any = ...) -> tuple[Tensor, ...]:
        """U, S and V for about the q largest singular values of x - M, from a random sketch refined `niter` times."""
    def swapaxes(self, *axes: Any, name: Any = None, axis0: Any = ..., axis1: Any = ..., out: Any = ..., **named: Any) -> Tensor:
        """`transpose`, under the name that suits its two-axis form."""
    def swapdims(self, *axes: Any, name: Any = None, out: Any = ..., **named: Any) -> Tensor:
        """`transpose`, under the name that suits its two-axis form."""
    def t(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The transpose of a matrix. A vector or a number stays as it is."""
    def t_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`t`, in place."""
    def take(self, index: TensorLike, mode: str = 'raise', name: Any = None, *, out: Any = ...) -> Tensor:
        """The elements at row-major positions. The mode for one out of range is "raise", "wrap" or "clip"."""
    def take_along_axis(self, indices: TensorLike, axis: Int, broadcast: builtins.bool = True, name: Any = None, *, input: Any = ..., out: Any = ...) -> Tensor:
        """For each index, the element of `arr` at that index on one axis, and at the index's own place on the others."""
    def take_along_dim(self, indices: TensorLike, axis: Int, broadcast: builtins.bool = True, name: Any = None, *, out: Any = ...) -> Tensor:
        """For each index, the element of `arr` at that index on one axis, and at the index's own place on the others."""
    def tan(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The tangent."""
    def tan_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`tan`, in place."""
    def tanh(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The hyperbolic tangent of x."""
    def tanh_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`tanh`, in place."""
    def tensor_split(self, num_or_indices: Any, axis: Any = 0, name: Any = None, *, dim: Any = ..., dims: Any = ..., indices_or_sections: Any = ..., indices: Any = ..., sections: Any = ..., out: Any = ...) -> list[Tensor]:
        """Views of x between the indices, or copies of so many pieces, of which the first may be longer by one."""
    def tensordot(self, y: TensorLike, axes: Any = 2, name: Any = None, *, out: Any = ...) -> Tensor:
        """The sum of products over x's last and y's first so many axes, over listed axes, or over a list for each.

        A list that is too short is completed from the other."""
    def tile(self, repeat_times: Any, name: Any = None, *, dims: Any = ..., out: Any = ...) -> Tensor:
        """Copies of x side by side, so many along each of the last axes."""
    def to(self, *targets: Any, blocking: builtins.bool = True, non_blocking: builtins.bool = False, copy: builtins.bool = False, **named: Any) -> Tensor:
        """x on a device, in a dtype, or like another tensor. A copy is ordered with all other work, blocking or not."""
    def tolist(self) -> Any:
        """The elements as nested lists of Python's numbers."""
    def topk(self, k: Any, axis: Int | None = None, largest: builtins.bool = True, sorted: builtins.bool = True, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Any:
        """The k largest or smallest elements along an axis, by default the last, and their positions."""
    def trace(self, offset: Int = 0, axis1: Int = 0, axis2: Int = 1, name: Any = None, *, out: Any = ...) -> Tensor:
        """The sum along a diagonal of the matrices that two axes span."""
    def transpose(self, perm: Any = None, dim1: Int | str | None = None, *, dim0: Int | None = None, name: Any = None, dims: Any = ..., out: Any = ...) -> Tensor:
        """Axis i of the result is axis perm[i] of x. Given two axes instead, it swaps them."""
    def transpose_(self, perm: Any = None, dim1: Int | str | None = None, *, dim0: Int | None = None, name: Any = None, dims: Any = ..., out: Any = ...) -> Tensor:
        """`transpose`, in place."""
    def trapezoid(self, x: TensorLike | None = None, dx: Any = None, axis: Int = -1, name: Any = None, *, input: Any = ..., tensor: Any = ..., tensors: Any = ..., dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
        """The integral of y by the trapezoidal rule, for samples at x or `dx` apart."""
    def tril(self, diagonal: Any = 0, name: Any = None, *, out: Any = ...) -> Tensor:
        """x with zeros above a diagonal. 0 is the main one, and those above it are positive."""
    def tril_(self, diagonal: Any = 0, name: Any = None, *, out: Any = ...) -> Tensor:
        """`tril`, in place."""
    def triu(self, diagonal: Any = 0, name: Any = None, *, out: Any = ...) -> Tensor:
        """x with zeros below a diagonal. 0 is the main one, and those above it are positive."""
    def triu_(self, diagonal: Any = 0, name: Any = None, *, out: Any = ...) -> Tensor:
        """`triu`, in place."""
    def true_divide(self, y: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x / y. Integers give float32."""
    def trunc(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The input, rounded towards zero."""
    def trunc_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """`trunc`, in place."""
    def type_as(self, other: TensorLike) -> Tensor:
        """x in the other's dtype."""
    def uint8(self) -> Tensor:
        """x as uint8."""
    def unbind(self, axis: Int = 0, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> list[Tensor]:
        """Views of all the slices along an axis, which they lack."""
    def unflatten(self, axis: Int, shape: Any, name: Any = None, *, sizes: Any = ..., out: Any = ...) -> Tensor:
        """Split one axis into several, of the given sizes."""
    def unfold(self, axis: Int, size: Int, step: Int, name: Any = None, *, dimension: Any = ..., out: Any = ...) -> Tensor:
        """Copies of the windows of `size` elements that begin a `step` apart on an axis, along a new last axis."""
    def uniform_(self, min: Float = 0.0, max: Float = 1.0, seed: Int = 0, name: Any = None, *, to: Any = ..., out: Any = ...) -> Tensor:
        """Fill x with draws from [min, max)."""
    def unique(self, return_index: builtins.bool = False, return_inverse: builtins.bool = False, return_counts: builtins.bool = False, axis: Int | None = None, dtype: Any = 'int64', sorted: builtins.bool = True, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Any:
        """The distinct elements, or slices along an axis. They come sorted, even if `sorted` would allow another order.

        On request it adds where each first occurs, which of them each of x's is, and how often each occurs."""
    def unique_consecutive(self, return_inverse: builtins.bool = False, return_counts: builtins.bool = False, axis: Int | None = None, dtype: Any = 'int64', name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Any:
        """One of each run of equal elements, or slices. On request it adds the run of each, and each run's length."""
    def unsqueeze(self, axis: Any, name: Any = None, *, out: Any = ...) -> Tensor:
        """Insert axes of size 1, one after the other."""
    def unsqueeze_(self, axis: Any, name: Any = None, *, out: Any = ...) -> Tensor:
        """`unsqueeze`, in place."""
    def unstack(self, axis: Int = 0, num: Int | None = None, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> list[Tensor]:
        """Copies of all the slices along an axis, which they lack. `num` gives their number if x's shape does not."""
    def vander(self, n: Int | None = None, increasing: builtins.bool = False, name: Any = None, *, out: Any = ...) -> Tensor:
        """The powers of a vector as columns, from n - 1 down to 0, or upwards. It is square by default."""
    def var(self, axis: Any = None, unbiased: builtins.bool | None = None, keepdim: builtins.bool = False, *, correction: Float = 1, name: Any = None, dim: Any = ..., dims: Any = ..., keepdims: Any = ..., out: Any = ...) -> Tensor:
        """The variance, with the count lessened by `correction`, or by 1 or 0 as `unbiased` says."""
    def vecdot(self, y: TensorLike, axis: Int = -1, name: Any = None, *, dim: Any = ..., dims: Any = ..., out: Any = ...) -> Tensor:
        """The sum of conj(x) * y along an axis."""
    def view(self, shape_or_dtype: Any, *sizes: Any, name: Any = None, size: Any = ..., dtype: Any = ..., out: Any = ...) -> Tensor:
        """x in another shape, or a copy of its bytes as another dtype, for which the last axis grows or shrinks."""
    def view_as(self, other: TensorLike, name: Any = None, *, out: Any = ...) -> Tensor:
        """x in the shape of another tensor."""
    def view_as_complex(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The complex numbers whose two parts lie along the last axis."""
    def view_as_real(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """The real and imaginary parts, along a new last axis."""
    def vsplit(self, num_or_indices: Any, name: Any = None, *, out: Any = ...) -> list[Tensor]:
        """`tensor_split` along the first of at least two axes."""
    def where(self, x: Any = None, y: Any = None, name: Any = None, *, input: Any = ..., tensor: Any = ..., tensors: Any = ..., other: Any = ..., out: Any = ...) -> Any:
        """x where the condition holds, and else y. Without them, the coordinates where it holds."""
    def where_(self, x: TensorLike, y: Any, name: Any = None, *, out: Any = ...) -> Tensor:
        """`where`, with the result written into x."""
    def zero_(self, name: Any = None, *, out: Any = ...) -> Tensor:
        """Set every element to 0, in place."""
