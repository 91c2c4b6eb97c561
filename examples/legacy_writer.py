"""Writes models in the formats of Paddle 1 and 2, so that the demo and the tests need neither Paddle nor downloads."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from newir.formats.legacy import DTYPE_NAMES
from newir.formats.schema import ATTRIBUTE_FIELDS, DENSE_TENSOR, TENSOR_ARRAY, message_classes
from newir.formats.weights import tensor_bytes

Slots = Mapping[str, str | Sequence[str]]

DTYPE_CODES = {name: code for code, name in DTYPE_NAMES.items()}
FIELDS = {bool: ("b", "bools"), int: ("i", "ints"), float: ("f", "floats"), str: ("s", "strings")}


class LegacyWriter:
    def __init__(self) -> None:
        self.message = message_classes()["ProgramDesc"]()
        self.weights: dict[str, NDArray[Any]] = {}
        self._block = self.message.blocks.add(idx=0, parent_idx=-1)

    def variable(self, name: str, shape: Sequence[int] = (), dtype: str = "float32", lod_level: int = 0) -> str:
        described = {"tensor": {"data_type": DTYPE_CODES[dtype], "dims": shape}, "lod_level": lod_level}
        self._block.vars.add(name=name.encode(), type={"type": DENSE_TENSOR, "lod_tensor": described})
        return name

    def tensor_array(self, name: str, dtype: str = "float32") -> str:
        described = {"tensor": {"data_type": DTYPE_CODES[dtype]}}
        self._block.vars.add(name=name.encode(), type={"type": TENSOR_ARRAY, "tensor_array": described})
        return name

    def weight(self, name: str, array: NDArray[Any]) -> str:
        self.variable(name, array.shape, array.dtype.name)
        self._block.vars[-1].persistable = True
        self.weights[name] = array
        return name

    def feed(self, name: str, shape: Sequence[int], dtype: str = "float32", lod_level: int = 0, col: int = 0) -> str:
        self.op("feed", {"X": "feed"}, {"Out": self.variable(name, shape, dtype, lod_level)}, col=col)
        return name

    def fetch(self, name: str, col: int = 0) -> None:
        self.op("fetch", {"X": name}, {"Out": "fetch"}, col=col)

    def op(self, type: str, inputs: Slots, outputs: Slots | str, **attrs: Any) -> str:
        """Append an op, and return the name of its first output. A plain name for `outputs` stands for `Out`."""
        outputs = {"Out": outputs} if isinstance(outputs, str) else outputs
        op = self._block.ops.add(type=type.encode())
        for slots, messages in [(inputs, op.inputs), (outputs, op.outputs)]:
            for slot, names in slots.items():
                listed = [names] if isinstance(names, str) else names
                messages.add(parameter=slot.encode(), arguments=[name.encode() for name in listed])
        for name, value in attrs.items():
            is_list = isinstance(value, list)
            items = value if is_list else [value]
            field = FIELDS[items[0].__class__ if items else int][is_list]
            items = [item.encode() if isinstance(item, str) else item for item in items]
            op.attrs.add(
                name=name.encode(), type=ATTRIBUTE_FIELDS.index(field), **{field: items if is_list else items[0]}
            )
        return next((name.decode() for slot in op.outputs for name in slot.arguments), "")

    @contextmanager
    def block(self, type: str, inputs: Slots, outputs: Slots | str, **attrs: Any) -> Iterator[None]:
        """Append an op with a block, which gets the ops and variables that are written meanwhile."""
        self.op(type, inputs, outputs, **attrs)
        outer, number = self._block, len(self.message.blocks)
        outer.ops[-1].attrs.add(name=b"sub_block", type=ATTRIBUTE_FIELDS.index("block_idx"), block_idx=number)
        self._block = self.message.blocks.add(idx=number, parent_idx=outer.idx)
        yield
        self._block = outer

    def program_bytes(self) -> bytes:
        return bytes(self.message.SerializeToString())

    def combined_weights(self) -> bytes:
        return b"".join(tensor_bytes(np.asarray(self.weights[name])) for name in sorted(self.weights))

    def save_as_paddle_1(self, folder: Path) -> None:
        """`__model__`, with one file for each weight."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "__model__").write_bytes(self.program_bytes())
        for name, array in self.weights.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(tensor_bytes(array))

    def save_as_paddle_2(self, prefix: Path) -> None:
        """`prefix.pdmodel` and `prefix.pdiparams`."""
        prefix.parent.mkdir(parents=True, exist_ok=True)
        Path(f"{prefix}.pdmodel").write_bytes(self.program_bytes())
        Path(f"{prefix}.pdiparams").write_bytes(self.combined_weights())
