"""Models that take text. The ids are those that Paddle 2.6.2 gives."""

import struct

import numpy as np
import pytest

import newir
from legacy_programs import run_op
from legacy_writer import LegacyWriter, tensor_bytes
from newir.formats.schema import STRINGS, VOCABULARY
from newir.static.lod import encoded_if_texts
from support import assert_close, random

TOKENS = "[UNK] [CLS] [PAD] [SEP] [MASK] un ##aff ##able hello , ! 中 é ##s a i".split()
TEXTS = ["Hello,\u00a0unaffable 中文!", "", "É\u200bs\tunable unx İ", "un" + "aff" * 33]


def vocabulary(tokens=TOKENS):
    entries = (struct.pack(f"<Q{len(x)}si", len(x), x, number) for number, x in enumerate(map(str.encode, tokens)))
    return struct.pack("<Q", len(tokens)) + b"".join(entries)


def tokenize(*texts, tokens=TOKENS, **attrs):
    inputs = {slot: encoded_if_texts(x) for slot, x in zip(["Text", "TextPair"], texts, strict=False)}
    inputs["Vocab"] = np.frombuffer(vocabulary(tokens), "uint8")
    return [x.tolist() for x in run_op("faster_tokenizer", inputs, "InputIds SegmentIds", **attrs)]


def test_words_become_pieces():
    assert tokenize(TEXTS, do_lower_case=True)[0] == [
        [1, 8, 9, 5, 6, 7, 11, 0, 10, 3],
        [1, 3, 2, 2, 2, 2, 2, 2, 2, 2],
        [1, 12, 13, 5, 7, 0, 15, 3, 2, 2],
        [1, 0, 3, 2, 2, 2, 2, 2, 2, 2],
    ]
    assert tokenize(["Hello a"], max_seq_len=5, pad_to_max_seq_len=True) == [[[1, 0, 14, 3, 2]], [[0, 0, 0, 0, 2]]]
    assert tokenize(["a 中,i"], is_split_into_words=True, max_seq_len=6)[0] == [[1, 14, 0, 11, 9, 3]]


def test_pairs_share_the_length():
    assert tokenize(["a a a a", "a", "a", " "], ["i i i", "", " ", "i"], max_seq_len=8) == [
        [[1, 14, 14, 14, 3, 15, 15, 3], [1, 14, 3, 2, 2, 2, 2, 2], *[[1, 3, 1, 2, 2, 2, 2, 2]] * 2],
        [[0, 0, 0, 0, 0, 1, 1, 1], [0, 0, 0, 2, 2, 2, 2, 2], *[[0, 0, 1, 2, 2, 2, 2, 2]] * 2],
    ]


def test_a_vocabulary_needs_its_marks():
    with pytest.raises(newir.ArgumentError, match=r"lacks \[UNK\]"):
        tokenize(["a"], tokens=TOKENS[1:])


def test_a_saved_model_takes_strings_everywhere(tmp_path):
    writer, table = LegacyWriter(), random(16, 3)
    writer.feed("text", [-1])
    writer.weight("vocab", table)
    for variable, type in zip(writer.message.blocks[0].vars, (STRINGS, VOCABULARY), strict=True):
        variable.type.type = type
    writer.op("faster_tokenizer", {"Vocab": "vocab", "Text": "text"}, {"InputIds": "ids", "SegmentIds": "segments"})
    writer.fetch(writer.op("lookup_table_v2", {"Ids": "ids", "W": writer.weight("words", table)}, "rows"))
    (tmp_path / "m.pdmodel").write_bytes(writer.program_bytes())
    (tmp_path / "m.pdiparams").write_bytes(vocabulary() + tensor_bytes(table))
    texts, want = ["hello 中", "a"], table[[[1, 8, 11, 3], [1, 14, 3, 2]]]

    model = newir.load_model(tmp_path)
    assert_close(model(np.array(texts))[0], want)
    with pytest.raises(newir.ArgumentError, match="as a list"):
        model("hello")
    predictor = newir.inference.create_predictor(newir.inference.Config(tmp_path))
    predictor.get_input_handle("text").copy_from_cpu(texts)
    predictor.run()
    assert_close(predictor.get_output_handle("rows").copy_to_cpu(), want)
    layer = newir.jit.load(tmp_path)
    layer(texts).sum().backward()
    assert layer.state_dict()["words"].grad[1].tolist() == [2, 2, 2]
    newir.jit.save(layer, tmp_path / "again" / "m")
    assert_close(newir.load_model(tmp_path / "again")(texts)[0], want)
