"""What the generated stubs let a caller pass."""

from typing import Any, SupportsFloat, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from newir_core.ir.dims import Expr
from newir_core.ir.operand import Operand

TensorLike: TypeAlias = Operand | NDArray[Any] | np.generic | complex | Expr
Int: TypeAlias = SupportsIndex | Operand | Expr
Float: TypeAlias = SupportsFloat | Operand | Expr
