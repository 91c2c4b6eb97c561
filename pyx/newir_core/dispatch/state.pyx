"""Changing tensors and Python state in a way that eager mode, static programs and `to_static` all follow."""

from newir_core.dispatch.tensor cimport Tensor, copy_of, edge_of, freshen, overwrite
from newir_core.dispatch.tracer cimport current_trace, is_grad_enabled
from newir_core.ir.graph cimport Value
from newir_core.ir.types cimport as_dtype

from newir_core.dispatch import tracer
from newir_core.dispatch.tensor import Parameter, scalar
from newir_core.dispatch.trace import leak_error, trace_of
from newir_core.ir.shapes import assume_same_dims
from newir_core.utils.errors import DTypeError, GradientError, ShapeError

eagerly = tracer.eagerly


cpdef Tensor handle(x):
    """The tensor that holds x's state here: its own, or in a trace, the one that stands for it."""
    trace = current_trace()
    if trace is not None:
        x = trace.handle(x)
    elif isinstance(x, Value):
        x = trace_of(x.program).handle(x)
    elif not isinstance(x, Tensor):
        raise DTypeError(f"it needs a tensor, not {type(x).__name__}")
    freshen(<Tensor>x)
    return x


def present(Tensor x not None):
    """A tensor as users see it, which in a static program is a value."""
    return x if x._storage.trace is None else x._storage.trace.present(x)


cdef Tensor usable(x):
    cdef Tensor tensor = handle(x)
    if tensor._storage.trace is not None and current_trace() is None:
        raise leak_error(x)
    return tensor


cdef bint is_recorded(Tensor x, Tensor new) except -1:
    return (edge_of(x) is not None or edge_of(new) is not None) and is_grad_enabled()


cdef check_no_leaf(Tensor x):
    if edge_of(x) is not None and x._edge[0] is x._leaf:
        raise GradientError(
            "a leaf that needs a gradient cannot be changed in place; change it inside newir.no_grad(), or a clone()"
        )


def update(target, source):
    """Give `target` the elements of `source`, in place. Its views and its gradient follow."""
    cdef Tensor x = usable(target), new = usable(source)
    if x._layout.type is not new._layout.type:
        if x.dtype is not new.dtype or not assume_same_dims(x.dims, new.dims):
            error = ShapeError if x.dtype is new.dtype else DTypeError
            raise error(f"a {new.type} cannot be written into a {x.type}")
    cdef bint recorded = is_recorded(x, new)
    while x.alias is not None and (recorded or x._storage is not x.alias.root):
        if recorded:
            check_no_leaf(x)
        if recorded and not x.alias.has_gradient:  # made under no_grad, it gains a gradient as a detach() would
            x.alias.parent, x.alias.has_gradient = x.alias.parent._detached(), True
        if x.alias.merges_axes:
            x._storage.trace.needs_contiguous(x.alias.root)
        with tracer.GradMode(recorded):
            new = handle(tracer.EAGER_TRACER.write_through(x.alias.parent, x.alias.step, new))
        x = x.alias.parent
    if recorded:
        check_no_leaf(x)
        x._edge, x._is_stopped = edge_of(new), False
    overwrite(x, new)


def replace(target, source):
    """Like `update`, but with another shape or dtype `target` becomes a new tensor, which its views do not follow."""
    cdef Tensor x = usable(target), new = usable(source)
    if x.dtype is new.dtype and assume_same_dims(x.dims, new.dims):
        return update(x, new)
    if is_recorded(x, new):
        check_no_leaf(x)
        x._edge, x._is_stopped = edge_of(new), False
    x._become(copy_of(new))


def live_number(getter, dtype):
    """A 0-d operand with the getter's value. A program reads it again for each run."""
    trace = current_trace()
    if trace is None:
        return scalar(getter(), as_dtype(dtype), True)
    return trace.present(trace.live(lambda: scalar(getter(), as_dtype(dtype), True)))


def effect(callback):
    """Call it now, or under `to_static`, before each run of the program."""
    trace = current_trace()
    if trace is None:
        callback()
    else:
        trace.add_effect(callback)


def watch(owner, str attribute):
    """A function that is being traced must be traced again once this attribute has changed."""
    trace = current_trace()
    if trace is not None:
        trace.watch(owner, attribute)


def captured_parameters():
    """The parameters that the current program uses."""
    trace = current_trace()
    return [] if trace is None else [x for x in trace.captures if isinstance(x, Parameter)]
