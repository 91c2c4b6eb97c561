"""Ops that have no transcriber because what they mean is in no file."""

_OF_SERVERS = """
distributed_push_sparse fetch_barrier fl_listen_and_serv heter_listen_and_serv listen_and_serv prefetch
pull_box_extended_sparse pull_box_sparse pull_gpups_sparse pull_sparse pull_sparse_v2 push_box_extended_sparse
push_box_sparse push_dense push_gpups_sparse push_sparse push_sparse_v2 recv send send_and_recv send_barrier
"""
_REASONS = {
    **dict.fromkeys(
        _OF_SERVERS.split(),
        "it needs a parameter server, whose tables, initializers and optimizers are not in this file",
    ),
    "gen_nccl_id": "it prepares exchanges that Paddle's ParallelExecutor adds later, and that no file holds",
}


def why_untranslated(type: str) -> str:
    """For a type of op that has no transcriber."""
    return _REASONS.get(type.removeprefix("pd_op."), "there is no transcriber for it")
