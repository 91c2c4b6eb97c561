"""`GradScaler`. Its scale, its counts and its verdict on each step are tensors, so a step never waits for the host."""

from collections.abc import Mapping, Sequence
from functools import partial, reduce
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from newir._checks import count, number
from newir.amp.casting import casting
from newir.autograd.tensor_state import gradient_of
from newir.ops.elementwise import cast
from newir.ops.logic import logical_or
from newir.ops.loss_scaling import next_loss_scale, unscale
from newir.optimizer import Optimizer
from newir.optimizer.gradients import in_program_of
from newir.tensor import to_tensor
from newir_core.dispatch.state import eagerly, effect, update, watch
from newir_core.dispatch.tensor import Tensor
from newir_core.dispatch.tracer import GradMode, current_trace
from newir_core.ir.operand import Operand
from newir_core.utils.errors import ArgumentError, DTypeError, ModeError, enforce

Stages: TypeAlias = Mapping[Optimizer, str]
_UNSCALED, _STEPPED = "unscale_()", "step()"
_RULE = ("incr_every_n_steps", "decr_every_n_nan_or_inf", "incr_ratio", "decr_ratio")
_FLOAT32_MAX = float(np.finfo("float32").max)

# A trace leaves Python's state as it is until its program runs, so it has stages of its own.
_traced_stages: WeakKeyDictionary[object, dict["GradScaler", Stages]] = WeakKeyDictionary()


def _state(value: object, dtype: str) -> Tensor:
    with eagerly():
        return to_tensor(value, dtype)


