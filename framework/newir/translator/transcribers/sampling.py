"""Ops that draw negative examples. They have Paddle's distributions, but not its numbers."""

from itertools import pairwise
from math import log

from newir import _C_ops as ops
from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import Outputs, transcribes
from newir.translator.settings import optional_dtype
from newir.translator.table import Respelling, respells
from newir.translator.transcribers.random import key_of
from newir_core.ir import Dims, Value
from newir_core.ir.types import float64, int32, int64
from newir_core.utils.errors import UnsupportedError, enforce

_UNIFORM, _LOG_UNIFORM, _CUSTOM = range(3)


def fractions_of(key: Value, dims: Dims) -> Value:
    return ops.uniform(key, ops.full((), 0, float64), ops.full((), 1, float64), dims, float64)


def _noise_classes(op: LegacyOp, sampler: int, classes: int, dims: Dims) -> Value:
    if chosen := op.attr("custom_neg_classes", []):
        return ops.expand(ops.assign_value([1, len(chosen)], int64, chosen), dims)
    fractions = fractions_of(key_of(op), dims)
    if sampler == _CUSTOM:
        bounds = ops.cumsum(ops.cast(ops.flatten(op.input("CustomDistProbs")), float64))
        return ops.searchsorted(bounds[:-1], fractions * bounds[-1], False, True)
    if sampler == _LOG_UNIFORM:
        return ops.cast(ops.exp(fractions * log(classes)), int64) - 1
    return ops.cast(fractions * classes, int64)


def _noise_shares(op: LegacyOp, sampler: int, classes: int, labels: Value) -> Value:
    if sampler == _CUSTOM:
        return ops.index_get(ops.flatten(op.input("CustomDistProbs")), [labels])
    if sampler == _LOG_UNIFORM:
        return ops.log1p(ops.reciprocal(ops.cast(labels, float64) + 1)) / log(classes)
    return ops.full(labels.dims, 1 / classes, float64)


@transcribes("nce")
def noise_contrastive_loss(op: LegacyOp) -> Outputs:
    """The loss of telling the true classes from drawn ones. The alias tables only restate the probabilities."""
    op.ignore("CustomDistProbs", "CustomDistAlias", "CustomDistAliasProbs", "is_sparse", "seed", "trainer_id")
    op.ignore("remote_prefetch")  # it counts only with `epmap`, which is a gap
    x, truths = op.input("Input"), ops.cast(op.input("Label"), int64)
    sampler, classes, count = op.attr("sampler", _UNIFORM), op.attr("num_total_classes"), op.attr("num_neg_samples", 10)
    enforce(sampler in range(3), UnsupportedError, "its sampler is {}", sampler)
    truths = ops.unsqueeze(truths, [1]) if truths.ndim == 1 else truths
    labels = ops.concat([truths, _noise_classes(op, sampler, classes, (truths.dims[0], count))], 1)
    logits = ops.sum(ops.embedding(labels, op.input("Weight")) * ops.unsqueeze(x, [1]), [2])
    for bias in op.inputs("Bias"):
        logits = logits + ops.index_get(ops.flatten(bias), [labels])
    odds, noise = ops.sigmoid(logits), ops.cast(_noise_shares(op, sampler, classes, labels), x.dtype) * count
    right = ops.concat([odds[:, : truths.dims[1]], noise[:, truths.dims[1] :]], 1)
    cost = ops.sum(ops.log((odds + noise) / right), [1], None, True)
    for weight in op.inputs("SampleWeight"):
        cost = cost * ops.reshape(weight, cost.dims)
    return {"Cost": cost, "SampleLogits": odds, "SampleLabels": labels}


@transcribes("tdm_sampler")
def tree_samples(op: LegacyOp) -> Outputs:
    """For each layer of the tree, the node on an item's path and some other nodes. Node 0 is padding."""
    paths = ops.embedding(ops.flatten(op.input("X")), op.input("Travel"))
    nodes, counts, bounds = ops.flatten(op.input("Layer")), op.attr("neg_samples_num_list"), op.attr("layer_offset_lod")
    has_own, items = op.attr("output_positive", True), paths.dims[0]
    drawn, labels, masks, key = list[Value](), list[Value](), list[Value](), key_of(op)
    for layer, (count, (start, end)) in enumerate(zip(counts, pairwise(bounds), strict=True)):
        enforce(count < end - start, UnsupportedError, "it wants {} other nodes of {}", count, end - start)
        own, rivals, key = paths[:, layer : layer + 1], nodes[start:end], ops.advance_key(key)
        lots = ops.where(own == rivals, -1, fractions_of(key, (items, end - start)))
        others = [ops.index_get(rivals, [ops.topk(lots, count)[1]])] if count else []
        for x, is_own in [(own, True)] * has_own + [(x, False) for x in others]:
            masks.append(ops.expand(own != 0, x.dims))
            drawn.append(ops.where(masks[-1], x, 0))
            labels.append(ops.logical_and(masks[-1], ops.full((), is_own, "bool")))
    parts = {"Out": drawn, "Labels": labels, "Mask": masks}
    return {slot: ops.cast(ops.concat(x, 1), optional_dtype(op) or int32) for slot, x in parts.items()}


_NCE_SLOTS = "Input Label Weight Bias SampleWeight CustomDistProbs CustomDistAlias CustomDistAliasProbs"
respells(
    {
        "nce": Respelling("nce", _NCE_SLOTS, outputs="Cost SampleLogits SampleLabels"),
        "tdm_sampler": Respelling(
            "tdm_sampler", "X Travel Layer", {"layer_offset": "layer_offset_lod"}, "Out Labels Mask"
        ),
    }
)
