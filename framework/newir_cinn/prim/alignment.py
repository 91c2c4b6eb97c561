"""Host primitives that walk along sequences: the sums over alignments of CTC and transducers, and beams' parents."""

import numpy as np

from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_core.ir import Dim, TensorType
from newir_core.ir.shapes import assume_at_least, assume_same_dims
from newir_core.utils.errors import DTypeError, OutOfRangeError, ShapeError, enforce


def _check_types(samples: Dim, classes: Dim, blank: int, labels: TensorType, *lengths: TensorType) -> None:
    fits = labels.ndim == 2 and all(
        assume_same_dims(x, (samples,)) for x in (labels.dims[:1], *(x.dims for x in lengths))
    )
    enforce(
        fits, ShapeError, "{} samples need a row of labels and two lengths each, not {}", samples, [labels, *lengths]
    )
    enforce(blank >= 0 and assume_at_least(classes, blank + 1), OutOfRangeError, "there is no class {}", blank)


def _check_range(values: Array, most: int, what: str) -> None:
    if (strays := values[(values < 0) | (values > most)]).size:
        raise OutOfRangeError(f"{what} must be in [0, {most}], but one is {strays[0]}")


def _used_labels(labels: Array, steps: Array, counts: Array, most_steps: int, classes: int) -> list[Array]:
    _check_range(steps, most_steps, "the inputs' lengths")
    _check_range(counts, labels.shape[1], "the labels' lengths")
    _check_range(labels[np.arange(labels.shape[1]) < counts[:, None]], classes - 1, "the labels")
    return [row[:count] for row, count in zip(labels, counts, strict=True)]


@primitive(Kind.HOST)
def ctc(
    logs: TensorType, labels: TensorType, steps: TensorType, counts: TensorType, *, blank: int, slopes: bool
) -> TensorType:
    """Minus the log-likelihood of each sample's labels, or with `slopes` its gradient, which is 0 where it is inf."""
    enforce(logs.ndim == 3, ShapeError, "the scores must be [steps, samples, classes], not {}", logs)
    _check_types(logs.dims[1], logs.dims[2], blank, labels, steps, counts)
    return logs if slopes else logs.with_dims(logs.dims[1:2])


def _ctc_arrivals(emitted: Array, states: Array) -> Array:
    """The log-probability of reaching each state at each step, before what it emits there."""
    skips = np.where(states[2:] != states[:-2], 0, -np.inf)
    arrivals = np.full(emitted.shape, -np.inf)
    arrivals[0, :2] = 0
    for step in range(1, len(emitted)):
        before, now = arrivals[step - 1] + emitted[step - 1], arrivals[step]
        now[0], now[1:] = before[0], np.logaddexp(before[1:], before[:-1])
        now[2:] = np.logaddexp(now[2:], before[:-2] + skips)
    return arrivals


@ctc.define_reference
def _ctc(logs: Array, labels: Array, steps: Array, counts: Array, blank: int, slopes: bool) -> Array:
    losses, gradient = np.zeros(len(labels)), np.zeros(logs.shape if slopes else 0)
    for sample, row in enumerate(_used_labels(labels, steps, counts, len(logs), logs.shape[2])):
        if steps[sample] < max(len(row) + np.count_nonzero(row[1:] == row[:-1]), 1):  # too short: Paddle gives 0
            continue
        states = np.full(2 * len(row) + 1, blank)
        states[1::2] = row
        emitted = logs[: steps[sample], sample, states]
        forward = _ctc_arrivals(emitted, states) + emitted
        losses[sample] = -np.logaddexp.reduce(forward[-1, -2:])
        if slopes and losses[sample] != np.inf:
            visits = np.exp(forward + _ctc_arrivals(emitted[::-1, ::-1], states[::-1])[::-1, ::-1] + losses[sample])
            np.subtract.at(gradient[: steps[sample], sample].T, states, visits.T)
    return (gradient if slopes else losses).astype(logs.dtype)


