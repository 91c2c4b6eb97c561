"""The optimizers' update rules. Each gives the new parameter, then its new accumulators in the order they came.

They compute in the learning rate's dtype, and first add `l1 * sign(param) + l2 * param` to the gradient.
"""

from newir.ops.creation import positions
from newir.ops.elementwise import cast
from newir.ops.record import op
from newir_cinn import prim
from newir_core.ir import Value
from newir_core.ir.shapes import assume_same_dims
from newir_core.utils.errors import ShapeError, enforce

Values = tuple[Value, ...]


def _sign(x: Value) -> Value:
    return cast(x > 0, x.dtype) - cast(x < 0, x.dtype)


def _working(rate: Value, param: Value, grad: Value, *moments: Value, l1: float = 0, l2: float = 0) -> list[Value]:
    """The parameter, its gradient with the penalties, and the moments, in the rate's dtype."""
    for other in (grad, *moments):
        enforce(assume_same_dims(param.dims, other.dims), ShapeError, "{} cannot update {}", other.type, param.type)
    x, slope, *rest = (cast(value, rate.dtype) for value in (param, grad, *moments))
    if l1:
        slope = slope + l1 * _sign(x)
    return [x, slope + l2 * x if l2 else slope, *rest]


def _scalars(rate: Value, *values: Value) -> list[Value]:
    return [cast(prim.reshape(value, shape=()), rate.dtype) for value in values]


def _numbers(rate: Value, *numbers: float) -> list[Value]:
    """Rounded before 1 - beta is taken, so that it agrees with 1 - beta ** step."""
    return [prim.full(shape=(), value=number, dtype=rate.dtype) for number in numbers]


def _stored(*pairs: tuple[Value, Value]) -> Values:
    """Each (old, new) as new with old's type."""
    return tuple(cast(new if new.ndim else prim.reshape(new, shape=old.dims), old.dtype) for old, new in pairs)


def _average(old: Value, new: Value, keep: Value) -> Value:
    return keep * old + (1 - keep) * new


def _total(x: Value) -> Value:
    return prim.reshape(prim.reduce(x, combine="add", axes=tuple(range(x.ndim))), shape=()) if x.ndim else x


@op()
def sgd_update(param: Value, grad: Value, rate: Value, l1: float = 0.0, l2: float = 0.0) -> Value:
    """A step against the gradient."""
    x, g = _working(rate, param, grad, l1=l1, l2=l2)
    return cast(x - rate * g, param.dtype)


@op()
def momentum_update(
    param: Value,
    grad: Value,
    rate: Value,
    velocity: Value,
    momentum: float,
    use_nesterov: bool = False,
    rescale_grad: float = 1.0,
    l1: float = 0.0,
    l2: float = 0.0,
) -> Values:
    """A step against a decaying sum of gradients."""
    x, g, v = _working(rate, param, cast(grad, rate.dtype) * rescale_grad, velocity, l1=l1, l2=l2)
    v = momentum * v + g
    return _stored((param, x - rate * (g + momentum * v if use_nesterov else v)), (velocity, v))


@op()
def adam_update(
    param: Value,
    grad: Value,
    rate: Value,
    moment1: Value,
    moment2: Value,
    beta1_pow: Value,
    beta2_pow: Value,
    moment2_max: Value | None,
    beta1: Value,
    beta2: Value,
    epsilon: float,
    decay: float = 0.0,
    l1: float = 0.0,
    l2: float = 0.0,
) -> Values:
    """Adam. `decay` makes it AdamW, and `moment2_max` AMSGrad."""
    x, g, m, v = _working(rate, param, grad, moment1, moment2, l1=l1, l2=l2)
    b1, b2, power1, power2 = _scalars(rate, beta1, beta2, beta1_pow, beta2_pow)
    m, v = _average(m, g, b1), _average(v, g * g, b2)
    state = [(moment1, m), (moment2, v), (beta1_pow, power1 * b1), (beta2_pow, power2 * b2)]
    if moment2_max is not None:
        v = prim.maximum(v, cast(moment2_max, rate.dtype))
        state.append((moment2_max, v))
    if decay:
        x = x * (1 - rate * decay)
    unbias = prim.sqrt(1 - power2)
    return _stored((param, x - rate * unbias / (1 - power1) * m / (prim.sqrt(v) + epsilon * unbias)), *state)


