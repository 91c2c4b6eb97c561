"""The tensor: a storage, a layout, and its place among views and on the tape. The framework adds its methods."""

cimport cython
cimport numpy as cnp
from cpython.buffer cimport PyObject_GetBuffer
from cpython.ref cimport Py_DECREF

from newir_core.dispatch.layout cimport Layout, contiguous, strided
from newir_core.dispatch.placement cimport any_gpu_is_used, current_device
from newir_core.dispatch.storage cimport Storage, allocate_on, storage_of, traced_storage, write_number
from newir_core.dispatch.tracer cimport current_trace
from newir_core.ir.builder cimport Scope
from newir_core.ir.operand cimport Operand
from newir_core.ir.types cimport DType, as_dtype, tensor_type
from newir_core.runtime.copying cimport copy_into
from newir_core.runtime.memory cimport Memory, allocate, borrow, on_device

import numpy as np
from numpy.lib.stride_tricks import as_strided

from newir_core.dispatch.placement import OnDevice
from newir_core.dispatch.tracer import GradMode, eagerly
from newir_core.ir.operand import METHODS, allow_new_methods
from newir_core.runtime.cuda.array import DeviceArray
from newir_core.utils.errors import ArgumentError, DeviceError

cnp.import_array()


@cython.final
cdef class Anywhere:
    def __enter__(self):
        pass

    def __exit__(self, _kind, _error, _traceback):
        pass


cdef Anywhere ANYWHERE = Anywhere()


@cython.final
@cython.trashcan(True)
@cython.auto_pickle(False)
cdef class Alias:
    """Makes a tensor a view: it is `step` of `parent`, as of one `version` of the root's storage.

    `layout` is what the view would have if its root were contiguous, as Paddle's are. Where the real layout cannot
    express the step, and always in a trace, the view holds a copy that is made again once it is stale. A traced one
    that `merges_axes` might be no view, had the program been given a tensor that is not contiguous.
    """


