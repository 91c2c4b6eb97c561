"""The notebook side of newir. `%load_ext newir`, `newir.show` and displaying a program load it."""

from newir_widgets.loss_curve import LossCurve
from newir_widgets.magics import follow_cells, register_magics
from newir_widgets.mode import ModeBadge
from newir_widgets.progress import track_in_cell
from newir_widgets.tensors import tensor_card
from newir_widgets.view import View, show

__all__ = ["LossCurve", "ModeBadge", "View", "follow_cells", "register_magics", "show", "tensor_card", "track_in_cell"]
