"""The IR: its parts, its text, and how to rewrite it or add an op."""

from newir.ops.record import op
from newir.translator.translate import translate_to_pir
from newir_core.ir import Block, Operation, Outcome, Program, Region, Rewriter, Value, apply_rules, parse, rewrites
from newir_core.ir.journal import Entry as JournalEntry

__all__ = [
    "Block",
    "JournalEntry",
    "Operation",
    "Outcome",
    "Program",
    "Region",
    "Rewriter",
    "Value",
    "apply_rules",
    "op",
    "parse",
    "rewrites",
    "translate_to_pir",
]
