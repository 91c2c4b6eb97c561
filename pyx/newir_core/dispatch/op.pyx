"""An op as a function: it sorts its arguments into operands and attributes."""

from cpython.contextvars cimport get_value

from newir_core.dispatch.bound cimport BoundOp
from newir_core.dispatch.launch cimport remember
from newir_core.dispatch.tensor cimport Tensor
from newir_core.dispatch.tracer cimport active_scope, current_trace
from newir_core.ir.attributes cimport key_of
from newir_core.ir.graph cimport Value
from newir_core.ir.types cimport as_dtype

from newir_core.dispatch import bound
from newir_core.dispatch.tracer import CASTING
from newir_core.utils.errors import DTypeError, Error, ModeError

cpdef enum Role:
    OPERAND, OPTIONAL_OPERAND, OPERAND_LIST, ATTRIBUTE, DTYPE_ATTRIBUTE

cdef object REQUIRED = object(), casting = CASTING
OPS = bound.OPS


cdef class Op:
    """One op's record. The framework's `@op` makes it from a function, whose signature it keeps.

    `parameters` are (name, role) pairs, and `defaults` belong to the last of them. `rule` is its own gradient rule.
    """

    def __init__(self, ir_name, body, parameters, defaults, has_eager, returns_list, is_view):
        self.ir_name, self.name, self.body = ir_name, ir_name.partition(".")[2], body
        self.parameters, self.has_eager, self.returns_list = tuple(parameters), has_eager, returns_list
        self.defaults = (REQUIRED,) * (len(self.parameters) - len(defaults)) + tuple(defaults)
        self.positions = {name: position for position, (name, _) in enumerate(self.parameters)}
        self.is_view, self.bound, self.roles = is_view, {}, [int(role) for _, role in self.parameters]
        self.operand_roles = [(name, role) for name, role in self.parameters if role <= OPERAND_LIST]
        self.attribute_names = [name for name, role in self.parameters if role > OPERAND_LIST]
        # With one optional or list parameter, the number of operands tells which is which.
        self.counts_operands = len([role for _, role in self.operand_roles if role != OPERAND]) > 1
        if self.counts_operands:
            self.attribute_names.append("operand_counts")
        if not any(self.roles):
            self.plain = BoundOp(self, {})

    def __repr__(self):
        return f"<op {self.ir_name}>"

    def __call__(self, *args, **kwargs):
        return self.call(args, kwargs)

    cdef call(self, tuple args, dict kwargs):
        cdef list operands, results
        cdef Tensor result
        cdef BoundOp chosen
        try:
            if not self.has_eager and active_scope().tracer is not None:
                raise ModeError(
                    "it exists only in static mode; call newir.enable_static() first, or build it inside "
                    "newir.static.program_guard(...) or a %%newir cell"
                )
            if kwargs or len(args) != len(self.roles):
                args = self.bind(args, kwargs)
            if self.plain is not None:
                operands, chosen = list(args), self.plain
            else:
                operands = []
                chosen = self.sort_arguments(args, operands)
            results = chosen.apply(operands if get_value(casting) is None else self.cast(operands))
        except Error as error:
            error.op_name = self.name
            raise
        if results and isinstance(results[0], Tensor) and (<Tensor>results[0])._storage.trace is not None:
            results = [result._storage.trace.present(result) for result in results]
        return results if self.returns_list else results[0] if len(results) == 1 else tuple(results)

    cdef list cast(self, list operands):
        if active_scope().tracer is None and current_trace() is None:  # a body or a rewrite rule is calling
            return operands
        cast, token = casting.get(), casting.set(None)
        try:
            return list(cast(self.name, operands))
        finally:
            casting.reset(token)

    cdef tuple bind(self, tuple args, dict kwargs):
        if len(args) > len(self.parameters):
            raise DTypeError(f"it takes {len(self.parameters)} arguments, but {len(args)} were given")
        cdef list arguments = list(args + self.defaults[len(args):])
        for name, argument in kwargs.items() if kwargs else ():
            if self.positions.get(name, -1) < len(args):
                raise DTypeError(f"the argument {name!r} is unknown or is given twice")
            arguments[self.positions[name]] = argument
        for position in range(len(args), len(arguments)):
            if arguments[position] is REQUIRED:
                raise DTypeError(f"the argument {self.parameters[position][0]!r} is missing")
        return tuple(arguments)

    cdef BoundOp sort_arguments(self, tuple arguments, list operands):
        cdef list settings = [], counts = []
        cdef Py_ssize_t position
        cdef Role role
        for position in range(len(arguments)):
            role, argument = <Role><int>self.roles[position], arguments[position]
            if role == ATTRIBUTE:
                settings.append(argument)
            elif role == DTYPE_ATTRIBUTE:
                settings.append(None if argument is None else as_dtype(argument))
            elif role == OPERAND_LIST:
                if not isinstance(argument, (list, tuple)):
                    name = self.parameters[position][0]
                    raise DTypeError(f"{name} must be a list of tensors, not {type(argument).__name__}")
                operands.extend(argument)
                counts.append(len(argument))
            elif role == OPTIONAL_OPERAND and argument is None:
                counts.append(0)
            else:
                operands.append(argument)
                counts.append(1)
        if self.counts_operands:
            settings.append(counts)
        key = key_of(settings)
        cdef BoundOp found = self.bound.get(key)
        if found is None:
            found = BoundOp(self, dict(zip(self.attribute_names, settings)))
            remember(self.bound, key, found)
        return found

    def bound_with(self, *args):
        """The op with the attributes among these arguments."""
        return self.sort_arguments(self.bind(args, None), [])

    def arguments_of(self, operands, attrs):
        """The op's arguments by name, from its operands and attributes in the IR."""
        cdef dict arguments = dict(attrs)
        cdef list remaining = list(operands)
        spare = len(operands) - len([role for _, role in self.operand_roles if role == OPERAND])
        counts = arguments.pop("operand_counts", [1 if role == OPERAND else spare for _, role in self.operand_roles])
        for (name, role), count in zip(self.operand_roles, counts):
            taken, remaining = remaining[:count], remaining[count:]
            if len(taken) != count or (role == OPERAND and count != 1) or (role == OPTIONAL_OPERAND and count > 1):
                raise DTypeError(f"it has the wrong number of operands for {name!r}")
            arguments[name] = taken if role == OPERAND_LIST else taken[0] if taken else None
        if remaining:
            raise DTypeError(f"it has {len(remaining)} operands too many")
        return dict(zip(self.positions, self.bind((), arguments)))

    def call_body(self, operands, attrs):
        """Run the body on IR values, and list its results."""
        results = self.body(**self.arguments_of(operands, attrs))
        return [results] if isinstance(results, Value) else list(results)
