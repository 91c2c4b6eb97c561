"""A legacy program that builds a tensor array."""

from effect_cases import is_below
from legacy_writer import DTYPE_CODES, LegacyWriter


def index(writer, value):
    return writer.op("fill_constant", {}, "i", shape=[1], value=float(value), dtype=DTYPE_CODES["int64"])


def growing():
    """Until x's sum reaches 5, it is appended to the array and joined to itself."""
    writer = LegacyWriter()
    x, array, i = writer.op("assign", {"X": writer.feed("x", [-1])}, "y"), writer.tensor_array("all"), index(writer, 0)

    def goes_on():
        return is_below(writer, writer.op("reduce_sum", {"X": x}, "sum", reduce_all=True), 5)

    with writer.block("while", {"Condition": goes_on()}, {}):
        writer.op("write_to_array", {"X": x, "I": i}, array)
        writer.op("increment", {"X": i}, i)
        writer.op("concat", {"X": [x, x]}, x)
        goes_on()
    return writer
