"""The one dispatch point: an op computes under an eager tracer, and is appended to a program without one."""

cimport cython
cimport numpy as cnp

from newir_core.dispatch.launch cimport Launch, Runner, layouts_of, remember
from newir_core.dispatch.layout cimport Layout, contiguous, dense, view_of
from newir_core.dispatch.storage cimport array_for_number, dtype_for_number
from newir_core.dispatch.tape cimport OpNode, save
from newir_core.dispatch.tensor cimport Tensor, edge_of, freshen, from_array, link_view, packed, tensor_of, traced
from newir_core.dispatch.tracer cimport Tracer, active_scope, builder_of, is_grad_enabled
from newir_core.ir.attributes cimport attribute
from newir_core.ir.builder cimport Builder, Scope
from newir_core.ir.dims cimport Expr
from newir_core.ir.graph cimport Value
from newir_core.ir.types cimport as_dtype

from collections import namedtuple
from functools import partial

import numpy as np

from newir_core.dispatch.trace import leak_error
from newir_core.dispatch.tracer import EAGER_TRACER
from newir_core.dispatch.unknown_size import UnknownSize
from newir_core.ir.dialect import PARAMETER
from newir_core.utils.errors import DTypeError

cnp.import_array()

cdef Tracer tracer = EAGER_TRACER
cdef object observer = None

# Every op by name. The framework fills it.
OPS = {}
# A call, inside a body that is being differentiated, of an op that has a gradient rule of its own.
Step = namedtuple("Step", "bound operands results")


cdef inline bint is_number(operand):
    return type(operand) is float or type(operand) is int or type(operand) is bool or type(operand) is complex


cdef converted(operand):
    """An array as a tensor, and NumPy's numbers as Python's."""
    if is_number(operand) or isinstance(operand, (Tensor, Value, Layout, Expr)):
        return operand
    if isinstance(operand, cnp.ndarray):
        return from_array(operand)
    if isinstance(operand, (np.number, np.bool_)):
        return operand.item()
    if isinstance(operand, (int, float)):
        return +operand
    if isinstance(operand, UnknownSize):
        return operand._as_attribute()
    raise DTypeError(f"an operand must be a tensor or a number, not {type(operand).__name__}; see newir.to_tensor")


cdef inline bint wants_gradient(list operands) except -1:
    for operand in operands:
        if isinstance(operand, Tensor) and edge_of(<Tensor>operand) is not None:
            return is_grad_enabled()
    return False


cdef Value as_value(Builder builder, operand, list dtypes):
    if isinstance(operand, Value):
        return operand
    if isinstance(operand, Tensor):
        if (<Tensor>operand)._storage.trace is not None:
            raise leak_error(operand)
        parameters = builder.block.program.parameters
        name = parameters.unused_name("captured")
        parameters[name] = operand._read()
        return builder.create(PARAMETER, (), {"name": name}, [operand.type]).result()
    dtype = dtype_for_number(operand, dtypes)
    if dtype.kind == "c" and isinstance(operand, complex):
        part = as_dtype(np.finfo(dtype.dtype).dtype)
        parts = [as_value(builder, operand.real, [part]), as_value(builder, operand.imag, [part])]
        return (<BoundOp>OPS["complex"].bound_with(None, None)).record(builder, parts)[0]
    number = operand if isinstance(operand, Expr) or dtype.kind == "c" else array_for_number(operand, dtype).item()
    return (<BoundOp>OPS["full"].bound_with((), number, dtype)).record(builder, [])[0]


