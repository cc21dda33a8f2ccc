"""The cut, time and memory of --method mincut, beside METIS and KaMinPar.

rondo is timed as the whole command, from .npy to a synced store, and the peers as their call alone.
All get the same simple graph, and the cuts are counted from their tables of owners. The graphs are
kept in .cache/.
"""

import argparse
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

from contest import BenchError, cost_of, output_of, positive
from suites.partition import BASELINES, MIB, ROOT, cached
from table import print_table

CACHE = ROOT / ".cache" / "bench-cut"
GRAPHS = [sys.executable, str(BASELINES / "cut_graphs.py")]
# For the generated graphs.
PARTS = 16
EDGES_OF_NODE = 10


def numbers(text: str) -> list[int]:
    return [positive(word) for word in text.split(",") if word != "none"]


def graphs_folder() -> Path:
    return Path(os.environ.get("RONDO_SHARED", ROOT.parent / "shared")) / "graphs" / "large"


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--graphs", type=Path, default=graphs_folder(), help="a folder of .txt.gz")
    parser.add_argument(
        "--parts", type=numbers, default=[4, 16, 64], help="for those (default 4,16,64), or none"
    )
    parser.add_argument(
        "--millions",
        type=numbers,
        default=[30, 100],
        help="the generated graphs' millions of edges (default 30,100), or none",
    )
    parser.set_defaults(rounds=1)


@dataclass
class Run:
    seconds: float
    peak: float
    cut: int
    balance: float


class Graph:
    def __init__(self, programs: Path, name: str, make: Callable[[Path], str]) -> None:
        self.programs, self.stem = programs, CACHE / name
        counts = Path(f"{self.stem}.counts")
        if not counts.exists():
            print(f"making {name}", file=sys.stderr)
            CACHE.mkdir(parents=True, exist_ok=True)
            counts.write_text(make(self.stem))
        self.nodes, self.edges = map(int, counts.read_text().split())

    def judged(self, seconds: float, peak: float, owners: Path, parts: int) -> Run:
        cut, balance = output_of(*GRAPHS, "judge", self.stem, owners, parts).split()
        owners.unlink()
        return Run(seconds, peak, int(cut), float(balance))

    def peer(self, name: str, parts: int) -> Run:
        owners = CACHE / "owners.npy"
        graph = cached(Path(f"{self.stem}.parhip"))
        words = output_of(sys.executable, BASELINES / "peer_cut.py", name, graph, parts, owners)
        seconds, peak = map(float, words.split())
        return self.judged(seconds, peak, owners, parts)

    def rondo(self, parts: int, ranks: int = 2) -> Run:
        rondo, store, owners = self.programs / "rondo", CACHE / "store", CACHE / "owners.txt"
        shutil.rmtree(store, ignore_errors=True)
        os.sync()
        options = f"-n {ranks} --parts {parts} --num-nodes {self.nodes} --method mincut".split()
        edges = cached(Path(f"{self.stem}.npy"))
        seconds, peak = cost_of(rondo, "partition", edges, *options, "-o", store)
        output_of(rondo, "inspect", store, "--write-owners", owners)
        shutil.rmtree(store)
        return self.judged(seconds, peak, owners, parts)


def real(programs: Path, file: Path) -> Graph:
    name = file.name.removesuffix(".txt.gz")
    return Graph(programs, name, lambda stem: output_of(*GRAPHS, "make", file, stem))


def generated(programs: Path, edges: int) -> Graph:
    def make(stem: Path) -> str:
        # Some more, as loops and repeats are dropped.
        pairs = CACHE / "pairs"
        output_of(programs / "rondo_communities", edges // EDGES_OF_NODE, edges * 5 // 4, pairs)
        counts = output_of(*GRAPHS, "make", pairs, stem, edges)
        pairs.unlink()
        return counts

    return Graph(programs, f"communities-{edges}", make)


def compare(rounds: int, *contenders: Callable[[], Run]) -> list[Run]:
    """Each one's run of median time, from interleaved rounds."""
    runs = [[contender() for contender in contenders] for _ in range(rounds)]
    return [
        sorted(own, key=lambda run: run.seconds)[rounds // 2] for own in zip(*runs, strict=True)
    ]


def three_ways(graph: Graph, parts: int) -> list[Callable[[], Run]]:
    print(f"{graph.stem.name} in {parts} parts", file=sys.stderr)
    return [
        lambda: graph.peer("metis", parts),
        lambda: graph.peer("kaminpar", parts),
        lambda: graph.rondo(parts),
    ]


def cut_real_graphs(options: argparse.Namespace) -> None:
    files = sorted(options.graphs.glob("*.txt.gz"))
    if not files:
        raise BenchError(f"{options.graphs} has no graphs; give --graphs or set RONDO_SHARED")
    rows, everything = [], []
    for graph in (real(options.programs, file) for file in files):
        runs = [compare(options.rounds, *three_ways(graph, parts)) for parts in options.parts]
        everything += runs
        cuts = [f"{metis.cut:,}" for metis, _, _ in runs]
        ratios = ([f"{each[who].cut / each[0].cut:.2f}" for each in runs] for who in (1, 2))
        rows.append([graph.stem.name, *map(" / ".join, (cuts, *ratios))])
    title = (
        f"Cut edges in {' / '.join(map(str, options.parts))} parts, and the others' over METIS's:"
    )
    print_table(title, ["graph", "METIS", "KaMinPar", "rondo"], rows)

    rows = []
    for who, name in enumerate(["METIS", "KaMinPar", "rondo"]):
        over = [each[who].cut / each[0].cut for each in everything]
        balance = max(each[who].balance for each in everything)
        seconds = median(each[who].seconds for each in everything)
        rows.append(
            [name, *(f"{x:.3f}" for x in (geometric_mean(over), max(over), balance, seconds))]
        )
    header = ["", "geometric mean", "worst", "fullest part", "median seconds"]
    print_table("Over all of those:", header, rows)


def cut_generated_graph(options: argparse.Namespace, millions: int) -> None:
    graph = generated(options.programs, millions * 10**6)
    tenth = generated(options.programs, millions * 10**5)
    runs = compare(
        options.rounds,
        *three_ways(graph, PARTS),
        lambda: graph.rondo(PARTS, 8),
        lambda: tenth.rondo(PARTS),
    )
    names = ["METIS", "KaMinPar, 2 threads", "rondo, 2 ranks", "rondo, 8 ranks"]
    metis = runs[0]
    rows = [
        [
            name,
            f"{run.cut:,}",
            f"{run.cut / metis.cut:.3f}",
            f"{run.seconds:.1f}",
            f"{metis.seconds / run.seconds:.2f}",
            f"{run.peak / MIB:,.0f}",
            f"{run.peak / metis.peak:.2f}",
        ]
        for name, run in zip(names, runs, strict=False)
    ]
    header = ["", "cut", "over METIS's", "seconds", "speed", "peak MiB of a rank", "over METIS's"]
    print_table(f"{graph.nodes:,} nodes and {graph.edges:,} edges in {PARTS} parts:", header, rows)
    growth = runs[2].seconds / runs[4].seconds
    print(f"\nOn 2 ranks, that is {growth:.1f} times the {runs[4].seconds:.1f} s for a tenth.")


def run(options: argparse.Namespace) -> None:
    if options.parts:
        cut_real_graphs(options)
    for millions in options.millions:
        cut_generated_graph(options, millions)
