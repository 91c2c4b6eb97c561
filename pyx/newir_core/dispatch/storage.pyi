from newir_core.dispatch.trace import Trace
from newir_core.ir.graph import Value

class Storage:
    version: int
    is_lent: bool
    stamp: tuple[int, int]
    is_placeless: bool
    trace: Trace | None
    value: Value
