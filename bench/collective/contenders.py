"""Running each contender's program on one machine."""

import json
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from contest import Measure, output_of
from open_mpi import mpirun

from collective import settings
from collective.rows import MIB, Job
from collective.settings import Variables

OPEN_MPI_5 = Path(__file__).parents[2] / ".cache/openmpi5/bin/mpirun"
INTEL_MPI = Path(__file__).parents[2] / ".cache/impi/bin/mpiexec"
# The MPIs that are not Debian's: each one's launcher and driver.
EXTRA_MPIS = {
    "Open MPI 5": (OPEN_MPI_5, "openmpi5_collectives"),
    "Intel MPI": (INTEL_MPI, "intelmpi_collectives"),
}
# In polling mode both ranks write before either reads, which hangs once the sockets are full.
GLOO_POLLING_MOST_BYTES = 4 * MIB

# Without ofi_rxm, libfabric 1.17 has no such provider, and Open MPI does not start on that of 2.6.
PROVIDER = "tcp;ofi_rxm"

RONDO_OPTIONS = {
    "rondo": [],
    "rondo, TCP": ["--transport", "tcp"],
    "rondo, libfabric 1": ["--nodes", "0,1"],
    "rondo, libfabric 2": ["--nodes", "0,1"],
    "rondo, shared": ["--shared-buffers"],
    "rondo, bfloat16": ["--type", "bfloat16"],
    "rondo, float16": ["--type", "float16"],
}

Word = str | int | Path


def times_in(output: str) -> dict[int, float]:
    """A driver's lines are bytes and microseconds. UCX adds warnings in brackets."""
    lines = (line.split() for line in output.splitlines() if line[:1].isdigit())
    return {int(size): float(time) for size, time in lines}


def times_from(*command: Word) -> dict[int, float]:
    return times_in(output_of(*command))


def with_variables(job: Job, variables: Variables) -> list[str]:
    ucx = {"UCX_TLS": "self,sm"} if job.transport == "shm" else {"UCX_TLS": "self,tcp"}
    everything = {**settings.KEEP_MEMORY, **ucx, "FI_PROVIDER": PROVIDER, **variables}
    return ["env", *(f"{name}={value}" for name, value in everything.items())]