@cython.final
cdef class BoundOp(Runner):
    """An op with its attributes, and what has been compiled or worked out for them."""

    def __init__(self, op, attrs):
        self.op, self.is_view, self.views, self.derived = op, op.is_view, {}, {}
        self.attrs = {name: attribute(setting).value for name, setting in attrs.items()}
        self.compile, self.launches = partial(compile_op, op, self.attrs), {}

    cpdef list apply(self, list operands):
        """The results: tensors, or in a body or a rewrite rule, values. The list of operands is used up."""
        cdef Scope scope = active_scope()
        if scope.tracer is not None:
            return self.compute(operands)
        cdef Builder builder = builder_of(scope)
        operands = [converted(operand) for operand in operands]
        return self.record(builder, operands) if builder.trace is None else self.follow(builder, operands)

    cdef list compute(self, list operands):
        cdef Py_ssize_t position
        cdef Tensor tensor
        cdef Launch launch = None
        cdef list results
        for position in range(len(operands)):
            operand = operands[position]
            if not isinstance(operand, Tensor):
                if is_number(operand):
                    continue
                operands[position] = operand = converted(operand)
                if isinstance(operand, Tensor):  # it was an array, which goes where the others are
                    (<Tensor>operand)._storage.is_placeless = not self.is_view
                if isinstance(operand, (Value, Expr)):
                    raise leak_error(operand)
            elif (<Tensor>operand)._storage.trace is not None:
                raise leak_error(operand)
            else:
                freshen(<Tensor>operand)
        cdef list given = operands if observer is None else operands[:]  # a launch may put packed copies in their place
        tensor = operands[0] if self.is_view and isinstance(operands[0], Tensor) else None
        place = None if tensor is None else self.view(tensor._layout)
        if place is not None:
            offset = tensor.offset + <Py_ssize_t>place[1] * tensor._layout.type.dtype.itemsize
            results = [tensor_of(tensor._storage, place[0], offset)]
        else:
            launch = self.launch_for(operands)
            results = launch.run(operands, tracer.threads())
        if tensor is not None:
            self.link(results[0], tensor)
        if wants_gradient(operands):
            self.put_on_tape(operands, results, launch)
        if observer is not None:
            observer(self, given, results)
        return results

    cdef list follow(self, Builder builder, list operands):
        """Append the op, and keep track of views and gradients as eager mode does."""
        trace = builder.trace
        operands = [trace.handle(x) if isinstance(x, (Tensor, Value)) else x for x in operands]
        values = [trace.value_of(x) if isinstance(x, Tensor) else x for x in operands]
        cdef list results = [traced(trace, value) for value in self.record(builder, values)]
        if self.is_view and isinstance(operands[0], Tensor):
            self.link(results[0], operands[0])
        if wants_gradient(operands):
            self.put_on_tape(operands, results, None)
            trace.carry_gradients(results)
        return results

    cdef list record(self, Builder builder, list operands):
        dtypes = [operand.dtype for operand in operands if isinstance(operand, (Tensor, Value))]
        cdef list values = [as_value(builder, operand, dtypes) for operand in operands], steps = builder.steps, results
        if not builder.inline_ops:
            return list(builder.create(self.op.ir_name, values, self.attrs)._results)
        if steps is None or self.op.rule is None:
            return self.op.call_body(values, self.attrs)
        builder.steps = None
        try:
            results = self.op.call_body(values, self.attrs)
            # A step's results must be values of its own, even where its body passes an operand on.
            results = [builder.create("prim.reshape", [x], {"shape": x.dims}).result() for x in results]
        finally:
            builder.steps = steps
        steps.append(Step(self, values, results))
        return results[:]

    cdef tuple view(self, Layout layout):
        place = self.views.get(layout, False)
        if place is False:
            place = view_of(layout, self.op.recipe(layout.type, self.attrs))
            remember(self.views, layout, place)
        return place

    cdef link(self, Tensor result, Tensor parent):
        """Make the result a view, where it would be one in Paddle."""
        cdef Layout layout = parent._layout if parent.alias is None else parent.alias.layout
        place = self.view(layout if layout.is_contiguous or parent.alias is not None else contiguous(layout.type))
        if place is not None:
            link_view(result, parent, self, place[0])
            result.alias.has_gradient = is_grad_enabled()
            if parent._storage.trace is not None:
                backwards = dense(layout.type, tuple(range(len(layout.strides)))[::-1])
                result.alias.merges_axes = self.view(backwards) is None
        elif result._storage is parent._storage:
            result._become(packed(result))
        elif parent._storage.trace is not None and parent._root.value.type.symbols | layout.type.symbols:
            parent._storage.trace.may_share(parent._root, result._storage)

    cdef put_on_tape(self, list operands, list results, Launch launch):
        cdef Tensor result
        cdef tuple given = tuple([result._layout.is_differentiable for result in results]), kept = None
        if True not in given:
            return
        cdef OpNode node = OpNode.__new__(OpNode)
        node.connect(operands, results)
        cdef tuple needs = tuple([edge is not None for edge in node.edges])
        if True not in needs:
            for result in results:
                result._edge = None
            return
        if launch is not None:
            kept = launch.kept.get(needs)
            if kept is None:
                kept = launch.kept[needs] = self.values_read(operands + results, needs)
        elif (<Tensor>results[0])._storage.trace is None:
            kept = (False, False)  # a view's gradient only needs shapes
        node.bound, node.saved = self, save(operands, results, kept)

    def values_read(self, list values, tuple needs):
        """For each operand and result, whether the gradient reads its elements."""
        cdef tuple given = tuple([(<Tensor>result)._layout.is_differentiable for result in values[len(needs):]])
        return self.gradient(needs, given).values_read([layout.type for layout in layouts_of(values)])

    def operands_read(self, list operands):
        types = tuple([x.type for x in (operands if isinstance(operands[0], Value) else layouts_of(operands))])
        read = self.derived.get(types)
        if read is None:
            read = self.op.operands_read(types, self.attrs)
            remember(self.derived, types, read)
        return read

    cdef gradient(self, tuple needs, tuple given):
        gradient = self.derived.get((needs, given))
        if gradient is None:
            gradient = tracer.differentiate(self, needs, given)
            remember(self.derived, (needs, given), gradient)
        return gradient

    def gradients(self, list values, grads, tuple needs):
        """The operands' gradients where `needs` is true, from the operands and results, and the results' gradients."""
        if self.op.is_gradient:  # zeros sent back to what it does not read could meet an infinity
            needs = tuple([need and read for need, read in zip(needs, self.operands_read(values[:len(needs)]))])
            if True not in needs:
                return [None] * len(needs)
        gradient = self.gradient(needs, tuple([grad is not None for grad in grads]))
        values = values + [grad for grad in grads if grad is not None]
        cdef list found = (<BoundOp>gradient.bound).apply([values[pick] for pick in gradient.picks])
        found.reverse()
        return [found.pop() if need else None for need in needs]


def observe(function):
    """Call `function(bound, operands, results)` after each eager op, or with None nothing."""
    global observer
    observer = function


def compile_op(op, attrs, layouts, device=None):
    return tracer.compile(op, attrs, layouts, device)
