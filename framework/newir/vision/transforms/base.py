"""What all transforms share, and their composition."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from newir._checks import instance
from newir.vision.images import Image
from newir_core.utils.errors import UnsupportedError, enforce

__all__ = ["BaseTransform", "Compose"]

Keys: TypeAlias = Sequence[str] | None


class BaseTransform:
    """Takes an image, or a tuple whose items `keys` name. An item named "mask" goes to `_apply_mask`, and so on.

    What `_get_params` draws is in `params` for all of them. Items beyond the keys pass unchanged.
    """

    keys: Any = None
    params: Any = None

    def __init__(self, keys: Keys = None) -> None:
        self.keys = keys
        self.__post_init__()

    def __post_init__(self) -> None:
        """The transforms here are dataclasses, which call only this."""
        self.keys = ("image",) if self.keys is None else self.keys
        for key in self.keys:
            enforce(hasattr(self, f"_apply_{key}"), UnsupportedError, "{} has no _apply_{}", type(self).__name__, key)

    def _get_params(self, inputs: tuple[Any, ...]) -> Any:
        return None

    def _apply_image(self, image: Image) -> Image:
        raise UnsupportedError(f"{type(self).__name__} defines no _apply_image")

    def __call__(self, inputs: Any) -> Any:
        items = inputs if isinstance(inputs, tuple) else (inputs,)
        self.params = self._get_params(items)
        results = [getattr(self, f"_apply_{key}")(item) for key, item in zip(self.keys, items, strict=False)]
        return results[0] if len(items) == 1 else (*results, *items[len(results) :])


class Compose:
    """Applies transforms, or any functions, one after the other."""

    def __init__(self, transforms: Sequence[Callable[[Any], Any]]) -> None:
        for transform in transforms:
            instance("a transform", transform)
        self.transforms = transforms

    def __call__(self, data: Any) -> Any:
        for transform in self.transforms:
            data = transform(data)
        return data

    def __repr__(self) -> str:
        return f"Compose({list(self.transforms)})"
