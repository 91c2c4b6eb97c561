from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from newir_core.dispatch.launch import Launch
from newir_core.dispatch.layout import Layout
from newir_core.runtime.cuda.plan import DeviceLauncher

class DeviceLaunch(Launch):
    def __init__(
        self,
        launcher: DeviceLauncher,
        size_arrays: list[NDArray[Any]],
        input_layouts: Sequence[Layout],
        orders: Sequence[tuple[int, ...] | None],
    ) -> None: ...
