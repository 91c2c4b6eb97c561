"""`x[i]` with a traced 0-d `i`. Eagerly that is a view, and a program has a copy that it keeps in step."""

from newir_core.dispatch.tensor import Tensor
from newir_core.dispatch.tracer import GradMode, is_grad_enabled


class Picked:
    """`part` is `source` with some axes indexed by the `picks`."""

    def __init__(self, source: Tensor, picks: dict[int, Tensor], part: Tensor) -> None:
        self.source, self.picks, self.part = source, picks, part
        self.has_gradient = is_grad_enabled()
        self._roots = source._root, part._root
        self._source_edge, self._part_edge = source._gradient_edge, part._edge

    @property
    def is_attached(self) -> bool:
        """A tensor that is given another shape or dtype in place leaves its views behind."""
        return self._roots == (self.source._root, self.part._root)

    @property
    def follows_gradient(self) -> bool:
        """Whether the part has its source's gradient, or would gain it."""
        return self.part._gradient_edge is not None or (self.has_gradient and self.source._gradient_edge is None)

    @property
    def has_source_edge(self) -> bool:
        """Whether the source still stands where the part's gradient goes."""
        return bool(self.source._gradient_edge == self._source_edge)

    @property
    def index(self) -> tuple[Tensor | slice, ...]:
        return tuple(self.picks.get(axis, slice(None)) for axis in range(self.source.ndim))

    def write_through(self) -> None:
        with GradMode(self.has_gradient and is_grad_enabled() and self.part._edge != self._part_edge):
            self.source[self.index] = self.part

    def rewire(self, fresh: Tensor) -> None:
        """The part has taken the elements of `fresh`, which was picked just now."""
        if self.has_gradient and self.part._leaf is None and self.source._gradient_edge != self._source_edge:
            self.part._edge = fresh._edge
        self._source_edge, self._part_edge = self.source._gradient_edge, self.part._edge
