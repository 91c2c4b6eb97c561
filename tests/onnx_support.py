"""Runs exported models on ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime

import newir
from support import assert_close


class Exported:
    def __init__(self, folder, subject, input_spec=None, **options):
        newir.onnx.export(subject, folder / "model", input_spec, **options)
        self.model = onnx.load(folder / "model.onnx")
        onnx.checker.check_model(self.model, full_check=True)
        self.op_types = {node.op_type for node in self.model.graph.node}

    def __call__(self, *arrays):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        session = onnxruntime.InferenceSession(self.model.SerializeToString(), options)
        return session.run(None, {x.name: np.asarray(a) for x, a in zip(self.model.graph.input, arrays, strict=True)})

    def check(self, function, *arrays, tolerance=2e-5):
        wanted = function(*map(newir.to_tensor, arrays))
        for got, want in zip(self(*arrays), leaves(wanted), strict=True):
            assert_close(got, want, tolerance)


def leaves(results):
    return [leaf for x in results for leaf in leaves(x)] if isinstance(results, list | tuple) else [results]