cdef class Tensor(Operand):
    """An array of numbers that remembers how it was computed. `newir.to_tensor` makes one."""

    def __init__(self, data=()):
        if isinstance(data, Tensor):
            self._become(copy_of(data))
        else:
            self._become(from_array(data if isinstance(data, cnp.ndarray) else np.array(data, np.float32)))

    @property
    def type(self):
        return self._layout.type

    @property
    def dtype(self):
        return self._layout.type.dtype

    @property
    def dims(self):
        """The sizes, with symbolic expressions for those that are unknown."""
        note_sizes_read(self)
        return self._layout.type.dims

    @property
    def shape(self):
        """The sizes. Under `to_static`, one that is unknown stands for itself in arithmetic and in arguments."""
        if self._layout.type.symbols:
            return self._storage.trace.shape_of(self._layout.type)
        note_sizes_read(self)
        return list(self._layout.type.dims)

    @property
    def ndim(self):
        return len(self._layout.type.dims)

    @property
    def _root(self):
        return self._storage if self.alias is None else self.alias.root

    @property
    def _version(self):
        return (self._storage if self.alias is None else self.alias.root).version

    @property
    def _stamp(self):
        return self._root.stamp

    @property
    def _gradient_edge(self):
        """The node and port that its gradient goes to, or None."""
        freshen(self)
        return edge_of(self)

    @property
    def _value(self):
        if self._storage.trace is not None and self._storage.trace.in_doubt:
            self._storage.trace.check_certain(self._root)
        freshen(self)
        return self._storage.value

    @property
    def _device(self):
        """A traced tensor is wherever its program runs."""
        return device_of(self) if self._storage.trace is None else current_device()

    @property
    def _is_contiguous(self):
        return self.alias is None or self.alias.layout.is_contiguous

    @property
    def _derivation(self):
        """The tensor that is no view, and the ops that lead from it to this one."""
        cdef Tensor view = self
        cdef list steps = []
        while view.alias is not None:
            steps.append(view.alias.step)
            view = view.alias.parent
        return view, steps[::-1]

    @property
    def _last_step(self):
        """A view's parent, the op, and whether it has or would gain the parent's gradient. None for other tensors."""
        has_gradient = self._gradient_edge is not None
        if self.alias is None:
            return None
        is_following = self.alias.has_gradient and self.alias.parent._gradient_edge is None
        return self.alias.parent, self.alias.step, has_gradient or is_following

    cdef bint fills_storage(self) noexcept:
        return self._layout.order is not None and self._layout.size == self._storage.size and not self._storage.loans

    cdef cnp.ndarray array(self):
        """On the CPU."""
        return self._storage.array(self._layout, self.offset)

    cdef size_t address(self):
        return <size_t>self._storage.memory.data + self.offset

    cdef int refresh(self) except -1:
        """Bring a view, and those that it came from, up to date with a write to their root."""
        cdef list stale = []
        cdef Tensor view = self, fresh
        cdef Alias alias
        while view.alias is not None and view.alias.version != view.alias.root.version:
            stale.append(view)
            view = view.alias.parent
        trace = self._storage.trace
        for view in reversed(stale):
            alias = view.alias
            if alias.parent._root is not alias.root:  # the parent has since become another tensor
                view._become(copy_of(twin_of(view)))
                continue
            if alias.merges_axes:
                trace.needs_contiguous(alias.root)
            is_rewired = alias.has_gradient and view._leaf is None and edge_of(alias.parent) is not alias.parent_edge
            if is_rewired or view._storage is not alias.parent._storage:
                with eagerly() if trace is None else Scope(trace.builder), GradMode(is_rewired):
                    fresh = alias.step.apply([alias.parent])[0]
                view._storage, view._layout, view.offset = fresh._storage, fresh._layout, fresh.offset
                if is_rewired:
                    view._edge, alias.parent_edge = fresh._edge, edge_of(alias.parent)
            alias.version = alias.root.version
        return 0

    def _read(self):
        """The elements, not to be written, and on the CPU not copied. None if only a run of its program gives them."""
        freshen(self)
        if self._storage.memory is None:
            return None
        cdef cnp.ndarray array = self.array() if device_of(self) is None else self._elements().to_host()
        cnp.PyArray_CLEARFLAGS(array, cnp.NPY_ARRAY_WRITEABLE)
        return array

    def _elements(self):
        """Like `_read`, but those on a GPU stay there."""
        if device_of(self) is None:
            return self._read()
        freshen(self)
        cdef Tensor x = self if self._layout.is_contiguous else packed(self)
        return DeviceArray(x._storage.memory, x.address(), x.dims, x.dtype.dtype)

    def _lend_address(self):
        """Another library may read and write the elements from now on."""
        freshen(self)
        self._storage.make_exclusive()
        self._storage.loans += 1
        return self.address()

    def _lend(self):
        """An array over the same elements, through which another library may write."""
        if device_of(self) is not None:
            raise DeviceError(f"a tensor on {device_of(self)} cannot share its memory with the CPU; call .cpu() first")
        freshen(self)
        return self._storage.lent_array(self._layout, self.offset)

    @property
    def _holds_a_copy(self):
        """Whether it is a view that its root's layout cannot express, so that there is no memory to share."""
        freshen(self)
        return self._storage is not self._root

    def _overlaps(self, Tensor other not None):
        """Whether two eager tensors share an element. One that holds a copy is taken to cover its root."""
        if self._root is not other._root or self._holds_a_copy or other._holds_a_copy:
            return self._root is other._root
        origin = np.empty(1, np.uint8)  # nothing reads through it
        return np.shares_memory(addresses_of(self, origin), addresses_of(other, origin))

    def _move(self, device):
        """Go to another device, and leave any views behind."""
        if device_of(self) is not device:
            self._become(moved(self, device))

    def _adopt(self, array):
        with eagerly(), GradMode(False):
            METHODS["_update"](self, adopt(array))

    def _detached(self):
        """The same elements, and the same place among views, but none on the tape."""
        freshen(self)
        cdef Tensor result = twin_of(self), view = self, twin = result, parent
        while view.alias is not None:
            parent = twin_of(view.alias.parent)
            link_view(twin, parent, view.alias.step, view.alias.layout)
            twin.alias.root, twin.alias.version = view.alias.root, view.alias.version
            twin.alias.has_gradient = True  # its new parents have none, until a write brings one
            twin.alias.merges_axes = view.alias.merges_axes
            view, twin = view.alias.parent, parent
        return result

    def _become(self, Tensor other not None):
        """Take over another tensor's elements and type, and leave any views behind."""
        cdef Storage old
        if self._storage is not None:
            old = self._root
            old.version += self.alias is None  # its views must notice
            other._storage.version = max(other._storage.version, old.version + 1)
        self._storage, self._layout, self.offset, self.alias = other._storage, other._layout, other.offset, None

    def _leave_trace(self, Tensor result not None):
        """Turn into the tensor that a run has computed for this traced one. To the trace, that is no write."""
        self._storage, self._layout, self.offset = result._storage, result._layout, result.offset
        self.alias, self._edge, self._leaf = result.alias, result._edge, result._leaf

    def __array__(self, dtype=None, copy=None):
        return METHODS["_to_array"](self, dtype, copy)

    def __getbuffer__(self, Py_buffer* buffer, int flags):
        cdef Py_buffer lent
        PyObject_GetBuffer(METHODS["_to_buffer"](self), &lent, flags)
        Py_DECREF(buffer.obj)  # Cython has put None there
        buffer[0] = lent

    def __bool__(self):
        return METHODS["_truth"](self)

    def __int__(self):
        return int(self.item())

    def __index__(self):
        return METHODS["_whole_number"](self)

    def __float__(self):
        return float(self.item())

    def __complex__(self):
        return complex(self.item())

    def __format__(self, spec):
        return format(self.item(), spec) if spec else repr(self)

    def __reduce__(self):
        return METHODS["_pickled"](self)

    def __repr__(self):
        return METHODS["_text"](self)


