from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from newir_core.runtime.launcher import Launcher
from newir_core.runtime.sizing import Sizing
from newir_core.runtime.spec import HostStep, PlanSpec

def aligned_bytes(size: int) -> NDArray[np.uint8]: ...

class Plan(Sizing):
    rerun: Callable[[list[NDArray[Any]], int], list[NDArray[Any]] | None] | None
    def __init__(
        self,
        spec: PlanSpec,
        kernels: Mapping[str, object],
        constants: Sequence[NDArray[Any]],
        call_host: Callable[[HostStep, list[NDArray[Any]], Sequence[int]], Sequence[NDArray[Any]]],
    ) -> None: ...
    def launcher(self, inputs: list[NDArray[Any]]) -> Launcher | None: ...
    def run(self, inputs: list[NDArray[Any]], threads: int) -> list[NDArray[Any]] | None: ...
