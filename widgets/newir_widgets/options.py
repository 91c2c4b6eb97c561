"""The magics' options, their help, and their completion."""

import argparse
import glob
import keyword
import os
import re
from typing import NoReturn

from IPython.core.completer import CompletionContext, SimpleCompletion, SimpleMatcherResult, context_matcher
from IPython.core.error import UsageError

from newir_widgets.mode import MODES
from newir_widgets.panels import PANELS

DEVICES = ["cpu", "gpu"]
_PIECE = re.compile(r"""'[^']*'|"[^"]*"|\\.|.""")  # a string, an escaped letter, or a letter


class HelpShown(Exception):
    """`--help` has printed, and there is nothing more to do."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.prog}: {message}; see {self.prog} --help")

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        raise HelpShown


def _variable(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise argparse.ArgumentTypeError(f"{name!r} is not the name of a variable")
    return name


def _add_view_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--view", choices=list(PANELS), help="the view to open with")
    add("--stage", help='show the program after this pass, such as "fusion"')
    add("--feed", action="append", metavar="[INPUT=]EXPR", help="run it with a dict of inputs, or with one input")
    add("--fetch", action="append", metavar="EXPR", help="a value to compute (default: whatever nothing uses)")
    add(
        "--pass", action="append", metavar="EXPR", dest="passes", default=[], help="a rule or pass of your own to apply"
    )
    add("--device", help="cpu, gpu or gpu:N")


CELL = _Parser("%%newir", description="Build the cell as a fresh static program, and show it.", allow_abbrev=False)
CELL.add_argument("name", nargs="?", type=_variable, metavar="NAME", help="a variable to hold the program")
_add_view_options(CELL)
CELL.add_argument("--grad", metavar="EXPR", help="append this value's gradients, by parameter and input")
CELL.add_argument("--as", dest="view_name", type=_variable, metavar="VIEW", help="a variable to hold the view")
_kind = CELL.add_mutually_exclusive_group()
_kind.add_argument("--eager", action="store_true", help="run the cell eagerly, and show the ops that it dispatched")
_kind.add_argument("--ir", action="store_true", help="the cell is IR text")

LINE = _Parser("%newir", description="Open, show and profile programs. See also %%newir --help.", allow_abbrev=False)
_commands = LINE.add_subparsers(dest="command", required=True)
COMMANDS = {
    name: _commands.add_parser(name, prog=f"%newir {name}", help=text, description=text)
    for name, text in {
        "load": "open a saved model, as newir.load_model does",
        "show": "show a program or a model, as newir.show does",
        "mode": "show the mode badge, as newir.show_mode does, and perhaps switch first",
        "profile": "profile an expression, as newir.profile and newir.show do",
    }.items()
}
COMMANDS["load"].add_argument("path", metavar="PATH", help="a folder, a prefix or a file")
COMMANDS["load"].add_argument("--device", help="cpu, gpu or gpu:N")
COMMANDS["show"].add_argument("subject", metavar="EXPR")
_add_view_options(COMMANDS["show"])
COMMANDS["mode"].add_argument("mode", nargs="?", choices=list(MODES))
COMMANDS["profile"].add_argument("code", metavar="EXPR", help="the rest of the line, which is Python")


def split(line: str) -> list[str]:
    """Words as a shell finds them, except that whatever lies in brackets is Python and stays as it is."""
    words, depth = [""], 0
    for piece in _PIECE.findall(line):
        if piece in ("'", '"'):
            raise UsageError(f"cannot read the options: a {piece} is not closed")
        if piece == "#" and not words[-1]:
            break
        depth += (piece in "([{") - (piece in ")]}")
        if depth > 0:
            words[-1] += piece
        elif piece.isspace():
            words.append("")
        else:
            words[-1] += piece[1:-1] if piece[0] in "'\"" else piece.removeprefix("\\") or piece
    return [word for word in words if word]


@context_matcher(priority=1)  # type: ignore[untyped-decorator]
def complete(context: CompletionContext) -> SimpleMatcherResult:
    """Where it has nothing to offer, IPython completes Python."""
    magic, *words = re.split(r" +", context.text_until_cursor.lstrip())
    found = _choices(magic, words[:-1], words[-1]) if magic in ("%newir", "%%newir") and words else []
    fragment = words[-1] if found else context.token
    return {"completions": [SimpleCompletion(x) for x in found], "suppress": bool(found), "matched_fragment": fragment}


def _choices(magic: str, earlier: list[str], word: str) -> list[str]:
    parser = CELL if magic == "%%newir" else COMMANDS.get(earlier[0]) if earlier else None
    if earlier[-1:] in (["--view"], ["--device"]):
        choices = list(PANELS) if earlier[-1] == "--view" else DEVICES
    elif word.startswith("-"):
        choices = [option for action in (parser or LINE)._actions for option in action.option_strings]
    elif parser is COMMANDS["load"]:
        paths = glob.glob(glob.escape(os.path.expanduser(word)) + "*")
        return sorted(re.sub(r"""([][ '"(){}\\])""", r"\\\1", path) + "/" * os.path.isdir(path) for path in paths)
    else:
        choices = list(MODES) if parser is COMMANDS["mode"] else [] if parser else list(COMMANDS)
    return [choice for choice in choices if choice.startswith(word)]
