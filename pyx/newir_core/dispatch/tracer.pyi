from collections.abc import Callable
from typing import Any

from newir_core.ir.builder import Builder

class Tracer:
    compile: Callable[..., Any]

EAGER_TRACER: Tracer

def enable_static() -> None: ...
def disable_static() -> None: ...
def current_tracer() -> Tracer | None: ...
def active_builder() -> Builder: ...
