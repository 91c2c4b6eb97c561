"""`DataParallel`: the same network on every rank, each with its own share of a batch."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from math import prod
from typing import Any

import numpy as np

from newir._checks import number
from newir._nest import flatten, rebuild
from newir._public import Operand
from newir.autograd.absent import flag_of, marked
from newir.autograd.py_layer import PyLayer, PyLayerContext
from newir.autograd.tensor_state import gradient_of
from newir.distributed.collectives import broadcast, in_turn
from newir.distributed.job import Group, group_or_world
from newir.nn.layer.layers import Layer
from newir.ops.collectives import all_reduce
from newir.ops.creation import full
from newir.ops.manipulation import stack
from newir.optimizer.gradients import REVISERS
from newir.tensor.creation import zeros_like
from newir_core.dispatch import tape
from newir_core.dispatch.state import eagerly, handle, watch
from newir_core.dispatch.tensor import Tensor, scalar
from newir_core.dispatch.tracer import GradMode, current_trace, is_grad_enabled
from newir_core.ir.types import bool_, float32
from newir_core.utils.errors import DTypeError, enforce


def in_buckets(parameters: Iterable[Tensor], limit: float) -> list[list[Tensor]]:
    """Lists of one dtype and device, and of at most `limit` bytes unless one parameter alone is larger."""
    buckets: list[list[Tensor]] = []
    filling: dict[object, tuple[list[Tensor], int]] = {}
    for parameter in parameters:
        kind, size = (parameter.dtype, str(parameter.place)), prod(parameter.type.shape) * parameter.dtype.itemsize
        bucket, filled = filling.get(kind, ([], 0))
        if not bucket or filled + size > limit:
            buckets.append(bucket := [])
            filled = 0
        bucket.append(parameter)
        filling[kind] = bucket, filled + size
    return buckets


class _Alerting(PyLayer):
    """Passes tensors through, and gives `alert` a gradient when they get theirs."""

    @staticmethod
    def forward(context: PyLayerContext, alert: Operand, *tensors: Operand) -> tuple[Operand, ...]:
        context.set_materialize_grads(False)
        return tensors

    @staticmethod
    def backward(context: PyLayerContext, *grads: Operand | None) -> tuple[Operand | None, ...]:
        return full((), 0, float32), *grads


class DataParallel(Layer):
    """Gives all ranks the first one's weights. After `backward()`, each gradient is the average over the ranks.

    Gradients travel in buckets of `comm_buffer_size` MB, once the backward pass is over. So `last_comm_buffer_size`,
    which tunes an overlap, changes nothing. Nor does `find_unused_parameters`: they are always found.
    """

    def __init__(
        self,
        layers: Layer,
        strategy: None = None,
        comm_buffer_size: float = 25,
        last_comm_buffer_size: float = 1,
        find_unused_parameters: bool = False,
        group: Group | None = None,
    ) -> None:
        enforce(isinstance(layers, Layer), DTypeError, "it wraps a Layer, not a {}", type(layers).__name__)
        enforce(strategy is None, DTypeError, "it takes no strategy; the launcher says what ranks there are")
        super().__init__(f"{layers.full_name()}_data_parallel")
        self._layers, self._group = layers, group_or_world(group)
        self._limit, self._syncs = number("comm_buffer_size", comm_buffer_size, ends="(]") * 2**20, True
        self._is_shared = self._group.is_member() and self._group.world_size > 1
        # A leaf that the backward pass visits last, in every mode. It is no buffer, so no cast or file meets it.
        alert = vars(self)["_alert"] = scalar(0, float32, is_placeless=True)
        with eagerly():
            alert.stop_gradient = False
            tape.visit_last(alert._gradient_edge[0])  # type: ignore[index]
            alert.register_hook(self._average_gradients)
            for tensor in (*layers.parameters(), *layers.buffers()) if self._is_shared else ():
                broadcast(tensor, self._group.ranks[0], self._group)
        REVISERS[id(self)] = self

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        outputs = self._layers(*inputs, **kwargs)
        if not (is_grad_enabled() and self._is_syncing()):
            return outputs
        leaves, outline = flatten(outputs)
        places = [n for n, x in enumerate(leaves) if isinstance(x, Operand) and not x.stop_gradient]
        is_found = places or all(isinstance(x, Operand | None) for x in leaves) or not self._trainable()
        message = "DataParallel finds no tensor with a gradient in a {}; return tensors, lists, dicts or dataclasses"
        enforce(is_found, DTypeError, message, type(outputs).__name__)
        tape.visit_last(handle(self._alert)._gradient_edge[0])  # type: ignore[index]  # a trace has its own leaf
        for place, x in zip(places, _Alerting.apply(self._alert, *(leaves[n] for n in places)), strict=True):
            leaves[place] = x
        return rebuild(outline, leaves)

    @contextmanager
    def no_sync(self) -> Iterator[None]:
        """The gradients of a forward pass in this block add up on each rank, until that of one outside it."""
        watch(self, "_syncs")
        before, vars(self)["_syncs"] = self._syncs, False
        try:
            yield
        finally:
            vars(self)["_syncs"] = before

    def _is_syncing(self) -> bool:
        watch(self, "_syncs")
        return self._syncs and self._is_shared

    def _trainable(self) -> list[Tensor]:
        return [parameter for parameter in self._layers.parameters() if not parameter.stop_gradient]

    def _average_gradients(self, _: object) -> None:
        for parameter, grad in self._averages({x: gradient_of(x) for x in self._trainable()}).items():
            parameter.grad = grad

    def _revised(self, grads: Mapping[Tensor, Any]) -> Mapping[Tensor, Any]:
        """For `minimize`, where it finds the gradients without `backward()`."""
        own = {x: grads[x] for x in self._trainable() if x in grads} if self._is_syncing() else {}
        return {**grads, **self._averages(own)} if own else grads

    def _averages(self, grads: Mapping[Tensor, Any]) -> dict[Tensor, Any]:
        """A rank without a gradient brings zeros. If none has one, it stays None, or in a program is flagged."""
        ranks, used, flags = self._group.ranks, list(grads), {}
        averages: dict[Tensor, Any] = {}
        with GradMode(False):
            if current_trace() is None:
                has_own = Tensor(np.array([grad is not None for grad in grads.values()], bool))
                (has_any,) = in_turn(all_reduce, [has_own], ranks, "max")
                used = [parameter for parameter, is_used in zip(used, has_any.tolist(), strict=True) if is_used]
            elif used:
                own_flags = {x: None if grad is None else flag_of(grad) for x, grad in grads.items()}
                known = [
                    full((), grads[x] is not None, bool_) if flag is None else flag for x, flag in own_flags.items()
                ]
                (has_any,) = in_turn(all_reduce, [stack(known)], ranks, "max")
                flags = {x: has_any[n] for n, x in enumerate(used) if grads[x] is None or own_flags[x] is not None}
            for bucket in in_buckets(used, self._limit):
                own = [zeros_like(x) if grads[x] is None else grads[x] for x in bucket]
                averages.update(zip(bucket, in_turn(all_reduce, own, ranks, "avg"), strict=True))
        return averages | {x: marked(averages[x], flag) for x, flag in flags.items()}

    def _collect(self, *arguments: Any) -> Any:
        """State dicts have the wrapped layer's keys."""
        return self._layers._collect(*arguments)