cdef class Parameter(Tensor):
    """A tensor that an optimizer trains."""

    cdef dict __dict__

    def __init__(self, data=(), requires_grad=True, *, name=None, trainable=True):
        Tensor.__init__(self, () if data is None else data)
        self._edge = None
        self._name, self._is_persistable = name, True
        self.regularizer, self.need_clip, self.optimize_attr = None, True, {"learning_rate": 1.0}
        with eagerly():
            self.trainable = trainable and requires_grad

    @property
    def trainable(self):
        return not self.stop_gradient

    @trainable.setter
    def trainable(self, trainable):
        self.stop_gradient = not trainable


allow_new_methods(Tensor)


cdef inline int note_sizes_read(Tensor x) except -1:
    trace = current_trace()
    if trace is not None and x._storage.trace is None and not trace.gives_values:
        trace.watch(x, "type")
    return 0


cdef Tensor tensor_of(Storage storage, Layout layout, Py_ssize_t offset):
    cdef Tensor tensor = Tensor.__new__(Tensor)
    tensor._storage, tensor._layout, tensor.offset = storage, layout, offset
    return tensor


cdef addresses_of(Tensor x, origin):
    """An array with a byte for each of x's elements, placed as they are in its storage."""
    first = as_strided(origin, (2,), (x.offset // x.dtype.itemsize,))[1:]
    return as_strided(first, x.dims, x._layout.strides)


cdef Tensor twin_of(Tensor x):
    return tensor_of(x._storage, x._layout, x.offset)


cpdef Tensor copy_of(Tensor x):
    """A tensor with elements of its own, which stands where x does on the tape."""
    freshen(x)
    cdef Tensor copy
    if x._storage.trace is not None:
        copy = traced(x._storage.trace, x._storage.value)
        copy._storage.memory = x._storage.memory
    elif x.fills_storage():
        copy = tensor_of(storage_of(x._storage.memory, x._storage.size), x._layout, 0)
    else:
        copy = packed(x)
    copy._storage.is_placeless = x._storage.is_placeless
    copy._edge = edge_of(x)
    return copy


cdef Layout layout_for(cnp.ndarray array):
    return contiguous(tensor_type((<object>array).shape, as_dtype(array.descr)))


cdef Tensor from_array(cnp.ndarray array):
    cdef Layout layout = layout_for(array)
    cdef Tensor tensor = tensor_of(storage_of(allocate(layout.size), layout.size), layout, 0)
    copy_into(tensor.array(), array)
    return tensor


cdef int copy_elements(Tensor target, Tensor source) except -1:
    """Between two on one device. On a GPU they must not overlap."""
    cdef Layout layout = target._layout
    device = device_of(target)
    if device is None:
        copy_into(target.array(), source.array())
    elif layout is source._layout and layout.order is not None:
        device.copy(target.address(), source.address(), layout.size)
    else:
        to, strides, itemsize = layout.strides, source._layout.strides, layout.type.dtype.itemsize
        device.copy_strided(target.address(), to, source.address(), strides, layout.type.dims, itemsize)
    return 0


cdef Tensor packed(Tensor x):
    """A contiguous copy."""
    cdef Layout layout = contiguous(x._layout.type)
    cdef Tensor copy = tensor_of(storage_of(allocate_on(device_of(x), layout.size), layout.size), layout, 0)
    copy_elements(copy, x)
    return copy


cpdef Tensor moved(Tensor x, device):
    """x itself if it is on that device, and else a copy there, which is on no tape."""
    if device_of(x) is device or x._storage.trace is not None:
        return x
    return adopt(x._read() if device is None else device.upload(x._read()))


cpdef device_among(arguments, default):
    """The device of the first tensor among the arguments, or first in a list among them."""
    for argument in arguments:
        if type(argument) in (list, tuple) and argument:
            argument = argument[0]
        if isinstance(argument, Tensor) and not (<Tensor>argument)._storage.is_placeless:
            return argument._device
    return default


def beside(*arguments):
    """Inside the block, new tensors go where the first tensor among these is."""
    return OnDevice(device_among(arguments, current_device())) if any_gpu_is_used() else ANYWHERE


cpdef Tensor adopt(array):
    """A tensor over a NumPy or device array that nobody else will write to."""
    cdef Layout layout
    if type(array) is DeviceArray:
        layout = contiguous(tensor_type(array.shape, as_dtype(array.dtype)))
        return tensor_of(storage_of(array.memory, layout.size), layout, 0)
    if not cnp.PyArray_ISCARRAY(<cnp.ndarray?>array):
        return from_array(array)
    layout = layout_for(array)
    return tensor_of(storage_of(borrow(array), layout.size), layout, 0)


def borrowed(cnp.ndarray array, device=None):
    """A tensor over another library's elements, with any strides. On a GPU, the array only describes them."""
    cdef Py_ssize_t itemsize = array.itemsize
    strides = tuple([stride // itemsize for stride in (<object>array).strides])
    cdef Layout layout = strided(layout_for(array).type, strides)
    cdef Memory memory = on_device(device, <size_t>cnp.PyArray_BYTES(array), array)
    cdef Storage storage = storage_of(memory, layout.size)
    storage.loans, storage.is_read_only = 1, not cnp.PyArray_ISWRITEABLE(array)
    return tensor_of(storage, layout, 0)


def scalar(number, DType dtype not None, bint is_placeless=False):
    """A 0-d tensor on the CPU."""
    cdef Storage storage = storage_of(allocate(dtype.itemsize), dtype.itemsize)
    storage.is_placeless = is_placeless
    write_number(storage.memory.data, number, dtype)
    return tensor_of(storage, contiguous(tensor_type((), dtype)), 0)


cpdef Tensor traced(trace, value, Tensor known=None):
    """The tensor for a value in a trace. One that is `known` can be read until it is written."""
    cdef Tensor tensor = tensor_of(traced_storage(trace, value), contiguous(value.type), 0)
    if known is not None:
        tensor._storage.memory = from_array(known._read())._storage.memory
    return tensor


cdef int link_view(Tensor view, Tensor parent, step, Layout layout) except -1:
    cdef Alias alias = Alias.__new__(Alias)
    alias.parent, alias.step, alias.layout, alias.parent_edge = parent, step, layout, edge_of(parent)
    alias.root = parent._storage if parent.alias is None else parent.alias.root
    alias.version, view.alias = alias.root.version, alias
    return 0


cdef int overwrite(Tensor x, Tensor new) except -1:
    """Write to x's own storage. In a trace, x is no view."""
    cdef Storage storage = x._storage
    if storage.trace is not None:
        storage.value, storage.memory = new._storage.value, None
        storage.trace.wrote(storage)
    elif storage.is_read_only:
        raise ArgumentError("this tensor shares memory that is read-only; change a clone() instead")
    else:
        new = new if storage.is_placeless and new.fills_storage() else moved(new, device_of(x))
        if x._layout is new._layout and x.fills_storage() and new.fills_storage():
            storage.memory = new._storage.memory
        else:
            storage.make_exclusive()
            new = packed(new) if new._storage.memory is storage.memory else new
            try:
                copy_elements(x, new)
            except BaseException:  # Ctrl-C leaves it partly written
                storage.version += 1
                raise
    storage.version += 1
    return 0
