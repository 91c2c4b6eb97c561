"""Highlights source code."""

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from newir_widgets.markup import Html, printable

_LEXERS = {"Python": "python", "loops": "python", "LLVM": "llvm", "assembly": "gas", "CUDA C": "cuda", "IR": "text"}
_FORMATTER = HtmlFormatter(nowrap=True, classprefix="t-")


def highlighted(source: str, language: str) -> Html:
    lexer = get_lexer_by_name(_LEXERS[language], stripnl=False, ensurenl=False)
    return Html(highlight(printable(source.expandtabs()), lexer, _FORMATTER).removesuffix("\n"))
