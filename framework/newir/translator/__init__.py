"""Translates Paddle's programs to pd_op. `transcribes` registers a transcriber of your own."""

from newir.translator.legacy_op import LegacyOp
from newir.translator.registry import OpTranscriber, transcribes
from newir.translator.report import Gap, Report

__all__ = ["Gap", "LegacyOp", "OpTranscriber", "Report", "transcribes"]
