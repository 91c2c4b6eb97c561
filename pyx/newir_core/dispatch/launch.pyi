from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import NDArray

from newir_core.dispatch.layout import Layout
from newir_core.dispatch.tensor import Tensor
from newir_core.runtime.launcher import Launcher

class Launch:
    def __init__(
        self,
        launcher: Launcher,
        size_arrays: list[NDArray[Any]],
        input_layouts: Sequence[Layout],
        orders: Sequence[tuple[int, ...] | None],
    ) -> None: ...

class Runner:
    def __init__(self, compile: Callable[..., Launch]) -> None: ...
    def run(self, operands: list[Tensor | Layout | complex]) -> list[Tensor]: ...
