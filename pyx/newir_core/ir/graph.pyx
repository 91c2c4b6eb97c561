# cython: nonecheck=True
"""Values, operations, blocks, regions and programs.

A block is a doubly linked list and a value keeps its uses in a dictionary, so no edit depends on a program's size.
Everything is reference-counted: an erased op stays valid memory, and raises when it is used.
"""

cimport cython

from newir_core.ir.attributes cimport Attribute, attribute
from newir_core.ir.operand cimport Operand
from newir_core.ir.types cimport TensorType

from types import MethodType

from newir_core.ir.journal import Journal
from newir_core.ir.origin import caller_origin
from newir_core.ir.parameters import Parameters
from newir_core.utils.errors import IRError, ModeError

# Filled by the layers that can do it: "text" by the printer, "verify" by the verifier, "display" by the framework.
HOOKS = {}
PROGRAM_METHODS = {}

NO_TRUTH = (
    "a traced value has no truth until its program runs, so Python cannot branch on it\n  at {}\n"
    "write newir.static.nn.cond(condition, lambda: if_true, lambda: if_false), or static.nn.while_loop for a loop"
)

cdef Py_ssize_t next_id = 0


@cython.final
@cython.trashcan(True)
@cython.auto_pickle(False)
cdef class Value(Operand):
    """The result of an op, or an argument of a block."""

    def __cinit__(self, TensorType type not None):
        self._type = type
        self._uses = {}

    cdef check_alive(self):
        if self._erased:
            raise IRError(f"this value is the result of {self._op._name}, which was erased")

    cdef Program owner(self):
        cdef Block block = self._block if self._op is None else self._op._block
        return None if block is None else block.owner()

    @property
    def type(self):
        self.check_alive()
        return self._type

    @property
    def name(self):
        """The name by which it can be fed or fetched, or None."""
        return self._name

    @name.setter
    def name(self, str name):
        self._name = name
        cdef Program program = self.owner()
        if program is not None:
            program.version += 1

    @property
    def defining_op(self):
        """None for a block's argument."""
        self.check_alive()
        return self._op

    @property
    def program(self):
        self.check_alive()
        return self.owner()

    @property
    def uses(self):
        """(op, operand index) pairs."""
        self.check_alive()
        return list(self._uses)

    @property
    def use_count(self):
        self.check_alive()
        return len(self._uses)

    @property
    def users(self):
        return list(dict.fromkeys([op for op, _ in self.uses]))

    def replace_all_uses_with(self, Value other not None):
        other.check_alive()
        for op, index in self.uses:
            op.set_operand(index, other)

    def __bool__(self):
        raise ModeError(NO_TRUTH.format(caller_origin()))

    def __array__(self, dtype=None, copy=None):
        raise ModeError("a static value has no elements until its program runs; fetch it with Executor.run")

    def __repr__(self):
        source = "a block's argument" if self._op is None else f"from {self._op!r}"
        return f"Value({'' if self._name is None else repr(self._name) + ', '}{self._type}, {source})"


@cython.final
@cython.trashcan(True)
@cython.auto_pickle(False)
cdef class Operation:
    """One step of a program. A `Builder` makes it, and works out its result types."""

    def __cinit__(self, str name not None, operands, attrs, result_types, regions, origin):
        global next_id
        cdef Value value
        cdef Region region
        self._name, self.origin, self.id = name, origin, next_id
        next_id += 1
        self._operands, self._regions = list(operands), tuple(regions)
        self._attributes = {key: attribute(setting) for key, setting in attrs.items()}
        self._results = tuple([Value(result_type) for result_type in result_types])
        for value in self._operands:
            value.check_alive()
        for index, region in enumerate(self._regions):
            if region.parent is not None:
                raise IRError(f"region {index} of {name} already belongs to another op")
            region.parent = self
        for value in self._results:
            value._op = self
        for index, value in enumerate(self._operands):
            value._uses[self, index] = None

    cdef check_alive(self):
        if self.erased:
            raise IRError(f"this {self._name} was erased")

    @property
    def name(self):
        self.check_alive()
        return self._name

    @property
    def operands(self):
        self.check_alive()
        return tuple(self._operands)

    @property
    def results(self):
        self.check_alive()
        return self._results

    @property
    def regions(self):
        self.check_alive()
        return self._regions

    @property
    def block(self):
        self.check_alive()
        return self._block

    @property
    def attributes(self):
        """The interned attributes by name."""
        self.check_alive()
        return dict(self._attributes)

    @property
    def attrs(self):
        """The attributes' values by name."""
        self.check_alive()
        return {key: (<Attribute>setting).value for key, setting in self._attributes.items()}

    @property
    def symbols_read(self):
        """The unknown sizes in its operands' types and its attributes."""
        self.check_alive()
        symbols = set()
        for value in self._operands:
            symbols.update((<Value>value)._type.symbols)
        for setting in self._attributes.values():
            symbols.update((<Attribute>setting).symbols)
        return symbols

    @property
    def symbols_bound(self):
        """The unknown sizes that only this op's results reveal, such as a feed's batch or a count of detections."""
        symbols = set()
        for value in self.results:
            symbols.update((<Value>value)._type.symbols)
        return symbols - self.symbols_read if symbols else symbols

    def operand(self, index):
        self.check_alive()
        return self._operands[index]

    def result(self, index=0):
        return self.results[index]

    def attr(self, str name):
        self.check_alive()
        if name not in self._attributes:
            raise IRError(f"{self._name} has no attribute {name!r}")
        return (<Attribute>self._attributes[name]).value

    def set_operand(self, Py_ssize_t index, Value value not None):
        cdef Value old = self.operand(index)
        value.check_alive()
        index %= len(self._operands)
        del old._uses[self, index]
        self._operands[index] = value
        value._uses[self, index] = None
        if self._block is not None:
            self._block.touch()

    def erase(self):
        """Remove it for good. Its results must be unused."""
        for value in self.results:
            for user, _ in (<Value>value)._uses:
                raise IRError(f"{self._name} cannot be erased: {user.name} still uses its result")
        cdef list doomed = [self]
        for op in doomed:
            doomed += [inner for region in op.regions for block in region.blocks for inner in block.ops]
        for op in doomed:
            (<Operation>op).destroy()

    cdef unlink(self):
        cdef Block block = self._block
        if block is None:
            return
        if self._previous is None:
            block._first = self._next
        else:
            self._previous._next = self._next
        if self._next is None:
            block._last = self._previous
        else:
            self._next._previous = self._previous
        block._length -= 1
        block.touch()
        self._block = self._previous = self._next = None

    cdef destroy(self):
        for index, value in enumerate(self._operands):
            del (<Value>value)._uses[self, index]
        for value in self._results:
            (<Value>value)._erased = True
        self.unlink()
        self._operands, self._results, self._regions, self.erased = [], (), (), True

    def __str__(self):
        return HOOKS["text"](self)

    def __repr__(self):
        return f"<{'erased ' if self.erased else ''}{self._name}>"


