import numpy as np
from scipy import integrate, special

from op_samples import same, sample
from support import random

X, CUBE = random(3, 6), random(2, 3, 4)
HOLED = np.where(X > 1, np.nan, X)
TIED = np.array([[2, 1, 2, 1, 3, 0], [5, 5, 4, 4, 4, 5]], "int32")
ZEROED = np.array([[2, 0, 3, 4], [1.5, 0, 3, 0], [2, 3, -1, 0.5]], "float32")
SHARES = np.array([0.1, 0.45, 0.9], "float32")


def ranked(x, places, axis):
    return [np.take_along_axis(x, places, axis), places]


def renormed(x, limit):
    return x * np.minimum(1, limit / np.linalg.norm(x, 3, axis=0))


REDUCTIONS = {
    "amax": [same(np.amax, CUBE, (0, 2))],
    "amin": [sample(X, [1], True, want=X.min(1, keepdims=True))],
    "argmin": [same(np.argmin, TIED, 1), same(np.argmin, HOLED, 0, constant=[0])],
    "prod": [same(np.prod, ZEROED, (1,))],
    "all": [same(np.all, TIED, (1,))],
    "any": [same(np.any, X > 1, (0,))],
    "logsumexp": [same(special.logsumexp, CUBE * 50, (0, 1))],
    "nansum": [same(np.nansum, HOLED, (1,))],
    "nanmean": [same(np.nanmean, HOLED, (1,))],
    "var": [sample(CUBE, [0, 2], want=CUBE.var((0, 2), ddof=1))],
    "std": [sample(X, [], True, 0.0, want=X.std(keepdims=True))],
    "reduce_as": [sample(CUBE, X[:, :1], want=CUBE.sum((0, 2))[:, None]), sample(X, X, want=X)],
    "renorm": [sample(X, 3.0, 1, np.array(1.2, "float32"), want=renormed(X, 1.2))],
}
SCANS = {
    "cumsum": [same(np.cumsum, CUBE, 1), sample(X, 1, False, True, True, want=X[:, ::-1].cumsum(1)[:, ::-1] - X)],
    "cumprod": [same(np.cumprod, ZEROED, 1), same(np.cumprod, X + 1j, 0)],
    "logcumsumexp": [same(np.logaddexp.accumulate, X * 40, 1)],
    "cummax": [sample(TIED, 1, want=ranked(TIED, np.array([[0, 0, 2, 2, 4, 4], [0, 1, 1, 1, 1, 5]]), 1)), sample(X, 0)],
    "cummin": [sample(TIED, 0, want=ranked(TIED, np.zeros((2, 6), "int64"), 0)), sample(X, 1)],
    "diff": [sample(X, 2, 1, X[:, :2], None, want=np.diff(X, 2, 1, X[:, :2])), same(np.diff, X > 0)],
    "trapezoid": [
        sample(X, SHARES, None, 0, want=integrate.trapezoid(X, SHARES, axis=0)),
        sample(X, None, 0.5, 1, True, want=integrate.cumulative_trapezoid(X, dx=0.5)),
    ],
}
ORDER = {
    "sort": [same(np.sort, CUBE, 1), sample(X, -1, True, want=-np.sort(-X))],
    "argsort": [sample(CUBE, 1, want=ranked(CUBE, CUBE.argsort(1), 1))],
    "sorted_positions": [
        sample(x, -1, True, want=np.argsort(-TIED, kind="stable"), constant=[0])
        for x in (TIED, TIED - np.float32(2), (TIED - 2).astype("float32"))
    ],
    "topk": [sample(X, 2, want=ranked(X, np.argsort(-X)[:, :2], 1))],
    "kthvalue": [sample(X, 2, 0, True, want=ranked(X, X.argsort(0)[1:2], 0))],
    "mode": [sample(TIED, want=[np.array([1, 4], "int32"), np.array([3, 4])]), sample(X, 0)],
    "searchsorted": [
        sample(np.sort(X[0]), CUBE, want=np.searchsorted(np.sort(X[0]), CUBE), constant=[0, 1]),
        sample(np.sort(TIED), TIED[:, :2], True, True, want=np.array([[5, 3], [6, 6]], "int32")),
    ],
    "isin": [same(np.isin, HOLED, HOLED[:2, ::2], constant=[0, 1])],
    "median": [sample(X, [1], want=[np.median(X, 1), X.argsort(1)[:, 2]])],
    "nanmedian": [
        sample(
            HOLED, [1], want=[np.nanmedian(HOLED, 1), HOLED.argsort(1)[range(3), ((HOLED == HOLED).sum(1) - 1) // 2]]
        )
    ],
    "quantile": [
        sample(CUBE, SHARES, [0, 2], want=np.quantile(CUBE, SHARES, (0, 2))),
        sample(
            HOLED, 0.3, [1], True, "higher", True, want=np.nanquantile(HOLED, 0.3, 1, keepdims=True, method="higher")
        ),
    ],
}
SAMPLES = REDUCTIONS | SCANS | ORDER
