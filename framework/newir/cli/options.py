"""The arguments and options that several commands take."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import click


class Numbers(NamedTuple):
    """For the input with this name, or for the only input."""

    name: str | None
    numbers: list[int]


class _NamedNumbers(click.ParamType):  # type: ignore[type-arg]
    name = "[NAME=]N,N,..."

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Numbers:
        name, is_named, text = str(value).rpartition("=")
        if not re.fullmatch(r"\s*[0-9]{1,12}(\s*[,x]\s*[0-9]{1,12})*\s*", text := text.strip("[]()")):
            self.fail(f"it needs whole numbers, as in x=1,3,224,224, not {value!r}", param, ctx)
        return Numbers(name if is_named else None, [int(number) for number in re.split("[,x]", text)])


model = click.argument("path", metavar="MODEL")
inputs = click.argument("inputs", metavar="[INPUT]...", nargs=-1)
shapes = click.option(
    "--shape",
    "shapes",
    type=_NamedNumbers(),
    multiple=True,
    help="An input's shape. Otherwise an unknown size is 1 for the batch, and else 64.",
)
fixed_shapes = click.option(
    "--shape", "shapes", type=_NamedNumbers(), multiple=True, help="Fixes an input's shape. Otherwise it stays open."
)
lods = click.option(
    "--lod",
    "lods",
    type=_NamedNumbers(),
    multiple=True,
    help="An input's offsets; once for each level, coarsest first.",
)
device = click.option("--device", default="cpu", show_default=True, help="cpu, gpu or gpu:N.")
threads = click.option("--threads", type=click.IntRange(min=1), help="By default, one for each core.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def output(help: str, required: bool = False) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    file = click.Path(dir_okay=False, writable=True, readable=False, path_type=Path)
    return click.option("-o", "--output", type=file, required=required, help=help)
