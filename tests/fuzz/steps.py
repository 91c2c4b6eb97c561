"""The steps of random programs. Each is given a draft and a value, and adds lines that use the value."""

from math import prod

STEPS = []
# One either side of each width of a vector, a tile, a strip, a chunk and a part.
SMALL = [1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13]
MEDIUM = [15, 16, 17, 23, 24, 25, 31, 32, 33, 37, 47, 48, 49, 63, 64, 65]
LARGE = [95, 97, 127, 128, 129, 255, 256, 257, 511, 513, 1021, 1025, 2047, 2048, 2049, 4097, 8191, 65537]
FLOATS = ["float32"] * 12 + ["float64"] * 4 + ["float16", "bfloat16"]
DTYPES = [*FLOATS, *FLOATS, *"bool uint8 int8 int16 int32 int64".split() * 2, "complex64", "complex128"]

# The kinds of dtype that each primitive takes.
UNARY = {
    "fciu": "negate absolute",
    "f": "floor round erf",
    "fc": "round_even sqrt exp expm1 log log1p log2 log10 tanh sin cos tan asin acos atan",
    "c": "real imag conj real imag conj",
    "bfciu": "real imag conj stop_gradient",
}
BINARY = {
    "bfciu": "add multiply add multiply equal",
    "fciu": "subtract divide subtract pow",
    "fiu": "fmod",
    "bfiu": "maximum minimum less less_equal",
    "f": "copy_sign atan2 make_complex",
    "biu": "bitwise_and bitwise_or bitwise_xor",
    "iu": "shift_left shift_right",
}
ACTIVATIONS = "F.relu F.relu F.gelu F.silu F.sigmoid F.hardswish F.relu6 F.leaky_relu F.softplus newir.tanh".split()
SAME_WIDTH = [("float32", "int32"), ("float64", "int64"), ("int8", "uint8"), ("int16", "float16", "bfloat16")]


def step(weight, kinds="bfciu", ranks=range(7)):
    def register(function):
        STEPS.extend([(function, kinds, ranks)] * weight)
        return function

    return register


def _function_for(draft, x, table):
    return draft.pick([name for kinds, names in table.items() if x.kind in kinds for name in names.split()])


def _combiner(draft, x):
    return draft.pick(["add", "add", "add", "multiply"] + ["maximum", "minimum"] * (x.kind != "c"))


@step(8)
def unary(draft, x):
    draft.add(f"prim.{_function_for(draft, x, UNARY)}({x})")


@step(4, "f")
def activation(draft, x):
    draft.add(f"{draft.pick(ACTIVATIONS)}({x})")


@step(12)
def binary(draft, x):
    a, b = draft.random.sample([x, draft.partner(x)], 2)
    draft.add(f"prim.{_function_for(draft, x, BINARY)}({a}, {b})")


@step(3, "fciu")
def arithmetic(draft, x):
    """Python's operators broadcast across ranks, and take numbers."""
    number = draft.pick([0, 1, 2, -1, 3] + [0.5, -0.0, 1e-3] * (x.kind == "f"))
    other = f"({number})" if draft.chance(0.6) else draft.input(x.dtype, x.shape[draft.number(0, x.ndim) :])
    a, b = draft.random.sample([x, other], 2)
    draft.add(f"{a} {draft.pick(['+', '-', '*', '*', '/', '//', '%', '**'])} {b}")


@step(2)
def select(draft, x):
    a, b = draft.random.sample([x, draft.partner(x)], 2)
    compared = x.kind != "c" and draft.chance(0.5)
    condition = draft.add(f"prim.less({x}, {draft.partner(x)})") if compared else draft.partner(x, "bool")
    draft.add(f"prim.select({condition}, {a}, {b})")


@step(4)
def cast(draft, x):
    twins = [dtype for group in SAME_WIDTH if x.dtype in group for dtype in group]
    name, dtypes = ("bitcast", twins) if twins and draft.chance(0.15) else ("cast", DTYPES)
    draft.add(f"prim.{name}({x}, dtype={draft.pick(dtypes)!r})")


