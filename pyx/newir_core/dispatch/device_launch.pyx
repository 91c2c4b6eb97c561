"""Runs compiled plans on tensors on a GPU."""

cimport cython

from newir_core.dispatch.launch cimport Launch, laid_out
from newir_core.dispatch.layout cimport Layout
from newir_core.dispatch.storage cimport storage_of, write_number
from newir_core.dispatch.tensor cimport Tensor, adopt, tensor_of
from newir_core.runtime.memory cimport Memory

from newir_core.runtime.cuda.array import DeviceArray
from newir_core.runtime.cuda.plan import INPUT_ALIGNMENT

cdef size_t MISALIGNED = INPUT_ALIGNMENT - 1


@cython.final
cdef class DeviceLaunch(Launch):
    cdef object device_launcher, device

    def __init__(self, launcher, size_arrays, input_layouts, orders):
        self.device_launcher, self.device, self.kept = launcher, launcher.plan.device, {}
        self.size_arrays = [self.device.upload(array) for array in size_arrays]
        self.input_layouts, self.orders = list(input_layouts), list(orders)
        if launcher.is_direct:
            dtypes = [launcher.plan.spec.buffers[source].dtype for source in launcher.sources]
            self.layouts = [laid_out(shape, dtype, x) for shape, dtype, x in zip(launcher.shapes, dtypes, orders)]

    cdef tuple place_of(self, operand, Layout layout):
        """The memory that holds an operand, and its address."""
        cdef char[16] number
        cdef Memory memory
        cdef size_t address
        if isinstance(operand, Layout):
            return self.device.number(b"\0"), 0
        if not isinstance(operand, Tensor):
            write_number(number, operand, layout.type.dtype)
            memory = self.device.number(number[:layout.size])
            return memory, <size_t>memory.data
        memory = (<Tensor>operand)._storage.memory
        address = <size_t>memory.data + (<Tensor>operand).offset
        if address & MISALIGNED:
            memory = self.device.allocate(layout.size)
            self.device.copy(<size_t>memory.data, address, layout.size)
            address = <size_t>memory.data
        return memory, address

    cdef list run(self, list operands, int threads):
        cdef list places = [self.place_of(operand, layout) for operand, layout in zip(operands, self.input_layouts)]
        if self.layouts is None:
            return self.run_plan(places)
        cdef Py_ssize_t first = len(self.size_arrays), number, source
        cdef list addresses = self.device_launcher.addresses[:], results = []
        cdef dict made = {}
        cdef Memory memory
        cdef Layout layout
        for number in range(len(places)):
            addresses[first + number] = places[number][1]
        for layout, source in zip(self.layouts, self.device_launcher.sources):
            memory = made.get(source)
            if memory is None:
                memory = made[source] = self.device.allocate(layout.size)
                if source < first + len(places):  # the result is an operand
                    self.device.copy(<size_t>memory.data, addresses[source], layout.size)
                else:
                    addresses[source] = <size_t>memory.data
            results.append(tensor_of(storage_of(memory, layout.size), layout, 0))
        self.device_launcher.run(addresses)
        return results

    cdef list run_plan(self, list places):
        cdef Layout layout
        cdef Tensor result
        cdef list arrays = self.size_arrays[:], results = []
        for (memory, address), layout in zip(places, self.input_layouts):
            shape = tuple([layout.type.dims[axis] for axis in layout.order])
            arrays.append(DeviceArray(memory, address, shape, layout.type.dtype.dtype))
        for array, order in zip(self.device_launcher.plan.run(arrays), self.orders):
            result = adopt(array)
            result._layout = laid_out(array.shape, array.dtype, order)
            results.append(result)
        return results
