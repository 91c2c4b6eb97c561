"""Makes a failing program smaller, for as long as it fails in the same way."""

import re

import newir
from fuzz.language import Run, target_of

NAME = re.compile(r"\bv\d+\b")
NUMBER = re.compile(r"(?<![\w.])\d+(?![\w.])")


def without_dead_lines(lines):
    kept, needed = [], set()
    for line in reversed(lines):
        if target_of(line) in (None, "results", *needed):
            kept.append(line)
            needed.update(NAME.findall(line))
    return kept[::-1]


def _as_inputs(lines):
    """For each variable, a line that feeds a value of its type."""
    run = Run(newir.static.Program())
    for line in lines:
        try:
            run.lines(line)
        except Exception:
            break
    return {
        name: f"{name} = feed({x.dtype.name!r}, {list(x.shape)}"
        for name, x in run.variables.items()
        if NAME.fullmatch(name)
    }


def _simpler(lines):
    *body, _ = lines
    names, inputs = [*filter(None, map(target_of, body))], _as_inputs(body)
    for name in names:
        yield [*body, f"results = [{name}]"]
    for n, line in reversed([*enumerate(body)]):
        name, before, after = target_of(line), lines[:n], lines[n + 1 :]
        if name is None:
            yield before + after
        elif not re.search(r"= (feed|weight)\(", line):
            for operand in NAME.findall(line)[1:]:
                yield before + [re.sub(rf"\b{name}\b", operand, later) for later in after]
            for ending in (")", ", leaf=True)", ", unknown=range(6))") if name in inputs else ():
                yield [*before, inputs[name] + ending, *after]
    text = "\n".join(lines)
    for pattern, plain in [
        (r", unknown=(\[.*?\]|range\(6\))", ""),
        (r", '(odd|whole|positive)'", ""),
        (r"weight\(", "feed("),
    ]:
        for match in re.finditer(pattern, text):
            yield (text[: match.start()] + plain + text[match.end() :]).split("\n")
    for number in sorted({*map(int, NUMBER.findall(text))} - {0, 1}, reverse=True):
        for smaller in sorted({1, 2, number // 2, number * 3 // 4, number - 1} - {number}):
            yield re.sub(rf"(?<![\w.]){number}(?![\w.])", str(smaller), text).split("\n")


def shrink(lines, still_fails, most_trials=250):
    tried = {tuple(lines)}
    while True:
        for candidate in map(without_dead_lines, _simpler(lines)):
            if len(tried) > most_trials:
                return lines
            if tuple(candidate) not in tried:
                tried.add(tuple(candidate))
                if _size(candidate) < _size(lines) and still_fails(candidate):
                    lines = candidate
                    break
        else:
            return lines


def _size(lines):
    text = "\n".join(lines)
    return len(lines), len(NAME.findall(text)), sum(map(int, NUMBER.findall(text))), len(text)
