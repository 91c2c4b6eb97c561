"""Matrix products and linear algebra."""

from collections.abc import Callable, Sequence

from newir import _C_ops as ops
from newir.ops.views import with_shape
from newir.tensor import decomposition, diagonals, products
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.settings import declares, number_or_tensor
from newir.translator.table import Calling, Renaming, Respelling, in_both_spellings, renames, respells
from newir.translator.transcribers.epilogues import with_epilogue
from newir.translator.transcribers.onednn import Kernel
from newir_core.ir import Dim, Expr, Value
from newir_core.ir.shapes import normalize_axis, product
from newir_core.ir.types import int32
from newir_core.utils.errors import ShapeError, UnsupportedError, enforce

_LEAST_SQUARES = "Solution Residuals Rank SingularValues"


def _reshaped(x: Value, dims: Sequence[Dim]) -> Value:
    return x if x.dims == tuple(dims) else ops.reshape(x, dims)


def _as_matrix(x: Value, row_axes: int) -> Value:
    enforce(0 < row_axes <= x.ndim, ShapeError, "{} has no {} leading axes to make rows of", x.type, row_axes)
    return _reshaped(x, [product(x.dims[:row_axes]), product(x.dims[row_axes:])])


def flattened_product(x: Value, y: Value, x_num_col_dims: int = 1, y_num_col_dims: int = 1) -> Value:
    """Flatten both sides to matrices, multiply, and restore the outer dimensions."""
    matrix = ops.matmul(_as_matrix(x, x_num_col_dims), _as_matrix(y, y_num_col_dims))
    return _reshaped(matrix, x.dims[:x_num_col_dims] + y.dims[y_num_col_dims:])


@transcribes("mul")
def mul(op: LegacyOp) -> Value:
    x, y, rows, inner = op.input("X"), op.input("Y"), op.attr("x_num_col_dims", 1), op.attr("y_num_col_dims", 1)
    if not (kernel := Kernel(op, x)).is_narrow:
        return flattened_product(x, y, rows, inner)
    sums = ops.matmul(_as_matrix(kernel.widened(x), rows), kernel.weight(_as_matrix(y, inner), 1, "Scale_y"))
    return _reshaped(kernel.stored(kernel.real_sums(sums, 1, "Scale_x", "Scale_y")), x.dims[:rows] + y.dims[inner:])


def _split_into_heads(op: LegacyOp, slot: str) -> Value:
    shape, order = op.attr(f"fused_reshape_{slot}", []), op.attr(f"fused_transpose_{slot}", [])
    return ops.transpose(ops.reshape(op.input(slot), shape), order) if shape and order else op.input(slot)


def _shape_after(x: Value, order: Sequence[int], shape: Sequence[int]) -> list[Dim]:
    """A 0 in the shape stands for a size of the transposed x."""
    return [size or x.dims[order[axis]] for axis, size in enumerate(shape)]


def fused_product(op: LegacyOp, multiply: Callable[[Value, Value], Value], alpha: float = 1.0) -> Value:
    """With what oneDNN's passes fold into a product. In older files, the op then keeps its type."""
    kernel, residual = Kernel(op, op.input("X")), op.optional_input("ResidualData")
    if residual is not None:
        kernel.refuse_int8("Paddle has no consistent result for its residual")
    sums = multiply(*(kernel.widened(_split_into_heads(op, slot)) for slot in "XY"))
    result = kernel.real_sums(sums, -1, "Scale_x", "Scale_y")
    result = result if alpha == 1 else ops.multiply(result, alpha)
    result = with_epilogue(op, result, None if residual is None else kernel.widened(residual))
    result = kernel.stored(result, op.attr("fuse_activation", ""))
    shape, order = op.attr("fused_reshape_Out", []), op.attr("fused_transpose_Out", [])
    if not (shape and order):
        return result
    if kernel.is_int8 and result.dtype.kind != "f":
        return ops.reshape(result, _shape_after(result, order, shape))  # Paddle leaves levels untransposed
    return ops.reshape(ops.transpose(result, order), shape)


def _swapped(x: Value, axis: int) -> Value:
    """With an axis and the next one exchanged."""
    first = normalize_axis(axis, x.ndim)
    return ops.transpose(x, [*range(first), first + 1, first, *range(first + 2, x.ndim)])


