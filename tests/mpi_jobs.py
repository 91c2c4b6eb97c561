"""Starts jobs of several ranks on this machine."""

import os
import subprocess
import sys

# Open MPI refuses root and more ranks than cores, and needs to be told that it may do without ssh.
ONE_MACHINE = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_plm_rsh_agent": "",
    "OMPI_MCA_btl": "^tcp",
}


def mpiexec(ranks, *arguments, timeout=240, **environment):
    command = ["mpiexec", "-n", str(ranks), sys.executable, *map(str, arguments)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | ONE_MACHINE | environment, text=True, **pipes) as job:
        try:
            stdout, stderr = job.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            job.terminate()  # unlike a kill, this lets mpiexec end its ranks
            raise
    return subprocess.CompletedProcess(command, job.returncode, stdout, stderr)
