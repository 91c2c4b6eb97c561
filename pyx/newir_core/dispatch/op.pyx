"""The entry point of every op: it computes under an eager tracer, and records without one."""

cimport numpy as cnp

from newir_core.dispatch.tensor cimport Tensor
from newir_core.dispatch.tracer cimport Tracer, active_scope, builder_of
from newir_core.ir.attributes cimport attribute, key_of
from newir_core.ir.builder cimport Builder, Scope
from newir_core.ir.graph cimport Value
from newir_core.ir.types cimport DType, as_dtype

import numpy as np

from newir_core.ir import types
from newir_core.ir.dialect import PARAMETER
from newir_core.ir.dims import Expr
from newir_core.utils.errors import DTypeError, Error, ModeError, OutOfRangeError

cnp.import_array()

cdef enum:
    MAX_CACHED_PLANS = 256

cpdef enum Role:
    OPERAND, OPTIONAL_OPERAND, OPERAND_LIST, ATTRIBUTE, DTYPE_ATTRIBUTE

cdef object REQUIRED = object()
cdef tuple NUMBERS = (bool, int, float, np.number, np.bool_, Expr)


cdef DType dtype_for_number(number, list operands):
    """A number takes the dtype of the tensors beside it, unless that would cut off its fraction or its range."""
    kind = "b" if isinstance(number, (bool, np.bool_)) else "f" if isinstance(number, (float, np.floating)) else "i"
    for operand in operands:
        if isinstance(operand, (Tensor, Value)):
            theirs = operand.dtype.kind
            if theirs == "f" or kind == "b" or (kind == "i" and theirs != "b"):
                return operand.dtype
    return {"b": types.bool_, "f": types.float32, "i": types.int64}[kind]


cdef cnp.ndarray array_for_number(number, DType dtype):
    try:
        return np.array(number, dtype.dtype)
    except OverflowError:
        raise OutOfRangeError(f"{number} does not fit in {dtype.name}") from None


cdef dict frozen(dict attrs):
    return {name: attribute(setting).value for name, setting in attrs.items()}


