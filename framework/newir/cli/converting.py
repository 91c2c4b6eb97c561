"""`newir translate`, `newir view` and `newir export`."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

import click

from newir import onnx
from newir._notebook import show
from newir.cli import options
from newir.cli.arrays import chosen_shapes, given_or_made_up
from newir.cli.options import Numbers
from newir.cli.outputs import check_suffix, writing
from newir.explain import Case, Compilation
from newir.formats.atomic import replacing
from newir.formats.locate import read_program
from newir.formats.program_file import SUFFIX, SavedProgram, write_program_file
from newir.inference.model import LoadedModel, load_model
from newir.static.feeds import listed
from newir.static.input_spec import InputSpec
from newir_core.utils.errors import ArgumentError, enforce

_LEGACY, _TRANSLATED = "legacy", "translated"


def _slug(name: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", name.lower()))


def _compiled_stages(model: LoadedModel, device: str) -> dict[str, object]:
    """The program after each pass. One that runs again gets a number."""
    model.report.raise_if_incomplete()
    stages: dict[str, object] = {}
    for snapshot in Compilation(Case(model.program, device=device)).snapshots[1:]:
        name = _slug(snapshot.name)
        names = (name if number == 1 else f"{name}-{number}" for number in range(1, len(stages) + 2))
        stages[next(name for name in names if name not in stages)] = snapshot.program
    return stages


def _at_stage(model: LoadedModel, stage: str, device: str) -> object:
    if stage == _TRANSLATED:
        return model.program
    if stage == _LEGACY:
        enforce(model._path.suffix.lower() != SUFFIX, ArgumentError, "a {} file has no legacy ops", SUFFIX)
        return read_program(model._path)
    stages = _compiled_stages(model, device)
    known = listed([_LEGACY, _TRANSLATED, *stages])
    enforce(stage in stages, ArgumentError, "there is no stage {!r}; the stages are {}", stage, known)
    return stages[stage]


@click.command(short_help="Print a model's IR, or save it in newir's format.")
@options.model
@click.option("--stage", help="legacy, translated (the default), or the pass after which to print it.")
@click.option("--stages", "lists_stages", is_flag=True, help="List the stages, in order.")
@options.output("A .newir file for the translated model and its weights.")
@options.device
def translate(path: str, stage: str | None, lists_stages: bool, output: Path | None, device: str) -> None:
    """Print a model's IR at any stage, or save it in newir's format."""
    if sum(map(bool, (stage, lists_stages, output))) > 1:
        raise click.UsageError("--stage, --stages and -o do not go together")
    if output:
        check_suffix(output, SUFFIX)
    if device != "cpu" and (output or _slug(stage or _TRANSLATED) in (_LEGACY, _TRANSLATED)) and not lists_stages:
        raise click.UsageError("--device matters only to the compiler's stages, so add --stage or --stages")
    model = load_model(path)
    if output:
        model._check_complete()
        with writing(output, model):
            write_program_file(output, SavedProgram(model.program, model._results))
    elif lists_stages:
        legacy = [_LEGACY] * (model._path.suffix.lower() != SUFFIX)
        click.echo("\n".join([*legacy, _TRANSLATED, *(() if model.report.gaps else _compiled_stages(model, device))]))
    else:
        click.echo(str(_at_stage(model, _slug(stage or _TRANSLATED), device)))


@click.command(short_help="Save the notebook's views of a model as one page.")
@options.model
@options.inputs
@options.shapes
@options.lods
@options.output("An .html file. For the program alone, .svg.", required=True)
@options.device
def view(
    path: str, inputs: Sequence[str], shapes: Sequence[Numbers], lods: Sequence[Numbers], output: Path, device: str
) -> None:
    """Save the notebook's views of a model as one page, which needs no kernel and no network.

    With inputs as for `run`, or a --shape for random ones, the model is run, and the page has its profile too.
    """
    check_suffix(output, ".html", ".svg")
    model = load_model(path)
    feed, files = given_or_made_up(model, inputs, shapes, lods) if inputs or shapes or lods else (None, [])
    with writing(output, model, files), replacing(output) as file, tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "page" + output.suffix)
        show(model, feed=feed, device=device).save(page)
        file.write(page.read_bytes())


@click.command(short_help="Save a model as ONNX.")
@options.model
@options.output("An .onnx file.", required=True)
@options.fixed_shapes
@click.option("--opset", type=int, default=onnx._DEFAULT_OPSET, show_default=True, help="The version of ONNX's ops.")
def export(path: str, output: Path, shapes: Sequence[Numbers], opset: int) -> None:
    """Save a model as ONNX, or list what cannot be."""
    check_suffix(output, ".onnx")
    model = load_model(path)
    dtypes = {spec.name: spec.dtype for spec in model.inputs}
    specs = [InputSpec(shape, dtypes[name], name) for name, shape in chosen_shapes(model, shapes).items()]
    with writing(output, model):
        onnx.export(model, output, specs, opset)