@step(1, ranks=range(1, 7))
def positions(draft, x):
    axis = draft.axis(x)
    shape = ", ".join(f"{x}.dims[{axis}]" if n == axis else "1" for n in range(x.ndim))
    numbers = f"prim.reshape(prim.iota(size={x}.dims[{axis}]), shape=({shape},))"
    size = f"prim.full(shape=(), value={x}.dims[{axis}], dtype='int64')"
    draft.add(f"prim.add({x}, prim.cast({draft.pick([numbers, numbers, size])}, dtype={x.dtype!r}))")


@step(8, ranks=range(1, 7))
def reduce(draft, x):
    total = draft.add(f"prim.reduce({x}, combine={_combiner(draft, x)!r}, axes={draft.axes(x)})")
    if draft.chance(0.4):
        draft.add(f"prim.{draft.pick(['multiply', 'add'])}({x}, {total})")


@step(5, "f", range(1, 7))
def normalize(draft, x):
    axis, axes = draft.axis(x), list(draft.axes(x))
    forms = [f"F.softmax({x}, {axis})", f"F.softmax({x})", f"F.log_softmax({x}, {axis})", f"{x}.mean({axes})"]
    forms += [f"F.layer_norm({x}, {list(x.shape[axis:])}, epsilon=0.5)", f"{x}.var({axes}, keepdim=True)"]
    draft.add(draft.pick([*forms, f"{x}.logsumexp({axes})", f"{x}.argmax({axis})"]))


@step(5, ranks=range(2, 7))
def transpose(draft, x):
    draft.add(f"{x}.transpose({draft.random.sample(range(x.ndim), x.ndim)})")


@step(5)
def reshape(draft, x):
    if x.ndim == 0 or draft.chance(0.15):
        return draft.add(f"{x}.unsqueeze({draft.number(0, x.ndim)})")
    axis = draft.axis(x)
    if draft.chance(0.4):
        return draft.add(f"{x}.flatten({axis}, {draft.number(axis, x.ndim - 1)})")
    whole = draft.chance(0.25)
    factor = draft.pick([n for n in range(1, 34) if (prod(x.shape) if whole else x.shape[axis]) % n == 0])
    middle = draft.pick([f"-1, {factor}", f"{factor}, -1"])
    sizes = middle if whole else f"*{x}.dims[:{axis}], {middle}, *{x}.dims[{axis + 1}:]"
    return draft.add(f"{x}.reshape([{sizes}])")


def _subscript(draft, x):
    def entry(size):
        if draft.chance(0.45):
            return ":"
        if size and draft.chance(0.2):
            return str(draft.number(-size, size - 1))
        ends = sorted(draft.number(0, size + 1) for _ in range(2))
        ends = ["" if draft.chance(0.4) else end - size if end < size and draft.chance(0.3) else end for end in ends]
        stride = draft.pick([1, 1, 1, 2, 3, -1, -1, -2])
        start, stop = ends[:: 1 if stride > 0 else -1]
        return f"{start}:{stop}:{stride}"

    return ", ".join(map(entry, x.shape)) or "..."


@step(5, ranks=range(1, 7))
def subscript(draft, x):
    draft.add(f"{x}[{_subscript(draft, x)}]")


@step(2, ranks=range(6))
def broadcast(draft, x):
    axis = draft.number(0, x.ndim)
    sizes = f"*{x}.dims[:{axis}], {draft.size(40)}, *{x}.dims[{axis}:]"
    draft.add(f"prim.broadcast({x}.unsqueeze({axis}), shape=({sizes}))")


@step(3, ranks=range(1, 7))
def pad(draft, x):
    low, high = (tuple(draft.pick([0, 0, 0, 1, 2, 9]) for _ in x.shape) for _ in range(2))
    draft.add(f"prim.pad({x}, low={low}, high={high})")


