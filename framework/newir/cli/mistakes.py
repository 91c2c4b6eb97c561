"""Runs a command so that a user's mistake ends it with one line, and a fault of newir's with its traceback."""

import io
import os
import signal
import sys
from typing import NoReturn

import click

from newir_core.utils.errors import Error

_FAILED, _MISUSED = 1, 2
_KILLED_BY = 128  # plus the signal's number, as shells report it
_SIGPIPE = 13


def one_line(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    text = error.format_message() if isinstance(error, click.ClickException) else str(error)
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return " ".join(line if line.endswith((":", ".", "?")) else f"{line};" for line in lines).removesuffix(";")


def _leave(status: int, name: str, message: str = "") -> NoReturn:
    try:
        print(end="", flush=True)
    except OSError:  # Python would try again at exit, and complain
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if message:
        click.echo(f"{name}: {message}", err=True)
    if status == _KILLED_BY + signal.SIGINT:
        os._exit(status)  # Python would wait for a long call to NumPy that was left behind
    sys.exit(status)


def run_command(command: click.Command, name: str) -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Leaving by an exception removes the draft of an output.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(_KILLED_BY + signal.SIGTERM))
    try:
        with command.make_context(name, sys.argv[1:]) as context:
            command.invoke(context)
    except click.exceptions.Exit as end:
        sys.exit(end.exit_code)
    except KeyboardInterrupt:
        _leave(_KILLED_BY + signal.SIGINT, name, "interrupted")
    except BrokenPipeError:
        _leave(_KILLED_BY + _SIGPIPE, name)
    except click.UsageError as error:
        _leave(_MISUSED, name, f"{one_line(error)} (see {error.ctx.command_path if error.ctx else name} --help)")
    except (Error, OSError, MemoryError, click.ClickException) as error:
        _leave(_FAILED, name, one_line(error) or type(error).__name__)
    sys.exit(0)
