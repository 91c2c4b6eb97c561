"""What all optimizers share: parameter groups, the learning rate, clipping, penalties and saved state."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar

from newir._checks import number
from newir.autograd.absent import flag_for_update
from newir.autograd.tensor_state import gradient_of
from newir.nn.clip import ClipGradBase
from newir.ops.elementwise import cast
from newir.ops.loss_scaling import keep_if
from newir.optimizer.gradients import in_program_of, pairs_for
from newir.optimizer.groups import Group, Parameters, as_list, checked, penalties
from newir.optimizer.lr.scheduler import LRScheduler, change_rate, enforce_outside_compiled_function, read_rate
from newir.optimizer.state import (
    MASTER_WEIGHTS,
    Label,
    Memory,
    Slot,
    labels_of,
    match_parameters,
    sort_by_parameter,
    write_all,
)
from newir_core.dispatch.state import captured_parameters, eagerly, live_number, update, watch
from newir_core.dispatch.tensor import Tensor, beside
from newir_core.dispatch.tracer import GradMode, current_trace
from newir_core.ir import DType
from newir_core.utils.errors import ArgumentError, DTypeError, ModeError, UnsupportedError, enforce

Pairs = list[tuple[Any, Any]]
Rate = float | LRScheduler

_SCHEDULER = "LR_Scheduler"


class Optimizer:
    """The base of the optimizers. `parameters` are tensors, or groups: dicts of "params" and settings of their own.

    A subclass names its op, the op's accumulators in `_slots`, and the op's other arguments in `_arguments`.
    """

    _settings: ClassVar[Sequence[str]] = ()
    _multi_precision = False
    _skips: Tensor | None = None
    _has_groups = False  # as in Paddle, a group's rate and decay take the place of a parameter's own

    def __init__(
        self,
        learning_rate: Rate,
        parameters: Parameters = None,
        weight_decay: Any = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
        **settings: Any,
    ) -> None:
        enforce_outside_compiled_function("making an optimizer")
        is_scheduled = isinstance(learning_rate, LRScheduler)
        self._learning_rate = learning_rate if is_scheduled else number("learning_rate", learning_rate)
        self._name, self._grad_clip = name, grad_clip
        self._defaults = self._checked({"weight_decay": weight_decay, "grad_clip": grad_clip, **settings})
        self._param_groups: list[Group] = []
        self._parameter_list: list[Tensor] = []
        self._group_of: dict[Tensor, Group] = {}
        self._memories: dict[Tensor, Memory] = {}
        self._unplaced_state: dict[Label, dict[str, Any]] = {}
        self._follows_program = parameters is None
        if parameters is None:
            message = "in eager mode an optimizer needs its parameters, such as parameters=model.parameters()"
            enforce(current_trace() is not None, ArgumentError, message)
            return
        given = as_list(parameters)
        enforce(given, ArgumentError, "parameters is empty, so there is nothing to optimize")
        self._has_groups = all(isinstance(group, Mapping) for group in given)
        if self._has_groups:
            for group in given:
                self._add_param_group(group)
        else:
            self._add_param_group({"params": given})

    def _checked(self, group: Group) -> Group:
        return checked(group, self._settings)

    def _add_param_group(self, param_group: Mapping[str, Any]) -> None:
        enforce("params" in param_group, ArgumentError, 'a group needs "params", but has only {}', list(param_group))
        if unknown := param_group.keys() - {"params", "learning_rate", "name", *self._defaults}:
            warnings.warn(f"{type(self).__name__} has no use for a group's {sorted(unknown)}", stacklevel=4)
        params = param_group["params"]
        group = self._checked({**self._defaults, **param_group, "params": []})
        self._param_groups.append(group)
        for param in dict.fromkeys([params] if isinstance(params, Tensor) else as_list(params)):
            self._adopt(param, group)

    def _adopt(self, param: Tensor, group: Group) -> None:
        enforce(isinstance(param, Tensor), DTypeError, "a parameter must be a tensor, not a {}", type(param).__name__)
        enforce(param not in self._group_of, ArgumentError, "{} is in more than one group", param.name)
        self._group_of[param] = group
        self._parameter_list.append(param)
        group["params"].append(param)

    def _parameters(self, more: Iterable[Tensor] = ()) -> list[Tensor]:
        """An optimizer that was given none takes on those of the program."""
        if self._follows_program:
            if not self._param_groups:
                self._add_param_group({"params": []})
            more = [*more, *captured_parameters()]
        for param in more:
            if param not in self._group_of:
                self._adopt(param, self._param_groups[0])
        if self._unplaced_state and self._parameter_list:
            saved, self._unplaced_state = self._unplaced_state, {}
            self._restore(saved)
        return self._parameter_list

    @classmethod
    def _rule(cls, *arguments: Any) -> Any:
        raise UnsupportedError(f"{cls.__name__} has no update rule; an optimizer of your own must define step()")

    def _slots(self, param: Tensor, group: Group) -> Sequence[Slot]:
        return ()

    def _arguments(self, memory: Memory, group: Group) -> Iterable[Any]:
        return map(group.__getitem__, self._settings)

    def _memory(self, param: Tensor) -> Memory:
        if param not in self._memories:
            enforce(param.dtype.kind == "f", DTypeError, "cannot optimize {}, a {}", param.name, param.type)
            slots = self._slots(param, self._group_of[param])
            self._memories[param] = Memory.fresh(param, slots, self._multi_precision)
        return self._memories[param]

    def _rate_factor(self, param: Tensor, group: Group) -> float:
        settings = group if self._has_groups else getattr(param, "optimize_attr", {})
        return settings.get("learning_rate", 1.0)

    def _penalties(self, param: Tensor, group: Group) -> tuple[float, float]:
        """The strengths of the L1 and the L2 penalty."""
        own = group["weight_decay"] if self._has_groups else getattr(param, "regularizer", None)
        return penalties(self._defaults["weight_decay"] if own is None else own)

    def _results(self, memory: Memory, grad: Any, rate: Any, group: Group) -> Sequence[Any]:
        """The new weight, and then the new accumulators."""
        arguments, strengths = self._arguments(memory, group), self._penalties(memory.param, group)
        results = type(self)._rule(memory.weight, grad, rate, *memory.accumulators, *arguments, *strengths)
        return results if memory.accumulators else (results,)

    @property
    def _constants(self) -> list[object]:
        """The settings that a compiled step has built in."""
        constants: list[object] = [self._grad_clip]
        for group in self._param_groups:
            constants += [id(x) if isinstance(x, Tensor | list) else x for x in group.values()]
            constants += [
                (self._rate_factor(x, group), self._penalties(x, group), getattr(x, "need_clip", True))
                for x in group["params"]
            ]
        return [len(self._parameter_list), *constants]

    def _apply(self, pairs: Pairs, group: Group) -> None:
        watch(self, "_constants")
        with beside(*pairs[:1]):
            self._update(pairs, group)

    def _update(self, pairs: Pairs, group: Group) -> None:
        clip = self._grad_clip if group["grad_clip"] is self._defaults["grad_clip"] else group["grad_clip"]
        rates: dict[tuple[float, str], Any] = {}
        flags = {param: flag_for_update(grad) for param, grad in pairs} if current_trace() else {}
        for param, grad in pairs if clip is None else clip(pairs):
            memory = self._memories.get(param) or self._memory(param)
            key = self._rate_factor(param, group), memory.dtype.name
            if (rate := rates.get(key)) is None:
                rate = rates[key] = self._live_rate(key[0], memory.dtype)
            weight, *accumulated = self._results(memory, grad, rate, group)
            if self._skips is not None:
                weight, *accumulated = keep_if(
                    self._skips, [memory.weight, *memory.accumulators], [weight, *accumulated]
                )
            if (has_gradient := flags.get(param)) is not None:
                weight, *accumulated = keep_if(
                    has_gradient, [weight, *accumulated], [memory.weight, *memory.accumulators]
                )
            if memory.master is not None:
                update(memory.master, weight)
                weight = cast(weight, param.dtype)
            update(param, weight)
            for accumulator, new in zip(memory.accumulators, accumulated, strict=True):
                update(accumulator, new)

    @contextmanager
    def _skipping_if(self, condition: Tensor) -> Iterator[None]:
        """Steps in this block change nothing if the 0-d condition holds. The host does not read it."""
        self._skips = condition
        try:
            yield
        finally:
            del self._skips

    def _keep_masters(self, keeps: bool) -> None:
        """Choose whether half-precision parameters have float32 masters, also those that have already taken steps."""
        self._multi_precision = keeps
        for param, memory in self._memories.items():
            if memory.master is None or not keeps:
                memory.master = Memory.fresh(param, (), keeps).master

    def _live_rate(self, factor: float, dtype: DType) -> Any:
        def current() -> float:
            with eagerly():  # the program takes it as an input, so a trace does not depend on it
                return self.get_lr() * factor

        return live_number(current, dtype)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update each trainable parameter that has a gradient. A `closure` is called first, and gives the result."""
        with GradMode(True):
            loss = None if closure is None else closure()
        self._parameters()
        with GradMode(False):
            for group in self._param_groups:
                trained = (param for param in group["params"] if not param.stop_gradient)
                self._apply([(param, grad) for param in trained if (grad := gradient_of(param)) is not None], group)
        return loss

    def clear_grad(self, set_to_zero: bool = True) -> None:
        """Make the gradients zero, or forget them, so that the next step passes over parameters that get no new one."""
        for param in self._parameters():
            if not param.stop_gradient:
                param.clear_gradient(set_to_zero)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """PyTorch's spelling of `clear_grad`."""
        self.clear_grad(not set_to_none)

    def backward(
        self,
        loss: Any,
        startup_program: object = None,
        parameters: Iterable[Tensor | str] | None = None,
        no_grad_set: Iterable[Tensor | str] | None = None,
    ) -> Pairs:
        """(parameter, gradient) pairs: what `loss.backward()` has left, or if there is none of that, the loss's own."""
        with in_program_of(loss):
            return pairs_for(loss, self._parameters(), parameters, no_grad_set)

    def apply_gradients(self, params_grads: Iterable[tuple[Any, Any]]) -> list[Any]:
        """Take a step with these gradients in place of the parameters' own."""
        pairs = [(param, grad) for param, grad in params_grads if grad is not None]
        with in_program_of(pairs[0][1] if pairs else None), GradMode(False):
            self._parameters(param for param, _ in pairs)
            for group in self._param_groups:
                self._apply([pair for pair in pairs if self._group_of[pair[0]] is group], group)
        return []

    def minimize(
        self,
        loss: Any,
        startup_program: object = None,
        parameters: Iterable[Tensor | str] | None = None,
        no_grad_set: Iterable[Tensor | str] | None = None,
    ) -> tuple[list[Any], Pairs]:
        """`backward` and then `apply_gradients`. State is made at once, so a startup program has nothing to do."""
        pairs = self.backward(loss, startup_program, parameters, no_grad_set)
        return self.apply_gradients(pairs), pairs

    def get_lr(self) -> float:
        """The learning rate, before any group's or parameter's factor."""
        rate = read_rate(self, "_learning_rate")
        return rate() if isinstance(rate, LRScheduler) else rate

    def set_lr(self, value: float) -> None:
        """Change a learning rate that no scheduler controls."""
        message = "a scheduler controls this optimizer's learning rate; step it, or use set_lr_scheduler"
        enforce(not isinstance(self._learning_rate, LRScheduler), ModeError, message)
        change_rate(partial(setattr, self, "_learning_rate", number("the learning rate", value)))

    def set_lr_scheduler(self, scheduler: LRScheduler) -> None:
        """Hand the learning rate to a scheduler."""
        enforce(isinstance(scheduler, LRScheduler), DTypeError, "it needs an LRScheduler, not {!r}", scheduler)
        change_rate(partial(setattr, self, "_learning_rate", scheduler))

    def state_dict(self) -> dict[str, Any]:
        """The accumulators themselves, not copies, under Paddle's keys, and the scheduler's state."""
        state: dict[str, Any] = {}
        with eagerly():
            for param, label in labels_of(self._parameter_list).items():
                if memory := self._memories.get(param):
                    state |= memory.saved(label)
                    if memory.master is not None:
                        state.setdefault(MASTER_WEIGHTS, {})[param.name] = memory.master
        if isinstance(self._learning_rate, LRScheduler):
            state[_SCHEDULER] = self._learning_rate.state_dict()
        return state

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Go on from a saved state, in compiled steps too. One that does not fit changes nothing."""
        enforce_outside_compiled_function("loading an optimizer's state")
        scheduler = self._learning_rate if isinstance(self._learning_rate, LRScheduler) else None
        message = "this optimizer has a scheduler, but the state was saved without one"
        enforce(scheduler is None or _SCHEDULER in state_dict, ArgumentError, message)
        with eagerly():
            stand_in = Tensor()
            names = {
                slot.name for group in [self._defaults, *self._param_groups] for slot in self._slots(stand_in, group)
            }
            saved = sort_by_parameter(state_dict, names, type(self).__name__)
            restore_rate = partial(scheduler.set_state_dict, state_dict[_SCHEDULER]) if scheduler else None
            self._restore(saved, restore_rate)
        if not self._parameter_list:
            self._unplaced_state = saved

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """PyTorch's spelling of `set_state_dict`."""
        self.set_state_dict(state_dict)

    def _restore(self, saved: Mapping[Label, Any], restore_rate: Callable[[], None] | None = None) -> None:
        with eagerly():
            found = match_parameters(self._parameter_list, saved)
            memories = [self._memory(param) for param in {**self._memories, **found}]
            writes = [x for m in memories for x in m.writes_for(found.get(m.param, {}), self._multi_precision)]
        if restore_rate:
            restore_rate()
        write_all(writes)
