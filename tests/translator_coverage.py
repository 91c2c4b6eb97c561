"""Writes docs/coverage.md from the translator's tables and transcribers, by the file that registers each."""

import re
import runpy
from pathlib import Path
from pkgutil import iter_modules
from unittest.mock import patch

from newir.translator import transcribers
from newir.translator.registry import ARRAY_TRANSCRIBERS, TRANSCRIBERS

PAGE = Path(__file__).parents[1] / "docs" / "coverage.md"
HEAD = """# Translated ops

`make docs` writes this page. It lists {old} op types of Paddle 1 and 2, and {new} of Paddle 3's JSON programs.
[Models](models.md#gaps) says what is missing, and what can be a gap even in an op that is listed.

- The `*_grad` op of a type comes with it.
- Paddle 3's names are shown without `pd_op.` or `custom_op.`, and each includes its in-place form.
- The readers handle `feed`, `fetch` and `pylayer`, and in JSON also `data`, `if`, `while`, `assign_out_` and the
  `builtin` and `cf` ops around them.
"""
# The translator makes up the first five, and the others are older forms that Paddle 3's ops are given.
INTERNAL = {"create_array", "undefined_variable", "clip_gradient", "print_gradient", "custom_gradient"}
INTERNAL |= {"asgd", "nadam", "radam", "rprop"}


def types_by_family():
    """Each file runs again on an empty registry, to show what it adds."""
    families = {}
    for name in sorted(family.name for family in iter_modules(transcribers.__path__)):
        with patch.dict(TRANSCRIBERS, clear=True), patch.dict(ARRAY_TRANSCRIBERS):
            runpy.run_path(str(Path(transcribers.__path__[0]) / f"{name}.py"))
            families[name] = set(TRANSCRIBERS) - INTERNAL
    return families


def spellings(types):
    types = {name for name in types if not name.endswith("_grad")}
    old = {name for name in types if "." not in name}
    return old, {re.sub(r"^\w+\.|_$", "", name) for name in types if "." in name}


def page():
    families = types_by_family()
    old, new = spellings(set().union(*families.values()))
    text = HEAD.format(old=len(old), new=len(new)) + "\n| Family | Paddle 1 and 2 | Paddle 3 |\n| --- | --- | --- |\n"
    for name, types in families.items():
        cells = [" ".join(f"`{type}`" for type in sorted(side)) for side in spellings(types)]
        text += f"| {name.replace('_', ' ').capitalize()} | {' | '.join(cells)} |\n" if any(cells) else ""
    return text


if __name__ == "__main__":
    PAGE.write_text(page())
