"""Losses that sum over all the ways to align a sequence of scores with a shorter one of labels."""

from newir.ops.elementwise import cast
from newir.ops.record import op
from newir.ops.softmax import log_softmax, precise
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.ir.types import int64


def _integers(*values: Value) -> list[Value]:
    return [cast(value, int64) for value in values]


@op()
def warpctc(
    logits: Value, label: Value, logits_length: Value, labels_length: Value, blank: int = 0, norm_by_times: bool = False
) -> Value:
    """Each sample's CTC loss, for logits of shape [steps, samples, classes]. `norm_by_times` only scales gradients."""
    logs = log_softmax(precise(logits))
    return cast(
        prim.ctc(logs, *_integers(label, logits_length, labels_length), blank=blank, slopes=False), logits.dtype
    )


@warpctc.define_gradient
def _(
    logits: Value,
    label: Value,
    logits_length: Value,
    labels_length: Value,
    out_grad: Value,
    blank: int,
    norm_by_times: bool,
) -> tuple[Value, None, None, None]:
    logs, upstream = log_softmax(precise(logits)), precise(out_grad)
    slopes = prim.ctc(logs, *_integers(label, logits_length, labels_length), blank=blank, slopes=True)
    slopes -= prim.exp(logs) * prim.reduce(slopes, combine="add", axes=(2,))
    if norm_by_times:
        upstream /= cast(prim.maximum(logits_length, 1), upstream.dtype)
    return cast(slopes * prim.reshape(upstream, shape=(1, logits.dims[1], 1)), logits.dtype), None, None, None


@op()
def warprnnt(
    input: Value, label: Value, input_lengths: Value, label_lengths: Value, blank: int = 0, fastemit_lambda: float = 0.0
) -> Value:
    """Each sample's transducer loss, for log-probabilities of shape [samples, steps, labels + 1, classes]."""
    sizes = _integers(label, input_lengths, label_lengths)
    return prim.transducer(input, *sizes, blank=blank, fastemit=fastemit_lambda, slopes=False)


@warprnnt.define_gradient
def _(
    input: Value,
    label: Value,
    input_lengths: Value,
    label_lengths: Value,
    out_grad: Value,
    blank: int,
    fastemit_lambda: float,
) -> tuple[Value, None, None, None]:
    sizes = _integers(label, input_lengths, label_lengths)
    slopes = prim.transducer(input, *sizes, blank=blank, fastemit=fastemit_lambda, slopes=True)
    return slopes * prim.reshape(out_grad, shape=(input.dims[0], 1, 1, 1)), None, None, None
