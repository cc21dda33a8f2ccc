"""Starting Open MPI's ranks on this machine."""

import os
from collections.abc import Mapping

DEBIAN_MPIRUN = ("mpirun.openmpi", "--mca", "oob_tcp_if_include", "lo")


def mpirun(
    ranks: int, parameters: Mapping[str, str | int], launcher: tuple[str, ...] = DEBIAN_MPIRUN
) -> list[str | int]:
    """The command, up to the program. Ranks are bound to cores where there are enough."""
    command: list[str | int] = [*launcher, "-n", ranks]
    command += ["--allow-run-as-root", "--use-hwthread-cpus"]
    if ranks > len(os.sched_getaffinity(0)):
        command += ["--oversubscribe", "--bind-to", "none", "--mca", "mpi_yield_when_idle", 1]
    else:
        command += ["--map-by", "core:oversubscribe", "--bind-to", "hwthread"]
    for name, value in {"pml": "ob1", "btl_tcp_if_include": "lo", **parameters}.items():
        command += ["--mca", name, value]
    return command
