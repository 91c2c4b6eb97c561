# cython: boundscheck=False, wraparound=False, initializedcheck=False
"""Runs compiled plans on tensors.

An operand is a tensor, a Python number, or only the contiguous layout of a tensor that the plan does not read.
"""

cimport numpy as cnp
from cpython.contextvars cimport get_value
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.string cimport memcpy

from newir_core.dispatch.layout cimport Layout, contiguous, dense
from newir_core.dispatch.placement cimport any_gpu_is_used, current_device
from newir_core.dispatch.storage cimport array_for_number, dtype_for_number, storage_of, write_number
from newir_core.dispatch.tensor cimport Tensor, adopt, device_of, freshen, moved, packed, tensor_of
from newir_core.dispatch.tracer cimport Tracer
from newir_core.ir.types cimport as_dtype, tensor_type
from newir_core.runtime.copying cimport PIECE_BYTES
from newir_core.runtime.launcher cimport Launcher
from newir_core.runtime.memory cimport Memory, allocate

from functools import partial

import numpy as np

from newir_core.dispatch.tracer import EAGER_TRACER
from newir_core.utils import flags
from newir_core.utils.errors import DeviceError
from newir_core.utils.profiler import ACTIVE

cnp.import_array()

cdef extern from "<alloca.h>":
    void* alloca(size_t)

cdef enum:
    MAX_CACHED = 256
    WIDEST_NUMBER = 16

cdef Tracer tracer = EAGER_TRACER
cdef object active_profile = ACTIVE


cdef int remember(dict cache, key, entry) except -1:
    if len(cache) >= MAX_CACHED:
        cache.pop(next(iter(cache)), None)
    cache[key] = entry
    return 0


cdef Layout laid_out(tuple shape, dtype, order):
    """The layout of a result whose axes lie in memory in `order`, with the sizes in `shape`."""
    if order is None:
        return contiguous(tensor_type(shape, as_dtype(dtype)))
    return dense(tensor_type([shape[order.index(axis)] for axis in range(len(order))], as_dtype(dtype)), order)


cdef class Launch:
    """A plan for operands of one set of layouts. Its first inputs, `size_arrays`, only carry sizes in their shapes.

    `orders` say how each result's axes lie in memory. `kept` caches what the op's gradient reads.
    """

    def __init__(self, Launcher launcher not None, size_arrays, input_layouts, orders):
        self.launcher, self.size_arrays, self.kept = launcher, size_arrays, {}
        self.input_layouts, self.orders = list(input_layouts), list(orders)
        if launcher.is_direct:
            spec = launcher.plan.spec
            dtypes = [spec.buffers[view.buffer].dtype for view in spec.outputs]
            self.layouts = [laid_out(shape, dtype, x) for shape, dtype, x in zip(launcher.shapes, dtypes, orders)]

    cdef list run(self, list operands, int threads):
        cdef Launcher launcher = self.launcher
        if not launcher.is_direct or get_value(active_profile) is not None:
            return self.run_on_arrays(operands, threads)
        cdef Py_ssize_t first = len(self.size_arrays), count = len(operands), number, source
        cdef char** addresses = <char**>alloca(launcher.buffer_count * sizeof(char*))
        cdef void** memories = <void**>alloca(launcher.buffer_count * sizeof(void*))
        cdef char* numbers = <char*>alloca(count * WIDEST_NUMBER)
        cdef Tensor tensor
        cdef Layout layout
        cdef Memory memory
        cdef list results = []
        # Without the GIL, another thread could swap an operand's memory away.
        cdef list held = None if launcher.is_brief else []
        for number in range(launcher.buffer_count):
            addresses[number] = memories[number] = NULL
        for number in range(count):
            operand = operands[number]
            if isinstance(operand, Tensor):
                tensor = <Tensor>operand
                addresses[first + number] = tensor._storage.memory.data + tensor.offset
                if tensor.fills_storage():
                    memories[first + number] = <void*>tensor._storage.memory
                if held is not None:
                    held.append(tensor._storage.memory)
            elif not isinstance(operand, Layout):
                addresses[first + number] = numbers + number * WIDEST_NUMBER
                write_number(addresses[first + number], operand, (<Layout>self.input_layouts[number]).type.dtype)
        for number in range(len(self.layouts)):
            layout, source = <Layout>self.layouts[number], launcher.sources[number]
            if memories[source] != NULL:
                memory = <Memory>memories[source]
            elif addresses[source] != NULL and layout.size > PIECE_BYTES:  # Ctrl-C can stop the plan's copy
                return self.run_on_arrays(operands, threads)
            else:
                memory = allocate(layout.size)
                if addresses[source] != NULL:  # the result is an operand whose memory cannot be shared
                    memcpy(memory.data, addresses[source], layout.size)
                else:
                    addresses[source], memories[source] = memory.data, <void*>memory
            results.append(tensor_of(storage_of(memory, layout.size), layout, 0))
        return self.run_on_arrays(operands, threads) if launcher.run(addresses, threads) else results

    cdef list run_on_arrays(self, list operands, int threads):
        cdef Layout layout
        cdef Tensor result
        cdef list arrays = self.size_arrays[:], results = []
        for operand, layout in zip(operands, self.input_layouts):
            if isinstance(operand, Tensor):
                arrays.append((<Tensor>operand).array().transpose(layout.order))
            elif isinstance(operand, Layout):
                arrays.append(np.empty([layout.type.dims[axis] for axis in layout.order], layout.type.dtype.dtype))
            else:
                arrays.append(array_for_number(operand, layout.type.dtype))
        for array, order in zip(self.launcher.plan.run(arrays, threads), self.orders):
            result = adopt(array)
            if order is not None:
                result._layout = laid_out(array.shape, array.dtype, order)
            results.append(result)
        return results


