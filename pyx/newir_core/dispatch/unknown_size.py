"""What `x.shape` holds under `to_static` for a size that differs between calls."""

import operator
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from newir_core.dispatch.refusal import refuse
from newir_core.ir import Expr
from newir_core.ir.dims import lower_bound, upper_bound
from newir_core.ir.operand import Operand
from newir_core.utils.errors import ShapeError

_OWN = ("newir", "newir_core", "newir_cinn")


class SizeNeededError(ShapeError):
    """Python wants a size as a number. `to_static` then traces again, for each shape."""


def size_needed(*_: object) -> NoReturn:
    refuse(SizeNeededError("Python needs a size that is not known until the program runs"))


def _arithmetic(function: Callable[[Any, Any], Any], reflected: bool = False) -> Callable[..., Any]:
    def method(self: "UnknownSize", other: object) -> Any:
        if isinstance(other, Operand):
            return NotImplemented
        if not isinstance(other, int | Expr | UnknownSize):
            size_needed()
        sides = self._dim, other._dim if isinstance(other, UnknownSize) else other
        result = function(*(sides[::-1] if reflected else sides))
        return UnknownSize(result) if isinstance(result, Expr) else result

    return method


def _comparison(relation: Callable[[Any, Any], bool]) -> Callable[..., Any]:
    def method(self: "UnknownSize", other: object) -> Any:
        if not isinstance(other, int | float | Expr | UnknownSize):
            return NotImplemented
        difference = self - other
        if isinstance(difference, int):
            return relation(difference, 0)
        low, high = lower_bound(difference._dim), upper_bound(difference._dim)
        answers = {relation(low, 0), relation(high, 0), relation(min(max(0, low), high), 0)}
        return answers.pop() if len(answers) == 1 else size_needed()

    return method


class UnknownSize:
    """It stays symbolic through whole-number arithmetic and in the arguments of ops. Nothing else may guess it."""

    def __init__(self, dim: Expr) -> None:
        self._dim = dim

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """To users' `isinstance` it is an int, so that their code takes the branch that it takes eagerly."""
        return UnknownSize if sys._getframe(1).f_globals.get("__name__", "").partition(".")[0] in _OWN else int

    def _as_attribute(self) -> Expr:
        return self._dim

    def __repr__(self) -> str:
        return repr(self._dim)

    __add__ = __radd__ = _arithmetic(operator.add)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, reflected=True)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv), _arithmetic(operator.floordiv, reflected=True)
    __mod__, __rmod__ = _arithmetic(operator.mod), _arithmetic(operator.mod, reflected=True)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __index__ = __int__ = __float__ = __bool__ = __hash__ = __array__ = __abs__ = __round__ = __format__ = size_needed
    __truediv__ = __rtruediv__ = __pow__ = __rpow__ = size_needed

    def __neg__(self) -> Any:
        return self * -1
