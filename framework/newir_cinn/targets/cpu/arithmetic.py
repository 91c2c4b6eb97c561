"""The loop IR's functions as LLVM instructions."""

from newir_cinn.targets.cpu.assembler import Assembler, Operand, constant, constant_vector
from newir_core.ir import DType

_FLOAT_OPCODES = {
    "add": "fadd contract",
    "subtract": "fsub contract",
    "multiply": "fmul contract",
    "divide": "fdiv",
    "less": "fcmp olt",
    "less_equal": "fcmp ole",
    "equal": "fcmp oeq",
}
_FLOAT_INTRINSICS = {
    "absolute": "fabs",
    "sqrt": "sqrt",
    "floor": "floor",
    "round_even": "rint",
    "copy_sign": "copysign",
    "multiply_add": "fmuladd",
}
_INTEGER_OPCODES = {
    "add": "add",
    "subtract": "sub",
    "multiply": "mul",
    "equal": "icmp eq",
    "bitwise_and": "and",
    "bitwise_or": "or",
    "bitwise_xor": "xor",
}
_BOOL_OPCODES = {"add": "or", "maximum": "or", "multiply": "and", "minimum": "and"}


def register_element(dtype: DType) -> str:
    return "i1" if dtype.kind == "b" else memory_element(dtype)


def memory_element(dtype: DType) -> str:
    bits = 8 * dtype.dtype.itemsize
    return {32: "float", 64: "double"}[bits] if dtype.kind == "f" else f"i{bits}"


def emit_function(out: Assembler, name: str, arguments: list[Operand], source: DType, result: DType) -> Operand:
    """`source` is the dtype of the last argument."""
    if name == "select":
        return out.select(*arguments)
    if name == "bitcast":
        return out.convert("bitcast", arguments[0], register_element(result))
    if name == "cast":
        return _cast(out, arguments[0], source, result)
    if source.kind == "f":
        return _float_function(out, name, arguments)
    if source.kind == "b" and name in _BOOL_OPCODES:
        return out.binary(_BOOL_OPCODES[name], *arguments)
    return _integer_function(out, name, arguments, "s" if source.kind == "i" else "u")


def _float_function(out: Assembler, name: str, arguments: list[Operand]) -> Operand:
    if name in _FLOAT_OPCODES:
        return out.binary(_FLOAT_OPCODES[name], *arguments)
    if name in _FLOAT_INTRINSICS:
        return out.call(_FLOAT_INTRINSICS[name], *arguments)
    if name == "add_pair_products":
        return _add_pair_products(out, *out.align(*arguments))
    if name == "negate":
        (x,) = arguments
        return out.pure(f"fneg {x}", x.element, x.lanes, x)
    if name not in ("maximum", "minimum"):
        return out.call_by_lane(name + ("f" if arguments[0].element == "float" else ""), *arguments)
    # A comparison and a select make one instruction, which keeps a NaN in x. One in y needs a second step.
    x, y = sorted(arguments, key=lambda argument: argument.is_constant)
    extreme = out.select(out.binary({"maximum": "fcmp olt", "minimum": "fcmp ogt"}[name], x, y), y, x)
    return out.select(out.binary("fcmp uno", y, y), y, extreme)


def _add_pair_products(out: Assembler, x: Operand, y: Operand, total: Operand) -> Operand:
    halves = [out.pure(f"bitcast {z} to <{2 * z.lanes} x bfloat>", "bfloat", 2 * z.lanes, z) for z in (x, y)]
    text = out.intrinsic(total.type, f"x86.avx512bf16.dpbf16ps.{32 * total.lanes}", total, *halves)
    return out.pure(text, total.element, total.lanes, total, *halves)