class GradScaler:
    """Multiplies the loss, so that small float16 gradients survive, and skips each step whose gradients overflowed.

    The scale is multiplied by `decr_ratio` after a run of such steps, and by `incr_ratio` after a run of good ones.
    """

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float = 2.0**16,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int = 2000,
        decr_every_n_nan_or_inf: int = 1,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        self._enable, self._is_dynamic = bool(enable), bool(enable and use_dynamic_loss_scaling)
        self._scale, self._good_steps, self._bad_steps = _state(1, "float32"), _state(0, "int64"), _state(0, "int64")
        self._no = _state(False, "bool")
        self._overflowed: WeakKeyDictionary[Optimizer, Tensor] = WeakKeyDictionary()
        self._stages: Stages = {}  # how far each optimizer has come since the last update
        self.set_init_loss_scaling(init_loss_scaling if enable else 1.0)
        self.set_incr_ratio(incr_ratio)
        self.set_decr_ratio(decr_ratio)
        self.set_incr_every_n_steps(incr_every_n_steps)
        self.set_decr_every_n_nan_or_inf(decr_every_n_nan_or_inf)

    def _current_stages(self) -> Stages:
        watch(self, "_stages")
        trace = current_trace()
        return self._stages if trace is None else _traced_stages.get(trace, {}).get(self, self._stages)

    def _enter(self, stages: Stages) -> None:
        if (trace := current_trace()) is not None and not trace.gives_values:
            _traced_stages.setdefault(trace, {})[self] = stages
        effect(partial(setattr, self, "_stages", stages))

    def _stage_of(self, optimizer: Optimizer, call: str, *allowed: str) -> str | None:
        enforce(isinstance(optimizer, Optimizer), DTypeError, "{} needs an optimizer, not {!r}", call, optimizer)
        stage = self._current_stages().get(optimizer)
        enforce(stage in (None, *allowed), ModeError, "{} cannot follow {} before an update()", call, stage)
        return stage

    def scale(self, var: Any) -> Any:
        """The loss times the scale, in float32 at least."""
        enforce(isinstance(var, Operand), DTypeError, "it scales a tensor, not a {}", type(var).__name__)
        if not self._enable:
            return var
        self._move_beside(var)
        with in_program_of(var), casting(None):
            wide = cast(var, "float32") if var.dtype.itemsize < 4 else var
            return wide * cast(self._scale, wide.dtype)

    def _move_beside(self, *candidates: Any) -> None:
        """The model may have gone to another device since the scaler was made."""
        if candidates and isinstance(candidates[0], Tensor):
            device = candidates[0]._device
            with eagerly():
                for tensor in (self._scale, self._good_steps, self._bad_steps, self._no, *self._overflowed.values()):
                    tensor._move(device)

    def _unscale(self, optimizer: Optimizer, grads: Sequence[Any]) -> None:
        if optimizer not in self._overflowed:
            self._overflowed[optimizer] = _state(False, "bool")
        self._move_beside(*grads[:1])
        overflowed, results = self._no, []
        with GradMode(False):
            for grad in grads:
                result, overflowed = unscale(grad, self._scale, overflowed)
                results.append(result)
            for grad, result in zip(grads, results, strict=True):  # only now, since two may be one tensor
                update(grad, result)
            update(self._overflowed[optimizer], overflowed)
        self._enter({**self._current_stages(), optimizer: _UNSCALED})

    def unscale_(self, optimizer: Optimizer) -> None:
        """Divide the gradients by the scale now, to clip or inspect them. `step` then does not."""
        if self._enable:
            self._stage_of(optimizer, _UNSCALED)
            trained = (param for param in optimizer._parameters() if not param.stop_gradient)
            self._unscale(optimizer, [grad for param in trained if (grad := gradient_of(param)) is not None])

    def step(self, optimizer: Optimizer) -> None:
        """Unscale the gradients, and step unless one holds an infinity or a NaN."""
        if not self._enable:
            optimizer.step()
            return
        if self._stage_of(optimizer, _STEPPED, _UNSCALED) is None:
            self.unscale_(optimizer)
        overflowed = self._overflowed[optimizer]
        # Only the built-in step can undo itself on the device. For another, the host must decide.
        if type(optimizer).step is Optimizer.step or not overflowed:
            with casting(None), optimizer._skipping_if(overflowed):
                optimizer.step()
        others = {other: stage for other, stage in self._current_stages().items() if other is not optimizer}
        self._enter({**others, optimizer: _STEPPED} if self._is_dynamic else others)

    def update(self) -> None:
        """Adjust the scale by what the steps since the last update have found."""
        verdicts = [self._overflowed[optimizer] for optimizer in self._current_stages()]
        for setting in ("is_dynamic", *_RULE):
            watch(self, f"_{setting}")
        if self._is_dynamic and verdicts:
            state = self._scale, self._good_steps, self._bad_steps
            rule = [getattr(self, f"_{setting}") for setting in _RULE]
            for old, new in zip(state, next_loss_scale(reduce(logical_or, verdicts), *state, *rule), strict=True):
                update(old, new)
        self._enter({})

    def minimize(self, optimizer: Optimizer, *args: Any, **kwargs: Any) -> tuple[list[Any], list[tuple[Any, Any]]]:
        """`optimizer.minimize` of a scaled loss, with `step`'s care, and then `update`."""
        if not self._enable:
            return optimizer.minimize(*args, **kwargs)
        with in_program_of(args[0] if args else kwargs.get("loss")), casting(None):
            stage = self._stage_of(optimizer, "minimize()", _UNSCALED)
            pairs = optimizer.backward(*args, **kwargs)
            if stage is None:
                self._unscale(optimizer, [grad for _, grad in pairs])
            with optimizer._skipping_if(self._overflowed[optimizer]):
                ops = optimizer.apply_gradients(pairs)
            self.update()
        return ops, pairs

    def is_enable(self) -> bool:
        """Whether it does anything."""
        return self._enable

    def is_use_dynamic_loss_scaling(self) -> bool:
        """Whether `update` moves the scale."""
        return self._is_dynamic

    def get_init_loss_scaling(self) -> float:
        """The scale as it was last set."""
        return self._init_loss_scaling

    def set_init_loss_scaling(self, new_init_loss_scaling: float) -> None:
        """Start again from this scale."""
        self._init_loss_scaling = number("init_loss_scaling", new_init_loss_scaling, 0, _FLOAT32_MAX, "(]")
        with eagerly():
            self._scale.fill_(self._init_loss_scaling)

    def get_incr_ratio(self) -> float:
        """The factor by which the scale grows."""
        return self._incr_ratio

    def set_incr_ratio(self, new_incr_ratio: float) -> None:
        """Set the factor by which the scale grows."""
        self._incr_ratio = number("incr_ratio", new_incr_ratio, 1, ends="()")

    def get_decr_ratio(self) -> float:
        """The factor by which the scale shrinks."""
        return self._decr_ratio

    def set_decr_ratio(self, new_decr_ratio: float) -> None:
        """Set the factor by which the scale shrinks."""
        self._decr_ratio = number("decr_ratio", new_decr_ratio, 0, 1, "()")

    def get_incr_every_n_steps(self) -> int:
        """How many good steps in a row make the scale grow."""
        return self._incr_every_n_steps

    def set_incr_every_n_steps(self, new_incr_every_n_steps: int) -> None:
        """Set how many good steps in a row make the scale grow."""
        self._incr_every_n_steps = count("incr_every_n_steps", new_incr_every_n_steps)

    def get_decr_every_n_nan_or_inf(self) -> int:
        """How many overflows in a row make the scale shrink."""
        return self._decr_every_n_nan_or_inf

    def set_decr_every_n_nan_or_inf(self, new_decr_every_n_nan_or_inf: int) -> None:
        """Set how many overflows in a row make the scale shrink."""
        self._decr_every_n_nan_or_inf = count("decr_every_n_nan_or_inf", new_decr_every_n_nan_or_inf)

    def state_dict(self) -> dict[str, Any]:
        """The scale, the counts and the settings, under Paddle's keys. A disabled scaler has none."""
        if not self._enable:
            return {}
        with eagerly():
            return {
                "scale": self._scale.numpy().reshape(1),
                **{setting: getattr(self, f"_{setting}") for setting in _RULE},
                "incr_count": self._good_steps.item(),
                "decr_count": self._bad_steps.item(),
                "use_dynamic_loss_scaling": self._is_dynamic,
            }

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Go on from a saved state, in compiled steps too. One that does not fit changes nothing."""
        if not self._enable:
            return
        missing = [key for key in self.state_dict() if key not in state_dict]
        enforce(not missing, ArgumentError, "the state lacks {}; was it saved from a disabled scaler?", missing)
        settings = {key: state_dict[key] for key in (*_RULE, "use_dynamic_loss_scaling")}
        checked = GradScaler(init_loss_scaling=np.asarray(state_dict["scale"]).item(), **settings)
        good_steps, bad_steps = (count(key, state_dict[key], 0) for key in ("incr_count", "decr_count"))
        for setting in ("is_dynamic", *_RULE):
            setattr(self, f"_{setting}", getattr(checked, f"_{setting}"))
        self.set_init_loss_scaling(checked._init_loss_scaling)
        with eagerly():
            self._good_steps.fill_(good_steps)
            self._bad_steps.fill_(bad_steps)
