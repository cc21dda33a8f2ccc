"""Partitioning R-MAT graphs on two ranks, beside PyTorch in memory and pandas from text.

The peers are the scripts in baselines/. They run on this same Python, so it needs
PyTorch and pandas, as the one that ./x starts has. The graphs are kept in .cache/.
"""

import argparse
import math
import os
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from contest import BenchError, Figure, Measure, compete, cost_of, output_of, positive
from table import print_table, with_spread

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / ".cache" / "bench-partition"
BASELINES = ROOT / "bench" / "baselines"
RANKS = 2
MIB = 1 << 20
COMMAND_LIMIT_BYTES = 512 * MIB
PARTS = ["library", "command", "memory"]
MEMORY_CASES = {
    "given": "edges, moved in",
    "streamed": "edges, streamed",
    "sorted": "edges sorted by source",
    "one-owner": "edges that all have one owner",
    "features": "shuffled rows of 64 floats",
    "lopsided": "all edges from one rank, and all rows from the other",
}


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--millions",
        type=lambda text: [positive(word) for word in text.split(",")],
        default=[10, 100],
        help="the graphs' millions of edges (default 10,100)",
    )
    parser.add_argument("--only", choices=PARTS, help="print just this table")


@dataclass
class Graph:
    programs: Path
    millions: int

    @property
    def scale(self) -> int:
        """About 16 edges a node, as in Graph500."""
        return round(math.log2(self.millions * 1e6 / 16))

    def file(self, suffix: str) -> Path:
        return CACHE / f"rmat-{self.millions}{suffix}"

    def driver(self, case: str) -> list[str | int | Path]:
        program = self.programs / "rondo_partition"
        return [program, case, self.scale, self.millions * 10**6, self.file("")]

    def make(self) -> None:
        if not self.file(".made").exists():
            print(f"making a graph of {self.millions} million edges", file=sys.stderr)
            CACHE.mkdir(parents=True, exist_ok=True)
            output_of(*self.driver("make"))
            os.sync()
            self.file(".made").touch()

    def in_memory(self, case: str) -> list[float]:
        job = output_of(self.programs / "rondo", "run", "-n", RANKS, *self.driver(case))
        return [float(word) for word in job.split()]

    def command(self, suffix: str, out: Path, *more: str | Path) -> tuple[float, int]:
        limit = f"--data={COMMAND_LIMIT_BYTES}"
        words: list[str | Path] = ["prlimit", limit, self.programs / "rondo", "partition"]
        return cost_of(*words, cached(self.file(suffix)), "-n", RANKS, "-o", out, *more)


def emptied(name: str) -> Path:
    """A folder that is not there, on a disk that has nothing left to write."""
    shutil.rmtree(CACHE / name, ignore_errors=True)
    os.sync()
    return CACHE / name


def cached(file: Path) -> Path:
    """Reads a file, so that no contender waits for the disk where another does not."""
    with open(file, "rb", buffering=0) as stream:
        block = bytearray(MIB)
        while stream.readinto(block):
            pass
    return file


def only(seconds_for: Callable[[int], float]) -> dict[str, Measure]:
    return {"default": lambda cases: {case: seconds_for(case) * 1e3 for case in cases}}


def print_contest(title: str, peer_package: str, figures: dict[str, dict[int, Figure]]) -> None:
    ours, peer, *others = figures.values()
    names = list(figures)
    smallest = min(ours)
    rows = [
        [
            str(millions),
            with_spread(own),
            with_spread(peer[millions]),
            f"{peer[millions].median / own.median:.1f}",
            f"{own.median / ours[smallest].median:.1f}",
            *(with_spread(other[millions]) for other in others),
        ]
        for millions, own in ours.items()
    ]
    peer_name = f"{names[1]} {metadata.version(peer_package)}"
    print_table(title, ["million edges", names[0], peer_name, "ratio", "growth", *names[2:]], rows)


