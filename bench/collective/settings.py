"""The settings among which each MPI's best is looked for."""

from collections.abc import Mapping

from collective.rows import Job

Variables = Mapping[str, str | int]

# Both MPIs allocate scratch memory in each call. Without this they fault a large block in anew.
KEEP_MEMORY = {"GLIBC_TUNABLES": "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=4294967295"}


def forced(operation: str, number: int) -> Variables:
    """Open MPI knows its algorithms by number."""
    return {
        "coll_tuned_use_dynamic_rules": 1,
        f"coll_tuned_{operation}_algorithm": number,
        f"coll_tuned_{operation}_algorithm_segmentsize": 256 << 10,
    }


def of_open_mpi(job: Job) -> dict[str, Variables]:
    """As MCA parameters. Each version ignores those that only the other has."""
    ucx = {"pml": "ucx", "pml_ucx_tls": "any", "pml_ucx_devices": "any"}
    two_copies = {"btl_vader_single_copy_mechanism": "none", "smsc": "^cma"}
    settings: dict[str, Variables] = {"default": {}}
    if job.ranks == 2 and job.transport in ("shm", "tcp"):
        settings["UCX"] = ucx
    if job.transport == "shm":
        settings["two copies"] = two_copies
        if job.ranks > 2 or job.operation in ("broadcast", "barrier"):
            settings["coll/sm"] = {"coll_sm_priority": 100}
    if job.operation == "allreduce":
        settings["segmented ring"] = forced("allreduce", 5)
        settings["Rabenseifner"] = forced("allreduce", 6)
        if job.ranks == 2 and job.transport == "shm":
            settings["UCX, segmented ring"] = {**ucx, **forced("allreduce", 5)}
        else:
            settings["doubling"] = forced("allreduce", 3)
    if job.operation == "reduce_scatter":
        settings["halving"] = forced("reduce_scatter_block", 3)
        settings["butterfly"] = forced("reduce_scatter_block", 4)
    path = {"btl": "self,vader" if job.transport == "shm" else "self,tcp"}
    if job.transport == "fabric":
        path = {"pml": "cm", "mtl": "ofi", "btl": "self", "mtl_ofi_provider_exclude": "shm"}
    if job.delay_ms:
        # The process that delays the packets needs a core too.
        settings["yielding"] = {"mpi_yield_when_idle": 1}
    return {name: {**path, **parameters} for name, parameters in settings.items()}


def of_mpich(job: Job) -> dict[str, Variables]:
    """As environment variables."""
    generic = {"MPIR_CVAR_DEVICE_COLLECTIVES": "none"}
    settings: dict[str, Variables] = {
        "default": {},
        "generic": generic,
        "generic, two copies": {**generic, "UCX_TLS": "self,posix"},
    }
    if job.operation == "allreduce":
        for name in "recursive_doubling", "reduce_scatter_allgather":
            settings[name] = {**generic, "MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM": name}
    return settings


def of_intel_mpi(job: Job) -> dict[str, Variables]:
    """As environment variables. It knows its algorithms by number."""
    algorithms = {"allreduce": (1, 2, 8), "broadcast": (1,), "allgather": (1, 3), "alltoall": (2,)}
    name = "I_MPI_ADJUST_" + job.operation.replace("broadcast", "bcast").upper()
    settings: dict[str, Variables] = {"default": {}}
    settings |= {f"algorithm {each}": {name: each} for each in algorithms.get(job.operation, ())}
    return {label: {"I_MPI_FABRICS": "shm", **variables} for label, variables in settings.items()}