@op()
def adamax_update(
    param: Value,
    grad: Value,
    rate: Value,
    moment: Value,
    inf_norm: Value,
    beta1_pow: Value,
    beta1: float,
    beta2: float,
    epsilon: float,
    l1: float = 0.0,
    l2: float = 0.0,
) -> Values:
    """Adam with a decaying maximum in place of the second moment."""
    x, g, m, peak = _working(rate, param, grad, moment, inf_norm, l1=l1, l2=l2)
    (b1,), (power,) = _numbers(rate, beta1), _scalars(rate, beta1_pow)
    m, peak = _average(m, g, b1), prim.maximum(prim.absolute(g), beta2 * peak + epsilon)
    return _stored((param, x - rate / (1 - power) * m / peak), (moment, m), (inf_norm, peak), (beta1_pow, power * b1))


@op()
def nadam_update(
    param: Value,
    grad: Value,
    rate: Value,
    decay_pow: Value,
    beta2_pow: Value,
    mu_product: Value,
    moment1: Value,
    moment2: Value,
    beta1: float,
    beta2: float,
    epsilon: float,
    momentum_decay: float,
    l1: float = 0.0,
    l2: float = 0.0,
) -> Values:
    """Adam with Nesterov's momentum, which warms up as 0.96 ** (step * momentum_decay) fades."""
    x, g, m, v = _working(rate, param, grad, moment1, moment2, l1=l1, l2=l2)
    b1, b2 = _numbers(rate, beta1, beta2)
    fade, power2, product = _scalars(rate, decay_pow, beta2_pow, mu_product)
    fade, power2 = fade * 0.96, power2 * b2
    cold = prim.pow(fade, momentum_decay) / 2
    mu, next_mu = b1 * (1 - cold), b1 * (1 - cold * 0.96**momentum_decay)
    m, v, product = _average(m, g, b1), _average(v, g * g, b2), product * mu
    ahead = next_mu / (1 - product * next_mu) * m + (1 - mu) / (1 - product) * g
    x = x - rate * ahead / (prim.sqrt(v / (1 - power2)) + epsilon)
    return _stored(
        (param, x), (decay_pow, fade), (beta2_pow, power2), (mu_product, product), (moment1, m), (moment2, v)
    )


@op()
def radam_update(
    param: Value,
    grad: Value,
    rate: Value,
    beta1_pow: Value,
    beta2_pow: Value,
    rho: Value,
    moment1: Value,
    moment2: Value,
    beta1: float,
    beta2: float,
    epsilon: float,
    l1: float = 0.0,
    l2: float = 0.0,
) -> Values:
    """Adam that trusts the second moment only as far as it has samples. `rho` is t * beta2**t / (1 - beta2**t)."""
    x, g, m, v = _working(rate, param, grad, moment1, moment2, l1=l1, l2=l2)
    b1, b2 = _numbers(rate, beta1, beta2)
    power1, power2, lag = _scalars(rate, beta1_pow, beta2_pow, rho)
    m, v, power1, power2 = _average(m, g, b1), _average(v, g * g, b2), power1 * b1, power2 * b2
    lag = (lag * (b2 - power2) + power2) / (1 - power2)
    most = 2 / (1 - b2) - 1
    samples = most - 2 * lag
    trust = prim.sqrt((1 - power2) * (samples - 4) * (samples - 2) * most / ((most - 4) * (most - 2) * samples))
    x = x - rate / (1 - power1) * m * prim.select(samples > 5, trust / (prim.sqrt(v) + epsilon), 1)
    return _stored((param, x), (beta1_pow, power1), (beta2_pow, power2), (rho, lag), (moment1, m), (moment2, v))


@op()
def lamb_update(
    param: Value,
    grad: Value,
    rate: Value,
    moment1: Value,
    moment2: Value,
    beta1_pow: Value,
    beta2_pow: Value,
    beta1: float,
    beta2: float,
    epsilon: float,
    decay: float,
    always_adapt: bool = False,
    l1: float = 0.0,
    l2: float = 0.0,
) -> Values:
    """AdamW's direction, scaled to the parameter's norm if there is a decay or `always_adapt` is set."""
    x, g, m, v = _working(rate, param, grad, moment1, moment2, l1=l1, l2=l2)
    (b1, b2), (power1, power2) = _numbers(rate, beta1, beta2), _scalars(rate, beta1_pow, beta2_pow)
    m, v = _average(m, g, b1), _average(v, g * g, b2)
    direction = m / (1 - power1) / (prim.sqrt(v / (1 - power2)) + epsilon) + decay * x
    if decay or always_adapt:
        size, stride = prim.sqrt(_total(x * x)), prim.sqrt(_total(direction * direction))
        rate = rate * prim.select(prim.minimum(size, stride) > 0, size / stride, 1)
    powers = (beta1_pow, power1 * b1), (beta2_pow, power2 * b2)
    return _stored((param, x - rate * direction), (moment1, m), (moment2, v), *powers)


