from newir_core.dispatch.layout cimport Layout
from newir_core.runtime.launcher cimport Launcher


cdef class Launch:
    cdef Launcher launcher
    cdef list size_arrays, input_layouts, orders, layouts
    cdef dict kept
    cdef tuple key

    cdef list run(self, list operands, int threads)
    cdef list run_on_arrays(self, list operands, int threads)


cdef class Runner:
    cdef object compile
    cdef dict launches, on_devices
    cdef object flag_changes
    cdef Launch last, last_but_one

    cdef Launch launch_for(self, list operands)
    cdef Launch find_launch(self, list operands)
    cpdef list run(self, list operands)


cdef int remember(dict cache, key, entry) except -1
cdef Layout laid_out(tuple shape, dtype, order)
cdef list layouts_of(list operands)
