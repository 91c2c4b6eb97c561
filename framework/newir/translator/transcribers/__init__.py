"""Transcribers for what the table cannot say, by family. Importing a family registers them."""

from newir.translator.transcribers import arithmetic, layers, paddle3, sequences, shapes

__all__ = ["arithmetic", "layers", "paddle3", "sequences", "shapes"]