@dataclass
class Programs:
    folder: Path
    batches: int = 3
    batch_ms: int = 10
    bind: bool = False
    has_own_network: bool = False

    def absent(self) -> dict[str, str]:
        """The contenders that cannot run here, and why."""
        reasons = {}
        for name, (launcher, driver) in EXTRA_MPIS.items():
            if not (launcher.exists() and (self.folder / driver).exists()):
                reasons[name] = f"it is not installed in .cache/{launcher.parents[1].name}"
            elif not self.has_own_network:
                reasons[name] = "only a network namespace keeps its launcher on loopback"
        if "Open MPI 5" in reasons:
            reasons["rondo, libfabric 2"] = "it takes the libfabric of Open MPI 5"
        if len(os.sched_getaffinity(0)) < 2:
            reasons["bare loop"] = reasons["bare loop, shared"] = "it needs two cores"
        return reasons

    def versions(self) -> list[str]:
        launchers: list[Word] = ["mpirun.openmpi"]
        if "Open MPI 5" not in self.absent():
            launchers.append(OPEN_MPI_5)
        numbers = [output_of(each, "--version").splitlines()[0].split()[-1] for each in launchers]
        mpich = output_of("mpichversion", "--version").split()[-1]
        names = [*(f"Open MPI {number}" for number in numbers), f"MPICH {mpich}"]
        if "Intel MPI" not in self.absent():
            banner = output_of(INTEL_MPI, "--version").split()
            names.append(f"Intel MPI {banner[banner.index('Version') + 1]}")
        return names

    def settings_of(self, name: str, job: Job) -> dict[str, Measure]:
        if name in RONDO_OPTIONS:
            return {"default": partial(self.rondo, job, name)}
        if name.startswith("bare loop"):
            mode = job.transport if name == "bare loop" else "shared"
            return {"default": partial(self.bare_loop, mode)}
        if name.startswith("Gloo"):
            algorithm = name.split()[1]
            modes = ["default", "pinned", *(["polling"] if algorithm == "chunked" else [])]
            return {mode: partial(self.gloo, job, algorithm, mode) for mode in modes}
        if name == "Intel MPI":
            choices = settings.of_intel_mpi(job).items()
            return {label: partial(self.intel_mpi, job, each) for label, each in choices}
        if name == "MPICH":
            choices = settings.of_mpich(job).items()
            return {label: partial(self.mpich, job, each) for label, each in choices}
        choices = settings.of_open_mpi(job).items()
        return {label: partial(self.open_mpi, name, job, each) for label, each in choices}

    def rondo_bench(self, job: Job, sizes: Sequence[int]) -> list[Word]:
        command: list[Word] = [self.folder / "rondo", "bench", job.operation, "--json"]
        command += ["--batches", self.batches, "--batch-ms", self.batch_ms]
        if job.operation != "barrier":
            command += ["--bytes", ",".join(map(str, sizes))]
        return command

    def rondo(self, job: Job, name: str, sizes: Sequence[int]) -> dict[int, float]:
        bind = ["--bind"] if self.bind and job.ranks <= len(os.sched_getaffinity(0)) else []
        command: list[Word] = ["env", f"FI_PROVIDER={PROVIDER}", f"RONDO_TRANSPORT={job.transport}"]
        if name == "rondo, libfabric 2":
            command.append(f"LD_PRELOAD={OPEN_MPI_5.parents[1]}/lib/libfabric.so.1")
        command += [*self.rondo_bench(job, sizes), "-n", job.ranks, *bind, *RONDO_OPTIONS[name]]
        report = output_of(*command)
        times = (row["microseconds"] for row in json.loads(report)["results"])
        return dict(zip(sizes, times, strict=True))

    def bare_loop(self, mode: str, sizes: Sequence[int]) -> dict[int, float]:
        sizes = [size for size in sizes if size.bit_count() == 1]
        driver = self.folder / "bare_allreduce"
        return times_from(driver, mode, *self.method(sizes)) if sizes else {}

    def open_mpi(
        self, name: str, job: Job, parameters: Variables, sizes: Sequence[int]
    ) -> dict[int, float]:
        launch, program = mpirun(job.ranks, parameters), "openmpi_collectives"
        if name == "Open MPI 5":
            launch = mpirun(job.ranks, parameters, (str(OPEN_MPI_5),))
            program = "openmpi5_collectives"
        driver: list[Word] = [self.folder / program, job.operation]
        return times_from(*with_variables(job, {}), *launch, *driver, *self.method(sizes))

    def mpich(self, job: Job, variables: Variables, sizes: Sequence[int]) -> dict[int, float]:
        launch: list[Word] = ["mpirun.mpich", "-n", job.ranks, "-bind-to", "core", "-iface", "lo"]
        driver: list[Word] = [self.folder / "mpich_collectives", job.operation]
        return times_from(*with_variables(job, variables), *launch, *driver, *self.method(sizes))

    def intel_mpi(self, job: Job, variables: Variables, sizes: Sequence[int]) -> dict[int, float]:
        launch: list[Word] = [
            INTEL_MPI,
            "-launcher",
            "fork",
            "-hosts",
            "127.0.0.1",
            "-n",
            job.ranks,
        ]
        driver: list[Word] = [self.folder / "intelmpi_collectives", job.operation]
        variables = {"I_MPI_ROOT": str(INTEL_MPI.parents[1]), **variables}
        return times_from(*with_variables(job, variables), *launch, *driver, *self.method(sizes))

    def gloo(self, job: Job, algorithm: str, mode: str, sizes: Sequence[int]) -> dict[int, float]:
        if mode == "polling":
            sizes = [size for size in sizes if size <= GLOO_POLLING_MOST_BYTES]
        if not sizes:
            return {}
        launch: list[Word] = [self.folder / "rondo", "run", "-n", job.ranks]
        with tempfile.TemporaryDirectory() as folder:
            driver: list[Word] = [self.folder / "gloo_allreduce", folder, algorithm, mode]
            return times_from(*launch, *driver, *self.method(sizes))

    def method(self, sizes: Sequence[int]) -> list[int]:
        return [self.batches, self.batch_ms, *sizes]
