"""L-BFGS. Its course depends on the values that it meets, so it runs only eagerly, on NumPy vectors."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from newir._checks import choice, count, number
from newir.formats.safe_pickle import map_leaves
from newir.optimizer.groups import Parameters
from newir.optimizer.line_search import Trial, strong_wolfe
from newir.optimizer.optimizer import Optimizer, Rate
from newir.optimizer.state import working_dtype
from newir_core.dispatch.state import update
from newir_core.dispatch.tensor import Tensor
from newir_core.dispatch.tracer import GradMode, current_trace
from newir_core.utils.errors import ArgumentError, ModeError, ShapeError, UnsupportedError, enforce

Vector = NDArray[Any]

_LEAST_CURVATURE = 1e-10


class LBFGS(Optimizer):
    """A quasi-Newton method for full batches. Each `step(closure)` makes up to `max_iter` iterations."""

    def __init__(
        self,
        learning_rate: Rate = 1.0,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
        parameters: Parameters = None,
        weight_decay: None = None,
        grad_clip: None = None,
        name: str | None = None,
    ) -> None:
        message = "LBFGS needs the loss's true gradient, so it takes no weight_decay or grad_clip; change the loss"
        enforce(not weight_decay and grad_clip is None, UnsupportedError, message)
        super().__init__(learning_rate, parameters, name=name)
        enforce(len(self._param_groups) <= 1, UnsupportedError, "LBFGS takes one group of parameters")
        self.max_iter, self.history_size = count("max_iter", max_iter), count("history_size", history_size)
        self.max_eval = max_iter * 5 // 4 if max_eval is None else count("max_eval", max_eval)
        self.tolerance_grad = number("tolerance_grad", tolerance_grad)
        self.tolerance_change = number("tolerance_change", tolerance_change)
        self.line_search_fn = line_search_fn and choice("line_search_fn", line_search_fn, "strong_wolfe")
        self._state = _fresh_state()

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """`closure` clears the gradients, computes the loss, calls backward and returns it. Gives the first loss."""
        enforce(current_trace() is None, ModeError, "LBFGS runs only eagerly; its closure may call compiled functions")
        if closure is None:
            raise ArgumentError("LBFGS.step needs a closure that computes the loss and its gradients")
        state, params = self._state, [param for param in self._parameter_list if not param.stop_gradient]
        enforce(params, ArgumentError, "no parameter is trainable, so there is nothing to optimize")
        budget = state["func_evals"] + self.max_eval

        def measure() -> tuple[Any, Vector]:
            state["func_evals"] += 1
            with GradMode(True):
                loss = closure()
            return loss, _flat(params, [param.grad for param in params])

        def attempt(origin: Vector, direction: Vector, length: float) -> Trial:
            _assign(params, origin + length * direction)
            loss, gradient = measure()
            return Trial(length, float(loss), float(gradient @ direction), gradient)

        first_loss, gradient = measure()
        loss = float(first_loss)
        for iteration in range(1, self.max_iter + 1):
            if np.abs(gradient).max() <= self.tolerance_grad:
                break
            direction, length = self._direction(gradient), self.get_lr()
            if state["n_iter"] == 1:
                length *= min(1.0, 1 / float(np.abs(gradient).sum()))
            state.update(d=direction, alpha=length, prev_flat_grad=gradient, prev_loss=loss)
            here = Trial(0.0, loss, float(gradient @ direction), gradient)
            if here.slope > -self.tolerance_change:
                break
            origin, reach = _flat(params, params), float(np.abs(direction).max())
            if self.line_search_fn:
                there = strong_wolfe(partial(attempt, origin, direction), here, length, reach)
            elif iteration < self.max_iter:
                there = attempt(origin, direction, length)
            else:  # the next call measures this point anyway
                there = here._replace(length=length)
            state["alpha"], loss, _, gradient = there
            _assign(params, origin + there.length * direction)
            has_stalled = reach * there.length <= self.tolerance_change or abs(loss - here.loss) < self.tolerance_change
            if has_stalled or state["func_evals"] >= budget:
                break
        return first_loss

    def _direction(self, gradient: Vector) -> Vector:
        """Minus the gradient, times the inverse Hessian that the last moves and changes of gradient suggest."""
        state = self._state
        state["n_iter"] += 1
        if state["n_iter"] > 1:
            change, move = gradient - state["prev_flat_grad"], state["d"] * state["alpha"]
            if (curvature := change @ move) > _LEAST_CURVATURE:
                for key, latest in {"old_yk": change, "old_sk": move, "ro": 1 / curvature}.items():
                    state[key] = [*state[key], latest][-self.history_size :]
                state["H_diag"] = curvature / (change @ change)
        history = list(zip(state["old_yk"], state["old_sk"], state["ro"], strict=True))
        direction, weights = -gradient, []
        for change, move, inverse_curvature in reversed(history):
            weights.append(move @ direction * inverse_curvature)
            direction -= weights[-1] * change
        direction *= state["H_diag"]
        for change, move, inverse_curvature in history:
            direction += (weights.pop() - change @ direction * inverse_curvature) * move
        return direction

    def apply_gradients(self, params_grads: Any) -> list[Any]:
        raise UnsupportedError("LBFGS computes the loss many times for one step, so use step(closure)")

    def state_dict(self) -> dict[str, Any]:
        """The history, under Paddle's keys."""
        state = map_leaves(lambda x: Tensor(np.array(x)) if isinstance(x, np.ndarray | np.generic) else x, self._state)
        return {"state": state | {"al": [None] * self.history_size}} | super().state_dict()

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Go on from a saved history."""
        enforce("state" in state_dict, ArgumentError, 'the state lacks "state"; was it saved from an LBFGS?')
        state = map_leaves(lambda x: np.array(x) if isinstance(x, Tensor) else x, state_dict["state"])
        size = sum(param.size for param in self._parameter_list if not param.stop_gradient)
        saved_size = size if state.get("d") is None else state["d"].size
        enforce(saved_size == size, ShapeError, "the state is for {} weights, but there are {}", saved_size, size)
        super().set_state_dict({key: value for key, value in state_dict.items() if key != "state"})
        self._state = _fresh_state() | {key: value for key, value in state.items() if value is not None}


def _fresh_state() -> dict[str, Any]:
    return {"func_evals": 0, "n_iter": 0, "old_yk": [], "old_sk": [], "ro": [], "H_diag": 1.0}


def _flat(params: list[Tensor], tensors: list[Any]) -> Vector:
    """One vector, with zeros for each None."""
    pairs = zip(params, tensors, strict=True)
    pieces = [np.asarray(np.zeros(param.size) if x is None else x, working_dtype(param)) for param, x in pairs]
    return np.concatenate(pieces, axis=None)


def _assign(params: list[Tensor], vector: Vector) -> None:
    pieces = np.split(vector, np.cumsum([param.size for param in params])[:-1])
    with GradMode(False):
        for param, piece in zip(params, pieces, strict=True):
            update(param, Tensor(piece.reshape(param.shape).astype(param.dtype)))