@op()
def adagrad_update(
    param: Value, grad: Value, rate: Value, moment: Value, epsilon: float, l1: float = 0.0, l2: float = 0.0
) -> Values:
    """A step divided by the root of all squared gradients so far."""
    x, g, squares = _working(rate, param, grad, moment, l1=l1, l2=l2)
    squares = squares + g * g
    return _stored((param, x - rate * g / (prim.sqrt(squares) + epsilon)), (moment, squares))


@op()
def adadelta_update(
    param: Value,
    grad: Value,
    rate: Value,
    squared_grad: Value,
    squared_update: Value,
    rho: float,
    epsilon: float,
    l1: float = 0.0,
    l2: float = 0.0,
) -> Values:
    """A step scaled by the size of recent steps over that of recent gradients."""
    x, g, grads, steps = _working(rate, param, grad, squared_grad, squared_update, l1=l1, l2=l2)
    (keep,) = _numbers(rate, rho)
    grads = _average(grads, g * g, keep)
    step = prim.sqrt((steps + epsilon) / (grads + epsilon)) * g
    steps = _average(steps, step * step, keep)
    return _stored((param, x - rate * step), (squared_grad, grads), (squared_update, steps))


@op()
def rmsprop_update(
    param: Value,
    grad: Value,
    rate: Value,
    velocity: Value,
    mean_square: Value,
    mean_grad: Value,
    rho: float,
    epsilon: float,
    momentum: float,
    centered: bool,
    l1: float = 0.0,
    l2: float = 0.0,
) -> Values:
    """A step divided by recent gradients' root mean square, or if `centered`, their deviation."""
    x, g, v, square, mean = _working(rate, param, grad, velocity, mean_square, mean_grad, l1=l1, l2=l2)
    (keep,) = _numbers(rate, rho)
    spread = square = _average(square, g * g, keep)
    if centered:
        mean = _average(mean, g, keep)
        spread = square - mean * mean
    v = momentum * v + rate * g / prim.sqrt(spread + epsilon)
    return _stored((param, x - v), (velocity, v), (mean_square, square), (mean_grad, mean))


@op()
def rprop_update(
    param: Value,
    grad: Value,
    previous: Value,
    rates: Value,
    least: float,
    most: float,
    shrink: float,
    grow: float,
    l1: float = 0.0,
    l2: float = 0.0,
) -> Values:
    """Each element's own step grows while its gradient keeps its sign. When that flips, it shrinks and waits."""
    x, g, before = _working(rates, param, grad, previous, l1=l1, l2=l2)
    agreement = g * before
    sizes = prim.select(agreement > 0, rates * grow, prim.select(agreement < 0, rates * shrink, rates))
    sizes, g = prim.minimum(prim.maximum(sizes, least), most), prim.select(agreement < 0, 0, g)
    return _stored((param, x - _sign(g) * sizes), (previous, g), (rates, sizes))


@op()
def asgd_update(
    param: Value, grad: Value, rate: Value, total: Value, recent: Value, steps: Value, l1: float = 0.0, l2: float = 0.0
) -> Values:
    """A step against the mean of the last gradients. They are the rows of `recent`, and add up to `total`."""
    x, g, summed = _working(rate, param, grad, total, l1=l1, l2=l2)
    rows, taken, kept = recent.dims[0], prim.reshape(steps, shape=()), cast(recent, rate.dtype)
    is_oldest = positions(rows, 0, recent.ndim) == taken - prim.divide(taken, rows) * rows
    oldest = prim.reduce(prim.select(is_oldest, kept, 0), combine="add", axes=(0,))
    summed = summed - prim.reshape(oldest, shape=x.dims) + g
    kept = prim.select(is_oldest, prim.reshape(g, shape=(1, *g.dims)), kept)
    x = x - rate / cast(prim.minimum(taken + 1, rows), rate.dtype) * summed
    return _stored((param, x), (total, summed), (recent, kept), (steps, taken + 1))