def _integer_function(out: Assembler, name: str, arguments: list[Operand], sign: str) -> Operand:
    if name in _INTEGER_OPCODES:
        return out.binary(_INTEGER_OPCODES[name], *arguments)
    x, zero = arguments[0], constant(0, arguments[0].element)
    match name:
        case "less" | "less_equal":
            return out.binary(f"icmp {sign}{'lt' if name == 'less' else 'le'}", *arguments)
        case "maximum" | "minimum":
            return out.call(sign + name[:3], *arguments)
        case "multiply_add":
            return out.binary("add", out.binary("mul", x, arguments[1]), arguments[2])
        case "negate":
            return out.binary("sub", zero, x)
        case "absolute":
            return out.call(f"{sign}max", x, out.binary("sub", zero, x)) if sign == "s" else x
        case "shift_left" | "shift_right":
            return _shift(out, "shl" if name == "shift_left" else "ashr" if sign == "s" else "lshr", *arguments)
    assert name in ("divide", "fmod")
    # Dividing by 0, or the least integer by -1, would trap. Multiplying by these two gives the reference's result.
    y = arguments[1]
    traps = out.binary("icmp eq", y, zero)
    if sign == "s":
        traps = out.binary("or", traps, out.binary("icmp eq", y, constant(-1, y.element)))
    divisor = out.select(traps, constant(1, y.element), y)
    if name == "fmod":
        return out.binary(f"{sign}rem", x, divisor)
    return out.select(traps, out.binary("mul", x, y), out.binary(f"{sign}div", x, divisor))


def _shift(out: Assembler, opcode: str, x: Operand, count: Operand) -> Operand:
    """LLVM leaves a shift by the width or more undefined."""
    bits = int(x.element[1:])
    if count.is_constant and count.lanes == 1 and 0 <= int(count.text) < bits:
        return out.binary(opcode, x, count)
    most = constant(bits - 1, x.element)
    shifted = out.binary(opcode, x, out.call("umin", count, most))
    return (
        shifted
        if opcode == "ashr"
        else out.select(out.binary("icmp ugt", count, most), constant(0, x.element), shifted)
    )


def _cast(out: Assembler, x: Operand, source: DType, result: DType) -> Operand:
    element = register_element(result)
    if source is result:
        return x
    if result.kind == "b":
        return out.binary("fcmp une" if source.kind == "f" else "icmp ne", x, constant(0, x.element))
    if source.kind == "f" and result.kind == "f":
        return out.convert("fpext" if element == "double" else "fptrunc", x, element)
    if result.kind == "f":
        return out.convert("sitofp" if source.kind == "i" else "uitofp", x, element)
    if source.kind == "f":
        whole = out.convert("fptosi", x, "i64" if element == "i64" else "i32")
        x = out.pure(f"freeze {whole}", whole.element, whole.lanes, whole)  # out of range, it would be poison
    growth = int(element[1:]) - int(x.element[1:])
    if growth == 0:
        return x
    return out.convert("trunc" if growth < 0 else "sext" if source.kind == "i" else "zext", x, element)


def some_lanes(out: Assembler, vector: Operand, first: int, count: int) -> Operand:
    lanes = constant_vector(range(first, first + count), "i32")
    text = (
        f"shufflevector {vector}, {vector.type} poison, {lanes}" if count > 1 else f"extractelement {vector}, {lanes}"
    )
    return out.pure(text, vector.element, count, vector)


def combine_lanes(out: Assembler, name: str, vector: Operand, dtype: DType) -> Operand:
    """Fold the halves together until one lane is left."""
    while half := vector.lanes // 2:
        vector = emit_function(out, name, [some_lanes(out, vector, first, half) for first in (0, half)], dtype, dtype)
    return vector


def transpose_lanes(out: Assembler, rows: list[Operand]) -> list[Operand]:
    """Each round swaps the off-diagonal blocks of one size."""
    count, rows = len(rows), list(rows)
    for size in (1 << power for power in range(count.bit_length() - 1)):
        for upper in (row for row in range(count) if not row & size):
            pair = rows[upper], rows[upper + size]
            for shift in (0, size):
                lanes = constant_vector([n + shift + (count - size if n & size else 0) for n in range(count)], "i32")
                text = f"shufflevector {pair[0]}, {pair[1]}, {lanes}"
                rows[upper + shift] = out.pure(text, pair[0].element, count, *pair)
    return rows
