"""Fills the core's registries, since the core cannot import the framework."""

from newir._eager import compile_op
from newir._notebook import install_displays
from newir.autograd import regions  # noqa: F401  (it registers its rules)
from newir.autograd.derive import differentiate
from newir.ops.views import write_through
from newir.static import region_steps
from newir.static.existing_ops import follow_existing_ops
from newir.translator import transcribers  # noqa: F401  they use newir.tensor, which uses part of the translator
from newir_core.dispatch.tracer import EAGER_TRACER
from newir_core.ir import HOOKS

EAGER_TRACER.compile = compile_op
EAGER_TRACER.differentiate = differentiate
EAGER_TRACER.write_through = write_through
install_displays()
HOOKS.update(follow_existing_ops=follow_existing_ops)
region_steps.define_references()
