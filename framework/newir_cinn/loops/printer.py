"""A kernel as text that reads like Python."""

from collections import Counter
from collections.abc import Iterable

from newir_cinn.loops import ir
from newir_core.ir import Dim
from newir_core.ir.dims import format_dim
from newir_core.ir.printer import SymbolNames

_OPERATORS = {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "less": "<",
    "less_equal": "<=",
    "equal": "==",
}


def format_kernel(kernel: ir.Kernel, first_named: Iterable[Dim] = ()) -> str:
    """Where symbols share a name, those in `first_named` keep it."""
    printer = _Printer()
    for index in first_named:
        printer.index(index)
    printer.lines.append(f"kernel({', '.join(f'{x.name}: {x.dtype.short_name}' for x in kernel.buffers)}):")
    grid = [*kernel.grid, *([kernel.threads] if kernel.threads else [])]
    for depth, (index, extent) in enumerate(grid, 1):
        printer.line(depth, f"parallel for {printer.index(index)} in range({printer.index(extent)}):")
    printer.block(kernel.body, len(grid) + 1)
    return "\n".join(printer.lines)


class _Printer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._names = SymbolNames()
        self._shared: dict[ir.Scalar, str | None] = {}

    def line(self, depth: int, text: str) -> None:
        self.lines.append("  " * depth + text)

    def index(self, dim: Dim) -> str:
        return format_dim(dim, self._names)

    def block(self, statements: list[ir.Statement], depth: int) -> None:
        for statement in statements:
            match statement:
                case ir.For(index, extent, kind, lanes, body):
                    prefix = {"serial": "", "unrolled": "unrolled ", "vector": f"vector[{lanes}] "}[kind]
                    self.line(depth, f"{prefix}for {self.index(index)} in range({self.index(extent)}):")
                    self.block(body, depth + 1)
                case ir.If(margin, body):
                    self.line(depth, f"if {self.index(margin)} >= 0:")
                    self.block(body, depth + 1)
                case ir.ForVoters(index, vote, body):
                    self.line(depth, f"for {self.index(index)} in threads_where({self.scalar(vote, depth)}):")
                    self.block(body, depth + 1)
                case ir.FreeRegisters():
                    self.line(depth, "free_registers()")
                case ir.Barrier():
                    self.line(depth, "barrier()")
                case ir.Let(name, value):
                    self.line(depth, f"{self.index(name)} = {self.scalar(value, depth)}")
                case ir.Transpose(register):
                    self.line(depth, f"transpose({register.name})")
                case ir.Prefetch(buffer, position):
                    self.line(depth, f"prefetch({buffer.name}[{self.index(position)}])")
                case ir.Store(place, position, value) | ir.Assign(place, position, value):
                    uses = Counter(x for node in ir.walk(value) if isinstance(node, ir.Apply) for x in node.arguments)
                    self._shared = {x: None for x, count in uses.items() if count > 1 and isinstance(x, ir.Apply)}
                    self.line(depth, f"{place.name}[{self.index(position)}] = {self.scalar(value, depth)}")

    def scalar(self, node: ir.Scalar, depth: int) -> str:
        """A part that is used twice gets a line of its own."""
        if node not in self._shared:
            return self._spell(node, depth)
        if self._shared[node] is None:
            text = self._spell(node, depth)
            self._shared[node] = f"t{len(self.lines)}"
            self.line(depth, f"{self._shared[node]} = {text}")
        return str(self._shared[node])

    def _spell(self, node: ir.Scalar, depth: int) -> str:
        match node:
            case ir.Constant(number):
                return f"{number:.8g}" if isinstance(number, float) else str(number)
            case ir.Index(value):
                return f"({self.index(value)})"
            case ir.Load(buffer, index, guards):
                element = f"{buffer.name}[{self.index(index)}]"
                conditions = " and ".join(f"{self.index(guard)} >= 0" for guard in guards)
                return f"({element} if {conditions} else 0)" if guards else element
            case ir.Read(register, slot):
                return f"{register.name}[{self.index(slot)}]"
            case ir.AcrossLanes(combine, register):
                return f"{combine}_lanes({register.name}[0])"
            case ir.AcrossThreads(combine, (part,), team, stride):
                return f"{combine}_threads({self.scalar(part, depth)}, {self.index(team)}, {self.index(stride)})"
            case ir.Lookup(taken, position, body):
                self.line(depth, f"{self.index(taken)} = {self.scalar(position, depth)}")
                return self.scalar(body, depth)
        assert isinstance(node, ir.Apply)
        arguments = [self.scalar(argument, depth) for argument in node.arguments]
        if node.function in _OPERATORS:
            return f"({f' {_OPERATORS[node.function]} '.join(arguments)})"
        return f"{node.dtype.short_name if node.function == 'cast' else node.function}({', '.join(arguments)})"
