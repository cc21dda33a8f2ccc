"""What an actor and a message cost, beside CAF and Open MPI, and what a large simulation costs.

Python's actors are timed beside `multiprocessing.Pipe` and `torch.distributed.rpc`.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from contest import Figure, Measure, compete, output_of, paired_ratio
from open_mpi import mpirun
from table import print_table, with_spread

CAF_THREADS = [1, 2]
CAF_BURSTS = [100, 1000, 10000]


@dataclass
class Driver:
    """A command that prints one figure, and a second one that is kept from each run."""

    command: Sequence[str | int | Path]
    extras: list[float] = field(default_factory=list)

    def __call__(self, cases: Sequence[int]) -> dict[int, float]:
        result = json.loads(output_of(*self.command))
        self.extras.append(result["extra"])
        return dict.fromkeys(cases, result["value"])


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", choices=["c++", "python"], help="leave the other out")


def caf(programs: Path, mode: str, threads: list[int], bursts: list[int]) -> dict[str, Measure]:
    return {
        f"CAF, {count} thread(s)" + (f", bursts of {burst}" if burst > 1 else ""): Driver(
            [programs / "caf_actors", mode, count, burst]
        )
        for count in threads
        for burst in bursts
    }


def drivers_of(programs: Path) -> dict[str, Driver]:
    ours = programs / "rondo_actors"
    two_ranks: list[str | int | Path] = [programs / "rondo", "run", "-n", 2, "--transport", "shm"]
    return {
        "local ask, ns": Driver([ours, "ask"]),
        "local tell, ns": Driver([ours, "tell"]),
        "idle actor, bytes": Driver([ours, "idle"]),
        "remote ask, ns": Driver([*two_ranks, ours, "remote"]),
    }


def time_python(options: argparse.Namespace) -> None:
    program = Path(__file__).parents[1] / "drivers/python_ask.py"
    driver: list[str | int | Path] = ["env", "OMP_NUM_THREADS=1", sys.executable, "-B", program]
    launchers = {"rondo": [options.programs / "rondo", "run", "-n", 2], "pipe": [], "rpc": []}
    rows = []
    for name, size in ("a number", 0), ("16 MiB", 16 << 20):
        contenders = {
            way: {"default": Driver([*launcher, *driver, way, size])}
            for way, launcher in launchers.items()
        }
        own, *peers = (each[0] for each in compete(contenders, [0], options.rounds).values())
        ratios = (f"{paired_ratio(peer.times, own.times):.1f}" for peer in peers)
        rows.append([name, *map(with_spread, [own, *peers]), *ratios])
    header = ["argument", "rondo", "Pipe", "torch RPC", "ratio to Pipe", "to RPC"]
    print_table("Microseconds for an ask between two Python processes:", header, rows)
    idle = Driver([*driver, "idle", 10_000])
    each = idle([0])[0]
    print(f"\n10,000 idle Python actors: {each:,.0f} bytes each, {idle.extras[0]} threads in all.")


def run(options: argparse.Namespace) -> None:
    if options.only != "python":
        time_cpp(options)
    if options.only != "c++":
        time_python(options)


def time_cpp(options: argparse.Namespace) -> None:
    programs: Path = options.programs
    ping_pong = Driver([*mpirun(2, {"btl": "self,vader"}), programs / "openmpi_pingpong"])
    peers: list[dict[str, Measure]] = [
        caf(programs, "ask", CAF_THREADS, [1]),
        caf(programs, "tell", CAF_THREADS, CAF_BURSTS),
        caf(programs, "idle", [1], [1]),
        {"Open MPI ping-pong": ping_pong},
    ]
    rows = []
    for (name, driver), peer in zip(drivers_of(programs).items(), peers, strict=True):
        figures = compete({"rondo": {"default": driver}, "peer": peer}, [0], options.rounds)
        own, other = figures["rondo"][0], figures["peer"][0]
        allocations = f"{max(driver.extras):g}" if name.endswith("ns") else ""
        ratio = f"{other.median / own.median:.2f}"
        rows.append([name, with_spread(own), allocations, other.setting, with_spread(other), ratio])
    print_table(
        f"The median of {options.rounds} rounds, ± half their range. Above 1, rondo is ahead.",
        ["cost", "rondo", "allocations a message", "peer at its best", "peer", "ratio"],
        rows,
    )

    simulation = Driver([programs / "rondo_actors", "simulate"])
    seconds = Figure("default", [simulation([0])[0] for _ in range(options.rounds)])
    print(
        f"\nA simulated allreduce of 4 KiB on 1,024 ranks: {with_spread(seconds)} s, "
        f"at most {max(simulation.extras):.0f} MiB."
    )
