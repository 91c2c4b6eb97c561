"""What all of Paddle's functions have in common: `name`, `out`, and other spellings of keywords."""

from newir_core.dispatch.op cimport Op
from newir_core.dispatch.placement cimport any_gpu_is_used

from newir_core.dispatch.tensor import beside
from newir_core.ir.operand import METHODS, Operand
from newir_core.utils.errors import DTypeError

cdef extern from "Python.h":
    object PyMethod_New(object function, object instance)


cdef bint holds(tuple args, dict kwargs, item) except -1:
    for argument in (*args, *kwargs.values()):
        if argument is item or (isinstance(argument, (list, tuple)) and id(item) in map(id, argument)):
            return True
    return False


cdef class Function:
    """`names` are the parameters of `function`, of which it takes `positional` by position, or any number if -1."""

    cdef object function
    cdef Op op
    cdef tuple names
    cdef Py_ssize_t positional
    cdef dict aliases, __dict__

    def __init__(self, function, names, positional, aliases):
        self.function, self.op = function, function if isinstance(function, Op) else None
        self.names, self.positional, self.aliases = names, positional, aliases

    def __call__(self, *args, **kwargs):
        try:
            if self.op is None and any_gpu_is_used():
                with beside(*args, *kwargs.values()):  # the tensors that it makes on the way must go there too
                    return self.call_with_extras(args, kwargs)
            if kwargs or 0 <= self.positional < len(args):
                return self.call_with_extras(args, kwargs)
            return self.function(*args) if self.op is None else self.op.call(args, None)
        except AttributeError as error:
            # The function has read a tensor's attribute off an argument that is no tensor.
            given = error.obj
            if hasattr(Operand, error.name or "") and not isinstance(given, Operand) and holds(args, kwargs, given):
                raise DTypeError(
                    f"{self.__name__}: it needs a tensor, not {type(given).__name__}; see newir.to_tensor"
                ) from error
            raise

    cdef call_with_extras(self, tuple args, dict kwargs):
        name = None
        if 0 <= self.positional == len(args) - 1 and (args[-1] is None or isinstance(args[-1], str)):
            args, name = args[:-1], args[-1]
        if "name" in kwargs:
            name = kwargs["name"] if "name" in self.names else kwargs.pop("name")
        out = None if "out" in self.names else kwargs.pop("out", None)
        for alias in [key for key in kwargs if key not in self.names]:
            if alias in self.aliases and self.aliases[alias] not in kwargs:
                kwargs[self.aliases[alias]] = kwargs.pop(alias)
        if kwargs.get("device") is None:
            result = self.function(*args, **kwargs)
        else:
            with METHODS["_on_device"](kwargs["device"]):
                result = self.function(*args, **kwargs)
        return result if name is None and out is None else METHODS["_deliver"](result, name, out)

    def __get__(self, instance, _owner):
        return self if instance is None else PyMethod_New(self, instance)

    def __reduce__(self):
        return self.__qualname__

    def __repr__(self):
        return f"<function {self.__name__}>"
