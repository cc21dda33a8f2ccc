"""Large jobs: whether they end well, and the descriptors, memory and time that they take."""

import argparse
import statistics
import subprocess
import time
from pathlib import Path

from contest import BenchError, cost_of, output_of, positive
from suites.death import STATES, milliseconds
from table import print_table

MIB = 1 << 20
Word = str | int | Path


def job(options: argparse.Namespace, ranks: int, transport: str, program: str) -> list[Word]:
    launch: list[Word] = [options.programs / "rondo", "run", "-n", ranks // options.divide]
    return [*launch, "--transport", transport, options.programs / program]


def starts(options: argparse.Namespace) -> None:
    rows = []
    for ranks, runs in (256, 100), (512, 10):
        for transport in "shm", "tcp":
            seconds, failures = [], 0
            for _ in range(max(1, runs // options.divide)):
                began = time.perf_counter()
                try:
                    output_of(*job(options, ranks, transport, "rondo_start"))
                except BenchError as error:
                    print(error)
                    failures += 1
                seconds.append(time.perf_counter() - began)
            good = f"{len(seconds) - failures} of {len(seconds)}"
            times = (f"{figure(seconds):.2f}" for figure in (statistics.median, max))
            rows.append([str(ranks // options.divide), transport, good, *times])
    header = ["ranks", "transport", "ended well", "median seconds", "worst"]
    print_table("Start, one allreduce and exit:", header, rows)


def late(options: argparse.Namespace) -> None:
    ranks = 128 // options.divide
    counts = output_of(*job(options, 128, "tcp", "rondo_scale"), "late", 5).split()
    worst = max(
        milliseconds(options.programs, ranks, "tcp", state)
        for state in STATES
        for _ in range(options.rounds)
    )
    print_table(
        "Over TCP:",
        ["ranks", "most descriptors, with one rank 5 s late", "worst ms until all name a death"],
        [[str(ranks), str(max(map(int, counts))), f"{worst:.0f}"]],
    )


def memory_under(process: int) -> int:
    """The bytes that it and its descendants hold, with each shared page counted once."""
    try:
        lines = Path(f"/proc/{process}/smaps_rollup").read_text().splitlines()
        children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
    except OSError:
        return 0  # It has ended.
    own = sum(int(line.split()[1]) << 10 for line in lines if line.startswith("Pss:"))
    return own + sum(memory_under(int(child)) for child in children)


def tells(options: argparse.Namespace) -> None:
    rows = []
    for ranks in 32, 64:
        words = [*job(options, ranks, "shm", "rondo_scale"), "tells", 2000]
        peak = 0
        with subprocess.Popen([str(word) for word in words]) as launcher:
            while launcher.poll() is None:
                peak = max(peak, memory_under(launcher.pid))
                time.sleep(0.2)
        if launcher.returncode != 0:
            raise BenchError(f"the tells on {ranks} ranks failed")
        rows.append([str(ranks // options.divide), f"{peak / MIB:,.0f}"])
    title = "2,000 tells of 1 KB from each rank to each other, over shared memory:"
    print_table(title, ["ranks", "peak MiB in all"], rows)


def simulate(options: argparse.Namespace, *arguments: Word) -> list[str]:
    """The seconds and the peak resident MiB of a simulation."""
    seconds, peak = cost_of(options.programs / "rondo_scale", *arguments)
    return [f"{seconds:.2f}", f"{peak / MIB:,.0f}"]


def simulated(options: argparse.Namespace) -> None:
    rows = []
    for ranks in (count // options.divide for count in (1024, 4096, 16384)):
        costs = (cost for delay in (0, 90) for cost in simulate(options, "allreduce", ranks, delay))
        rows.append([f"{ranks:,}", *costs])
    header = ["ranks", "seconds", "MiB", "seconds, one rank 90 s late", "MiB"]
    print_table("A simulated job of one allreduce, with eight ranks on a node:", header, rows)
    rows = [
        [f"{count // options.divide:,} {what}", *simulate(options, what, count // options.divide)]
        for what, counts in (("shrinks", (1000, 10_000)), ("sends", (10_000, 100_000)))
        for count in counts
    ]
    title = "Simulated shrinks in a row, and sends in flight at once:"
    print_table(title, ["work", "seconds", "MiB"], rows)


PARTS = {part.__name__: part for part in (starts, late, tells, simulated)}


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", choices=PARTS, help="print just this part")
    parser.add_argument("--divide", type=positive, default=1, help="every size by this, up to 16")


def run(options: argparse.Namespace) -> None:
    for name, part in PARTS.items():
        if options.only in (None, name):
            part(options)
