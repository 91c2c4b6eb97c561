"""Lets code that imports Paddle run on newir unchanged."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

from newir import version
from newir_core.utils.errors import ModeError, enforce


def _own_name(alias: str) -> str:
    return "newir" + alias.removeprefix("paddle")


class _Alias(MetaPathFinder, Loader):
    """Gives the very modules of newir. Left to itself, Python would run their files again under the other name."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        is_ours = name.startswith("paddle.") and find_spec(_own_name(name))
        return ModuleSpec(name, self) if is_ours else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(_own_name(module.__name__))


def alias_paddle() -> None:
    """From now on, `import paddle` and `import paddle.nn` and so on give newir, in this process.

    Code tests `paddle.__version__` for Paddle's features, so that becomes the release of the API that newir follows.
    """
    newir = sys.modules["newir"]
    is_free = sys.modules.setdefault("paddle", newir) is newir
    enforce(is_free, ModeError, "Paddle itself has been imported already; call alias_paddle() before that")
    vars(newir)["__version__"] = version.full_version
    if not any(isinstance(finder, _Alias) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Alias())
