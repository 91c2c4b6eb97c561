"""Paddle Inference's interface, for code that was deployed with it."""

from newir.inference.config import Config, PlaceType, PrecisionType
from newir.inference.handle import DataType, Tensor, get_num_bytes_of_data_type
from newir.inference.predictor import Predictor, PredictorPool, create_predictor, get_version

__all__ = [
    "Config",
    "DataType",
    "PlaceType",
    "PrecisionType",
    "Predictor",
    "PredictorPool",
    "Tensor",
    "create_predictor",
    "get_num_bytes_of_data_type",
    "get_version",
]