def time_library(graphs: dict[int, Graph], rounds: int) -> None:
    def torch(millions: int) -> float:
        graph = graphs[millions]
        script = BASELINES / "torch_partition.py"
        words = output_of(sys.executable, script, RANKS, graph.file(".npy"), 1 << graph.scale)
        return float(words.split()[0])

    contenders = {"rondo": only(lambda m: graphs[m].in_memory("given")[0]), "PyTorch": only(torch)}
    print_contest("In memory, milliseconds:", "torch", compete(contenders, list(graphs), rounds))


def time_command(graphs: dict[int, Graph], rounds: int) -> None:
    def ours(millions: int) -> float:
        return graphs[millions].command(".txt", emptied("rondo"))[0]

    def pandas(millions: int) -> float:
        script = BASELINES / "pandas_partition.py"
        text = cached(graphs[millions].file(".txt"))
        words = output_of(sys.executable, script, RANKS, text, emptied("pandas"))
        return float(words.split()[0])

    def disk(millions: int) -> float:
        """Writes and syncs as many bytes as the edges take, and does nothing else."""
        folder, block = emptied("disk"), os.urandom(10**6)
        folder.mkdir()
        began = time.perf_counter()
        with open(folder / "bytes", "wb") as file:
            for _ in range(16 * millions):
                file.write(block)
            os.fsync(file.fileno())
        return time.perf_counter() - began

    contenders = {"rondo": only(ours), "pandas": only(pandas), "write and sync": only(disk)}
    figures = compete(contenders, list(graphs), rounds)
    for array in (CACHE / "pandas").glob("part-*/*.npy"):
        if not same_elements(array, CACHE / "rondo" / array.relative_to(CACHE / "pandas")):
            raise BenchError(f"rondo's {array.name} differs from the script's")
    print_contest("From text to a folder, milliseconds:", "pandas", figures)


def same_elements(first: Path, second: Path) -> bool:
    compare = "import numpy, sys; print(numpy.array_equal(*map(numpy.load, sys.argv[1:])))"
    return output_of(sys.executable, "-c", compare, first, second).strip() == "True"


def measure_memory(graphs: Sequence[Graph]) -> None:
    rows = []
    largest = max(graphs, key=lambda graph: graph.millions)
    for case, words in MEMORY_CASES.items():
        seconds, *numbers = largest.in_memory(case)
        ranks = [(numbers[i], max(numbers[i + 1 : i + 3])) for i in range(0, len(numbers), 3)]
        peak, held = max(ranks, key=lambda rank: rank[0] - rank[1])
        sizes = (f"{size / MIB:,.0f}" for size in (held, peak))
        rows.append([words, f"{seconds * 1e3:,.0f}", *sizes])
    print_table(
        f"The library's MiB at {largest.millions} million edges, on the rank with most overhead:",
        ["input", "ms", "input or result", "peak"],
        rows,
    )

    rows = []
    for graph in graphs:
        row = [str(graph.millions)]
        for suffix, more in ((".txt", []), (".npy", ["--undirected", "--balance", "edges"])):
            row.append(f"{graph.command(suffix, emptied('rondo'), *more)[1] / MIB:,.0f}")
        rows.append(row)
    print_table(
        "The command's peak resident MiB in a rank, with private memory limited to 512 MiB:",
        ["million edges", "text", ".npy, undirected, balanced"],
        rows,
    )


def run(options: argparse.Namespace) -> None:
    graphs = {millions: Graph(options.programs, millions) for millions in options.millions}
    for graph in graphs.values():
        graph.make()
    try:
        if options.only in (None, "library"):
            time_library(graphs, options.rounds)
        if options.only in (None, "command"):
            time_command(graphs, options.rounds)
        if options.only in (None, "memory"):
            measure_memory(list(graphs.values()))
    finally:
        for name in ("rondo", "pandas", "disk"):
            shutil.rmtree(CACHE / name, ignore_errors=True)
