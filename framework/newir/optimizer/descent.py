"""Optimizers that follow the gradient, a mean of gradients, or their signs."""

from collections.abc import Sequence
from typing import Any

from newir._checks import count, number
from newir.nn.clip import ClipGradBase
from newir.ops import optimizers
from newir.optimizer.groups import Decay, Group, Parameters
from newir.optimizer.optimizer import Optimizer, Rate
from newir.optimizer.state import Memory, Slot
from newir_core.dispatch.tensor import Tensor
from newir_core.ir.types import int64


class SGD(Optimizer):
    """Plain gradient descent."""

    _rule = optimizers.sgd_update

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._multi_precision = multi_precision


class Momentum(Optimizer):
    """Gradient descent with a velocity, of which `momentum` is kept at each step."""

    _rule, _settings = optimizers.momentum_update, ("momentum", "use_nesterov", "rescale_grad")

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        momentum: float = 0.9,
        parameters: Parameters = None,
        use_nesterov: bool = False,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        rescale_grad: float = 1.0,
        use_multi_tensor: bool = False,
        name: str | None = None,
    ) -> None:
        settings = {"momentum": momentum, "use_nesterov": use_nesterov, "rescale_grad": rescale_grad}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, **settings)
        self._multi_precision = multi_precision

    def _slots(self, param: Tensor, group: Group) -> Sequence[Slot]:
        return [Slot("velocity")]


class ASGD(Optimizer):
    """Descends along the mean of the last `batch_num` gradients."""

    _rule = optimizers.asgd_update

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        batch_num: int = 1,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)
        self._batch_num, self._multi_precision = count("batch_num", batch_num), multi_precision

    def _slots(self, param: Tensor, group: Group) -> Sequence[Slot]:
        return Slot("d"), Slot("y", shape=[self._batch_num, *param.shape]), Slot("m", shape=[1], dtype=int64)


class Rprop(Optimizer):
    """Uses only the gradient's signs, with a step size for each element. It suits full batches, not small ones."""

    def __init__(
        self,
        learning_rate: float = 0.001,
        learning_rate_range: tuple[float, float] = (1e-5, 50),
        parameters: Parameters = None,
        etas: tuple[float, float] = (0.5, 1.2),
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        least, most = (number("learning_rate_range", end, ends="()") for end in learning_rate_range)
        self._first_rate = number("learning_rate", learning_rate, least, most)
        shrink, grow = number("etas[0]", etas[0], 0, 1, "()"), number("etas[1]", etas[1], 1, ends="()")
        super().__init__(learning_rate, parameters, None, grad_clip, name)
        self._limits, self._multi_precision = (least, most, shrink, grow), multi_precision

    def _slots(self, param: Tensor, group: Group) -> Sequence[Slot]:
        return Slot("prevs"), Slot("learning_rates", self._first_rate)

    def _results(self, memory: Memory, grad: Any, rate: Any, group: Group) -> Sequence[Any]:
        strengths = self._penalties(memory.param, group)
        return optimizers.rprop_update(memory.weight, grad, *memory.accumulators, *self._limits, *strengths)
