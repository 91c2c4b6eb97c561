"""Writes small programs in Paddle 3's JSON. A value is its number."""

import json
from contextlib import contextmanager
from itertools import count

import numpy as np

import newir
from legacy_writer import tensor_bytes

ARRAY = {"#": "0.t_dtensor_array", "D": []}


def tensor(*shape, dtype="f32"):
    return {"#": "0.t_dtensor", "D": [{"#": f"0.t_{dtype}"}, shape, "NCHW", [], 0]}


def attribute(value, bits):
    if isinstance(value, list):
        return {"#": "0.a_array", "D": [attribute(item, bits) for item in value]}
    if isinstance(value, float) and not np.isfinite(value):
        return {"#": f"0.a_f{bits}", "VD": "NaN" if np.isnan(value) else str(value).upper()}
    kinds = {bool: "bool", int: f"i{bits}", float: f"f{bits}", str: "str"}
    return {"#": f"0.a_{kinds[type(value)]}", "D": value}


class JsonWriter:
    """`bits` is the width of the numbers in attributes, which differs between Paddle's releases."""

    def __init__(self, bits=64):
        self.ops, self.weights, self.bits, self.numbers = [], {}, bits, count(1)

    def op(self, name, /, *operands, results=None, blocks=(), **attrs):
        """The types of results do not matter, unless they are arrays or inputs."""
        outputs = [{"%": next(self.numbers), "TT": type} for type in ([tensor()] if results is None else results)]
        self.ops.append(
            {
                "#": name if "." in name else f"1.{name}",
                "A": [{"N": key, "AT": attribute(value, self.bits)} for key, value in attrs.items()],
                "I": [{"%": number} for number in operands],
                "O": outputs,
                "regions": [{"blocks": [block]} for block in blocks],
            }
        )
        return outputs[0]["%"] if len(outputs) == 1 else [output["%"] for output in outputs]

    def data(self, name, *shape, dtype="f32"):
        return self.op("data", results=[tensor(*shape, dtype=dtype)], name=name)

    def parameter(self, name, array, dtype="f32", persistable=True):
        output = {"%": next(self.numbers), "TT": tensor(*array.shape, dtype=dtype)}
        self.ops.append({"#": "p", "A": [0, 1, 1, name], "O": output, "OA": [int(persistable), 1, 0]})
        self.weights |= {name: array} if persistable else {}
        return output["%"]

    def full(self, value, dtype="float32", shape=()):
        return self.op("full", shape=list(shape), value=float(value), dtype=dtype)

    def give(self, *values):
        self.op("2.yield", *values, results=[])

    @contextmanager
    def block(self, *types):
        """The block, and then its arguments."""
        outer, self.ops = self.ops, []
        arguments = [{"#": -next(self.numbers), "TT": type} for type in types]
        yield {"args": arguments, "ops": self.ops}, *(argument["#"] for argument in arguments)
        self.ops = outer

    def program_bytes(self):
        document = {"base_code": {"magic": "pir"}, "program": {"regions": [{"blocks": [{"ops": self.ops}]}]}}
        return json.dumps(document).encode()

    def load(self, folder, *fetches):
        for column, value in enumerate(fetches):
            self.op("fetch", value, name=f"out{column}", col=column)
        (folder / "m.json").write_bytes(self.program_bytes())
        (folder / "m.pdiparams").write_bytes(b"".join(tensor_bytes(self.weights[x]) for x in sorted(self.weights)))
        return newir.load_model(folder)
