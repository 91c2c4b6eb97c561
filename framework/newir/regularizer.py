"""Penalties on the size of weights, which an optimizer adds to their gradients."""

__all__ = ["L1Decay", "L2Decay"]


class WeightDecayRegularizer:
    """A penalty with the strength `coeff`."""

    def __init__(self, coeff: float = 0.0) -> None:
        self.coeff = float(coeff)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.coeff})"


class L1Decay(WeightDecayRegularizer):
    """Adds coeff * sign(weight) to the gradient."""


class L2Decay(WeightDecayRegularizer):
    """Adds coeff * weight to the gradient."""
