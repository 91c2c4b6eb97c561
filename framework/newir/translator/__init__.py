"""Translates Paddle's programs to pd_op. `transcribes` registers a transcriber of your own."""

from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import OpTranscriber, transcribes

__all__ = ["LegacyOp", "OpTranscriber", "transcribes"]
