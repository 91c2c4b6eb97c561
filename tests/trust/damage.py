"""Feeds the readers damaged copies of good files. Each must open, or raise a `newir.Error` that names the file."""

import json
import random
import re
import shutil
import traceback
import warnings
from pathlib import Path

import newir
from newir.formats.safetensors_file import encode_safetensors, read_safetensors
from newir.formats.schema import decode
from newir.formats.tuning_file import read_tuning
from newir_cinn.loops.machine import Machine
from trust.caps import TooSlow, capped
from voxel_cases import backbone

TESTS = Path(__file__).parents[1]
PROTOBUF, JSON = TESTS / "recorded/flow-2.6.2.pdmodel", TESTS / "recorded/flow-3.3.1.json"
SAVED = TESTS / "framework/frozen/version_1.newir"
PLACE = re.compile(r"\b(byte|line|op|block|position) \d+|(weight|variable) ['\"]")
NUMBERS = [0, 1, -1, 2, 3, 7, -5, 64, 65, 10**6, 2**31 - 1, -(2**31)]
WIDE = [*NUMBERS, 2**40, 2**63 - 1, -(2**63)]
ANYTHING = [*WIDE, 10**400, 0.5, float("nan"), float("inf"), None, True, "", "x", [], {}, [[]], [-1, -1], [2**40] * 3]


def damage_bytes(data, draw):
    data = bytearray(data)
    for _ in range(draw.choice([1, 1, 2, 5])):
        at, size = draw.randrange(len(data) + 1), draw.choice([1, 1, 1, 4, 8, 40])
        other = draw.randrange(len(data) + 1)
        patch = draw.choice([draw.randbytes(size), bytes(size), b"\xff" * size, b"", data[other : other + size]])
        data[at : at + draw.choice([size, size, 0])] = patch
    return bytes(data)


def damage_tokens(text, draw):
    tokens = re.findall(r'"[^"]*"|%?\w[\w.]*|\s+|.', text)
    at = draw.choice([n for n, token in enumerate(tokens) if not token.isspace()])
    alike = [
        x for x in tokens if x[0].isalpha() == tokens[at][0].isalpha() and x[0].isalnum() == tokens[at][0].isalnum()
    ]
    tokens[at] = draw.choice([str(draw.choice(WIDE)), draw.choice(alike), draw.choice(alike), draw.choice(tokens), ""])
    return "".join(tokens)


def damage_json(data, draw):
    def places(node):
        for key in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
            yield node, key
            yield from places(node[key])

    document = json.loads(data)
    found = list(places(document))
    node, key = draw.choice(found)
    alike = [other[name] for other, name in found if name == key]
    if draw.random() < 0.2:
        del node[key]
    else:
        node[key] = json.loads(json.dumps(draw.choice(draw.choice([ANYTHING, alike]))))
    return json.dumps(document).encode()


def damage_message(data, draw):
    def fields(message):
        for field, value in message.ListFields():
            yield message, field, value
            if field.message_type:
                for inner in [value] if hasattr(value, "ListFields") else value:
                    yield from fields(inner)

    program = decode("ProgramDesc", data)
    found = list(fields(program))
    field = draw.choice(sorted({field for _, field, _ in found}, key=lambda x: x.full_name))
    alike = [(message, value) for message, other, value in found if other == field]
    (message, value), (_, other) = draw.choice(alike), draw.choice(alike)
    numbers = WIDE if field.type == field.TYPE_INT64 else NUMBERS
    if isinstance(value, bytes | bool):
        setattr(message, field.name, other if isinstance(value, bytes) else not value)
    elif isinstance(value, int | float):
        setattr(message, field.name, draw.choice(numbers))
    elif hasattr(value, "ListFields") or draw.random() < 0.2:
        message.ClearField(field.name)
    elif draw.random() < 0.3:
        value.extend(list(other)[:1])
    elif field.message_type or draw.random() < 0.3:
        del value[draw.randrange(len(value))]
    else:
        is_number = type(value[0]) in (int, float)
        value[draw.randrange(len(value))] = draw.choice(numbers if is_number else list(other))
    return program.SerializeToString()


def damage_metadata(data, draw):
    arrays, metadata = read_safetensors(SAVED)
    key = draw.choice(["program"] * 4 + sorted(metadata))
    return encode_safetensors(arrays, dict(sorted(metadata.items())) | {key: damage_tokens(metadata[key], draw)})


def damage_text(data, draw):
    return damage_tokens(newir_text(data), draw).encode()


def newir_text(data):
    return json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]["program"]


def open_model(path):
    try:
        str(newir.load_model(path).program)
    except newir.FormatError as error:
        assert PLACE.search(str(error)) or not path.stat().st_size, f"it names no place: {error}"
        raise


def parse_text(path):
    try:
        str(newir.pir.parse(path.read_text()))
    except newir.ParseError as error:
        assert error.line > 0
        raise newir.FormatError(f"{path}: {error}") from None


def sparse_program(folder):
    backbone(folder / "voxels")
    return folder / "voxels.pdmodel"


# Each kind has a good file or its writer, a way to damage it, and its reader.
KINDS = {
    "protobuf bytes": (PROTOBUF, damage_bytes, open_model),
    "protobuf fields": (PROTOBUF, damage_message, open_model),
    "sparse ops' fields": (sparse_program, damage_message, open_model),
    "JSON bytes": (JSON, damage_bytes, open_model),
    "JSON nodes": (JSON, damage_json, open_model),
    "weights": (PROTOBUF.with_suffix(".pdiparams"), damage_bytes, open_model),
    "pickle": (TESTS / "recorded/nested-3.3.1.pdparams", damage_bytes, newir.load),
    "optimizer pickle": (TESTS / "recorded/adam-2.6.2.pdopt", damage_bytes, newir.load),
    "safetensors": (SAVED.with_suffix(".safetensors"), damage_bytes, newir.load),
    "newir metadata": (SAVED, damage_metadata, newir.jit.load),
    "IR text": (SAVED, damage_text, parse_text),
    "tuning": (TESTS / "trust/frozen/tuning.json", damage_json, lambda path: read_tuning(path, Machine(32, 16))),
}


def try_damaged(kind, seeds, folder):
    """The number that opened, and for each fault its first seed and its message."""
    source, damage, read = KINDS[kind]
    if callable(source):
        source = source(folder)
    else:
        for file in source.parent.glob(f"{source.stem}.*"):
            shutil.copy(file, folder)
    path, good, opened, faults = folder / source.name, source.read_bytes(), 0, {}
    for seed in seeds:
        path.write_bytes(damage(good, random.Random(seed)))
        try:
            with capped(), warnings.catch_warnings(action="ignore"):
                read(path)
            opened += 1
        except (Exception, TooSlow) as error:
            if not (isinstance(error, newir.Error) and source.stem in str(error)) or "MemoryError" in str(error):
                place = traceback.extract_tb(error.__traceback__)[-1]
                where = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
                faults.setdefault(where, f"seed {seed}: {error!s:.200}")
    return opened, faults
