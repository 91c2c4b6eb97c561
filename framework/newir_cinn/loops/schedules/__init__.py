"""Chooses and writes the loops of each fusion group."""

from newir_cinn.loops.builder import LoopBuilder
from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import Kernel
from newir_cinn.loops.machine import Machine
from newir_cinn.loops.schedules.attention import schedule_attention
from newir_cinn.loops.schedules.contraction import schedule_contraction
from newir_cinn.loops.schedules.elementwise import schedule_elementwise
from newir_cinn.loops.schedules.reduction import schedule_reduction
from newir_cinn.loops.schedules.scatter import schedule_scatter
from newir_cinn.loops.schedules.window import schedule_window
from newir_cinn.loops.schedules.winograd import schedule_products, schedule_tiles
from newir_cinn.prim import Kind, compiled_kind
from newir_cinn.prim.attention import attention
from newir_cinn.prim.winograd import winograd_conv, winograd_tiles
from newir_core.ir import Dim

_SCHEDULES = {
    Kind.CONTRACTION: schedule_contraction,
    Kind.WINDOW: schedule_window,
    Kind.REDUCTION: schedule_reduction,
    Kind.SCATTER: schedule_scatter,
}
_OWN_SCHEDULES = {
    attention.ir_name: schedule_attention,
    winograd_tiles.ir_name: schedule_tiles,
    winograd_conv.ir_name: schedule_products,
}


def schedule(group: Group, machine: Machine) -> Kernel:
    loops = LoopBuilder()
    if all(0 in value.dims for value in group.outputs):
        work: Dim = 0
    elif group.anchor is None:
        work = schedule_elementwise(group, loops, machine)
    else:
        write = _OWN_SCHEDULES.get(group.anchor.name) or _SCHEDULES[compiled_kind(group.anchor) or Kind.HOST]
        work = write(group, group.anchor, loops, machine)
    return Kernel([*group.inputs.values(), *group.outputs.values()], loops.grid, loops.body, work)
