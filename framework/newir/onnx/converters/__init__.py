"""What ops and primitives become in ONNX. Importing these registers them."""

from newir.onnx.converters import detection, elementwise, images, layers, movement, recurrent, reductions, selection
