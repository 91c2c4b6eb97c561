from newir_core.runtime.cuda.device import Device
from newir_core.runtime.memory import Memory

class Allocator:
    allocated: int
    reserved: int
    most_allocated: int
    most_reserved: int
    def __init__(self, device: Device) -> None: ...
    def allocate(self, size: int) -> Memory: ...
    def empty_cache(self) -> None: ...
