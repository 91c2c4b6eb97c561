"""A gradient op reads a weight by name. After an earlier `minimize`, as in a GAN, that is the updated weight."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from newir.formats.legacy import NO_VARIABLE, OpDesc, VarDesc, names_in

# Their gradients follow from their inputs alone. Paddle's other kernels also read what the old weight gave.
_REPEATABLE = """
addmm batch_norm bmm conv2d conv2d_transpose conv3d conv3d_transpose depthwise_conv2d depthwise_conv2d_transpose
elementwise_mul instance_norm layer_norm linear_v2 matmul matmul_v2 mul multiply mv prelu
""".split()


def _repeated(forward: OpDesc, place: int) -> OpDesc:
    """Nothing reads its results, so running statistics move only once."""
    outputs = {
        slot: [name if name == NO_VARIABLE else f"{name}@AGAIN@{place}" for name in names]
        for slot, names in forward.outputs.items()
    }
    return replace(forward, outputs=outputs)


def with_forward_ops_repeated(
    ops: Sequence[OpDesc], pairs: dict[OpDesc, OpDesc], variables: Mapping[str, VarDesc]
) -> Iterator[OpDesc]:
    """Where a weight has changed since the forward op, a copy of that comes first, and takes its place in `pairs`."""
    places, written_at = {op: place for place, op in enumerate(ops)}, dict[str, int]()
    for place, op in enumerate(ops):
        forward = pairs.get(op)
        if forward and forward.type.removeprefix("pd_op.").removesuffix("_") in _REPEATABLE:
            read = set(names_in(forward.inputs)).difference(names_in(forward.outputs))
            if any(written_at.get(name, -1) > places[forward] for name in read):
                pairs[op] = _repeated(forward, place)
                yield pairs[op]
        written_at |= {name: place for name in names_in(op.outputs) if name in variables and variables[name].is_weight}
        yield op
