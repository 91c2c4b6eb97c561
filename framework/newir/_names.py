"""Numbers the names of layers and parameters."""

from collections import Counter
from collections.abc import Callable


class NameGenerator:
    """Gives stem_0, then stem_1, and so on, after a prefix."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix, self._counts = prefix, Counter[str]()

    def __call__(self, stem: str) -> str:
        self._counts[stem] += 1
        return f"{self._prefix}{stem}_{self._counts[stem] - 1}"


generator: Callable[[str], str] = NameGenerator()


def unique_name(stem: str) -> str:
    return generator(stem)
