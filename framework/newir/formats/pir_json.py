"""Reads the JSON programs of Paddle 3. Values become variables, and an op's slots are numbered by position."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from newir.formats.custom_ops import GENERATION_OPS
from newir.formats.diagnose import explain_bad_file
from newir.formats.legacy import BlockDesc, LegacyProgram, OpDesc, VarDesc
from newir.formats.optimizer_slots import OPTIMIZER_SLOTS, updated_operands
from newir_core.utils.errors import Error, FormatError, enforce
from newir_core.utils.limits import MAX_NESTING, MAX_OPS, MAX_PROGRAM_BYTES, TOO_LARGE, TOO_MANY_OPS

_DIALECTS = {"0": "builtin", "1": "pd_op", "2": "cf", "3": "custom_op", "4": "pd_dist"}
_DTYPES = {
    **{"t_bool": "bool", "t_ui8": "uint8", "t_i8": "int8", "t_i16": "int16", "t_i32": "int32", "t_i64": "int64"},
    **{"t_f16": "float16", "t_bf16": "bfloat16", "t_f32": "float32", "t_f64": "float64"},
    **{"t_c64": "complex64", "t_c128": "complex128", "t_f8e4m3fn": "float8_e4m3fn", "t_f8e5m2": "float8_e5m2"},
}
# An op in place writes its first result into its first operand. For the others, each result's operand.
_WRITTEN: dict[str, dict[int, int]] = {
    **{f"{name}_": updated_operands(name) for name in OPTIMIZER_SLOTS},
    **{f"{name}_": slots.written_operands() for name, slots in GENERATION_OPS.items()},
    **{name: {1: 1, 2: 2} for name in ("batch_norm_", "sync_batch_norm_", "batch_norm_sp_", "sync_batch_norm_sp_")},
    **{name: {} for name in ("rnn_", "fused_batch_norm_act_", "fused_bn_add_activation_")},
    "array_pop": {0: 0},
    "random_routing_": {0: 2},
    "average_accumulates_": {result: result + 1 for result in range(6)},
    "update_loss_scaling_": {0: 0, 1: 2, 2: 3, 3: 4},
    "fused_multi_transformer_": {0: 5},
    "masked_multihead_attention_": {1: 1},
    "block_multihead_attention_": {1: 0, 2: 1, 3: 2},
}
_SPECIAL_FLOATS = {"NaN": "nan", "INF": "inf", "-INF": "-inf"}
_OP = re.compile(rb'"#"\s*:\s*"(?:p"|\d+\.(?![at]_))')  # the other kinds of node are attributes and types


def is_pir_json(head: bytes) -> bool:
    return head.lstrip()[:1] == b"{" and b'"base_code"' in head


def read_pir_json(data: bytes) -> LegacyProgram:
    enforce(len(data) <= MAX_PROGRAM_BYTES, FormatError, TOO_LARGE)
    enforce(not any(islice(_OP.finditer(data), MAX_OPS, None)), FormatError, TOO_MANY_OPS)
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise FormatError(explain_bad_file(data[:512], f"it is cut off, or is not JSON: {error}")) from None
    reader = _Reader()
    try:
        (block,) = document["program"]["regions"][0]["blocks"]
        ops = reader.block(block).ops
    except Error:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"{type(error).__name__}: {error}, at op {reader.count}"
        raise FormatError(explain_bad_file(data[:512], f"it is JSON, but no Paddle program ({cause})")) from None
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


def _written(name: str, attrs: dict[str, Any]) -> dict[int, int]:
    """A gradient op in place only reuses memory, and a batch norm that does not train leaves its statistics alone."""
    is_norm = name.endswith(("batch_norm_", "batch_norm_sp_"))
    is_frozen = is_norm and attrs.get("is_test") and not attrs.get("trainable_statistics")
    if is_frozen or name.endswith("_grad_"):
        return {}
    return _WRITTEN.get(name, {0: 0} if name.endswith("_") else {})


def _is_persistable(node: Any) -> bool:
    return any(x["N"] == "persistable" and any(_attribute(x["AT"])) for x in node.get("OA", []))


class _Reader:
    """An op in place assigns to its operand's variable, and `if` and `while` take the form that older programs have."""

    def __init__(self) -> None:
        self.variables: dict[str, VarDesc] = {}
        self._names: dict[int, list[str]] = {0: []}  # a value is a list of variables; 0 is an absent operand
        self._local: set[str] = set()
        self._lasting: set[int] = set()  # the values that outlive a run
        self._depth = 0
        self.count = 0  # of the ops that have been begun, in all blocks

    def block(self, block: Any, targets: Sequence[str] = ()) -> BlockDesc:
        """What it yields is assigned to the `targets`."""
        enforce(self._depth <= MAX_NESTING, FormatError, "its blocks are nested more than {} deep", MAX_NESTING)
        outer, self._local, self._depth = self._local, set(), self._depth + 1
        ops = [op for node in block["ops"] for op in self._ops(node, targets)]
        local, self._local, self._depth = self._local, outer, self._depth - 1
        return BlockDesc(ops, frozenset(local))

    def _declare(self, variable: VarDesc) -> str:
        self.variables[variable.name] = variable
        self._local.add(variable.name)
        return variable.name

    def _define(self, value: Any, name: str | None = None, is_weight: bool = False) -> list[str]:
        is_list = _kind(value["TT"]) == "t_vec"
        names = self._names[value["%"]] = []
        for number, type in enumerate(value["TT"]["D"] if is_list else [value["TT"]]):
            if _kind(type) == "NULL" and not is_list:  # a result that is not wanted
                break
            variable = VarDesc(name or f"value_{value['%']}" + (f".{number}" if is_list else ""), is_weight=is_weight)
            variable.is_array = "array" in _kind(type)
            variable.is_sparse = _kind(type) == "t_selected_rows"
            if _kind(type) == "t_dtensor":
                element, shape = type["D"][:2]
                variable.dtype, variable.shape = _DTYPES.get(_kind(element), _kind(element)), tuple(map(int, shape))
            names.append(self._declare(variable))
        return names

    def _results(self, node: Any) -> list[str]:
        return [name for result in node.get("O", []) for name in self._define(result)]

    def _assignments(self, sources: Sequence[str], targets: Sequence[str]) -> list[OpDesc]:
        """All at once: a source that is also a target is copied first."""
        pairs = [(source, target) for source, target in zip(sources, targets, strict=False) if source != target]
        crossed = {target for _, target in pairs} & {source for source, _ in pairs}
        copies = {x: self._declare(replace(self.variables[x], name=f"{x}.old")) for x in sorted(crossed)}
        pairs = [*copies.items(), *((copies.get(source, source), target) for source, target in pairs)]
        return [OpDesc("assign", {"X": [source]}, {"Out": [target]}, {}) for source, target in pairs]

    def _named(self, source: str, name: str, is_weight: bool) -> list[OpDesc]:
        self.variables.setdefault(name, replace(self.variables[source], name=name, is_weight=is_weight))
        return self._assignments([source], [name])

    def _while(self, node: Any, operands: list[str]) -> list[OpDesc]:
        (block,), results = node["regions"][0]["blocks"], self._results(node)
        condition = self._declare(VarDesc(f"condition_{len(self.variables)}", "bool"))
        self._names |= {argument["#"]: [name] for argument, name in zip(block["args"], results, strict=True)}
        before = self._assignments(operands, [condition, *results])
        return [
            *before,
            OpDesc("while", {"Condition": [condition]}, {}, {}, [self.block(block, [condition, *results])]),
        ]

    def _parameter(self, node: Any) -> list[OpDesc]:
        """One that is not persistable, such as an LSTM's dropout state, is scratch space that no file holds."""
        is_saved = bool(node.get("OA", [True])[0])
        (name,) = self._define(node["O"], str(node["A"][3]), is_weight=is_saved)
        if is_saved or "__non_persistable" not in name:
            return []
        attrs = {"shape": list(self.variables[name].shape), "dtype": self.variables[name].dtype}
        return [OpDesc("fill_constant", {}, {"Out": [name]}, attrs)]

    def _ops(self, node: Any, targets: Sequence[str]) -> list[OpDesc]:
        self.count += 1
        if node["#"] == "p":
            return self._parameter(node)
        dialect, _, name = node["#"].partition(".")
        type = f"{_DIALECTS.get(dialect, dialect)}.{name}"
        attrs = {str(attribute["N"]): _attribute(attribute["AT"]) for attribute in node.get("A", [])}
        operands, results = [self._names[operand["%"]] for operand in node.get("I", [])], node.get("O", [])
        flat, blocks = (
            [name for names in operands for name in names],
            [x for y in node.get("regions", []) for x in y["blocks"]],
        )
        self._lasting.update(result["%"] for result in results if _is_persistable(node))
        if type in ("builtin.combine", "pd_op.fetch") and len(operands) > 1 and max(map(len, operands)) > 1:
            raise ValueError(f"{type} joins lists")  # each such op could double the length
        match type:
            case "builtin.combine":
                self._names[results[0]["%"]] = flat
            case "builtin.split":
                self._names |= {result["%"]: [name] for result, name in zip(results, operands[0], strict=True)}
            case "builtin.slice":
                self._names[results[0]["%"]] = [operands[0][attrs["index"]]]
            case "builtin.set_parameter":
                return self._named(flat[0], str(attrs["parameter_name"]), is_weight=True)
            case "builtin.shadow_output" if (
                len(flat) == self._depth == 1 and attrs["output_name"] not in self.variables
            ):
                return self._named(flat[0], str(attrs["output_name"]), node["I"][0]["%"] in self._lasting)
            case "builtin.shadow_output" | "cf.stack_create" | "cf.tuple_push":  # they keep values for a backward pass
                self._results(node)
            case "pd_op.data" if _is_persistable(node):  # such as an optimizer's state
                self._define(results[0], str(attrs["name"]), is_weight=True)
            case "pd_op.data" | "pd_op.feed":
                column = {"col": attrs["col"]} if "col" in attrs else {}
                return [OpDesc("feed", {}, {"Out": self._define(results[0], str(attrs["name"]))}, column)]
            case "pd_op.fetch":
                self._names[results[0]["%"]] = flat
                return [OpDesc("fetch", {"X": flat}, {}, {"col": int(attrs["col"]), "name": str(attrs["name"])})]
            case "cf.yield":
                return self._assignments(flat, targets)
            case "pd_op.assign_out_":
                self._names[results[0]["%"]] = operands[1]
                return self._assignments(*operands)
            case "pd_op.if":
                written = self._results(node)
                arms = [self.block(block, written) for block in blocks]
                return [OpDesc("conditional_block", {"Cond": flat}, {}, {"is_scalar_condition": True}, arms)]
            case "pd_op.pylayer":  # its backward function is Python code, which no file holds
                (block,) = blocks
                self._names |= {x["#"]: names for x, names in zip(block.get("args", []), operands, strict=False)}
                written = self._results(node)
                return [op for inner in block["ops"] for op in self._ops(inner, written)]
            case "pd_op.while":
                return self._while(node, flat)
            case _:
                nested = [self._opaque_block(block) for block in blocks]
                outputs = {str(number): self._define(result) for number, result in enumerate(results)}
                for result, operand in _written(name, attrs).items():
                    if flat and outputs.get(str(result)):
                        outputs[str(result)] = self._names[results[result]["%"]] = operands[operand]
                return [OpDesc(type, {str(n): names for n, names in enumerate(operands)}, outputs, attrs, nested)]
        return []

    def _opaque_block(self, block: Any) -> BlockDesc:
        for argument in block.get("args", []):
            self._define({"%": argument["#"], "TT": argument["TT"]})
        return self.block(block)
