"""Changing the dtype and the device of a layer's tensors."""

from collections.abc import Sequence
from typing import Self

from newir.autograd import no_grad
from newir.device.places import device_for
from newir.nn.layer.members import Members
from newir_core.dispatch.state import eagerly
from newir_core.dispatch.tensor import Parameter, Tensor
from newir_core.ir import DType, as_dtype

Excluded = type | Sequence[type] | None


class Casting(Members):
    """The part of `Layer` that casts and moves it."""

    def _cast(self, dtype: object, kinds: str, excluded: Excluded = None) -> Self:
        """Tensors are changed in place, so that optimizers and tied weights still hold the right ones."""
        target = as_dtype(dtype)
        spared = (excluded,) if isinstance(excluded, type) else tuple(excluded or ())
        with eagerly(), no_grad():
            for layer in self.sublayers(include_self=True):
                if isinstance(layer, spared):
                    continue
                layer._dtype = target
                for tensor in (*layer._parameters.values(), *layer._buffers.values()):
                    if tensor is not None and tensor.dtype.kind in kinds and tensor.dtype is not target:
                        cast_in_place(tensor, target)
        return self

    def astype(self, dtype: object = None) -> Self:
        """Cast all parameters and buffers, in place."""
        return self._cast(dtype, "biufc")

    def to(
        self,
        device: object = None,
        dtype: object = None,
        blocking: bool | None = None,
        non_blocking: bool | None = None,
    ) -> Self:
        """Move the layer to a device, and cast its floating-point tensors in place. Copies never need a wait."""
        if device is not None:
            target = device_for(device)
            for tensor in (*self.parameters(), *self.buffers()):
                tensor._move(target)
                if tensor._leaf is not None and tensor._leaf.grad is not None:
                    tensor._leaf.grad._move(target)
        return self if dtype is None else self._cast(dtype, "fc")

    def cpu(self) -> Self:
        """`to("cpu")`."""
        return self.to("cpu")

    def cuda(self, device: int | None = None) -> Self:
        """`to("gpu")`."""
        return self.to("gpu" if device is None else f"gpu:{device}")

    def half(self) -> Self:
        """Cast the floating-point tensors to float16."""
        return self._cast("float16", "f")

    def double(self) -> Self:
        """Cast the floating-point tensors to float64."""
        return self._cast("float64", "f")

    def float(self, excluded_layers: Excluded = None) -> Self:
        """Cast the floating-point tensors to float32, but for those in layers of the excluded classes."""
        return self._cast("float32", "f", excluded_layers)

    def float16(self, excluded_layers: Excluded = None) -> Self:
        """Cast the floating-point tensors to float16, but for those in layers of the excluded classes."""
        return self._cast("float16", "f", excluded_layers)

    def bfloat16(self, excluded_layers: Excluded = None) -> Self:
        """Cast the floating-point tensors to bfloat16, but for those in layers of the excluded classes."""
        return self._cast("bfloat16", "f", excluded_layers)

    def type(self, dst_type: object) -> Self:
        """`astype`, as PyTorch spells it."""
        return self.astype(dst_type)


def cast_in_place(tensor: Tensor | Parameter, dtype: DType) -> None:
    grad = tensor.grad
    tensor.cast_(dtype)
    if grad is not None:
        tensor.grad = grad.astype(dtype)
