"""Decoding step by step, and beam search. The number of steps depends on the data, so this is for eager mode."""

from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from newir._public import Operand
from newir.nn import functional
from newir.nn.layer.nested import leaves, map_nested
from newir.ops.recurrent import keep_finished
from newir.tensor import stack, take_along_axis, to_tensor, topk

__all__ = ["BeamSearchDecoder", "dynamic_decode"]

_IMPOSSIBLE = -1e9


class Decoder:
    """What `dynamic_decode` runs."""

    tracks_own_finished = False

    def initialize(self, inits: Any) -> tuple[Any, Any, Operand]:
        """The first inputs, the first states, and which sequences have finished."""
        raise NotImplementedError

    def step(self, time: Operand, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, Any, Any, Operand]:
        """The outputs, the next states, the next inputs, and which sequences have finished."""
        raise NotImplementedError

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Operand) -> tuple[Any, Any]:
        """The results, from the outputs of all the steps, and the last states."""
        return outputs, final_states


class BeamSearchDecoder(Decoder):
    """Keeps the `beam_size` likeliest sequences of a cell. `embedding_fn` gives inputs, and `output_fn` logits."""

    tracks_own_finished = True  # beams change places

    class OutputWrapper(NamedTuple):
        scores: Operand
        predicted_ids: Operand
        parent_ids: Operand

    class StateWrapper(NamedTuple):
        cell_states: Any
        log_probs: Operand
        finished: Operand
        lengths: Operand

    def __init__(
        self,
        cell: Callable[..., Any],
        start_token: int,
        end_token: int,
        beam_size: int,
        embedding_fn: Callable[[Operand], Any] | None = None,
        output_fn: Callable[[Any], Operand] | None = None,
    ) -> None:
        self.cell, self.start_token, self.end_token, self.beam_size = cell, start_token, end_token, beam_size
        self.embedding_fn, self.output_fn = embedding_fn, output_fn

    @staticmethod
    def tile_beam_merge_with_batch(x: Operand, beam_size: int) -> Operand:
        """x with each sample repeated for each beam."""
        return x.unsqueeze(1).expand([-1, beam_size, *x.dims[1:]]).flatten(0, 1)

    def _apart(self, x: Operand) -> Operand:
        return x.reshape([x.dims[0] // self.beam_size, self.beam_size, *x.dims[1:]])

    def _embedded(self, ids: Operand) -> Any:
        return ids if self.embedding_fn is None else self.embedding_fn(ids)

    def initialize(self, initial_cell_states: Any) -> tuple[Any, Any, Operand]:
        shape = leaves(initial_cell_states)[0].shape[0], self.beam_size
        cell_states = map_nested(
            lambda x: self._apart(self.tile_beam_merge_with_batch(x, shape[1])), initial_cell_states
        )
        log_probs = np.full(shape, _IMPOSSIBLE, np.float32)
        log_probs[:, 0] = 0  # the beams start out the same, so only one may count
        states = self.StateWrapper(
            cell_states, *map(to_tensor, (log_probs, np.zeros(shape, bool), np.zeros(shape, np.int64)))
        )
        return self._embedded(to_tensor(np.full(shape, self.start_token, np.int64))), states, states.finished

    def step(self, time: Operand, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, Any, Any, Operand]:
        merged = map_nested(lambda x: x.flatten(0, 1), (inputs, states.cell_states))
        outputs, cell_states = map_nested(self._apart, tuple(self.cell(*merged, **kwargs)))
        logs = functional.log_softmax(outputs if self.output_fn is None else self.output_fn(outputs))
        words = logs.shape[-1]
        only_end = to_tensor(np.where(np.arange(words) == self.end_token, 0, _IMPOSSIBLE)[None, None], logs.dtype)
        totals = keep_finished(states.finished, only_end, logs) + states.log_probs.unsqueeze(2)
        scores, best = topk(totals.flatten(1), self.beam_size)
        parents, ids = best // words, best % words

        def of_parents(x: Operand) -> Operand:
            return take_along_axis(x, parents.reshape([*parents.dims, *[1] * (x.ndim - 2)]), 1)

        finished = of_parents(states.finished)
        lengths = of_parents(states.lengths) + (~finished).astype("int64")
        states = self.StateWrapper(
            map_nested(of_parents, cell_states), scores, finished | (ids == self.end_token), lengths
        )
        return self.OutputWrapper(scores, ids, parents), states, self._embedded(ids), states.finished

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Operand) -> tuple[Any, Any]:
        return functional.gather_tree(outputs.predicted_ids, outputs.parent_ids), final_states


def dynamic_decode(
    decoder: Decoder,
    inits: Any = None,
    max_step_num: int | None = None,
    output_time_major: bool = False,
    impute_finished: bool = False,
    is_test: bool = False,
    return_length: bool = False,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """Step until all sequences have finished, or through step number `max_step_num`. It gives the outputs and states.

    With `impute_finished`, a finished sequence's states stop changing. `is_test` is only a hint to save memory.
    """
    inputs, states, finished = decoder.initialize(inits)
    lengths, steps = finished.astype("int64") * 0, []
    for time in count():
        outputs, new_states, inputs, just_finished = decoder.step(to_tensor([time]), inputs, states, **kwargs)
        if decoder.tracks_own_finished:
            finished, lengths = just_finished, getattr(new_states, "lengths", lengths)
        else:
            finished = finished | just_finished
            lengths = lengths + (~finished).astype("int64")
            if impute_finished:
                new_states = map_nested(lambda new, old, at=~finished: keep_finished(at, new, old), new_states, states)
        states = new_states
        steps.append(outputs)
        if time == max_step_num or finished.all():
            break
    outputs, states = decoder.finalize(map_nested(lambda *all: stack(all), *steps), states, lengths)
    if not output_time_major:
        outputs = map_nested(lambda x: x.transpose([1, 0, *range(2, x.ndim)]), outputs)
    return (outputs, states, lengths) if return_length else (outputs, states)
