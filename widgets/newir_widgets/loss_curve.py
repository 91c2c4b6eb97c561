"""The loss of a training run, as a picture that is drawn again while it grows. A saved notebook keeps the last one."""

import math
from time import monotonic

import numpy as np
from IPython.display import DisplayHandle

from newir_widgets.assets import palette
from newir_widgets.markup import Html, tag

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 640, 240, 56, 616, 30, 206
_MAX_POINTS, _INTERVAL = 400, 0.25
_LOGARITHMIC_FROM = 100  # the ratio of the highest loss to the lowest


def _round_numbers(low: float, high: float, least_step: float = 0) -> list[float]:
    """Up to six between the two."""
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = max(next(power * x for x in (1, 2, 5, 10) if power * x * 5 >= high - low), least_step)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _text(words: str, x: float, y: float, anchor: str, fill: str = "currentColor") -> Html:
    return tag("text", words, x=f"{x:.1f}", y=f"{y:.1f}", fill=fill, style=f"text-anchor:{anchor}")


class LossCurve:
    def __init__(self) -> None:
        self._losses: list[float] = []
        self._evaluations: dict[int, float] = {}  # by the number of steps before them
        self._output, self._due = DisplayHandle(), 0.0
        self._output.display({"text/plain": ""}, raw=True)

    def add_step(self, loss: float) -> None:
        self._losses.append(loss)
        if monotonic() >= self._due:
            self.draw()

    def add_evaluation(self, loss: float) -> None:
        self._evaluations[len(self._losses)] = loss
        self.draw()

    def draw(self) -> None:
        if self._losses:
            self._output.update({"text/html": self._picture(), "text/plain": self._caption()}, raw=True)
        self._due = monotonic() + _INTERVAL

    def _caption(self) -> str:
        return f"loss {self._losses[-1]:.4g} at step {len(self._losses)}"

    def _points(self) -> dict[int, float]:
        """The mean of each stretch of steps, so that a long run makes no large picture."""
        stretches = np.array_split(self._losses, min(len(self._losses), _MAX_POINTS))
        with np.errstate(invalid="ignore"):
            return dict(zip(np.cumsum([len(x) for x in stretches]), map(np.mean, stretches), strict=True))

    def _picture(self) -> Html:
        points, evaluations = (
            {step: loss for step, loss in series.items() if math.isfinite(loss)}
            for series in (self._points(), self._evaluations)
        )
        losses = [*points.values(), *evaluations.values()] or [0.0]
        is_logarithmic = 0 < min(losses) * _LOGARITHMIC_FROM < max(losses)
        level = math.log10 if is_logarithmic else float
        low, high, steps = level(min(losses)), level(max(losses)), len(self._losses)
        margin = (high - low) / 20 or abs(high) / 10 or 1
        low, high, colours = low - margin, high + margin, palette()

        def x_of(step: float) -> float:
            return round(_LEFT + (_RIGHT - _LEFT) * step / steps, 1)

        def y_of(loss: float) -> float:
            return round(_BOTTOM - (_BOTTOM - _TOP) * (level(loss) - low) / (high - low), 1)

        parts = [_text(self._caption(), _LEFT, 16, "start"), _text("step", (_LEFT + _RIGHT) / 2, _HEIGHT - 2, "middle")]
        for tick in _round_numbers(low, high, is_logarithmic):
            y = y_of(loss := 10.0**tick if is_logarithmic else tick)
            parts.append(tag("path", d=f"M{_LEFT} {y}H{_RIGHT}", stroke="currentColor", opacity=0.15))
            parts.append(_text(f"{loss:g}", _LEFT - 8, y + 4, "end"))
        parts += [_text(f"{step:.0f}", x_of(step), _BOTTOM + 16, "middle") for step in _round_numbers(0, steps, 1)]
        line = " ".join(f"{x_of(step)},{y_of(loss)}" for step, loss in points.items())
        parts.append(tag("polyline", points=line, fill="none", stroke=colours["blue"], style="stroke-width:1.5"))
        parts += [tag("circle", cx=x_of(n), cy=y_of(x), r=4, fill=colours["orange"]) for n, x in evaluations.items()]
        if evaluations:
            parts.append(_text(f"● evaluation {[*evaluations.values()][-1]:.4g}", _RIGHT, 16, "end", colours["orange"]))
        style = f"max-width:100%;font:12px {colours['sans']}"
        return tag("svg", *parts, width=_WIDTH, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", style=style)
