"""Paddle Inference's interface, for code that was deployed with it."""

from newir.inference.config import Config, PlaceType, PrecisionType
from newir.inference.handle import DataType, Tensor, get_num_bytes_of_data_type
from newir.inference.mixed_precision import convert_to_mixed_precision
from newir.inference.predictor import (
    Predictor,
    PredictorPool,
    create_predictor,
    get_trt_compile_version,
    get_trt_runtime_version,
    get_version,
)

__all__ = [
    "Config",
    "DataType",
    "PlaceType",
    "PrecisionType",
    "Predictor",
    "PredictorPool",
    "Tensor",
    "convert_to_mixed_precision",
    "create_predictor",
    "get_num_bytes_of_data_type",
    "get_trt_compile_version",
    "get_trt_runtime_version",
    "get_version",
]
