"""The SSA IR that the translator, the framework and the compiler all use."""

from newir_core.ir.builder import Builder, Scope, current_builder
from newir_core.ir.dialect import PARAMETER, STORE, YIELD, Dialect, OpDefinition
from newir_core.ir.dims import Expr, symbol
from newir_core.ir.graph import HOOKS, Block, Operation, Program, Region, Value
from newir_core.ir.parser import parse
from newir_core.ir.printer import to_text
from newir_core.ir.rewrite import Outcome, Rewriter, Rule, apply_rules, rewrites
from newir_core.ir.shapes import Dim, Dims
from newir_core.ir.types import DType, TensorType, as_dtype, tensor_type
from newir_core.ir.verifier import verify

HOOKS.update(text=to_text, verify=verify)

__all__ = [
    "HOOKS",
    "PARAMETER",
    "STORE",
    "YIELD",
    "Block",
    "Builder",
    "DType",
    "Dialect",
    "Dim",
    "Dims",
    "Expr",
    "OpDefinition",
    "Operation",
    "Outcome",
    "Program",
    "Region",
    "Rewriter",
    "Rule",
    "Scope",
    "TensorType",
    "Value",
    "apply_rules",
    "as_dtype",
    "current_builder",
    "parse",
    "rewrites",
    "symbol",
    "tensor_type",
]