@step(4, ranks=range(1, 7))
def index(draft, x):
    axis, size = draft.axis(x), draft.size(40)
    if draft.chance(0.35):  # the primitives clamp indices, so theirs may be anything
        indices = draft.input("int64", [x.shape[axis]], draft.pick([size, size, "normal", "odd"]))
        return draft.add(f"prim.scatter_add({x}, {indices}, axis={axis}, size={size})")
    if draft.chance(0.5):
        return draft.add(f"prim.take({x}, {draft.input('int64', [size], draft.pick(['normal', 'odd']))}, axis={axis})")
    if draft.chance(0.5):
        return draft.add(f"newir.gather({x}, {draft.input('int32', [size], x.shape[axis])}, {axis})")
    indices = draft.input("int64", [*x.shape[:axis], size, *x.shape[axis + 1 :]], x.shape[axis])
    return draft.add(f"newir.take_along_axis({x}, {indices}, {axis})")


@step(4, ranks=range(1, 6))
def join(draft, x):
    axis, pieces = draft.axis(x), [x]
    for _ in range(draft.number(1, 2)):
        shape = [*x.shape[:axis], draft.size(20), *x.shape[axis + 1 :]]
        pieces.append(draft.twin(x) if draft.chance(0.7) else draft.input(x.dtype, shape))
    draft.random.shuffle(pieces)
    name = "stack" if len({piece.shape for piece in pieces}) == 1 and draft.chance(0.3) else "concat"
    draft.add(f"newir.{name}([{', '.join(map(str, pieces))}], {axis})")


