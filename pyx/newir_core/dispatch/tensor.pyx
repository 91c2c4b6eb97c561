"""The eager tensor."""

cimport cython
cimport numpy as cnp

from newir_core.ir.operand cimport Operand
from newir_core.ir.types cimport as_dtype, tensor_type

import numpy as np

from newir_core.utils.errors import ShapeError

cnp.import_array()


@cython.final
cdef class Tensor(Operand):
    """An array whose elements are known now. `newir.to_tensor` makes one."""

    def __cinit__(self, cnp.ndarray storage not None):
        self.storage, self.element_type = storage, as_dtype(storage.descr)

    @property
    def type(self):
        return tensor_type((<object>self.storage).shape, self.element_type)

    def numpy(self):
        """A copy of the elements."""
        return self.storage.copy()

    def tolist(self):
        return self.storage.tolist()

    def item(self):
        """The only element, as a Python number."""
        if self.storage.size != 1:
            raise ShapeError(f"only a tensor of one element is a number, but this is a {self.type}")
        return self.storage.item()

    def __array__(self, dtype=None, copy=None):
        return np.array(self.storage, dtype, copy=copy)

    def __len__(self):
        return len(self.storage)

    def __bool__(self):
        return bool(self.item())

    def __int__(self):
        return int(self.item())

    def __float__(self):
        return float(self.item())

    def __format__(self, spec):
        return format(self.item(), spec) if spec else repr(self)

    def __reduce__(self):
        return Tensor, (self.storage,)

    def __repr__(self):
        elements = np.array2string(self.storage, separator=", ", prefix=" " * 7)
        return f"Tensor(shape={self.shape}, dtype={self.element_type.name},\n       {elements})"
