from newir_core.runtime.cuda.device import Device

class Memory:
    device: Device | None
    address: int

def on_device(device: Device, address: int, lender: object) -> Memory: ...
