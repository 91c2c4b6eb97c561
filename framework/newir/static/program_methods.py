"""The methods of `Program` that know about tensors and ops."""

from collections.abc import Callable, Mapping
from typing import Any

from newir.ops.activation import leaky_relu
from newir.ops.effects import is_effect_state
from newir.ops.elementwise import cast
from newir.ops.normalization import batch_norm_infer
from newir.ops.random import advance_key
from newir.ops.record import record_of
from newir.static.existing_ops import parameter_tensors
from newir_core.dispatch.tensor import Parameter, Tensor
from newir_core.dispatch.trace import trace_of
from newir_core.dispatch.tracer import eagerly
from newir_core.ir import STORE, Builder, Operation, Program, Scope, Value
from newir_core.ir.clone import Cloner
from newir_core.ir.graph import PROGRAM_METHODS
from newir_core.ir.rewrite import walk
from newir_core.utils.errors import ArgumentError, ShapeError, enforce


def _batch_norm(x: Value, mean: Value, variance: Value, momentum: float, **others: Any) -> list[Value]:
    return [batch_norm_infer(x, mean, variance, **others), mean, variance, mean, variance]


# What stands for an op of training in a program for inference.
_FOR_TEST: dict[str, Callable[..., list[Value]]] = {
    "batch_norm_train": _batch_norm,
    "dropout": lambda x, p, upscale, **_: [x if upscale else x * cast(1 - p, x.dtype)],
    "alpha_dropout": lambda x, **_: [x],
    "rrelu": lambda x, lower, upper, **_: [leaky_relu(x, (lower + upper) / 2)],
}


class _InferenceCloner(Cloner):
    def copy(self, op: Operation) -> Any:
        record = record_of(op.name)
        if record and record.name in _FOR_TEST:
            with Scope(Builder(self.block, origin=op.origin)):
                results = _FOR_TEST[record.name](**record.arguments_of([self.values[x] for x in op.operands], op.attrs))
            self.values.update(zip(op.results, results, strict=True))
        elif op.name != STORE or _is_random_state(op.operand(0)) or is_effect_state(op.attr("name")):
            super().copy(op)


def _is_random_state(value: Value) -> bool:
    return value.defining_op is not None and value.defining_op.name == advance_key.ir_name


def clone(program: Program, for_test: bool = False) -> Program:
    """A copy with the same parameters, from which the original's values can be fetched.

    One `for_test` trains nothing: it has no dropout, and its batch norms use their running statistics.
    """
    copy = Program()
    cloner = (_InferenceCloner if for_test else Cloner)(copy.body)
    for op in program.ops:
        cloner.copy(op)
    for original, value in cloner.values.items():
        value.name = value.name or original.name
    for name, tensor in parameter_tensors(program).items():
        copy.parameters.follow(name, tensor)
    trace = trace_of(copy)
    trace.copies = cloner.values
    if program._trace:
        trace.volatile, trace.preludes = set(program._trace.volatile), list(program._trace.preludes)
    return copy


def all_parameters(program: Program) -> list[Tensor]:
    """The parameters of its layers."""
    return [x for x in parameter_tensors(program).values() if isinstance(x, Parameter)]


def all_ops(program: Program) -> list[Operation]:
    """Its ops, each followed by those in its regions."""
    return walk(program.body)


def list_vars(program: Program) -> list[Value]:
    """Every value, in order."""
    return [value for op in program.ops for value in op.results]


def state_dict(program: Program, mode: str = "all") -> dict[str, Tensor]:
    """By name: the parameters and buffers ("param"), what else a run changes ("opt"), or both ("all")."""
    enforce(mode in ("all", "param", "opt"), ArgumentError, "the mode is 'all', 'param' or 'opt', not {!r}", mode)
    tensors, stored = parameter_tensors(program), {op.attr("name") for op in program.ops if op.name == STORE}
    kept = {name for name, x in tensors.items() if isinstance(x, Parameter) or x._is_persistable}
    names = {"param": kept, "opt": stored - kept, "all": kept | stored}[mode]
    return {name: x for name, x in tensors.items() if name in names and not is_effect_state(name)}


def set_state_dict(program: Program, state_dict: Mapping[str, Any]) -> None:
    """Overwrite parameters by name. If one is unknown or has another shape, none changes."""
    tensors = parameter_tensors(program)
    unknown = [name for name in state_dict if name not in tensors]
    enforce(not unknown, ArgumentError, "the program has no parameters named {}", unknown)
    with eagerly():
        values = {name: Tensor(x) for name, x in state_dict.items()}
        for name, x in values.items():
            enforce(
                x.type is tensors[name].type, ShapeError, "{!r} is a {}, not a {}", name, tensors[name].type, x.type
            )
        for name, x in values.items():
            tensors[name].set_value(x)


PROGRAM_METHODS.update({x.__name__: x for x in (clone, all_ops, all_parameters, list_vars, state_dict, set_state_dict)})
