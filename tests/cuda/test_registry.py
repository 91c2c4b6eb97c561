"""Every op on the GPU: eagerly and with its gradient against the CPU, and in a program against the reference."""

import pytest

import newir
from newir_core.dispatch.op import OPS
from op_samples import all_samples, as_function, listed
from support import assert_close, prepare, random

pytestmark = pytest.mark.usefixtures("exact_allocations", "many_kernels")

SAMPLES = all_samples()
CASES = [(name, number) for name, samples in SAMPLES.items() for number in range(len(samples))]


def results_and_gradients(name, number, device):
    arguments, _, constant = SAMPLES[name][number]
    function, arrays, positions = as_function(OPS[name], arguments)
    newir.set_device(device)
    varies = [x.dtype.kind in "fc" and position not in constant for x, position in zip(arrays, positions, strict=True)]
    inputs = [newir.to_tensor(x, stop_gradient=not varied) for x, varied in zip(arrays, varies, strict=True)]
    results = function(*inputs)
    outputs = [y for y in results if not y.stop_gradient]
    seeds = [newir.to_tensor(random(*y.shape, seed=9 + n), y.dtype) for n, y in enumerate(outputs)]
    varied = [x for x in inputs if not x.stop_gradient]
    gradients = newir.grad(outputs, varied, seeds, allow_unused=True) if outputs else []
    gradients = [gradient for gradient in gradients if gradient is not None]
    if all(y.dtype == newir.float32 for y in outputs):  # a float64 scalar's gradient is then a sum in float32, widened
        gradients = [x.astype("float32") if x.dtype == newir.float64 else x for x in gradients]
    return results, gradients


@pytest.mark.parametrize(("name", "number"), [case for case in CASES if OPS[case[0]].has_eager])
def test_an_eager_op_and_its_gradient_match_the_cpu(name, number):
    (results, gradients), (cpu_results, cpu_gradients) = (
        results_and_gradients(name, number, x) for x in ("gpu", "cpu")
    )
    for got, want in zip(results + gradients, cpu_results + cpu_gradients, strict=True):
        assert got.place.is_gpu_place()
        assert_close(got.numpy(), want.numpy())
    if (answers := SAMPLES[name][number].want) is not None:
        for got, want in zip(results, listed(answers), strict=True):
            assert_close(got.numpy(), want)


@pytest.mark.parametrize(("name", "number"), [case for case in CASES if not (case[1] and OPS[case[0]].has_eager)])
def test_a_program_matches_the_reference(name, number):
    function, arrays, _ = as_function(OPS[name], SAMPLES[name][number].arguments)
    program, feed = newir.static.Program(), {f"x{n}": x for n, x in enumerate(arrays)}
    with newir.static.program_guard(program):
        fetches = function(*(newir.static.data(key, x.shape, x.dtype) for key, x in feed.items()))
    results = newir.static.Executor(newir.CUDAPlace(0)).run(program, feed, fetches)
    call, _ = prepare(function, arrays)
    for got, want in zip(results, call.run_reference(feed), strict=True):
        assert_close(got, want)
