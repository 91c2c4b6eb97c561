"""The notebook side of newir. `%load_ext newir` and displaying a program load it."""

from newir_widgets.drawing import program_bundle
from newir_widgets.magics import register_magics

__all__ = ["program_bundle", "register_magics"]