@cython.final
@cython.trashcan(True)
@cython.auto_pickle(False)
cdef class Block:
    """Arguments, and ops in the order in which they run."""

    def __cinit__(self):
        self._arguments = []

    cdef Program owner(self):
        cdef Block block = self
        while block._region is not None and block._region.parent is not None:
            block = block._region.parent._block
            if block is None:
                return None
        return block._program

    cdef touch(self):
        cdef Program program = self.owner()
        if program is not None:
            program.version += 1

    @property
    def program(self):
        return self.owner()

    @property
    def arguments(self):
        return tuple(self._arguments)

    @property
    def ops(self):
        """A snapshot, so the block may be edited while it is walked."""
        cdef list ops = []
        cdef Operation op = self._first
        while op is not None:
            ops.append(op)
            op = op._next
        return ops

    def __len__(self):
        return self._length

    def add_argument(self, TensorType type not None):
        cdef Value value = Value(type)
        value._block = self
        self._arguments.append(value)
        self.touch()
        return value

    cpdef insert(self, Operation op, Operation before=None):
        """Put `op` before another op, or at the end. An op that is already in a block moves."""
        op.check_alive()
        if before is not None:
            before.check_alive()
            if before._block is not self or before is op:
                raise IRError(f"cannot insert before {before._name}: it is not another op of this block")
        cdef Block outer = self
        while outer is not None and outer._region is not None and outer._region.parent is not None:
            if outer._region.parent is op:
                raise IRError(f"{op._name} cannot be put inside itself")
            outer = outer._region.parent._block
        op.unlink()
        op._block, op._next = self, before
        op._previous = self._last if before is None else before._previous
        if op._previous is None:
            self._first = op
        else:
            op._previous._next = op
        if before is None:
            self._last = op
        else:
            before._previous = op
        self._length += 1
        self.touch()


@cython.final
@cython.trashcan(True)
@cython.auto_pickle(False)
cdef class Region:
    """The blocks that an op holds."""

    def __cinit__(self, *blocks):
        cdef Block block
        self.blocks = blocks
        for block in blocks:
            if block._region is not None or block._program is not None:
                raise IRError("a block can belong to only one region or program")
            block._region = self


@cython.final
@cython.auto_pickle(False)
cdef class Program:
    """A block of ops, the values of the parameters that they name, and the journal of its rewrites."""

    def __cinit__(self):
        self.body = Block()
        self.body._program = self
        self.parameters = Parameters()
        self.journal = Journal()
        self._known_types = {}

    def __getattr__(self, name):
        if name not in PROGRAM_METHODS:
            raise AttributeError(f"'Program' object has no attribute {name!r}")
        return MethodType(PROGRAM_METHODS[name], self)

    def global_block(self):
        return self.body

    @property
    def ops(self):
        return self.body.ops

    def verify(self):
        """Raise an error that names the first op to break a rule of the IR."""
        HOOKS["verify"](self)

    def __str__(self):
        return HOOKS["text"](self)

    def __repr__(self):
        return HOOKS["text"](self)

    def _repr_mimebundle_(self, **_):
        return HOOKS["display"](self) if "display" in HOOKS else None
