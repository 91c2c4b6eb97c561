"""Highlights source code."""

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from newir_widgets.markup import Html, join, printable, tag

_LEXERS = {"Python": "python", "loops": "python", "LLVM": "llvm", "assembly": "gas", "CUDA C": "cuda", "IR": "text"}
_FORMATTER = HtmlFormatter(nowrap=True, classprefix="t-")
_CHUNK_LINES = 60


def highlighted(source: str, language: str) -> Html:
    lexer = get_lexer_by_name(_LEXERS[language], stripnl=False, ensurenl=False)
    return Html(highlight(printable(source.expandtabs()), lexer, _FORMATTER).removesuffix("\n"))


def in_chunks(code: Html) -> Html:
    """The browser lays out only the chunks that are in sight. No token's markup goes past the end of a line."""
    lines = code.split("\n")
    chunks = ("\n".join(lines[start : start + _CHUNK_LINES]) for start in range(0, len(lines), _CHUNK_LINES))
    return join(tag("span.chunk", Html(chunk + "\n")) for chunk in chunks)
