"""What the passes and fusion make of a program, and that its numbers stay the same."""

import numpy as np

import newir
from newir import _C_ops as ops
from newir.passes import optimize
from support import check, constant, groups, lowered, prepare, random

MOVES = {"reshape", "full"}


def kernels(function, *arrays, unknown=()):
    check(function, *arrays, unknown=unknown)
    return [
        [name for name in group if name not in MOVES] for group in groups(lowered(function, *arrays, unknown=unknown))
    ]


def norm(x, channels):
    statistics = [newir.Tensor(np.abs(random(channels, seed=seed))) for seed in range(4)]
    return ops.batch_norm_infer(x, *statistics)


def test_batch_norm_folds_into_the_convolution():
    def function(x):
        return norm(ops.conv2d(x, constant(16, 16, 1, 1)), 16)

    call, _ = prepare(function, [random(1, 16, 5, 5)])
    program = call.trace(call.types)
    optimize(program)
    assert "batch_norm" not in str(program)
    assert ["packed_conv", "add"] in kernels(function, random(1, 16, 5, 5))


def test_batch_norm_stays_when_the_convolution_has_another_user():
    def function(x):
        y = ops.conv2d(x, constant(16, 16, 1, 1))
        return norm(y, 16), y

    call, _ = prepare(function, [random(1, 16, 5, 5)])
    program = call.trace(call.types)
    optimize(program)
    assert "kept, as another op uses the convolution" in str(program.journal)
    check(function, random(1, 16, 5, 5))


def test_images_stay_channels_last_between_convolutions():
    def function(x):
        y = ops.relu(ops.conv2d(x, constant(16, 3, 3, 3)))
        gate = ops.sigmoid(ops.conv2d(ops.pool2d(y, [1, 1], adaptive=True, pooling_type="avg"), constant(16, 16, 1, 1)))
        y = ops.concat([y * gate, ops.nearest_interp(ops.pool2d(y, [2, 2], [2, 2]), scale=[2.0, 2.0])], 1)
        return ops.mean(ops.conv2d(ops.slice(y, [1], [8], [32]), constant(16, 24, 1, 1)), [2, 3])

    found = kernels(function, random(2, 3, 10, 10), unknown=[0])
    assert [names for names in found[:-1] if "transpose" in names] == [["transpose", "packed_conv", "maximum"]]


def test_an_epilogue_takes_bias_residual_and_activation():
    def function(x):
        return ops.relu(x @ constant(32, 32) + constant(32) + x)

    assert kernels(function, random(9, 32)) == [["packed_matmul", "add", "add", "maximum"]]


def test_softmax_and_layer_norm_are_one_kernel_each():
    for axis in (0, 1):
        assert len(kernels(lambda x, axis=axis: ops.softmax(x * 2, axis), random(9, 40), unknown=[0, 1])) == 1
    assert len(kernels(lambda x: ops.layer_norm(x, constant(40), constant(40)), random(9, 40))) == 1


def test_a_reduction_broadcast_to_another_size_is_not_fused():
    def function(x, y):
        return ops.max(x, [1], True) + y

    assert kernels(function, random(3, 11), random(3, 5)) == [["reduce"], ["add"]]


def test_pieces_are_written_into_their_concatenation():
    def function(x):
        return ops.concat([x @ constant(8, 16), ops.exp(x)], 1)

    assert kernels(function, random(5, 8)) == [["packed_matmul", "update"], ["exp", "update"]]


def test_the_journal_says_why_an_op_was_not_fused():
    program = lowered(lambda x, y: ops.exp(x) * y, random(1, 8), random(9, 8))
    assert "prim.exp -> kept, as its elements would be computed more than once" in str(program.journal)


def test_what_depends_only_on_parameters_is_folded():
    assert kernels(lambda x: x * ops.exp(ops.transpose(constant(4, 3), [1, 0]) + 1), random(3, 4)) == [["multiply"]]


def test_a_long_chain_is_cut_into_kernels():
    def function(x):
        for _ in range(300):
            x = ops.tanh(x) + 0.1
        return x

    assert 1 < len(kernels(function, random(20))) < 20


def test_repeated_slicing_does_not_multiply_the_work():
    def function(x):
        for _ in range(30):
            x = (ops.slice(x, [0], [1], [99]) + ops.slice(x, [0], [0], [-1])) * 0.5
        return x

    assert max(map(len, kernels(function, np.arange(40, dtype="float32")))) == 4