@primitive(Kind.HOST)
def transducer(
    logs: TensorType,
    labels: TensorType,
    steps: TensorType,
    counts: TensorType,
    *,
    blank: int,
    fastemit: float,
    slopes: bool,
) -> TensorType:
    """Like `ctc`, for a transducer. `fastemit` adds that share to the gradient of emitting a label."""
    enforce(logs.dtype.kind == "f", DTypeError, "the scores must be floating-point, not {}", logs)
    enforce(logs.ndim == 4, ShapeError, "the scores must be [samples, steps, labels + 1, classes], not {}", logs)
    _check_types(logs.dims[0], logs.dims[3], blank, labels, steps, counts)
    return logs if slopes else logs.with_dims(logs.dims[:1])


def _lattice_arrivals(down: Array, across: Array) -> Array:
    """The log-probability of reaching each node of a grid from its corner, given those of the moves between nodes."""
    rows, columns = across.shape[0], down.shape[1]
    arrivals = np.full((rows, columns), -np.inf)
    arrivals[0, 0] = 0
    for diagonal in range(rows + columns - 2):
        row = np.arange(max(0, diagonal - columns + 1), min(rows, diagonal + 1))
        at = row[row < rows - 1], diagonal - row[row < rows - 1]
        arrivals[at[0] + 1, at[1]] = arrivals[at] + down[at]
        at = row[diagonal - row < columns - 1], diagonal - row[diagonal - row < columns - 1]
        arrivals[at[0], at[1] + 1] = np.logaddexp(arrivals[at[0], at[1] + 1], arrivals[at] + across[at])
    return arrivals


@transducer.define_reference
def _transducer(
    logs: Array, labels: Array, steps: Array, counts: Array, blank: int, fastemit: float, slopes: bool
) -> Array:
    _check_range(counts, logs.shape[2] - 1, "the labels' lengths")
    enforce(steps.all(), OutOfRangeError, "an input needs at least one step")
    losses, gradient = np.zeros(len(logs)), np.zeros(logs.shape if slopes else 0)
    for sample, row in enumerate(_used_labels(labels, steps, counts, logs.shape[1], logs.shape[3])):
        grid, places = logs[sample, : steps[sample], : len(row) + 1].astype(np.float64), np.arange(len(row))
        down, across, last = grid[:-1, :, blank], grid[:, places, row], grid[-1, -1, blank]
        forward = _lattice_arrivals(down, across)
        losses[sample] = -(forward[-1, -1] + last)
        if slopes:
            backward = _lattice_arrivals(down[::-1, ::-1], across[::-1, ::-1])[::-1, ::-1] - forward[-1, -1]
            found = gradient[sample, : steps[sample], : len(row) + 1]
            found[:-1, :, blank], found[-1, -1, blank] = -np.exp(forward[:-1] + down + backward[1:]), -1
            found[:, places, row] -= (1 + fastemit) * np.exp(forward[:, :-1] + across + backward[:, 1:])
    return (gradient if slopes else losses).astype(logs.dtype)


@primitive(Kind.HOST)
def gather_tree(ids: TensorType, parents: TensorType) -> TensorType:
    """Each beam's ids at all steps, found from the last step back."""
    fits = ids.ndim == 3 and assume_same_dims(ids.dims, parents.dims)
    enforce(fits, ShapeError, "it needs two of [steps, batch, beams], not {} and {}", ids, parents)
    enforce(parents.dtype.kind in "iu", DTypeError, "the parents must be integers, not {}", parents)
    return ids


@gather_tree.define_reference
def _gather_tree(ids: Array, parents: Array) -> Array:
    _check_range(parents[1:], ids.shape[2] - 1, "the parents")
    result, beams = np.empty_like(ids), np.arange(ids.shape[2])[None]
    for step in reversed(range(len(ids))):
        result[step], beams = (np.take_along_axis(x[step], beams, 1) for x in (ids, parents))
    return result
