"""`%%newir`."""

import keyword
import linecache

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell

import newir
from newir.static import Program, program_guard


def register_magics(shell: InteractiveShell) -> None:
    def build_program(line: str, cell: str) -> Program:
        """Run the cell in static mode in a fresh program, and draw it.

        Usage: %%newir [NAME]

        With a NAME, the program is also bound to that variable.
        """
        name = line.partition("#")[0].strip()
        if name and (not name.isidentifier() or keyword.iskeyword(name)):
            raise UsageError(f"%%newir takes at most the name of a variable, not {name!r}")
        program = _run_in_fresh_program(shell, cell)
        if name:
            shell.user_ns[name] = program
        return program

    shell.register_magic_function(build_program, "cell", "newir")


def _run_in_fresh_program(shell: InteractiveShell, cell: str) -> Program:
    # The blank line stands for the magic's own, so that line numbers are those on the screen.
    indented_lines = len(cell) - len(cell.lstrip("\r\n"))
    source = "\n" * (1 + indented_lines) + shell.transform_cell(cell)
    file = f"<cell {shell.execution_count - 1}>"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    shell.user_ns.setdefault("newir", newir)
    program = Program()
    with program_guard(program):
        exec(compile(source, file, "exec"), shell.user_global_ns, shell.user_ns)
    return program
