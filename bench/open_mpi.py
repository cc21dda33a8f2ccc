"""Starting Open MPI's ranks on this machine."""

import os
from collections.abc import Mapping


def mpirun(ranks: int, parameters: Mapping[str, str | int]) -> list[str | int]:
    """The command, up to the program. Ranks are bound to cores where there are enough."""
    command: list[str | int] = ["mpirun.openmpi", "-n", ranks]
    command += ["--allow-run-as-root", "--use-hwthread-cpus"]
    if ranks > len(os.sched_getaffinity(0)):
        command += ["--oversubscribe", "--bind-to", "none", "--mca", "mpi_yield_when_idle", 1]
    else:
        command += ["--map-by", "core:oversubscribe", "--bind-to", "hwthread"]
    loopback = {"btl_tcp_if_include": "lo", "oob_tcp_if_include": "lo"}
    for name, value in {"pml": "ob1", **loopback, **parameters}.items():
        command += ["--mca", name, value]
    return command
