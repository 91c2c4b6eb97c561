"""Shares tensors with other libraries. These are `newir.from_dlpack` and `newir.to_dlpack`."""

from newir.tensor import from_dlpack, to_dlpack

__all__ = ["from_dlpack", "to_dlpack"]