cdef class Op:
    """One op's record. The framework's `@op` makes it from a function, whose signature it keeps.

    `parameters` are (name, role) pairs, and `defaults` belong to the last of them. An eager plan is specialised for
    the shapes of the operands in `fixed`, and serves every shape of the others.
    """

    cdef readonly str name, ir_name
    cdef readonly object body
    cdef readonly bint has_eager, returns_list
    cdef readonly tuple parameters
    cdef readonly frozenset fixed
    cdef tuple defaults
    cdef list operand_roles
    cdef dict positions, plans
    cdef bint counts_operands
    cdef dict __dict__

    def __init__(self, ir_name, body, parameters, defaults, has_eager, returns_list, fixed):
        self.ir_name, self.name, self.body = ir_name, ir_name.partition(".")[2], body
        self.parameters, self.has_eager, self.returns_list = tuple(parameters), has_eager, returns_list
        self.defaults = (REQUIRED,) * (len(self.parameters) - len(defaults)) + tuple(defaults)
        self.positions = {name: position for position, (name, _) in enumerate(self.parameters)}
        self.fixed, self.plans = frozenset(fixed), {}
        self.operand_roles = [(name, role) for name, role in self.parameters if role <= OPERAND_LIST]
        # With one optional or list parameter, the number of operands tells which is which.
        self.counts_operands = len([role for _, role in self.operand_roles if role != OPERAND]) > 1

    def __repr__(self):
        return f"<op {self.ir_name}>"

    def __call__(self, *args, **kwargs):
        cdef Scope scope = active_scope()
        cdef list operands = [], counts = [], results
        cdef dict attrs = {}
        try:
            self.sort_arguments(self.bind(args, kwargs), operands, counts, attrs)
            if scope.tracer is None:
                results = self.record(builder_of(scope), operands, attrs)
            else:
                results = self.compute(scope.tracer, operands, counts, attrs)
        except Error as error:
            error.op_name = self.name
            raise
        return results if self.returns_list else results[0] if len(results) == 1 else tuple(results)

    cdef list bind(self, tuple args, dict kwargs):
        if len(args) > len(self.parameters):
            raise DTypeError(f"it takes {len(self.parameters)} arguments, but {len(args)} were given")
        cdef list arguments = list(args + self.defaults[len(args):])
        for name, argument in kwargs.items():
            if self.positions.get(name, -1) < len(args):
                raise DTypeError(f"the argument {name!r} is unknown or is given twice")
            arguments[self.positions[name]] = argument
        for name, argument in zip(self.positions, arguments):
            if argument is REQUIRED:
                raise DTypeError(f"the argument {name!r} is missing")
        return arguments

    cdef sort_arguments(self, list arguments, list operands, list counts, dict attrs):
        cdef Role role
        for (name, role), argument in zip(self.parameters, arguments):
            if role == ATTRIBUTE:
                attrs[name] = argument
            elif role == DTYPE_ATTRIBUTE:
                attrs[name] = None if argument is None else as_dtype(argument)
            elif role == OPERAND_LIST:
                if not isinstance(argument, (list, tuple)):
                    raise DTypeError(f"{name} must be a list of tensors, not {type(argument).__name__}")
                operands.extend(argument)
                counts.append(len(argument))
            elif role == OPTIONAL_OPERAND and argument is None:
                counts.append(0)
            else:
                operands.append(argument)
                counts.append(1)
        if self.counts_operands:
            attrs["operand_counts"] = counts

    cdef list record(self, Builder builder, list operands, dict attrs):
        cdef list values = [self.as_value(builder, operand, operands) for operand in operands]
        if builder.inline_ops:
            return self.call_body(values, frozen(attrs))
        return list(builder.create(self.ir_name, values, frozen(attrs))._results)

    cdef Value as_value(self, Builder builder, operand, list operands):
        if isinstance(operand, Value):
            return operand
        if isinstance(operand, NUMBERS):
            dtype = dtype_for_number(operand, operands)
            number = operand if isinstance(operand, Expr) else array_for_number(operand, dtype).item()
            return OPS["full"]((), number, dtype)
        captured = self.as_tensor(operand, operands)
        parameters = builder.block.program.parameters
        name = f"captured_{parameters.version}"
        parameters[name] = captured.storage
        return builder.create(PARAMETER, (), {"name": name}, [captured.type]).result()

    cdef Tensor as_tensor(self, operand, list operands):
        if isinstance(operand, Tensor):
            return operand
        if isinstance(operand, cnp.ndarray):
            return Tensor(np.array(operand, as_dtype(operand.dtype).dtype))
        if isinstance(operand, Value):
            made = operand.defining_op
            raise ModeError(
                "it was given a static value in eager mode; call it inside program_guard, or fetch the value with "
                "Executor.run" + (f"\n  the value was made at {made.origin}" if made else "")
            )
        if isinstance(operand, NUMBERS) and not isinstance(operand, Expr):
            return Tensor(array_for_number(operand, dtype_for_number(operand, operands)))
        raise DTypeError(f"an operand must be a tensor or a number, not {type(operand).__name__}; see newir.to_tensor")

    cdef list compute(self, Tracer tracer, list operands, list counts, dict attrs):
        if not self.has_eager:
            raise ModeError(
                "it exists only in static mode; call newir.enable_static() first, or build it inside "
                "newir.static.program_guard(...) or a %%newir cell"
            )
        cdef Tensor tensor
        cdef list arrays = [], layouts = []
        for operand, name in zip(operands, self.operand_names(counts)):
            tensor = self.as_tensor(operand, operands)
            arrays.append(tensor.storage)
            layouts.append((tensor.element_type.name, eager_shape(tensor.storage, name in self.fixed)))
        key = tuple(layouts), key_of(list(attrs.values()))
        plan = self.plans.get(key)
        if plan is None:
            plan = tracer.compile(self, layouts, frozen(attrs))
            if len(self.plans) >= MAX_CACHED_PLANS:
                del self.plans[next(iter(self.plans))]
            self.plans[key] = plan
        return [Tensor(array) for array in plan.run(arrays, tracer.threads())]

    cdef list operand_names(self, list counts):
        return [parameter[0] for parameter, count in zip(self.operand_roles, counts) for _ in range(count)]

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


cdef tuple eager_shape(cnp.ndarray array, bint fixed):
    """The sizes that a plan is specialised for, with None for the others. A size of 1 decides what broadcasts."""
    shape = (<object>array).shape
    return shape if fixed else tuple([1 if size == 1 else None for size in shape])


# Every op by name. The framework fills it.
OPS = {}
