"""The labels in a DLPack capsule. NumPy makes and opens capsules, but knows neither GPUs nor bfloat16 and float8."""

from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t

from collections import namedtuple

from newir_core.utils.errors import ArgumentError

Labels = namedtuple("Labels", "device_type device_index type_code bits")


cdef struct DLTensor:  # as far as it is needed
    void* data
    int32_t device_type, device_index, ndim
    uint8_t type_code, bits
    uint16_t lanes


cdef struct Versioned:
    uint32_t major, minor
    void* context
    void* deleter
    uint64_t flags
    DLTensor tensor


cdef DLTensor* tensor_in(capsule) except NULL:
    cdef Versioned* versioned
    if PyCapsule_IsValid(capsule, "dltensor"):
        return <DLTensor*>PyCapsule_GetPointer(capsule, "dltensor")
    if not is_versioned(capsule):
        raise ArgumentError(f"it needs an array with __dlpack__, or a DLPack capsule not yet used, not {capsule!r}")
    versioned = <Versioned*>PyCapsule_GetPointer(capsule, "dltensor_versioned")
    if versioned.major != 1:
        raise BufferError(f"the capsule is of DLPack {versioned.major}, and newir reads version 1")
    return &versioned.tensor


def is_versioned(capsule):
    return bool(PyCapsule_IsValid(capsule, "dltensor_versioned"))


def labels_of(capsule):
    cdef DLTensor* tensor = tensor_in(capsule)
    return Labels(tensor.device_type, tensor.device_index, tensor.type_code, tensor.bits)


def relabel(capsule, labels):
    cdef DLTensor* tensor = tensor_in(capsule)
    tensor.device_type, tensor.device_index, tensor.type_code, tensor.bits = labels
