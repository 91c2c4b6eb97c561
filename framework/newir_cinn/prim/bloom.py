"""A host primitive that looks keys up in Paddle's Bloom filters."""

import struct

import numpy as np

from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_cinn.prim.segments import check_matrix
from newir_core.ir import TensorType, tensor_type
from newir_core.ir.types import bool_
from newir_core.utils.errors import ArgumentError, enforce

_HEADER, _MAGIC = struct.Struct("<3Q8x"), 17070416


@primitive(Kind.HOST)
def in_bloom_filter(x: TensorType, lengths: TensorType, stored: TensorType) -> TensorType:
    """For each row, whether the filter has the bytes of its first `lengths` elements.

    The filter's bytes are four uint64 (a mark, and the numbers of bits, seeds and keys) and its bits, highest first.
    A key has two bits for each seed: the halves of its 128-bit MurmurHash3.
    """
    check_matrix(x)
    return tensor_type(x.dims[:1], bool_)


@in_bloom_filter.define_reference
def _in_bloom_filter(x: Array, lengths: Array, stored: Array) -> Array:
    import mmh3  # few models need it

    data = np.ascontiguousarray(stored).reshape(-1).view(np.uint8)
    enforce(len(data) >= _HEADER.size, ArgumentError, "{} bytes are too few for a Bloom filter", len(data))
    (mark, size, seeds), bits = _HEADER.unpack_from(data.data), data[_HEADER.size :].data
    enforce(mark == _MAGIC, ArgumentError, "the list is no Bloom filter: it starts with {}, not {}", mark, _MAGIC)
    fits = 0 < size <= 8 * len(bits) and seeds <= size
    enforce(fits, ArgumentError, "a Bloom filter of {} bytes cannot have {} bits and {} seeds", len(data), size, seeds)

    def has(key: bytes) -> bool:
        places = (half % size for seed in range(seeds) for half in mmh3.hash64(key, seed, signed=False))
        return all(bits[place // 8] & (128 >> place % 8) for place in places)

    return np.array([has(row[:length].tobytes()) for row, length in zip(x, lengths.tolist(), strict=True)], bool)
