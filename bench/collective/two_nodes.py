"""Running each contender across a link between two network namespaces."""

import json
import os
import secrets
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from contest import Figure, Measure, output_of
from network import Host, linked_hosts

from collective import settings
from collective.contenders import OPEN_MPI_5, Programs, Word, times_in, with_variables
from collective.results import Figures, traffic_of
from collective.rows import KIB, Job
from collective.settings import Variables

# Beyond this a polling Gloo may fill the sockets, which hangs it.
GLOO_POLLING_MOST_BYTES = 16 * KIB


@dataclass
class TwoNodes:
    programs: Programs
    job: Job
    hosts: list[Host]
    traffic: Figures = field(default_factory=dict)

    def settings_of(self, name: str) -> dict[str, Measure]:
        if name.startswith("Open MPI"):
            choices = settings.of_open_mpi(self.job).items()
            return {label: partial(self.open_mpi, name, each) for label, each in choices}
        if name.startswith("Gloo"):
            algorithm = name.split()[1]
            modes = ["default", *(["polling"] if algorithm == "chunked" else [])]
            return {mode: partial(self.gloo, algorithm, mode) for mode in modes}
        if name.startswith("rondo"):
            return {"default": partial(self.rondo, [], name == "rondo")}
        return {"default": partial(self.counting_bytes, name)}

    def seat(self, rank: int) -> list[Word]:
        """Binds a rank to a core, if each can have one."""
        cores = sorted(os.sched_getaffinity(0))
        return ["taskset", "-c", cores[rank]] if self.job.ranks <= len(cores) else []

    def run_ranks(self, command_of: Callable[[Host], Sequence[Word]]) -> str:
        """Gives rank 0's output."""

        def run(rank: int) -> str:
            host = self.hosts[self.job.hosts[rank]]
            place = [f"RONDO_RANK={rank}", f"RONDO_SIZE={self.job.ranks}"]
            return output_of(*host.enter(), *self.seat(rank), "env", *place, *command_of(host))

        with ThreadPoolExecutor(self.job.ranks) as threads:
            first, *_ = threads.map(run, range(self.job.ranks))
        return first

    def rondo_results(
        self, options: Sequence[str], encrypts: bool, sizes: Sequence[int]
    ) -> list[dict[str, float]]:
        command: list[Word] = [f"RONDO_RENDEZVOUS={self.hosts[0].address}:7400", "RONDO_TIMEOUT=30"]
        command += [f"RONDO_SECRET={secrets.token_hex()}", f"RONDO_ENCRYPT={encrypts:d}"]
        command += [*self.programs.rondo_bench(self.job, sizes), *options]
        return list(json.loads(self.run_ranks(lambda _: command))["results"])

    def rondo(
        self, options: Sequence[str], encrypts: bool, sizes: Sequence[int]
    ) -> dict[int, float]:
        times = (row["microseconds"] for row in self.rondo_results(options, encrypts, sizes))
        return dict(zip(sizes, times, strict=True))

    def counting_bytes(self, algorithm: str, sizes: Sequence[int]) -> dict[int, float]:
        times = {}
        for size in sizes:
            before = sum(host.bytes_sent() for host in self.hosts)
            (result,) = self.rondo_results(["--algorithm", algorithm], True, [size])
            sent = sum(host.bytes_sent() for host in self.hosts) - before
            counts = self.traffic.setdefault(traffic_of(algorithm), {})
            counts.setdefault(size, Figure("default")).times.append(sent / result["calls"])
            times[size] = result["microseconds"]
        return times

    def gloo(self, algorithm: str, mode: str, sizes: Sequence[int]) -> dict[int, float]:
        sizes = [size for size in sizes if mode != "polling" or size <= GLOO_POLLING_MOST_BYTES]
        if not sizes:
            return {}
        with tempfile.TemporaryDirectory() as folder:
            driver: list[Word] = [self.programs.folder / "gloo_allreduce", folder, algorithm, mode]
            driver += self.programs.method(sizes)
            return times_in(self.run_ranks(lambda host: [f"GLOO_ADDRESS={host.address}", *driver]))

    def open_mpi(self, name: str, parameters: Variables, sizes: Sequence[int]) -> dict[int, float]:
        launcher: Word = OPEN_MPI_5 if name == "Open MPI 5" else "mpirun.openmpi"
        program = "openmpi5_collectives" if name == "Open MPI 5" else "openmpi_collectives"
        first, second = self.hosts
        command: list[Word] = [*first.enter(), *with_variables(self.job, {}), launcher]
        command += ["--allow-run-as-root", "--bind-to", "none"]
        with tempfile.TemporaryDirectory() as folder:
            # In place of ssh. Open MPI tells nodes apart by their names.
            agent = Path(folder, "rsh")
            enter = f"nsenter --net --target={second.holder}"
            agent.write_text(f'#!/bin/sh\nshift; exec {enter} unshare --uts sh -c "hostname b; $*"')
            agent.chmod(0o700)
            for key, value in {"pml": "ob1", "plm_rsh_agent": agent, **parameters}.items():
                command += ["--mca", key, value]
            for rank, host in enumerate(self.hosts):
                command += [":"] * rank
                command += ["-n", 1, "--host", host.address, *self.seat(rank)]
                command += [self.programs.folder / program, "allreduce"]
                command += self.programs.method(sizes)
            return times_in(output_of(*command))


@contextmanager
def two_nodes(programs: Programs, job: Job) -> Iterator[TwoNodes]:
    with linked_hosts(job.megabits, job.delay_ms, programs.folder / "delay_line") as hosts:
        yield TwoNodes(programs, job, hosts)
