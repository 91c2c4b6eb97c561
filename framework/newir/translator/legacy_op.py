"""What a transcriber sees of a legacy op."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from newir.formats.legacy import OpDesc
from newir.ops.views import with_shape
from newir.translator.harmless import is_harmless
from newir.translator.lod import offsets_of
from newir.translator.sparse import Sparse, contents, is_sparse
from newir_core.ir import Dim, Value
from newir_core.utils.errors import UnsupportedError, enforce

if TYPE_CHECKING:
    from newir.translator.block_translator import BlockTranslator

T = TypeVar("T")

_REQUIRED: Any = object()

# Settings that decide a rank or an order of axes, so that no symbolic size can stand for them.
_STRUCTURAL = frozenset({"axis", "axes", "dim", "dims", "strides", "steps"})


def _as_flag(name: str, setting: Any) -> Any:
    """Any text would count as true."""
    enforce(isinstance(setting, int | float), UnsupportedError, "its {} is {!r}, not true or false", name, setting)
    return setting


class LegacyOp:
    """One op of a Paddle program, with its inputs already translated.

    It notes what is read. An input or a setting that no transcriber read is reported as a gap, not dropped.
    """

    def __init__(self, described: OpDesc, inputs: Mapping[str, Sequence[Value]], translator: "BlockTranslator") -> None:
        self.type, self._outputs, self._attrs = described.type, described.outputs, described.attrs
        self._described, self._inputs, self._translator = described, inputs, translator
        self._read: set[str] = set()
        self._used: set[str] = set()  # the output variables that later ops read
        self._consulted: set[str] = set()  # the attributes that were read, and not just ignored

    def inputs(self, slot: str) -> list[Value]:
        """The values in a slot; none if the op lacks it."""
        values = self._any_inputs(slot)
        enforce(not any(map(is_sparse, values)), UnsupportedError, "it is given a sparse tensor")
        return values

    def optional_input(self, slot: str) -> Value | None:
        """The one value in a slot, or None."""
        return self.input(slot) if self.inputs(slot) else None

    def input(self, slot: str) -> Value:
        """The one value in a slot."""
        values = self.inputs(slot)
        enforce(len(values) == 1, UnsupportedError, "its input {} holds {} tensors, not one", slot, len(values))
        return values[0]

    def attr(self, name: str, default: Any = _REQUIRED) -> Any:
        """An attribute. Old files lack newer ones, so most need a default."""
        self._read.add(name)
        self._consulted.add(name)
        enforce(name in self._attrs or default is not _REQUIRED, UnsupportedError, "it lacks the attribute {}", name)
        setting = self._attrs.get(name, default)
        return _as_flag(name, setting) if isinstance(default, bool) else setting

    def given(self, names: str) -> dict[str, Any]:
        """Those of these attributes, separated by spaces, that the op has. They suit an op as keyword arguments."""
        return {name: setting for name in names.split() if (setting := self.attr(name, None)) is not None}

    def numbers(self, name: str, *slots: str, default: Any = _REQUIRED) -> list[Any]:
        """A setting that is given as tensors in the first of `slots` that has any, or else as an attribute.

        An unknown size comes back as a symbolic one, and so does an integer that is computed from data.
        """
        if tensors := self._setting_tensors(name, slots):
            numbers: list[float | Dim] = []
            for tensor in tensors:
                known = self._translator.numbers_of(tensor, as_sizes=name not in _STRUCTURAL)
                enforce(known is not None, UnsupportedError, "its {} depends on data", name)
                numbers += known or []
            return numbers
        setting = self.attr(name, default)
        return list(setting) if isinstance(setting, list | tuple) else [setting]

    def number(self, name: str, *slots: str, default: Any = _REQUIRED) -> Any:
        """Like `numbers`, for a setting that is one number."""
        numbers = self.numbers(name, *slots, default=default)
        enforce(len(numbers) == 1, UnsupportedError, "its {} is {}, not one number", name, numbers)
        return numbers[0]

    def data_format(self, name: str = "data_format", any_layout: str = "NCHW") -> str:
        """A layout attribute. What AnyLayout means depends on which layout Paddle's kernel tests for."""
        layout = str(self.attr(name, "NCHW"))
        return any_layout if layout == "AnyLayout" else layout

    def sequence_offsets(self, x: Value) -> Value:
        """The finest level of x's LoD."""
        return offsets_of(x)

    def output_count(self, slot: str) -> int:
        """How many variables an output slot has; 0 if the program does not want it."""
        return len(self._outputs.get(slot, ()))

    def random_key(self) -> Value:
        """A key for one draw. It is a new one in each run and each turn of a loop, and follows `newir.seed`."""
        return self._translator.random_key()

    def ignore(self, *names: str) -> None:
        """Declare that these inputs and attributes cannot change the result."""
        self._read.update(names)

    def _any_inputs(self, slot: str) -> list[Value]:
        self._read.add(slot)
        return list(self._inputs.get(slot, ()))

    def _has_sparse(self, slot: str) -> bool:
        return any(map(is_sparse, self._any_inputs(slot)))

    def _sparse(self, slot: str) -> Sparse:
        (handle,) = self._any_inputs(slot)
        return contents(handle)

    def _flag(self, name: str) -> bool:
        return bool(_as_flag(name, self.attr(name)))

    def _size(self, name: str, least: int = 1) -> int:
        size: int = self.attr(name)
        fits = isinstance(size, int) and size >= least
        enforce(fits, UnsupportedError, "its {} is {!r}, not a whole number from {} up", name, size, least)
        return size

    def _setting_tensors(self, name: str, slots: Sequence[str]) -> list[Value]:
        """In a list, each tensor has one element, even if its type does not show that, as with x[i : i + 1]."""
        self.ignore(name, *slots)
        slot = next((slot for slot in slots if self.inputs(slot)), name)
        tensors = self.inputs(slot)
        is_list = len(tensors) > 1 or slot.endswith(("List", "_tensor"))
        return [with_shape(x, (1,)) if is_list and x.type.symbols else x for x in tensors]

    def _unread(self) -> list[str]:
        inputs = [f"the input {slot}" for slot, values in self._inputs.items() if values and slot not in self._read]
        unread = {name: value for name, value in self._attrs.items() if name not in self._read}
        return inputs + [f"{name}={value!r}" for name, value in unread.items() if not is_harmless(name, value)]

    def _transcribe_as(
        self, type: str, transcriber: Callable[["LegacyOp"], T], slots: Mapping[str, str], names: Mapping[str, str]
    ) -> T:
        """Hand the op to another type's transcriber, with some slots and attributes renamed."""
        inputs = {slots.get(slot, slot): values for slot, values in self._inputs.items()}
        attrs = {names.get(name, name): value for name, value in self._attrs.items()}
        other = LegacyOp(replace(self._described, type=type, attrs=attrs), inputs, self._translator)
        result = transcriber(other)
        self.ignore(*(slot for slot in self._inputs if slots.get(slot, slot) in other._read))
        self.ignore(*(name for name in self._attrs if names.get(name, name) in other._read))
        self._consulted.update(name for name in self._attrs if names.get(name, name) in other._consulted)
        return result
