"""The high-level interface: a training loop, and overviews of a network."""

from newir.hapi.model import Model
from newir.hapi.overview import flops, summary

__all__ = ["Model", "flops", "summary"]
