"""Chooses and writes the loops of each fusion group, for a GPU."""

from typing import NamedTuple

from newir_cinn.loops.group import Group
from newir_cinn.loops.ir import Kernel
from newir_cinn.prim import Kind, compiled_kind
from newir_cinn.targets.cuda.schedules.contraction import schedule_contraction
from newir_cinn.targets.cuda.schedules.elementwise import schedule_elementwise
from newir_cinn.targets.cuda.schedules.reduction import schedule_reduction
from newir_cinn.targets.cuda.schedules.scatter import schedule_scatter
from newir_cinn.targets.cuda.schedules.threads import DeviceLoops
from newir_cinn.targets.cuda.schedules.window import schedule_window
from newir_core.ir import Dim

_SCHEDULES = {
    Kind.CONTRACTION: schedule_contraction,
    Kind.WINDOW: schedule_window,
    Kind.REDUCTION: schedule_reduction,
    Kind.SCATTER: schedule_scatter,
}


class Scheduled(NamedTuple):
    """`name` says which schedule it is."""

    name: str
    kernel: Kernel
    blocks: Dim


def schedule(group: Group) -> Scheduled:
    loops = DeviceLoops()
    if all(0 in value.dims for value in group.outputs):
        name, _ = "nothing", loops.launch(0)
    elif group.anchor is None:
        name = schedule_elementwise(group, loops)
    else:
        name = _SCHEDULES[compiled_kind(group.anchor) or Kind.HOST](group, group.anchor, loops)
    buffers = [*group.inputs.values(), *group.outputs.values()]
    return Scheduled(name, Kernel(buffers, loops.grid, loops.body, 0, loops.threads), loops.blocks)
