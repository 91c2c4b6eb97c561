"""What the operands of Paddle 3's optimizers are, in the older ops' words, and which of them each result replaces."""

_ADAM = "Param Grad LearningRate Moment1 Moment2 Moment2Max Beta1Pow Beta2Pow MasterParam"
_ADAM_STATE = "Param Moment1 Moment2 Moment2Max Beta1Pow Beta2Pow MasterParam"
_ADAM_SETTINGS = "Beta1Tensor Beta2Tensor EpsilonTensor"
_NADAM_STATE = "MomentumDecayPow Beta2Pow MuProduct Moment1 Moment2 MasterParam"
_RADAM_STATE = "Beta1Pow Beta2Pow Rho Moment1 Moment2 MasterParam"
_MOMENTUM = "Param Grad Velocity LearningRate MasterParam", "Param Velocity MasterParam"

OPTIMIZER_SLOTS = {
    "adadelta": (
        "Param Grad AvgSquaredGrad AvgSquaredUpdate LearningRate MasterParam",
        "Param AvgSquaredGrad AvgSquaredUpdate MasterParam",
    ),
    "adagrad": ("Param Grad Moment LearningRate MasterParam", "Param Moment MasterParam"),
    "adam": (f"{_ADAM} SkipUpdate {_ADAM_SETTINGS}", _ADAM_STATE),
    "adamax": ("Param Grad LearningRate Moment InfNorm Beta1Pow MasterParam", "Param Moment InfNorm MasterParam"),
    "adamw": (f"{_ADAM} SkipUpdate {_ADAM_SETTINGS}", _ADAM_STATE),
    "asgd": ("Param Grad LearningRate D Y N MasterParam", "Param D Y MasterParam"),
    "decayed_adagrad": ("Param Grad Moment LearningRate", "Param Moment"),
    "ftrl": (
        "Param SquaredAccumulator LinearAccumulator Grad LearningRate",
        "Param SquaredAccumulator LinearAccumulator",
    ),
    "lamb": (
        "Param Grad LearningRate Moment1 Moment2 Beta1Pow Beta2Pow MasterParam SkipUpdate",
        "Param Moment1 Moment2 Beta1Pow Beta2Pow MasterParam",
    ),
    "lars_momentum": _MOMENTUM,
    "merged_adam": (f"{_ADAM} {_ADAM_SETTINGS}", _ADAM_STATE),
    "merged_momentum": _MOMENTUM,
    "momentum": _MOMENTUM,
    "nadam": (f"Param Grad LearningRate {_NADAM_STATE}", f"Param {_NADAM_STATE}"),
    "radam": (f"Param Grad LearningRate {_RADAM_STATE}", f"Param {_RADAM_STATE}"),
    "rmsprop": (
        "Param MeanSquare Grad Moment LearningRate MeanGrad MasterParam",
        "Param Moment MeanSquare MeanGrad MasterParam",
    ),
    "rprop": ("Param Grad Prev StepSizes MasterParam LearningRateRange Etas", "Param Prev StepSizes MasterParam"),
    "sgd": ("Param LearningRate Grad MasterParam", "Param MasterParam"),
}


def updated_operands(type: str) -> dict[int, int]:
    """For each result's position, that of its operand."""
    operands, updated = (names.split() for names in OPTIMIZER_SLOTS[type])
    return dict(enumerate(map(operands.index, updated)))
