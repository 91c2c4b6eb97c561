"""A group is a dict of parameters and the settings that they share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from newir._checks import number
from newir.regularizer import L1Decay, L2Decay, WeightDecayRegularizer
from newir_core.dispatch.tensor import Tensor
from newir_core.utils.errors import DTypeError, enforce

Group = dict[str, Any]
Parameters = Iterable[Tensor] | Iterable[Group] | None
Decay = float | WeightDecayRegularizer | None


def checked(group: Group, plain: Sequence[str]) -> Group:
    """The settings as floats. Tensors stay, to be read at each step, unless they are among the `plain` ones."""
    clip = group["grad_clip"]
    enforce(clip is None or callable(clip), DTypeError, "grad_clip must be a ClipGradBy... object, not {!r}", clip)
    if group["weight_decay"] is not None and not isinstance(group["weight_decay"], L1Decay | L2Decay):
        group["weight_decay"] = number("weight_decay", group["weight_decay"])
    for key in group.keys() & {"beta1", "beta2", "rho", "epsilon", "momentum", "momentum_decay", "learning_rate"}:
        value = group[key].item() if isinstance(group[key], Tensor) else group[key]
        bounds: Any = {"high": 1, "ends": "[)"} if key.startswith("beta") else {}
        value = number(key, value, **bounds)
        group[key] = group[key] if isinstance(group[key], Tensor) and key not in plain else value
    return group


def penalties(decay: Decay) -> tuple[float, float]:
    if decay is None or isinstance(decay, int | float):
        return 0.0, decay or 0.0
    enforce(isinstance(decay, L1Decay | L2Decay), DTypeError, "a regularizer must be L1Decay or L2Decay, not {}", decay)
    return (decay.coeff, 0.0) if isinstance(decay, L1Decay) else (0.0, decay.coeff)


def as_list(parameters: Any) -> list[Any]:
    is_ordered = isinstance(parameters, Iterable) and not isinstance(parameters, Tensor | Mapping | set)
    message = "parameters must be a list of tensors or of groups, such as model.parameters(), not a {}"
    enforce(is_ordered, DTypeError, message, type(parameters).__name__)
    return list(parameters)
