"""The records of the pd_op dialect, by family. Importing a family registers its ops."""

from newir.ops import (
    activation,
    comparison,
    convolution,
    creation,
    detection,
    elementwise,
    gradients,
    linalg,
    manipulation,
    normalization,
    pooling,
    quantization,
    reduction,
    resizing,
    sequence,
)

__all__ = [
    "activation",
    "comparison",
    "convolution",
    "creation",
    "detection",
    "elementwise",
    "gradients",
    "linalg",
    "manipulation",
    "normalization",
    "pooling",
    "quantization",
    "reduction",
    "resizing",
    "sequence",
]