def _product_by_heads(x: Value, y: Value, heads: int) -> Value:
    """Each head has a share of x's columns. It has one of y's rows if y has that many, and else of y's columns."""
    fits = heads > 0 and min(x.ndim, y.ndim) > 1
    enforce(fits, ShapeError, "{} and {} cannot be multiplied by {} heads", x.type, y.type, heads)

    def by_columns(z: Value) -> Value:
        return _swapped(with_shape(z, (*z.dims[:-1], heads, z.dims[-1] // heads)), -3)

    width, rows = x.dims[-1], y.dims[-2]
    is_clear = width in (rows, rows * heads) or not (isinstance(width, Expr) or isinstance(rows, Expr))
    enforce(is_clear, UnsupportedError, "the shapes {} and {} do not tell how heads share them", x.type, y.type)
    y = with_shape(y, (*y.dims[:-2], heads, rows // heads, y.dims[-1])) if rows == width else by_columns(y)
    return ops.flatten(_swapped(ops.matmul(by_columns(x), y), -3), -2)


@transcribes("matmul")
def matmul(op: LegacyOp) -> Value:
    """Version 1 transposes a vector too, as a row on the left and a column on the right."""
    flips, heads = [bool(op.attr(f"transpose_{slot}", False)) for slot in "XY"], op.attr("head_number", 1)

    def multiply(x: Value, y: Value) -> Value:
        x = ops.unsqueeze(x, [0]) if x.ndim == 1 and flips[0] else x
        y = ops.unsqueeze(y, [1]) if y.ndim == 1 and flips[1] else y
        if heads == 1:
            return ops.matmul(x, y, *flips)
        x, y = (_swapped(z, -2) if flip else z for z, flip in zip((x, y), flips, strict=True))
        return _product_by_heads(x, y, heads)

    return fused_product(op, multiply, op.attr("alpha", 1.0))


@transcribes("matmul_v2")
def matmul_v2(op: LegacyOp) -> Value:
    """A product of int8 that is not oneDNN's is summed in int32."""

    def multiply(*operands: Value) -> Value:
        x, y = (ops.cast(z, "int32") if z.dtype.name == "int8" else z for z in operands)
        return ops.matmul(x, y, bool(op.attr("trans_x", False)), bool(op.attr("trans_y", False)))

    return fused_product(op, multiply)


@transcribes("addmm")
def addmm(op: LegacyOp) -> Value:
    return ops.addmm(op.input("Input"), op.input("X"), op.input("Y"), op.attr("Beta", 1.0), op.attr("Alpha", 1.0))


@transcribes("cross")
def cross(op: LegacyOp) -> Value:
    return products.cross(op.input("X"), op.input("Y"), op.attr("dim", 9))


@transcribes("multi_dot")
def multi_dot(op: LegacyOp) -> Value:
    return products.multi_dot(op.inputs("X"))


@transcribes("batch_fc")
def batch_fc(op: LegacyOp) -> Value:
    """A linear layer of its own for each slice of the first axis."""
    return ops.add(ops.matmul(op.input("Input"), op.input("W")), ops.unsqueeze(op.input("Bias"), [1]))


@transcribes("pd_op.linear_v2")
def linear(op: LegacyOp) -> Value:
    return ops.add(ops.matmul(op.input("0"), op.input("1"), False, op.attr("transpose_weight", False)), op.input("2"))


@transcribes("eigvalsh")
def eigvalsh(op: LegacyOp) -> Outputs:
    values, vectors = ops.eigh(op.input("X"), op.attr("UPLO", "L"))
    return {"Eigenvalues": values, "Eigenvectors": vectors}


@transcribes("lu_unpack")
def lu_unpack(op: LegacyOp) -> Outputs:
    """The flags only let Paddle skip results that nothing uses."""
    op.ignore("unpack_ludata", "unpack_pivots")
    return dict(zip(("Pmat", "L", "U"), ops.lu_unpack(op.input("X"), op.input("Pivots")), strict=True))


@transcribes("matrix_rank")
def matrix_rank(op: LegacyOp) -> Value:
    tolerance, hermitian = number_or_tensor(op, "tol", "TolTensor", default=0.0), op.attr("hermitian", False)
    rank = decomposition.matrix_rank(op.input("X"), None if op.attr("use_default_tol", True) else tolerance, hermitian)
    return ops.cast(rank, int32) if declares(op, "Out", int32) else rank


@transcribes("pd_op.matrix_rank_atol_rtol")
def matrix_rank_by_tolerances(op: LegacyOp) -> Value:
    return decomposition.matrix_rank(op.input("0"), None, op.attr("hermitian"), op.input("1"), op.optional_input("2"))


@transcribes("lstsq")
def least_squares(op: LegacyOp) -> Outputs:
    results = decomposition.lstsq(op.input("X"), op.input("Y"), number_or_tensor(op, "rcond"), op.attr("driver"))
    return dict(zip(_LEAST_SQUARES.split(), results, strict=True))


@transcribes("trace")
def trace(op: LegacyOp) -> Value:
    """Before Paddle 3, the offset counts along the later axis, whichever is named first."""
    x = op.input("Input")
    axes = sorted(normalize_axis(axis, x.ndim) for axis in (op.attr("axis1", 0), op.attr("axis2", 1)))
    return diagonals.trace(x, op.attr("offset", 0), *axes)


@transcribes("qr")
def qr(op: LegacyOp) -> Outputs:
    mode = op.attr("mode", "reduced")
    q, r = ops.qr(op.input("X"), "reduced" if mode == "r" else mode)
    return {"Q": q, "R": r}


in_both_spellings(
    {
        "bmm": Calling(products.bmm, "X Y"),
        "cholesky": Renaming("cholesky"),
        "cholesky_solve": Calling(decomposition.cholesky_solve, "X Y", "upper"),
        "dot": Calling(products.dot, "X Y"),
        "eig": Renaming("eig", outputs="Eigenvalues Eigenvectors"),
        "eigh": Renaming("eigh", outputs="Eigenvalues Eigenvectors"),
        "eigvals": Calling(decomposition.eigvals),
        "einsum": Renaming("einsum", "Operands"),
        "inverse": Renaming("inverse", "Input"),
        "kron": Calling(products.kron, "X Y"),
        "lu": Renaming("lu", attrs={"pivot": "pivots"}, outputs="Out Pivots Infos"),
        "matrix_power": Calling(decomposition.matrix_power, attrs="n"),
        "mv": Calling(products.mv, "X Vec"),
        "solve": Calling(decomposition.solve, "X Y"),
        "svd": Renaming("svd", outputs="U S VH"),
        "triangular_solve": Renaming("triangular_solve", "X Y"),
    }
)
renames(
    {
        "bilinear_tensor_product": Renaming("bilinear", "X Y Weight Bias"),
        "determinant": Renaming("det", "Input"),
        "slogdeterminant": Calling(decomposition.slogdet, "Input"),
    }
)
respells(
    {
        **{name: Renaming(name, "0 1 2 3") for name in ("bilinear", "det", "svdvals")},
        "addmm": Respelling("addmm", "Input X Y", {"alpha": "Alpha", "beta": "Beta"}),
        "baddbmm": Calling(products.baddbmm, "0 1 2", "alpha beta"),
        "batch_fc": Respelling("batch_fc", "Input W Bias"),
        "cross": Respelling("cross", "X Y", {"axis": "dim"}),
        "eigvalsh": Respelling("eigvalsh", attrs={"uplo": "UPLO"}, outputs="Eigenvalues Eigenvectors"),
        "matmul": Respelling("matmul_v2", "X Y", {"transpose_x": "trans_x", "transpose_y": "trans_y"}),
        "legacy_matmul": Respelling("matmul", "X Y", {"transpose_x": "transpose_X", "transpose_y": "transpose_Y"}),
        "lstsq": Respelling("lstsq", "X Y rcond", outputs=_LEAST_SQUARES),
        "lu_solve": Calling(decomposition.lu_solve, "0 1 2", "trans"),
        "slogdet_v2": Renaming("slogdet", "0", outputs="0 1"),
        "lu": Renaming("lu", "0", outputs="0 1 2"),
        "lu_unpack": Respelling("lu_unpack", "X Pivots", outputs="Pmat L U"),
        "matmul_with_flatten": Respelling("mul", "X Y"),
        "matrix_rank": Respelling("matrix_rank"),
        "matrix_rank_tol": Respelling("matrix_rank", "X TolTensor"),
        "multi_dot": Respelling("multi_dot"),
        "qr": Respelling("qr", outputs="Q R"),
        "slogdet": Respelling("slogdeterminant", "Input"),
        "trace": Calling(diagonals.trace, "0", "offset axis1 axis2"),
    }
)
