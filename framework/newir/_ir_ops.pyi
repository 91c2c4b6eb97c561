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

_CHECKING_NEWIR: Final = False
if _CHECKING_NEWIR:
    from newir_core.dispatch.op import Op
    def __getattr__(name: str) -> Op: ...
else:
    from newir._C_ops import *
    def array_add(data: TensorLike, table: TensorLike, other_data: TensorLike, other_table: TensorLike) -> tuple[Tensor, Tensor]:
        """The data and the table of two tensor arrays' sum. An element that one lacks counts as zero."""
    def array_join(data: TensorLike, table: TensorLike, dims: Any, axis: Int = 0, stack: builtins.bool = False) -> Tensor:
        """The elements of a tensor array, concatenated or stacked."""
    def array_like(data: TensorLike, table: TensorLike, like: TensorLike, size: Any) -> Tensor:
        """A tensor array's data as the table `like` lays out `size` numbers, with zeros for the elements that it lacks."""
    def array_read(data: TensorLike, table: TensorLike, index: TensorLike, dims: Any) -> Tensor:
        """An element of a tensor array. `dims` are the sizes that all its elements have, and None for the others."""
    def array_write(data: TensorLike, table: TensorLike, index: TensorLike, x: TensorLike) -> tuple[Tensor, Tensor]:
        """The data and the table of a tensor array after x is written at `index`."""
    def clip_gradient(x: TensorLike, min: Float, max: Float) -> Tensor:
        """x, with its gradient limited to [min, max]."""
    def join_rings(turn: TensorLike, memberships: Any) -> Tensor:
        """The next turn, once all ranks have given for each of their rings its number, its size, a place and a key."""
    def mean_grad(x: TensorLike, out_grad: TensorLike, axis: Any = ..., keepdim: builtins.bool = False, reduce_all: builtins.bool = False) -> Tensor:
        """The gradient of `mean`."""
    def print_gradient(x: TensorLike, turn: TensorLike, counts: Sequence[TensorLike] | Tensor, lod: Sequence[TensorLike] | Tensor, limit: Int, name: str, message: str, details: Any, summarize: Int) -> list[Tensor]:
        """x, the turn and any count, unchanged. Their gradients stand for a turn and a count, and that of x is printed."""
    def route_rows(turn: TensorLike, x: TensorLike, sent: TensorLike, received: TensorLike, ranks: Any, is_return: builtins.bool = False, ring: Int = -1) -> tuple[Tensor, Tensor]:
        """The next turn, and the rows for this rank's experts, or those that return. Counts are by rank, then expert."""
    def sum_grad(x: TensorLike, out_grad: TensorLike, axis: Any = ..., keepdim: builtins.bool = False, reduce_all: builtins.bool = False) -> Tensor:
        """The gradient of `sum`. `out_grad` may have the reduced axes or lack them, whatever `keepdim` says."""
    def data(name: str, shape: Any, dtype: Any = 'float32') -> Tensor:
        """An input of the current program. A size of None or -1 may differ in each call."""
    def fetch(x: TensorLike, name: str) -> None:
        """Make `x` an output of the current program."""
    def sequence_offsets(x: TensorLike, level: Int = -1) -> Tensor:
        """Where each sequence starts in the input `x`, and where the last one ends. Levels count back from the finest."""
