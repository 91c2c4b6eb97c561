"""Builders insert ops, and the current scope says where an op call goes."""

cimport cython
from cpython.contextvars cimport get_value

from newir_core.ir.graph cimport Block, Operation, Value

from contextvars import ContextVar

from newir_core.ir.dialect import definition_of
from newir_core.ir.origin import caller_origin
from newir_core.utils.errors import DTypeError, Error, IRError, ModeError

cdef object scope_variable = ContextVar("newir_scope", default=None)


@cython.final
cdef class Builder:
    """Inserts ops before an op, or at the end of a block.

    Without an `origin`, each op gets the user's current line. `created` collects the ops, if it is given.
    With `inline_ops`, calling a composite op inserts its body instead of the op.
    A builder for users' code has a `trace`. While a body is differentiated, `steps` collects what it calls.
    """

    def __cinit__(
        self, Block block not None, Operation before=None, origin=None, list created=None, bint inline_ops=False
    ):
        self.block, self.before, self.origin, self.created, self.inline_ops = block, before, origin, created, inline_ops

    cpdef Operation create(self, str name, operands=(), attrs=None, result_types=None, regions=()):
        """Insert an op. Its type rule gives the result types, unless they are stated."""
        origin = self.origin or caller_origin()
        attrs = attrs or {}
        program = self.block.owner()
        try:
            for operand in operands:
                if not isinstance(operand, Value):
                    raise DTypeError(f"an operand must be a Value, not {type(operand).__name__}")
                (<Value>operand).check_alive()
                if program is not None and (<Value>operand).owner() is not program:
                    made = operand.defining_op
                    raise IRError("an operand belongs to another program" + (f"; see {made.origin}" if made else ""))
            type_rule = definition_of(name).type_rule
            if result_types is None:
                if type_rule is None:
                    raise IRError("its result types must be stated")
                result_types = type_rule([(<Value>operand)._type for operand in operands], attrs)
        except Error as error:
            error.op_name, error.origin = name.partition(".")[2], origin
            raise
        if self.before is not None:
            self.before.check_alive()
        cdef Operation op = Operation(name, operands, attrs, result_types, regions, origin)
        self.block.insert(op, self.before)
        if self.created is not None:
            self.created.append(op)
        if self.steps is not None:
            self.steps.append(op)
        return op


@cython.final
cdef class Scope:
    """Inside `with Scope(...)`, op calls go to the tracer if there is one, and else to the builder.

    It lives in a ContextVar, so other threads and asyncio tasks do not see it. A task that was started inside
    inherits it, which is why leaving also closes it.
    """

    def __cinit__(self, Builder builder=None, tracer=None):
        self.builder, self.tracer = builder, tracer

    def __enter__(self):
        self.outer = current_scope()
        self.token = scope_variable.set(self)
        return self

    def __exit__(self, *_):
        self.closed = True
        scope_variable.reset(self.token)


cpdef Scope current_scope():
    """The innermost scope that is still open, or None."""
    cdef Scope scope = get_value(scope_variable)
    while scope is not None and (scope.closed or (scope.ends_with is not None and scope.ends_with.closed)):
        scope = scope.outer
    return scope


cdef switch_scope(Scope scope):
    """Make `scope` current until the enclosing scope, or else the task, ends."""
    cdef Scope current = current_scope()
    if current is not None:
        scope.outer = scope.ends_with = current if current.token is not None else current.ends_with
    scope_variable.set(scope)


def current_builder():
    cdef Scope scope = current_scope()
    if scope is None or scope.builder is None:
        raise ModeError("a primitive can only be called in an op's body or in a rewrite rule")
    return scope.builder
