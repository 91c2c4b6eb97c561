"""Training on several processes and machines, over MPI. Start a job with `mpiexec -n 2 python train.py`."""

from newir.distributed.collectives import (
    ReduceOp,
    all_gather,
    all_reduce,
    alltoall,
    alltoall_single,
    barrier,
    broadcast,
    gather,
    recv,
    reduce,
    reduce_scatter,
    scatter,
    send,
)
from newir.distributed.job import (
    DistributedError,
    Group,
    ParallelEnv,
    get_rank,
    get_world_size,
    init_parallel_env,
    is_initialized,
    new_group,
)
from newir.distributed.objects import all_gather_object, broadcast_object_list, load, save
from newir.distributed.parallel import DataParallel
from newir.distributed.rings import set_rings

__all__ = [
    "DataParallel",
    "DistributedError",
    "Group",
    "ParallelEnv",
    "ReduceOp",
    "all_gather",
    "all_gather_object",
    "all_reduce",
    "alltoall",
    "alltoall_single",
    "barrier",
    "broadcast",
    "broadcast_object_list",
    "gather",
    "get_rank",
    "get_world_size",
    "init_parallel_env",
    "is_initialized",
    "load",
    "new_group",
    "recv",
    "reduce",
    "reduce_scatter",
    "save",
    "scatter",
    "send",
    "set_rings",
]
