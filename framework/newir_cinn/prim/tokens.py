"""Host primitives that turn text and tokens into ids."""

import re
import string
import struct
import unicodedata
from collections.abc import Iterator, Mapping
from functools import lru_cache

import numpy as np

from newir_cinn.prim.primitive import Array, Kind, primitive
from newir_cinn.prim.segments import check_matrix, sequence_count, spans
from newir_core.ir import TensorType, symbol, tensor_type
from newir_core.ir.types import int64, uint8
from newir_core.utils.errors import ArgumentError, DTypeError, ShapeError, enforce

_LONGEST_WORD = 100
_MARKS = "[UNK]", "[PAD]", "[CLS]", "[SEP]"
_IDEOGRAPH = re.compile(
    "[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df\U0002a700-\U0002ceaf\U0002f800-\U0002fa1f]"
)


@primitive(Kind.HOST)
def hash_rows(x: TensorType, lengths: TensorType, *, seeds: tuple[int, ...], bits: int, modulus: int) -> TensorType:
    """For each row and seed, the xxHash of 32 or 64 bits of the row's first `lengths` elements, modulo a number."""
    check_matrix(x)
    enforce(bits in (32, 64) and modulus > 0, ArgumentError, "there is no hash of {} bits modulo {}", bits, modulus)
    return tensor_type((x.dims[0], len(seeds)), int64)


@hash_rows.define_reference
def _hash_rows(x: Array, lengths: Array, seeds: tuple[int, ...], bits: int, modulus: int) -> Array:
    import xxhash  # few models need it

    digest = xxhash.xxh32_intdigest if bits == 32 else xxhash.xxh64_intdigest
    rows = (row[:length].tobytes() for row, length in zip(x, lengths.tolist(), strict=True))
    hashes = [digest(row, seed) % modulus for row in rows for seed in seeds]
    return np.array(hashes, np.int64).reshape(len(x), len(seeds))


@lru_cache(4)
def _vocabulary(data: bytes) -> dict[str, int]:
    ids, at = dict[str, int](), 8
    try:
        for _ in range(struct.unpack_from("<Q", data)[0]):
            (size,) = struct.unpack_from("<Q", data, at)
            token, number = struct.unpack_from(f"<{size}si", data, at + 8)
            ids.setdefault(token.decode(errors="replace"), number)
            at += size + 12
    except struct.error:
        raise ArgumentError(f"the vocabulary is cut off at byte {at}") from None
    missing = [mark for mark in _MARKS if mark not in ids]
    enforce(not missing, ArgumentError, "the vocabulary lacks {}", ", ".join(missing))
    return ids


@lru_cache(1 << 15)
def _spaced(character: str, lowers: bool) -> str:
    """What a character becomes, so that spaces alone divide the words."""
    category = unicodedata.category(character)
    if category == "Zs" or character in "\t\n\r":
        return " "
    if category in ("Cc", "Cf") or character == "\N{REPLACEMENT CHARACTER}":
        return ""
    if _IDEOGRAPH.match(character) or category[0] == "P" or character in string.punctuation:
        return f" {character} "
    return character.lower()[0] if lowers else character


def _pieces(word: str, ids: Mapping[str, int]) -> list[int]:
    """The longest piece that the vocabulary has, again and again."""
    found, start = [], 0
    while start < len(word) <= _LONGEST_WORD:
        prefix = "##" if start else ""
        end = next((end for end in range(len(word), start, -1) if prefix + word[start:end] in ids), None)
        if end is None:
            break
        found.append(ids[prefix + word[start:end]])
        start = end
    return found if start == len(word) else [ids["[UNK]"]]


def _tokens(text: str, ids: Mapping[str, int], lowers: bool) -> list[int]:
    words = "".join(_spaced(character, lowers) for character in text).split(" ")
    return [piece for word in words for piece in _pieces(word, ids)]


def _framed(first: list[int], second: list[int], ids: Mapping[str, int], limit: int) -> tuple[list[int], list[int]]:
    """Both parts with their marks. The longer one loses tokens until all fits."""
    for _ in range(len(first) + len(second) + (3 if second else 2) - limit if limit else 0):
        (first if len(first) > len(second) else second).pop()
    return [ids["[CLS]"], *first, ids["[SEP]"]], [*second, ids["[SEP]"]] if second else []


def _texts(data: Array, offsets: Array) -> Iterator[str]:
    return (data[span].tobytes().decode(errors="replace") for span in spans(offsets, len(data)))


@primitive(Kind.HOST)
def word_pieces(
    vocabulary: TensorType, *texts: TensorType, lowers: bool, by_character: bool, limit: int, pads: bool
) -> list[TensorType]:
    """BERT's ids and segments for one or two lists of texts, each given as its bytes and their offsets."""
    are_bytes = all(x.ndim == 1 and x.dtype is uint8 for x in (vocabulary, *texts[::2]))
    enforce(are_bytes and len(texts) in (2, 4), DTypeError, "it needs a vocabulary and texts, as lists of bytes")
    is_enough = limit == 0 or limit >= len(texts) // 2 + 1
    enforce(is_enough, ArgumentError, "a length of {} leaves no room for the marks", limit)
    counts = list(map(sequence_count, texts[1::2]))
    return [tensor_type((counts[0], symbol()), int64)] * 2


@word_pieces.define_reference
def _word_pieces(
    vocabulary: Array, *texts: Array, lowers: bool, by_character: bool, limit: int, pads: bool
) -> tuple[Array, Array]:
    ids, has_pairs, firsts = _vocabulary(vocabulary.tobytes()), len(texts) > 2, list(_texts(*texts[:2]))
    seconds = list(_texts(*texts[2:])) if has_pairs else [""] * len(firsts)
    enforce(len(firsts) == len(seconds), ShapeError, "{} texts came with {} others", len(firsts), len(seconds))

    def encode(text: str, other: str) -> tuple[list[int], list[int], int]:
        """Both parts, and the length to pad to."""
        if by_character:
            first, second = [ids.get(character, ids["[UNK]"]) for character in text], list[int]()
        else:
            first, second = _tokens(text, ids, lowers), _tokens(other, ids, lowers)
            if not first or (other and not second):  # Paddle's stand-in, which it does not pad
                return [ids["[CLS]"], ids["[SEP]"]], [ids["[CLS]"]] * has_pairs, 0
        return *_framed(first, second, ids, limit), limit * pads

    rows = list(map(encode, firsts, seconds))
    width = max((max(len(first) + len(second), least) for first, second, least in rows), default=0)
    tokens, segments = np.full((2, len(rows), width), ids["[PAD]"], np.int64)
    for number, (first, second, _) in enumerate(rows):
        tokens[number, : len(first) + len(second)] = first + second
        segments[number, : len(first) + len(second)] = [0] * len(first) + [1] * len(second)
    return tokens, segments
