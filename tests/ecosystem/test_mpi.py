from mpi_jobs import mpiexec


def test_mpiexec_starts_two_ranks():
    job = mpiexec(2, "-c", "from mpi4py import MPI; assert MPI.COMM_WORLD.allreduce(1) == 2")
    assert job.returncode == 0, job.stderr
