from newir_core.ir.shapes import Dims
from newir_core.ir.types import TensorType

class Layout:
    type: TensorType
    strides: Dims
    order: tuple[int, ...] | None
    is_contiguous: bool

def contiguous(type: TensorType) -> Layout: ...
def dense(type: TensorType, order: tuple[int, ...]) -> Layout: ...
