"""Writes a command's output whole or not at all, and never over one of its inputs."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from newir.formats.locate import possible_files
from newir.inference.model import LoadedModel
from newir_core.utils.errors import ArgumentError, enforce


@contextmanager
def writing(output: Path, model: LoadedModel, inputs: Iterable[Path] = ()) -> Iterator[None]:
    """The block writes `output` atomically. An error names that, and not its draft."""
    for file in (*possible_files(model._path, model.program.parameters), *inputs) if os.path.isfile(output) else ():
        is_same = os.path.isfile(file) and output.samefile(file)
        enforce(not is_same, ArgumentError, "writing {} would destroy the input {}", output, file)
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        if not error.strerror:
            raise
        reason = f"{error.filename} is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise click.ClickException(f"cannot write {output}: {reason}") from None


def check_suffix(output: Path, *suffixes: str) -> None:
    if output.suffix not in suffixes:
        problem = f"its name must end in {' or '.join(suffixes)}, unlike {output.name!r}"
        raise click.BadParameter(problem, click.get_current_context(), param_hint="'-o'")
