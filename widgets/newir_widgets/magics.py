"""`%%newir` and `%newir`."""

import ast
import linecache
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from traceback import walk_tb
from types import TracebackType
from typing import Any

from IPython.core.error import UsageError
from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell
from IPython.core.magic import no_var_expand

import newir
from newir.explain import add_gradients, differentiable_inputs, eagerly, record_dispatches, set_tracker, watch_mode
from newir.pir import Program
from newir.static import name_scope, program_guard
from newir_widgets import options
from newir_widgets.mode import CELLS, ModeBadge
from newir_widgets.progress import start_new_bar, track_in_cell
from newir_widgets.shown import begin_cell
from newir_widgets.view import View, show

_PACKAGES = "newir", "newir_cinn", "newir_core", "newir_widgets"


def _before_cell(info: ExecutionInfo) -> None:
    begin_cell(info.cell_id)
    start_new_bar()
    set_tracker(track_in_cell)
    CELLS.before_cell()


def _forget_replaced_view(shell: InteractiveShell, counts: dict[str, int], result: ExecutionResult | None) -> None:
    """IPython keeps a thousand results. A view holds a program's weights, so it goes when its cell runs again."""
    if result is None or result.info is None or not (cell_id := result.info.cell_id):
        return
    if (count := counts.pop(cell_id, None)) is not None:
        view = shell.user_ns.get("_oh", {}).pop(count, None)
        for names in (shell.user_ns, shell.user_ns_hidden):
            if view is not None and names.get(f"_{count}") is view:
                del names[f"_{count}"]
    if isinstance(result.result, View) and result.execution_count is not None:
        counts[cell_id] = result.execution_count


def _allow_bare_help(lines: list[str]) -> list[str]:
    """IPython refuses a cell magic that has no body."""
    is_bare = "".join(lines).split() in (["%%newir", "--help"], ["%%newir", "-h"])
    return ["%%newir --help\n", "pass\n"] if is_bare else lines


def follow_cells(shell: InteractiveShell) -> None:
    """Keeps the badges and the progress bars going."""
    if _before_cell not in shell.events.callbacks["pre_run_cell"]:
        shell.events.register("pre_run_cell", _before_cell)
        shell.events.register("post_run_cell", CELLS.refresh)
        shell.events.register("post_run_cell", partial(_forget_replaced_view, shell, {}))
        shell.Completer.custom_matchers.append(options.complete)
        shell.input_transformers_cleanup.append(_allow_bare_help)
        set_tracker(track_in_cell)
    watch_mode(CELLS.note_switches)


def _users_frames(traceback: TracebackType | None) -> TracebackType | None:
    """These errors say what the user did wrong, and a hundred lines of our own frames would bury that."""
    kept = None
    for frame, line in reversed(list(walk_tb(traceback))):
        if frame.f_globals.get("__name__", "").partition(".")[0] not in _PACKAGES:
            kept = TracebackType(kept, frame, frame.f_lasti, line)
    return kept


def register_magics(shell: InteractiveShell) -> None:
    @no_var_expand
    def magic(line: str, cell: str | None = None) -> Any:
        __tracebackhide__ = True
        try:
            return _Magic(shell, line).run_line() if cell is None else _Magic(shell, line).run_cell(cell)
        except options.HelpShown:
            return None
        except (newir.Error, NameError, SyntaxError) as error:
            error.__traceback__ = _users_frames(error.__traceback__)
            raise

    magic.__doc__ = "\n".join(parser.format_help() for parser in (options.CELL, options.LINE))
    shell.register_magic_function(magic, "line_cell", "newir")
    follow_cells(shell)


@contextmanager
def _on(device: str | None) -> Iterator[None]:
    before = newir.get_device()
    newir.set_device(device or before)
    try:
        yield
    finally:
        newir.set_device(before)


