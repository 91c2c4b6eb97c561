"""Where a tensor's elements lie. Layouts are interned, so an op finds its kernel by their identity."""

cimport cython

from newir_core.ir.interning cimport InternTable
from newir_core.ir.types cimport TensorType, tensor_type

from math import prod

cdef InternTable table = InternTable()
cdef tuple CHANNELS_LAST = (0, 2, 3, 1)


@cython.final
@cython.auto_pickle(False)
cdef class Layout:
    """A type, and its strides in elements. If they leave no gaps, `order` lists the axes from outermost to innermost.

    `size` is in bytes.
    """

    def __repr__(self):
        return f"Layout({self.type}, strides={self.strides})"


cdef Layout intern(TensorType type, tuple strides, tuple order):
    cdef Layout layout = table.find((type, strides))
    if layout is not None:
        return layout
    layout = Layout.__new__(Layout)
    layout.type, layout.strides, layout.order = type, strides, order
    layout.is_contiguous = order == tuple(range(len(strides)))
    layout.is_differentiable = type.dtype.kind in "fc"
    layout.size = 0 if type.symbols else prod(type.dims) * type.dtype.itemsize
    return table.add((type, strides), layout)


cdef tuple strides_for(tuple dims, tuple order):
    cdef list strides = [0] * len(dims)
    stride = 1
    for axis in reversed(order):
        if dims[axis] != 1:
            strides[axis], stride = stride, stride * dims[axis]
    return tuple(strides)


cpdef Layout contiguous(TensorType type):
    order = tuple(range(len(type.dims)))
    return intern(type, strides_for(type.dims, order), order)


cpdef Layout dense(TensorType type, tuple order):
    return strided(type, strides_for(type.dims, order))


cdef Layout strided(TensorType type, tuple strides):
    if 0 in type.dims:
        return contiguous(type)
    strides = tuple([0 if dim == 1 else stride for dim, stride in zip(type.dims, strides)])
    orders = [tuple(range(len(strides))), *[CHANNELS_LAST][:len(strides) == 4]]
    if all([isinstance(stride, int) for stride in strides]):
        orders.append(tuple(sorted(range(len(strides)), key=strides.__getitem__, reverse=True)))
    for order in orders:
        if strides_for(type.dims, order) == strides:
            return intern(type, strides, order)
    return intern(type, strides, None)


cdef tuple reshaped_strides(tuple dims, tuple strides, tuple new_dims):
    """None if no strides put the same elements in the new shape."""
    if 0 in dims:
        return (0,) * len(new_dims)
    cdef list runs = []  # [length, stride] of each stretch that is evenly spaced, innermost first
    for dim, stride in zip(dims[::-1], strides[::-1]):
        if dim != 1 and runs and runs[-1][0] * runs[-1][1] == stride:
            runs[-1][0] *= dim
        elif dim != 1:
            runs.append([dim, stride])
    cdef list new_strides = []
    taken = 1
    for dim in new_dims[::-1]:
        if len(runs) > 1 and taken == runs[0][0]:
            runs, taken = runs[1:], 1
        new_strides.append(taken * runs[0][1] if runs else 0)
        taken *= dim
    return None if len(runs) > 1 else tuple(new_strides[::-1])


cdef tuple view_of(Layout layout, recipe):
    """The layout and the offset in elements after these (primitive, attributes) pairs, or None if they need a copy."""
    dims, strides, offset = layout.type.dims, layout.strides, 0
    for name, attrs in recipe:
        if name == "prim.transpose":
            dims, strides = [tuple([sizes[axis] for axis in attrs["perm"]]) for sizes in (dims, strides)]
        elif name == "prim.slice":
            offset += sum([start * stride for start, stride in zip(attrs["starts"], strides)])
            dims, strides = attrs["sizes"], tuple([step * stride for step, stride in zip(attrs["steps"], strides)])
        else:
            dims, strides = attrs["shape"], reshaped_strides(dims, strides, attrs["shape"])
            if strides is None:
                return None
    return strided(tensor_type(dims, layout.type.dtype), strides), 0 if 0 in dims else offset
