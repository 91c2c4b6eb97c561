cdef bint any_gpu_is_used() noexcept
cpdef current_device()
