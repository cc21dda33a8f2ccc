"""A whole job that does one allreduce, from the launcher's start to its exit, beside Open MPI."""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from contest import Measure, compete, output_of
from open_mpi import mpirun
from table import print_table, with_spread

RANKS = [4, 64]


def declare(parser: argparse.ArgumentParser) -> None:
    """This suite has no options of its own."""


def timed(command_for: Callable[[int], Sequence[str | int | Path]]) -> dict[str, Measure]:
    def measure(cases: Sequence[int]) -> dict[int, float]:
        milliseconds = {}
        for ranks in cases:
            began = time.perf_counter()
            output_of(*command_for(ranks))
            milliseconds[ranks] = (time.perf_counter() - began) * 1e3
        return milliseconds

    return {"default": measure}


def run(options: argparse.Namespace) -> None:
    programs: Path = options.programs
    ours = timed(lambda ranks: [programs / "rondo", "run", "-n", ranks, programs / "rondo_start"])
    peer = timed(lambda ranks: [*mpirun(ranks, {"btl": "self,vader"}), programs / "openmpi_start"])
    figures = compete({"rondo": ours, "Open MPI": peer}, RANKS, options.rounds)
    rows = []
    for ranks in RANKS:
        own, other = figures["rondo"][ranks], figures["Open MPI"][ranks]
        ratio = f"{other.median / own.median:.1f}"
        rows.append([str(ranks), with_spread(own), with_spread(other), ratio])
    print_table(
        f"Milliseconds: the median of {options.rounds} rounds, ± half their range.",
        ["ranks", "rondo", "Open MPI", "ratio"],
        rows,
    )