class _Magic:
    """One use of a magic. Its code is compiled as part of the cell, so lines are numbered as on the screen."""

    def __init__(self, shell: InteractiveShell, line: str) -> None:
        self._shell, self._line = shell, line
        self._file = f"<cell {shell.execution_count - 1}>"

    def _run(self, source: str, mode: str = "exec", **names: Any) -> Any:
        __tracebackhide__ = True
        shell = self._shell
        shell.user_ns.setdefault("newir", newir)
        return eval(compile(source, self._file, mode), shell.user_global_ns, names or shell.user_ns)

    def _value(self, text: str) -> Any:
        """Of an option's expression."""
        __tracebackhide__ = True
        try:
            ast.parse(text.strip(), mode="eval")
        except SyntaxError as error:
            raise UsageError(f"cannot read the expression {text!r}: {error.msg}") from None
        return self._run(text.strip(), "eval")

    def _remember(self, source: str) -> None:
        # A new name for each use, since the ops of a program that is still shown point into the old lines.
        while self._file in linecache.cache:
            self._file = self._file[:-1] + "'>"
        linecache.cache[self._file] = len(source), None, source.splitlines(keepends=True), self._file

    def _feed(self, arguments: Namespace) -> dict[str, Any] | None:
        feed = None if arguments.feed is None else dict[str, Any]()
        for text in arguments.feed or ():
            name, equals, expression = text.partition("=")
            is_single = bool(equals) and not set(name) & set("([{")
            value = {name: self._value(expression)} if is_single else self._value(text)
            if not isinstance(value, Mapping):
                raise UsageError(f"--feed takes a dict or INPUT=EXPR, but {text} is a {type(value).__name__}")
            feed = {**(feed or {}), **value}
        return feed

    def _evaluated(self, texts: list[str] | None) -> list[Any]:
        return [self._value(text) for text in texts or ()]

    def run_line(self) -> Any:
        __tracebackhide__ = True
        command, rest, *_ = *self._line.strip().split(maxsplit=1), "", ""
        if command == "profile" and rest not in ("", "-h", "--help"):
            self._remember(rest)
            with newir.profile(), record_dispatches() as dispatches:
                self._run(rest)
            return show(dispatches)
        line = self._shell.var_expand(self._line) if command == "load" else self._line
        arguments = options.LINE.parse_args(options.split(line))
        if arguments.command == "load":
            return newir.load_model(arguments.path, arguments.device or newir.get_device())
        if arguments.command == "mode":
            self._remember(f"%newir {self._line}")
            if arguments.mode:
                self._run(
                    "switch()", switch=newir.enable_static if arguments.mode == "static" else newir.disable_static
                )
            return ModeBadge()
        self._remember(f"%newir {self._line}")
        return self._show(self._value(arguments.subject), arguments, self._evaluated(arguments.fetch))

    def run_cell(self, cell: str) -> View:
        __tracebackhide__ = True
        arguments = options.CELL.parse_args(options.split(self._line))
        if arguments.name and arguments.name == arguments.view_name:
            raise UsageError(f"{arguments.name} cannot name both the program and its view")
        # The first line is the magic's own, and IPython drops the blank lines that come next.
        blank_lines = "\n" * (1 + len(cell) - len(cell.lstrip("\r\n")))
        body = blank_lines + (cell.lstrip("\r\n") if arguments.ir else self._shell.transform_cell(cell))
        self._remember(f"%%newir {self._line}{body}")
        shown, fetches = self._dispatch(body, arguments) if arguments.eager else self._build(body, arguments)
        if arguments.name:
            self._shell.user_ns[arguments.name] = shown.program if arguments.eager else shown
        view = self._show(shown, arguments, fetches, title=arguments.name, ir_text=body if arguments.ir else "")
        if arguments.view_name:
            self._shell.user_ns[arguments.view_name] = view
        return view

    def _show(self, shown: Any, arguments: Namespace, fetches: list[Any], **details: Any) -> View:
        with eagerly():
            feed, passes = self._feed(arguments), self._evaluated(arguments.passes)
            return show(shown, arguments.view, arguments.stage, feed, fetches, arguments.device, passes, **details)

    def _dispatch(self, body: str, arguments: Namespace) -> tuple[Any, list[Any]]:
        __tracebackhide__ = True
        if arguments.feed or arguments.fetch:
            raise UsageError("--eager runs the cell on its own tensors, so it takes no --feed or --fetch")
        with eagerly(), _on(arguments.device), record_dispatches() as dispatches:
            self._run(body)
            if arguments.grad:
                target = self._value(arguments.grad)
                if not isinstance(target, newir.Tensor) or target.stop_gradient:
                    raise UsageError(f"--grad needs a tensor whose stop_gradient is off, and {arguments.grad} is none")
                with name_scope("gradients"):
                    self._run("target.backward()", target=target)
        return dispatches, []

    def _build(self, body: str, arguments: Namespace) -> tuple[Any, list[Any]]:
        __tracebackhide__ = True
        program = newir.pir.parse(body) if arguments.ir else Program()

        def find(text: str) -> Any:
            """In IR text a value is known by its name there."""
            if not arguments.ir:
                return self._value(text)
            named = {value.name: value for value in program.list_vars()}
            if text.removeprefix("%") not in named:
                raise UsageError(f"the program has no value named {text}")
            return named[text.removeprefix("%")]

        with program_guard(program):
            if not arguments.ir:
                with differentiable_inputs() if arguments.grad else nullcontext():
                    self._run(body)
            fetches = [find(text) for text in arguments.fetch or ()]
            if arguments.grad:
                target = find(arguments.grad)
                fetches = [*(fetches or [target]), *self._run("add(target)", "eval", add=add_gradients, target=target)]
        return program, fetches
