"""Writes and runs small legacy programs."""

import numpy as np

import newir
from legacy_writer import LegacyWriter


def deserialized(writer):
    return newir.static.deserialize_program(writer.program_bytes())


def translated(writer):
    program = newir.pir.translate_to_pir(deserialized(writer))
    program.verify()
    assert str(newir.pir.parse(str(program))) == str(program)
    return program


def lod_of(x):
    return getattr(x, "lod", [])


def declare(writer, feed):
    for name, x in feed.items():
        writer.variable(name, np.shape(x), np.asarray(x).dtype.name, len(lod_of(x)))


def run_op(type, inputs, outputs="Out", **attrs):
    writer, feed, slots = LegacyWriter(), {}, {}
    for slot, arrays in inputs.items():
        named = {f"{slot}.{n}": x for n, x in enumerate(arrays if isinstance(arrays, list) else [arrays])}
        feed, slots[slot] = feed | named, list(named)
    declare(writer, feed)
    writer.op(type, slots, {slot: f"result {slot}" for slot in outputs.split()}, **attrs)
    results = newir.static.Executor().run(translated(writer), feed, [f"result {slot}" for slot in outputs.split()])
    return results if len(results) > 1 else results[0]
