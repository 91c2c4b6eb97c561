import numpy as np
from numpy.typing import NDArray

def suppress(
    boxes: NDArray[np.float32],
    labels: NDArray[np.int64],
    label_count: int,
    threshold: float,
    decay: float,
    extra: float,
    most_tried: int,
    most_kept: int,
) -> NDArray[np.int64]: ...
