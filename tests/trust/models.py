import numpy as np

from legacy_writer import LegacyWriter


def chain(length):
    """A model that adds 1 to its input `length` times, each after a product with a weight of its own."""
    writer = LegacyWriter()
    x = writer.feed("x", [-1, 2])
    for number in range(length):
        if number % 10 == 0:
            x = writer.op("mul", {"X": x, "Y": writer.weight(f"w{number}", np.eye(2, dtype="float32"))}, f"p{number}")
        x = writer.op("scale", {"X": x}, f"s{number}", scale=1.0, bias=1.0)
    writer.fetch(x)
    return writer