cdef list layouts_of(list operands):
    cdef list layouts = [(<Tensor>x)._layout if isinstance(x, Tensor) else x for x in operands]
    cdef list dtypes = [(<Layout>x).type.dtype for x in layouts if isinstance(x, Layout)]
    return [x if isinstance(x, Layout) else contiguous(tensor_type((), dtype_for_number(x, dtypes))) for x in layouts]


cdef inline bint is_for(Launch launch, list operands) except -1:
    """A test that needs no key to be built and hashed."""
    cdef Py_ssize_t number
    if launch is None or len(launch.key) != len(operands):
        return False
    for number in range(len(operands)):
        operand = operands[number]
        if launch.key[number] is not ((<Tensor>operand)._layout if isinstance(operand, Tensor) else type(operand)):
            return False
    return True


cdef device_for(list operands):
    """The one device of the tensors among them. Those that are placeless are moved there."""
    cdef Tensor first = None
    for operand in operands:
        if isinstance(operand, Tensor) and not (<Tensor>operand)._storage.is_placeless:
            if first is None:
                first = operand
            elif device_of(<Tensor>operand) is not device_of(first):
                a, b = [device_of(x) or "cpu" for x in (first, operand)]
                raise DeviceError(
                    f"its tensors are on two devices, a {first.type} on {a} and a {operand.type} on {b}; "
                    f"move one with .to('{b}') or .to('{a}')"
                )
    device = current_device() if first is None else device_of(first)
    for operand in operands:
        if isinstance(operand, Tensor) and device_of(<Tensor>operand) is not device:
            (<Tensor>operand)._storage.memory = moved(operand, device)._storage.memory
    return device


cdef class Runner:
    """Keeps a launch for each device and set of layouts that it meets. `compile(layouts, device=None)` makes one."""

    def __init__(self, compile):
        self.compile, self.launches = compile, {}

    cdef Launch launch_for(self, list operands):
        """An operand with gaps between its elements is replaced, in the list, by a copy without."""
        device = device_for(operands) if any_gpu_is_used() else None
        if device is None:
            return self.find_launch(operands)
        if self.on_devices is None or self.flag_changes != flags.changes:
            self.on_devices, self.flag_changes = {}, flags.changes
        if device not in self.on_devices:
            self.on_devices[device] = Runner(partial(self.compile, device=device))
        return (<Runner>self.on_devices[device]).find_launch(operands)

    cdef Launch find_launch(self, list operands):
        if is_for(self.last, operands):
            return self.last
        if is_for(self.last_but_one, operands):
            return self.last_but_one
        cdef Py_ssize_t number, count = len(operands)
        cdef tuple key = PyTuple_New(count)
        cdef Tensor tensor
        for number in range(count):
            part = operands[number]
            if isinstance(part, Tensor):
                tensor = <Tensor>part
                if tensor._layout.order is None:
                    operands[number] = tensor = packed(tensor)
                    tensor._edge, tensor._is_stopped = (<Tensor>part)._edge, (<Tensor>part)._is_stopped
                part = tensor._layout
            else:
                part = (<Layout>part).type if isinstance(part, Layout) else type(part)
            Py_INCREF(part)
            PyTuple_SET_ITEM(key, number, part)
        cdef Launch launch = self.launches.get(key)
        if launch is None:
            launch = self.compile(layouts_of(operands))
            for number, part in enumerate(operands if launch.launcher is not None else ()):
                if isinstance(part, Layout) and number + len(launch.size_arrays) in launch.launcher.inputs_read:
                    raise AssertionError(f"the plan reads operand {number}, which was not kept")
            launch.key = key
            remember(self.launches, key, launch)
        self.last, self.last_but_one = launch, self.last
        return launch

    cpdef list run(self, list operands):
        operands = operands[:]
        for operand in operands:
            if isinstance(operand, Tensor):
                freshen(<Tensor>operand)
        return self.launch_for(operands).run(operands, tracer.threads())
