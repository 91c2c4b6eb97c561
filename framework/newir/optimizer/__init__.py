"""Optimizers. The same calls serve eager code, `to_static` and static programs."""

from newir.optimizer import lr as lr
from newir.optimizer.adam import Adam, Adamax, AdamW, Lamb, NAdam, RAdam
from newir.optimizer.adaptive import Adadelta, Adagrad, RMSProp
from newir.optimizer.descent import ASGD, SGD, Momentum, Rprop
from newir.optimizer.lbfgs import LBFGS
from newir.optimizer.optimizer import Optimizer

__all__ = [
    "ASGD",
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Lamb",
    "Momentum",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSProp",
    "Rprop",
]
