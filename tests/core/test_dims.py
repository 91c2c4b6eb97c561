import operator

from hypothesis import given, settings
from hypothesis import strategies as st

from newir_core.ir import parse, symbol
from newir_core.ir.dims import common, format_dim, lower_bound, maximum, minimum, stride_of, substitute, upper_bound
from newir_core.ir.shapes import flatten_index, unflatten_index

N, M = symbol("n"), symbol("m")
SYMBOLS = {"n": N, "m": M, "i": symbol("i", 16), "j": symbol("j", M + 1)}
FUNCTIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "min": minimum, "max": maximum}

trees = st.recursive(
    st.sampled_from(list(SYMBOLS)) | st.integers(-9, 64),
    lambda inner: (
        st.tuples(st.sampled_from(list(FUNCTIONS)), inner, inner)
        | st.tuples(st.just("//"), inner, st.sampled_from([2, 3, 4, 16, 64, ("+", "m", 1)]))
    ),
    max_leaves=10,
)


def evaluate(tree, leaves):
    if not isinstance(tree, tuple):
        return leaves.get(tree, tree)
    return FUNCTIONS.get(tree[0], operator.floordiv)(evaluate(tree[1], leaves), evaluate(tree[2], leaves))


@settings(max_examples=1500)
@given(trees, st.integers(0, 200), st.integers(0, 50), st.integers(0, 15), st.integers(0, 50))
def test_simplifying_keeps_the_value_and_the_bounds_hold(tree, n, m, i, j):
    numbers = {"n": n, "m": m, "i": i, "j": min(j, m)}
    dim, expected = evaluate(tree, SYMBOLS), evaluate(tree, numbers)
    assert substitute(dim, {SYMBOLS[name]: number for name, number in numbers.items()}) == expected
    assert lower_bound(dim) <= expected <= upper_bound(dim)
    assert eval(format_dim(dim, lambda x: x.name), {}, numbers) == expected


@settings(max_examples=300)
@given(trees)
def test_printed_sizes_parse_to_the_same_text(tree):
    size = format_dim(evaluate(tree, {**SYMBOLS, "i": N, "j": M}), lambda x: x.name)
    text = f"""program {{
  %x = pd_op.data() {{name = "x"}} : tensor<{{n}}x{{m}}xf32>
  legacy.note() {{size = {{{size}}}}}
}}"""
    printed = str(parse(text))
    assert str(parse(printed)) == printed


def test_equal_sizes_are_one_object():
    assert (N + 1) * (M - 2) is N * M + M - 2 * N - 2
    assert ((N + 1) // 2 + 1) // 2 is (N + 3) // 4
    assert (N - 1) * (M + 3) * 8 // ((M + 3) * 4) is 2 * N - 2
    assert maximum(maximum(N, M), M) is maximum(M, N)


def test_a_common_size_follows_broadcasting():
    size = common(common(N, M), 1, N)
    assert size is common(M, N)
    assert [substitute(size, {N: n, M: m}) for n, m in [(1, 0), (1, 1), (4, 1), (3, 3), (1, M)]] == [0, 1, 4, 3, M]


def test_flattening_cancels_unflattening():
    position, dims = symbol(), (N, 7, M - 2, 3)
    assert flatten_index(unflatten_index(position, dims), dims) is position


def test_lanes_stay_together_through_a_division():
    lane = SYMBOLS["i"]
    assert stride_of((16 * N + lane) // 64, lane) == 0
    assert stride_of((16 * N + lane) % 64 * M, lane) is M
    assert stride_of((16 * N + lane) // 24, lane) is None
