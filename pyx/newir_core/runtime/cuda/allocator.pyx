"""A GPU's memory. All work on a device is in one stream, so a block can be handed out again as soon as it is freed."""

cimport cython

from newir_core.runtime.memory cimport on_device

import gc
from heapq import heappop, heappush

from newir_core.runtime.cuda.driver import immortal, mortal, pycuda
from newir_core.utils.errors import OutOfMemoryError
from newir_core.utils.flags import Flag

cdef extern from *:
    int __builtin_clzll(unsigned long long)

cdef size_t SMALLEST_STEP = 512, LARGEST_STEP = 16 << 20

# One exact allocation for each buffer, so that a memory checker sees every overrun.
USE_SYSTEM_ALLOCATOR = Flag("FLAGS_use_system_allocator", False)


cdef size_t capacity_for(size_t size):
    """Eight sizes to each doubling, so that near sizes share blocks and little is wasted."""
    cdef size_t step = min(max((<size_t>1 << (63 - __builtin_clzll(size))) // 8, SMALLEST_STEP), LARGEST_STEP)
    return (size + step - 1) // step * step


def in_mebibytes(size):
    return f"{size / 2**20:,.1f} MiB"


@cython.final
@cython.no_gc
cdef class Block:
    """Going away makes no call to the driver, so it may happen in any thread, at exit or during a capture."""

    cdef Allocator allocator
    cdef object address
    cdef list home
    cdef size_t capacity

    def __dealloc__(self):
        self.allocator.allocated -= self.capacity
        self.allocator.returned.append((self.home, self.address))


@cython.final
@cython.no_gc_clear
cdef class Allocator:
    """`allocated` bytes are in use, of the `reserved` ones that the driver has given."""

    cdef object device
    cdef dict idle, allocations
    cdef list returned, exact
    cdef public size_t allocated, reserved, most_allocated, most_reserved

    def __init__(self, device):
        self.device, self.idle, self.allocations, self.returned, self.exact = device, {}, {}, [], []

    def allocate(self, size_t size):
        """The lowest free address comes first. A steady loop then meets the same addresses, which its graphs need."""
        cdef size_t capacity = size or 1
        cdef list home = self.exact
        self.collect()
        if USE_SYSTEM_ALLOCATOR.value:
            self.release(home)
        else:
            capacity = capacity_for(capacity)
            home = self.idle.setdefault(capacity, [])
        address = heappop(home) if home and home is not self.exact else self.reserve(capacity)
        cdef Block block = Block.__new__(Block)
        block.allocator, block.address, block.home, block.capacity = self, address, home, capacity
        self.allocated += capacity
        self.most_allocated = max(self.most_allocated, self.allocated)
        return on_device(self.device, address, block)

    cdef collect(self):
        while self.returned:
            home, address = self.returned.pop()
            heappush(home, address)

    cdef reserve(self, size_t capacity):
        cuda = pycuda()
        with self.device.pushed():
            try:
                allocation = cuda.mem_alloc(capacity)
            except cuda.MemoryError:
                gc.collect()
                self.empty_cache()
                try:
                    allocation = cuda.mem_alloc(capacity)
                except cuda.MemoryError:
                    free, total = cuda.mem_get_info()
                    raise OutOfMemoryError(
                        f"GPU {self.device.index} has no room for {in_mebibytes(capacity)}: tensors hold "
                        f"{in_mebibytes(self.allocated)}, and {in_mebibytes(free)} of {in_mebibytes(total)} are free"
                    ) from None
        self.allocations[int(allocation)] = immortal(allocation), capacity
        self.reserved += capacity
        self.most_reserved = max(self.most_reserved, self.reserved)
        return int(allocation)

    cdef release(self, list home):
        if not home:
            return
        addresses, home[:] = home[:], []
        with self.device.pushed():
            self.device.stream.synchronize()
            for address in addresses:
                allocation, capacity = self.allocations.pop(address)
                allocation.free()
                mortal(allocation)
                self.reserved -= capacity

    def empty_cache(self):
        """Give the blocks that are not in use back to the driver."""
        self.collect()
        for home in [self.exact, *self.idle.values()]:
            self.release(home)
