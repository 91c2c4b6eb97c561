"""Reads the JSON programs of Paddle 3. Values become variables, and an op's slots are numbered by position."""

import json
from typing import Any

from newir.formats.diagnose import explain_bad_file
from newir.formats.legacy import BlockDesc, LegacyProgram, OpDesc, VarDesc
from newir_core.utils.errors import Error, FormatError

_DIALECTS = {"0": "builtin", "1": "pd_op", "2": "cf"}
_DTYPES = {
    **{"t_bool": "bool", "t_ui8": "uint8", "t_i8": "int8", "t_i16": "int16", "t_i32": "int32", "t_i64": "int64"},
    **{"t_f16": "float16", "t_bf16": "bfloat16", "t_f32": "float32", "t_f64": "float64"},
}
_SPECIAL_FLOATS = {"NaN": "nan", "INF": "inf", "-INF": "-inf"}


def read_pir_json(data: bytes) -> LegacyProgram:
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise FormatError(explain_bad_file(data[:512], f"it is cut off, or is not JSON: {error}")) from None
    try:
        (block,) = document["program"]["regions"][0]["blocks"]
        reader = _Reader()
        ops = reader.block(block)
    except Error:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise FormatError(f"it is JSON, but no Paddle program ({type(error).__name__}: {error})") from None
    return LegacyProgram(reader.variables, ops)


def _kind(node: Any) -> str:
    return str(node["#"].rpartition(".")[2])


def _attribute(node: Any) -> Any:
    if _kind(node) == "a_array":
        return [_attribute(item) for item in node["D"]]
    if "VD" in node:
        return float(_SPECIAL_FLOATS[node["VD"]])
    value = node.get("D")
    is_plain = all(not isinstance(item, dict | list) for item in (value if isinstance(value, list) else [value]))
    return value if is_plain else json.dumps(value)


class _Reader:
    def __init__(self) -> None:
        self.variables: dict[str, VarDesc] = {}
        self._names: dict[int, list[str]] = {0: []}  # a value is a list of variables; 0 is an absent operand

    def block(self, block: Any) -> list[OpDesc]:
        for argument in block.get("args", []):
            self._define({"%": argument["#"], "TT": argument["TT"]})
        return [op for node in block["ops"] if (op := self._op(node))]

    def _define(self, value: Any, name: str | None = None, is_weight: bool = False) -> list[str]:
        is_list = _kind(value["TT"]) == "t_vec"
        names = self._names[value["%"]] = []
        for number, type in enumerate(value["TT"]["D"] if is_list else [value["TT"]]):
            names.append(name or f"value_{value['%']}" + (f".{number}" if is_list else ""))
            variable = self.variables[names[-1]] = VarDesc(names[-1], is_weight=is_weight)
            if _kind(type) == "t_dtensor":
                element, shape = type["D"][:2]
                variable.dtype, variable.shape = _DTYPES.get(_kind(element), _kind(element)), tuple(map(int, shape))
        return names

    def _op(self, node: Any) -> OpDesc | None:
        if node["#"] == "p":
            self._define(node["O"], str(node["A"][3]), is_weight=True)
            return None
        dialect, _, name = node["#"].partition(".")
        type = f"{_DIALECTS.get(dialect, dialect)}.{name}"
        attrs = {str(attribute["N"]): _attribute(attribute["AT"]) for attribute in node.get("A", [])}
        operands, results = [self._names[operand["%"]] for operand in node.get("I", [])], node.get("O", [])
        match type:
            case "builtin.combine":
                self._names[results[0]["%"]] = [name for names in operands for name in names]
            case "builtin.split":
                self._names |= {result["%"]: [name] for result, name in zip(results, operands[0], strict=True)}
            case "builtin.slice":
                self._names[results[0]["%"]] = [operands[0][attrs["index"]]]
            case "pd_op.data":
                return OpDesc("feed", {}, {"Out": self._define(results[0], str(attrs["name"]))}, {})
            case "pd_op.fetch":
                self._names[results[0]["%"]] = operands[0]
                return OpDesc("fetch", {"X": operands[0]}, {}, {"col": int(attrs["col"]), "name": str(attrs["name"])})
            case _:
                blocks = [BlockDesc(self.block(x), frozenset()) for y in node.get("regions", []) for x in y["blocks"]]
                outputs = {str(number): self._define(result) for number, result in enumerate(results)}
                return OpDesc(type, {str(n): names for n, names in enumerate(operands)}, outputs, attrs, blocks)
        return None
