"""Adam and its relatives, which keep running means of the gradient and of its size."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from typing import Any

from newir._checks import number
from newir.nn.clip import ClipGradBase
from newir.ops import optimizers
from newir.optimizer.groups import Decay, Group, Parameters, penalties
from newir.optimizer.optimizer import Optimizer, Rate
from newir.optimizer.state import Memory, Slot
from newir_core.dispatch.tensor import Tensor, scalar

_constant = lru_cache(64)(partial(scalar, is_placeless=True))


def _power(name: str, group: Group) -> Slot:
    return Slot(f"{name}_pow_acc", float(group[name]), [1])


class Adam(Optimizer):
    """Steps by the mean gradient over its root mean square. A beta that is a tensor is read at each step."""

    _rule, _settings = optimizers.adam_update, ("epsilon",)

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-8,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        use_multi_tensor: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            learning_rate,
            parameters,
            weight_decay,
            grad_clip,
            name,
            beta1=beta1,
            beta2=beta2,
            epsilon=epsilon,
            lazy_mode=lazy_mode,
        )
        self._multi_precision, self._amsgrad, self._has_narrow_moments = multi_precision, amsgrad, False

    def _slots(self, param: Tensor, group: Group) -> Sequence[Slot]:
        names = ["moment1", "moment2", "moment2_max"][: 3 if self._amsgrad else 2]
        first, second, *peak = (Slot(name, dtype=param.dtype if self._has_narrow_moments else None) for name in names)
        return first, second, _power("beta1", group), _power("beta2", group), *peak

    def _arguments(self, memory: Memory, group: Group) -> Iterable[Any]:
        beta1, beta2 = group["beta1"], group["beta2"]
        arguments = (
            beta1 if isinstance(beta1, Tensor) else _constant(beta1, memory.dtype),
            beta2 if isinstance(beta2, Tensor) else _constant(beta2, memory.dtype),
            group["epsilon"],
            self._shrinkage(memory.param, group),
        )
        return arguments if self._amsgrad else (None, *arguments)

    def _shrinkage(self, param: Tensor, group: Group) -> float:
        return 0.0


class AdamW(Adam):
    """Adam whose weight decay shrinks the weights directly, instead of adding to their gradients.

    `apply_decay_param_fun` says by a parameter's name whether it decays. `lr_ratio` gives a factor for its rate.
    """

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-8,
        parameters: Parameters = None,
        weight_decay: float | Tensor = 0.01,
        use_lowprecision_moment: bool = False,
        lr_ratio: Callable[[Tensor], float] | None = None,
        apply_decay_param_fun: Callable[[str], bool] | None = None,
        grad_clip: ClipGradBase | None = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        decay = number("weight_decay", weight_decay.item() if isinstance(weight_decay, Tensor) else weight_decay)
        super().__init__(learning_rate, beta1, beta2, epsilon, parameters, decay, grad_clip, lazy_mode, name=name)
        self._multi_precision, self._amsgrad, self._has_narrow_moments = (
            multi_precision,
            amsgrad,
            use_lowprecision_moment,
        )
        self._lr_ratio, self._apply_decay_param_fun = lr_ratio, apply_decay_param_fun

    def _checked(self, group: Group) -> Group:
        return super()._checked(group | {"weight_decay": number("weight_decay", group["weight_decay"])})

    def _shrinkage(self, param: Tensor, group: Group) -> float:
        decays = self._apply_decay_param_fun is None or self._apply_decay_param_fun(param.name)
        return group["weight_decay"] if decays else 0.0

    def _penalties(self, param: Tensor, group: Group) -> tuple[float, float]:
        return penalties(getattr(param, "regularizer", None))

    def _rate_factor(self, param: Tensor, group: Group) -> float:
        return super()._rate_factor(param, group) * (1.0 if self._lr_ratio is None else self._lr_ratio(param))


class Adamax(Optimizer):
    """Adam that divides by a decaying maximum of the gradient's size."""

    _rule, _settings = optimizers.adamax_update, ("beta1", "beta2", "epsilon")

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            learning_rate, parameters, weight_decay, grad_clip, name, beta1=beta1, beta2=beta2, epsilon=epsilon
        )

    def _slots(self, param: Tensor, group: Group) -> Sequence[Slot]:
        return Slot("moment"), Slot("inf_norm"), _power("beta1", group)


def _spread(*names: str) -> list[Slot]:
    return [*(Slot(name, 1.0, is_spread=True) for name in names), Slot("moment1"), Slot("moment2")]


class NAdam(Optimizer):
    """Adam with Nesterov's momentum."""

    _rule, _settings = optimizers.nadam_update, ("beta1", "beta2", "epsilon", "momentum_decay")

    def __init__(
        self,
        learning_rate: Rate = 0.002,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        momentum_decay: float = 0.004,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        settings = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon, "momentum_decay": momentum_decay}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, **settings)

    def _slots(self, param: Tensor, group: Group) -> Sequence[Slot]:
        return _spread("momentum_decay_pow", "beta2_pow", "mu_product")


class RAdam(Optimizer):
    """Adam that needs no warm-up: it starts as momentum, and adapts as its estimate of the variance settles."""

    _rule, _settings = optimizers.radam_update, ("beta1", "beta2", "epsilon")

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            learning_rate, parameters, weight_decay, grad_clip, name, beta1=beta1, beta2=beta2, epsilon=epsilon
        )

    def _slots(self, param: Tensor, group: Group) -> Sequence[Slot]:
        return _spread("beta1_pow", "beta2_pow", "rho")


class Lamb(Optimizer):
    """AdamW whose step for each parameter is in proportion to that parameter's norm. It suits large batches."""

    _rule, _settings = optimizers.lamb_update, ("beta1", "beta2", "epsilon")

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        lamb_weight_decay: float = 0.01,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        parameters: Parameters = None,
        grad_clip: ClipGradBase | None = None,
        exclude_from_weight_decay_fn: Callable[[Tensor], bool] | None = None,
        multi_precision: bool = False,
        always_adapt: bool = False,
        name: str | None = None,
    ) -> None:
        decay = {"lamb_weight_decay": lamb_weight_decay, "exclude_from_weight_decay_fn": exclude_from_weight_decay_fn}
        super().__init__(
            learning_rate, parameters, None, grad_clip, name, beta1=beta1, beta2=beta2, epsilon=epsilon, **decay
        )
        self._multi_precision, self._always_adapt = multi_precision, always_adapt

    def _slots(self, param: Tensor, group: Group) -> Sequence[Slot]:
        return Slot("moment1"), Slot("moment2"), _power("beta1", group), _power("beta2", group)

    def _arguments(self, memory: Memory, group: Group) -> Iterable[Any]:
        excludes = group["exclude_from_weight_decay_fn"]
        decay = 0.0 if excludes and excludes(memory.param) else group["lamb_weight_decay"]
        return *super()._arguments(memory, group), decay, self._always_adapt
