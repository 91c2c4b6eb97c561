from typing import NamedTuple

class Labels(NamedTuple):
    device_type: int
    device_index: int
    type_code: int
    bits: int

def is_versioned(capsule: object) -> bool: ...
def labels_of(capsule: object) -> Labels: ...
def relabel(capsule: object, labels: Labels) -> None: ...
