import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import newir
from newir import io


class Stream(io.IterableDataset):
    def __iter__(self):
        return iter("ab")


def samples(dataset):
    return [dataset[index] for index in range(len(dataset))]


def test_datasets_combine():
    table = io.TensorDataset([np.arange(2), newir.to_tensor([5, 6])])
    assert [tuple(map(int, row)) for row in samples(io.ComposeDataset([table, [7, 8]]))] == [(0, 5, 7), (1, 6, 8)]
    joined = io.ConcatDataset([[1, 2], [], [3]])
    assert (samples(joined), joined[-1], list(joined)) == ([1, 2, 3], 3, [1, 2, 3])
    assert samples(io.Subset(joined, [2, 0])) == [3, 1]
    assert list(io.ChainDataset([Stream(), Stream()])) == list("abab")


@pytest.mark.parametrize(("lengths", "sizes"), [([3, 7], [3, 7]), ([0.33, 0.33, 0.34], [4, 3, 3])])
def test_a_split_is_disjoint_and_follows_the_seed(lengths, sizes):
    newir.seed(1)
    parts, later = ([samples(part) for part in io.random_split(range(10), lengths)] for _ in range(2))
    assert ([len(part) for part in parts], sorted(np.concatenate(parts))) == (sizes, list(range(10)))
    newir.seed(1)
    assert [samples(part) for part in io.random_split(range(10), lengths)] == parts != later


@pytest.mark.parametrize(
    ("sampler", "paddles"),
    [
        (io.RandomSampler(range(6)), [5, 2, 1, 3, 0, 4]),
        (io.RandomSampler(range(6), True, 9), [4, 5, 0, 3, 3, 3, 1, 3, 5]),
        (io.RandomSampler(range(6), False, 3), [5, 2, 1]),
        (io.RandomSampler(range(3), generator=iter([2, 2, 1, 0])), [2, 2, 1]),
        (io.WeightedRandomSampler([0.1, 0.3, 0.6, 0], 5), [2, 2, 2, 2, 2]),
        (io.DistributedBatchSampler(range(11), 2, 3, 1, True), [[4, 10], [9, 3]]),
        (io.DistributedBatchSampler(range(7), 2, 3, 2), [[4, 5], [1]]),
        (io.DistributedBatchSampler(range(7), 2, 3, 2, drop_last=True), [[4, 5]]),
        (io.DistributedBatchSampler(range(2), 2, 5, 4), [[0]]),
    ],
)
def test_samplers_draw_as_paddles_do(sampler, paddles):
    np.random.seed(0)
    assert (list(sampler), len(sampler)) == (paddles, len(paddles))


def test_a_subset_sampler_shuffles_its_indices():
    newir.seed(0)
    order = list(io.SubsetRandomSampler(range(10, 30)))
    assert order != sorted(order) == list(range(10, 30))


@given(st.integers(1, 30), st.integers(1, 5), st.integers(1, 5), st.booleans())
def test_ranks_get_equal_shares_of_everything(size, batch_size, ranks, drop_last):
    samplers = [io.DistributedBatchSampler(range(size), batch_size, ranks, n, True, drop_last) for n in range(ranks)]
    shares = [list(sampler) for sampler in samplers]
    assert len({tuple(map(len, share)) for share in shares}) == 1
    assert len(shares[0]) == len(samplers[0])
    assert drop_last or {index for share in shares for batch in share for index in batch} == set(range(size))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: io.TensorDataset([np.arange(2), np.arange(3)]), "same number of samples"),
        (lambda: io.ChainDataset([[1]]), "takes IterableDatasets"),
        (lambda: io.random_split(range(5), [2, 2]), "must add up"),
        (lambda: io.RandomSampler(range(2), num_samples=3), "without replacement"),
        (lambda: list(io.WeightedRandomSampler([1, -1], 1)), "not negative"),
        (lambda: io.BatchSampler(range(2), batch_size=0), "at least 1"),
        (lambda: io.BatchSampler(Stream(), shuffle=True), "is a stream"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(newir.Error, match=message):
        mistake()
