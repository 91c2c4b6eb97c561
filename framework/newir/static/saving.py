"""Saves and loads static programs for inference, and the state of those in training."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from newir._public import Operand
from newir.autograd.tensor_state import as_list
from newir.formats import checkpoint
from newir.formats.atomic import saved_with
from newir.formats.program_file import SUFFIX, SavedProgram, write_program_file
from newir.inference.model import load_model
from newir.static.feeds import find_fetches, latest, listed
from newir.static.program_methods import clone, set_state_dict, state_dict
from newir.static.pruning import pruned
from newir_core.dispatch.trace import trace_of
from newir_core.dispatch.tracer import eagerly
from newir_core.ir import Program, Value
from newir_core.utils.errors import ArgumentError, DTypeError, enforce

_STATE_FILES = {"param": ".pdparams", "opt": ".pdopt"}


def file_for(prefix: str | os.PathLike[str], suffix: str = SUFFIX) -> Path:
    """The file to save a model in. Its folder is made."""
    text = os.fspath(prefix)
    is_named = os.path.basename(text) not in ("", ".", "..")
    enforce(is_named, ArgumentError, "{!r} is a folder; add a name for the model, as in folder/model", text)
    path = Path(text.removesuffix(suffix) + suffix).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def save_inference_model(
    path_prefix: str | os.PathLike[str],
    feed_vars: Operand | Sequence[Operand],
    fetch_vars: Operand | Sequence[Operand],
    executor: object = None,
    *,
    program: Program | None = None,
) -> None:
    """Write the ops between the feeds and the fetches, in inference mode, to `path_prefix` + ".newir"."""
    feeds, fetches = as_list(feed_vars), as_list(fetch_vars)
    are_values = fetches and all(isinstance(x, Value) for x in (*feeds, *fetches))
    enforce(are_values, DTypeError, "feed_vars and fetch_vars must be values of a static program")
    for_test = clone(fetches[0].program if program is None else program, for_test=True)
    copies = trace_of(for_test).copies
    inputs = find_fetches(for_test, [copies.get(x, x) for x in feeds]) if feeds else []
    outputs = find_fetches(for_test, [latest(for_test, x) for x in fetches])
    write_program_file(file_for(path_prefix), SavedProgram(pruned(for_test, inputs, outputs), None))


def load_inference_model(path_prefix: str | os.PathLike[str], executor: object = None) -> list[Any]:
    """[program, input names, outputs] for a model that newir or Paddle saved."""
    model = load_model(path_prefix)
    model._check_complete()
    return [model.program, [spec.name for spec in model.inputs], find_fetches(model.program, ())]


def save(program: Program, model_path: str | os.PathLike[str], protocol: int = 4) -> None:
    """Write the parameters to `model_path` + ".pdparams", and the rest of the program's state to ".pdopt"."""
    states: dict[str | Path, Any] = {
        file_for(model_path, suffix): {name: x._read() for name, x in state_dict(program, mode).items()}
        for mode, suffix in _STATE_FILES.items()
    }
    checkpoint.save_together(states, protocol)


def load(
    program: Program, model_path: str | os.PathLike[str], executor: object = None, var_list: Sequence[Any] | None = None
) -> None:
    """Restore what `static.save` wrote, or of that only the tensors in `var_list`."""
    state: dict[str, Any] = {}
    prefix = os.fspath(model_path).removesuffix(".pdparams").removesuffix(".pdopt")
    for mode, suffix in _STATE_FILES.items():
        wanted = [name for name, x in state_dict(program, mode).items() if var_list is None or x in set(var_list)]
        with eagerly():
            saved = checkpoint.load(saved_with(prefix + ".pdparams", prefix + suffix)) if wanted else {}
        missing = [name for name in wanted if name not in saved]
        enforce(not missing, ArgumentError, "{} lacks {}", prefix + suffix, listed(missing))
        state |= {name: saved[name] for name in wanted}
    set_state_dict(program, state)
