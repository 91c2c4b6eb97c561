"""Runs compiled plans without the runtime. Each buffer is an allocation of its own, so that an overrun shows."""

import functools
import operator
from math import prod

import numpy as np
import pycuda.driver as cuda

from newir.static.executable import to_primitives
from newir_cinn.compiler import compile_program
from newir_cinn.planner import call_host
from newir_cinn.prim.interpreter import interpret
from newir_cinn.targets.cuda.target import CudaTarget
from newir_core.runtime.spec import DeviceKernel, HostStep, KernelStep, SizeOp
from primitives import build, reference
from support import assert_close, prepare

_SIZE_OPS = {
    SizeOp.ADD: operator.add,
    SizeOp.MULTIPLY: operator.mul,
    SizeOp.FLOOR_DIVIDE: lambda a, b: a // b if b else 0,
    SizeOp.MINIMUM: min,
    SizeOp.MAXIMUM: max,
}


@functools.cache
def context():
    cuda.init()
    return cuda.Device(0).retain_primary_context()


def target(**settings):
    context()
    return CudaTarget(cuda.Device(0).compute_capability(), **settings)


@functools.cache
def _function(kernel):
    return cuda.module_from_buffer(kernel.cubin).get_function(kernel.name)


def evaluate_sizes(spec, shapes):
    given = {
        slot: size
        for buffer, shape in zip(spec.buffers, shapes, strict=False)
        for slot, size in zip(buffer.dims, shape, strict=True)
    }
    slots = []
    for slot, (operation, a, b) in enumerate(spec.sizes):
        if operation in _SIZE_OPS:
            slots.append(_SIZE_OPS[operation](slots[a], slots[b]))
        else:
            slots.append(given[slot] if operation == SizeOp.SYMBOL else a)
    return slots


def run(compiled, arrays, parameters):
    """The outputs, or None if the arrays fail a guard."""
    spec, slots = compiled.spec, evaluate_sizes(compiled.spec, [x.shape for x in arrays])
    holds = {"==": operator.eq, ">=": operator.ge}
    if not all(holds[check.relation](slots[check.left], slots[check.right]) for check in spec.checks):
        return None
    context().push()
    try:
        return _run_steps(compiled, slots, [*arrays, *interpret(compiled.setup, [], parameters)])
    finally:
        cuda.Context.pop()


def _run_steps(compiled, slots, given):
    spec = compiled.spec
    sizes = [prod(slots[slot] for slot in x.dims) * np.dtype(x.dtype).itemsize for x in spec.buffers]
    memory = [cuda.mem_alloc(max(size, 1)) for size in sizes]

    def upload(number, array):
        if sizes[number]:
            cuda.memcpy_htod(memory[number], np.asarray(array, spec.buffers[number].dtype).tobytes())

    def download(view):
        data = np.empty(sizes[view.buffer], np.uint8)
        if data.size:
            cuda.memcpy_dtoh(data, memory[view.buffer])
        return data.view(spec.buffers[view.buffer].dtype).reshape([slots[slot] for slot in view.dims])

    for block, size in zip(memory, sizes, strict=True):
        cuda.memset_d8(block, 0xFF, size)
    for number, array in enumerate(given):
        upload(number, array)
    for step in spec.steps:
        if isinstance(step, HostStep):
            for number, result in zip(
                step.results, call_host(step, [*map(download, step.operands)], slots), strict=False
            ):
                upload(number, result)
        elif slots[step.tasks]:
            kernel, numbers = compiled.kernels[step.kernel], [slots[slot] for slot in step.sizes]
            if isinstance(kernel, DeviceKernel):
                arguments = [*(memory[n] for n in step.buffers), *map(np.int64, numbers)]
                _function(kernel)(*arguments, grid=(slots[step.tasks], 1), block=(kernel.threads, 1, 1))
            else:
                kernel(0, [int(memory[n]) for n in step.buffers], numbers)
    return [download(view) for view in spec.outputs]


def schedules(compiled):
    """What runs each step."""
    return [x.label.rpartition(" by ")[2] if isinstance(x, KernelStep) else "host" for x in compiled.spec.steps]


def compile_ops(function, *arrays, unknown=(), **settings):
    call, _ = prepare(function, arrays, unknown)
    return compile_program(to_primitives(call.trace, call.types), target(**settings))


def _compare(compiled, arrays, parameters, wanted, tolerance):
    """The stand-in runs the threads in another order each time."""
    results, again = (run(compiled, arrays, parameters) for _ in range(2))
    for got, repeated, want in zip(results, again, wanted, strict=True):
        assert_close(got, want, tolerance)
        assert got.tobytes() == repeated.tobytes()


def check(function, *arrays, unknown=(), tolerance=2e-5, **settings):
    """Compares a function of ops with the reference kernels, and returns its schedules."""
    call, feed = prepare(function, arrays, unknown)
    compiled = compile_program(to_primitives(call.trace, call.types), target(**settings))
    _compare(compiled, arrays, call._program.parameters, call.run_reference(feed), tolerance)
    return schedules(compiled)


def check_primitives(function, *arrays, unknown=(), tolerance=2e-5, **settings):
    compiled = compile_program(build(function, arrays, unknown), target(**settings))
    _compare(compiled, arrays, {}, reference(function, *arrays), tolerance)
    return schedules(compiled)