@step(8, "fciu", range(2, 6))
def matmul(draft, x):
    *batch, rows, depth = x.shape
    other, swap = draft.size(min(300, 200_000 // max(depth, rows, 1))), draft.chance(0.3)
    batch = [draft.pick([1, size]) for size in batch] if draft.chance(0.4) else []
    if draft.chance(0.15):
        draft.add(f"newir.matmul({x}, {draft.twin(x)}, {swap}, {not swap})")
    elif draft.chance(0.15):
        y = draft.input(x.dtype, [*batch, rows, other] if swap else [*batch, other, rows])
        draft.add(f"newir.matmul({y}, {x}, {swap})")
    else:
        y = draft.input(x.dtype, [*batch, other, depth] if swap else [*batch, depth, other], constant=0.6)
        draft.add(f"newir.matmul({x}, {y}, False, {swap})")
    if x.kind == "f" and draft.chance(0.5):
        draft.add(f"{draft.last} * {max(depth, 1) ** -0.5:.2f} + {draft.input(x.dtype, draft.last.shape[-1:])}")


@step(4, "f", range(2, 5))
def attention(draft, x):
    *batch, rows, depth = x.shape
    length = draft.size(130)
    keys, values = (draft.input(x.dtype, [*batch, length, size], constant=0) for size in (depth, draft.size(65)))
    if draft.chance(0.4):
        keys, values, length = draft.twin(x), draft.twin(x), rows
    if x.ndim == 4 and draft.chance(0.4):
        heads = ", ".join(f"{y}.transpose([0, 2, 1, 3])" for y in (x, keys, draft.twin(keys)))
        mask = draft.input(draft.pick(["bool", x.dtype]), [1, 1, draft.pick([1, rows]), length])
        setting = draft.pick([mask, "is_causal=True", "None"])
        return draft.add(f"F.scaled_dot_product_attention({heads}, {setting})")
    scores = draft.add(f"newir.matmul({x}, {keys}, False, True) * {max(depth, 1) ** -0.5:.2f}")
    if draft.chance(0.4):
        scores = draft.add(f"{scores} + {draft.input(x.dtype, [draft.pick([1, rows]), length])}")
    return draft.add(f"F.softmax({scores}) @ {values}")


def _geometry(draft, image):
    """A window that fits, and the other attributes as text."""
    if draft.chance(0.45):  # as in most networks
        size, stride = draft.pick([1, 3, 3, 3, 3, 5]), draft.pick([1, 1, 1, 2])
        window, strides, dilations, low = (size,) * 2, (stride,) * 2, (1, 1), (size // 2,) * 2
        high = low
    else:
        choices = [1, 2, 3, 3, 5, 7], [1, 1, 2, 3], [1, 1, 1, 2], [0, 0, 1, 2, 4], [0, 0, 1, 2]
        window, strides, dilations, low, high = (tuple(draft.pick(x) for _ in image) for x in choices)
    high = tuple(max(high[n], (window[n] - 1) * dilations[n] + 1 - image[n] - low[n]) for n in range(2))
    return window, {"strides": strides, "dilations": dilations, "low": low, "high": high}


def _keywords(attrs):
    return ", ".join(f"{name}={setting!r}" for name, setting in attrs.items())


def _filters(draft, channels):
    """The groups, and the outputs in all."""
    groups = draft.pick([1, 1, 1, 1, channels, channels, *(n for n in (2, 3) if channels % n == 0)]) or 1
    return groups, groups * (draft.pick([1, 1, 1, 2]) if groups == channels > 1 else max(draft.size(70), 1))


@step(10, "f", [4])
def convolve(draft, x):
    window, geometry = _geometry(draft, x.shape[1:3])
    groups, outputs = _filters(draft, x.shape[3])
    weights = draft.input(x.dtype, [*window, x.shape[3] // groups, outputs], constant=0.7, known=True)
    y = draft.add(f"prim.conv({x}, {weights}, groups={groups}, {_keywords(geometry)})")
    if draft.chance(0.6):
        scaled = f"{y} * {max(prod(weights.shape[:3]), 1) ** -0.5:.2f} + {draft.input(x.dtype, [outputs])}"
        draft.add(f"{draft.pick(ACTIVATIONS)}({scaled})")


@step(8, "f", [4])
def image_layer(draft, x):
    """Layers take channels first, which the passes must undo."""
    window, geometry = _geometry(draft, x.shape[2:])
    channels, strides, dilations = x.shape[1], list(geometry["strides"]), list(geometry["dilations"])
    (groups, outputs), kind = _filters(draft, channels), draft.pick(["conv"] * 4 + ["up", "pool", "resize"])
    padding = [geometry[side][n] for n in range(2) for side in ("low", "high")]
    if kind == "resize":
        mode = draft.pick(["nearest", "bilinear"])
        return draft.add(f"F.interpolate({x}, scale_factor={draft.pick([2.0, 1.5, 0.5])}, mode={mode!r})")
    if kind == "pool":
        settings = f"{list(window)}, {strides}, {[size // 2 for size in window]}, ceil_mode={draft.chance(0.3)}"
        name, cells = draft.pick(["max", "avg"]), draft.number(1, 3)
        return draft.add(draft.pick([f"F.{name}_pool2d({x}, {settings})", f"F.adaptive_avg_pool2d({x}, {cells})"]))
    shape = [channels, min(outputs // groups, 17)] if kind == "up" else [outputs, channels // groups]
    weights = draft.input(x.dtype, [*shape, *window], constant=0.7, known=True)
    name, padding = ("conv2d_transpose", [size // 3 for size in window]) if kind == "up" else ("conv2d", padding)
    y = draft.add(f"F.{name}({x}, {weights}, None, {strides}, {padding}, dilation={dilations}, groups={groups})")
    if draft.chance(0.5):
        fills = "normal", "positive", "normal", "normal"
        statistics = ", ".join(str(draft.input(x.dtype, [y.shape[1]], fill, constant=1)) for fill in fills)
        draft.add(f"{draft.pick(ACTIVATIONS)}(F.batch_norm({y}, {statistics}))")
    return None


@step(6, ranks=[4])
def pool(draft, x):
    window, geometry = _geometry(draft, x.shape[1:3])
    every = f"prim.windows({x}, window={window}, fill={draft.pick([0, 0, 1])}, {_keywords(geometry)})"
    if draft.chance(0.7):
        settings = f"combine={_combiner(draft, x)!r}, window={window}, sizes={every}.dims[1:3]"
        return draft.add(f"prim.pool({x}, {settings}, {_keywords(geometry)})")
    y = draft.add(every)
    del geometry["high"]
    return draft.chance(0.5) and draft.add(f"prim.add_windows({y}, size={x}.dims[1:3], {_keywords(geometry)})")


@step(2, "fiu", range(1, 5))
def on_the_host(draft, x):
    axis = draft.axis(x)
    forms = [f"{x}.sort({axis})", f"{x}.cumsum({axis})", f"{x}.topk({min(x.shape[axis], 2)}, {axis})[0]"]
    forms += [f"{x}.argsort({axis}, stable=True)", f"({x}.masked_select({x} > 0) * 2).sum()"]
    draft.add(draft.pick([*forms, f"({x}.nonzero() + 1).sum(0)", f"({x}.unique() * 3).sum()"]))


@step(6)
def write(draft, x):
    """Into a value or a view of it. Whatever shares its elements must see the change."""
    if x.is_input and x.kind in "fc" and draft.has_gradients:
        x = draft.add(f"{x}.clone()")
    if draft.chance(0.5):
        draft.chance(0.4) and x.ndim and draft.pick([subscript, reshape, transpose])(draft, x)
        view = draft.last if draft.last.dtype == x.dtype else x
        forms = ["{}.add_({})", "{}.multiply_({})", "{}[...] = {}"]
        draft.statement(draft.pick(forms).format(view, draft.partner(view)))
    else:
        place = _subscript(draft, x)
        source = draft.partner(draft.add(f"{x}[{place}]")) if draft.chance(0.7) else draft.pick([0, 1])
        draft.statement(f"{x}[{place}] = {source}")
    draft.revisit(x)


def _body(draft, x, name):
    """An expression of `name` with the type of x."""
    forms = [f"prim.{draft.pick(['add', 'multiply'])}({name}, {draft.partner(x)})"]
    if x.ndim:
        forms += [f"{name}.flip({draft.axis(x)})", f"{name}.roll(1, {draft.axis(x)})"]
        forms += [f"prim.add({name}, prim.reduce({name}, combine='add', axes={draft.axes(x)}))"]
    return draft.pick(forms + [f"{draft.pick(ACTIVATIONS)}({forms[0]})"] * 2 * (x.kind == "f"))


def _one_or_all(draft, x, condition):
    """x, or its first part along an axis. Only the run can tell which."""
    axis = draft.axis(x)
    before = ":, " * axis
    return draft.pick(
        [
            f"cond({condition}, lambda: {x}[{before}:1], lambda: {_body(draft, x, x)})",
            f"{x}[{before}(newir.arange({x.shape[axis]}) < 1) | ({condition})]",
            f"repeat(({condition}).astype('int64'), lambda x: prim.add(x, {x}), {x}[{before}:1])",
        ]
    )


@step(2)
def branch(draft, x):
    condition = f"{x}.sum() > 0" if x.kind in "fi" and draft.chance(0.5) else draft.input("bool", [])
    if draft.chance(0.25) and not draft.has_gradients:
        draft.statement(f"cond({condition}, lambda: {x}.add_({_body(draft, x, x)}).ndim, lambda: {x}.ndim)")
        return draft.revisit(x)
    if x.ndim and draft.chance(0.3):
        a, b = draft.random.sample([_one_or_all(draft, x, condition), draft.twin(x)], 2)
        return draft.add(f"prim.{_function_for(draft, x, BINARY)}({a}, {b})")
    return draft.add(f"cond({condition}, lambda: {_body(draft, x, x)}, lambda: {_body(draft, x, x)})")


@step(2)
def loop(draft, x):
    draft.add(f"repeat({draft.input('int64', [], 4)}, lambda x: {_body(draft, x, 'x')}, {x})")
