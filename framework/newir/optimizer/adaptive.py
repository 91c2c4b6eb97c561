"""Optimizers that divide each element's step by the size of its past gradients."""

from collections.abc import Sequence

from newir.nn.clip import ClipGradBase
from newir.ops import optimizers
from newir.optimizer.groups import Decay, Group, Parameters
from newir.optimizer.optimizer import Optimizer, Rate
from newir.optimizer.state import Slot
from newir_core.dispatch.tensor import Tensor


class Adagrad(Optimizer):
    """Divides by the root of the sum of all squared gradients so far."""

    _rule, _settings = optimizers.adagrad_update, ("epsilon",)

    def __init__(
        self,
        learning_rate: Rate,
        epsilon: float = 1e-6,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        settings = {"epsilon": epsilon, "initial_accumulator_value": initial_accumulator_value}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, **settings)

    def _slots(self, param: Tensor, group: Group) -> Sequence[Slot]:
        return [Slot("moment", group["initial_accumulator_value"])]


class Adadelta(Optimizer):
    """Scales by the size of recent steps over that of recent gradients."""

    _rule, _settings = optimizers.adadelta_update, ("rho", "epsilon")

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        epsilon: float = 1e-6,
        rho: float = 0.95,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, rho=rho, epsilon=epsilon)

    def _slots(self, param: Tensor, group: Group) -> Sequence[Slot]:
        return Slot("_avg_squared_grad"), Slot("_avg_squared_update")


class RMSProp(Optimizer):
    """Divides by the root mean square of recent gradients, or if `centered`, by their deviation."""

    _rule, _settings = optimizers.rmsprop_update, ("rho", "epsilon", "momentum", "centered")

    def __init__(
        self,
        learning_rate: Rate,
        rho: float = 0.95,
        epsilon: float = 1e-6,
        momentum: float = 0.0,
        centered: bool = False,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        settings = {"rho": rho, "epsilon": epsilon, "momentum": momentum, "centered": centered}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, **settings)

    def _slots(self, param: Tensor, group: Group) -> Sequence[Slot]:
        return Slot("momentum"), Slot("mean_square"), Slot("mean_grad")
