"""Static programs: building them, and running them."""

from newir.formats.program_desc import deserialize_program
from newir.static.executor import Executor
from newir.static.program import data, default_main_program, default_startup_program, program_guard
from newir_core.ir import Program

__all__ = [
    "Executor",
    "Program",
    "data",
    "default_main_program",
    "default_startup_program",
    "deserialize_program",
    "program_guard",
]
