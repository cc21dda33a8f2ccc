"""The neighbour loader beside PyTorch Geometric's with pyg-lib, and its traffic between two ranks.

Fan-outs are 15 and 10, a batch has 1,024 seeds, and a node has 128 float features. Every edge goes
both ways, and counts twice. The graphs and their stores are kept in .cache/.
"""

import argparse
import os
import secrets
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from contest import output_of, positive
from network import Host, linked_hosts
from suites.cut import Graph, generated, graphs_folder, numbers, real
from suites.partition import BASELINES, MIB, ROOT, cached
from table import print_table

FEATURES = 128
IN_BENCH = ["env", f"PYTHONPATH={ROOT / 'bench'}"]
PEER = BASELINES / "pyg_loader.py"
DRIVER = [
    *IN_BENCH,
    "OMP_NUM_THREADS=1",
    sys.executable,
    "-B",
    f"{ROOT}/bench/drivers/rondo_loader.py",
]


def declare(parser: argparse.ArgumentParser) -> None:
    names = "citation-hep-ph", "web-cnr-2000"
    parser.add_argument(
        "--graphs",
        type=Path,
        nargs="*",
        default=[graphs_folder() / f"{name}.txt.gz" for name in names],
        help=f"edge lists (default {' and '.join(names)})",
    )
    parser.add_argument(
        "--millions", type=numbers, default=[100], help="generated edges (default 100), or none"
    )
    parser.add_argument("--seconds", type=float, default=2, help="of a round (default 2)")
    parser.add_argument(
        "--megabits", type=positive, default=1000, help="of the slow link (default 1000)"
    )
    parser.add_argument("--no-peer", dest="peer", action="store_false", help="leave it out")
    parser.set_defaults(rounds=3)


def features_of(graph: Graph) -> Path:
    file = Path(f"{graph.stem}.x.npy")
    if not file.exists():
        np.save(file, np.random.default_rng(0).random((graph.nodes, FEATURES), np.float32))
    return file


def store_of(graph: Graph, method: str) -> Path:
    store = Path(f"{graph.stem}.{method}")
    if not store.exists():
        options = f"-n 2 --method {method} --undirected --by dst --csr --node-features".split()
        edges = f"{graph.stem}.npy"
        output_of(
            graph.programs / "rondo", "partition", edges, *options, features_of(graph), "-o", store
        )
    for file in store.glob("*/[cnh]*.npy"):
        cached(file)
    return store


def on_hosts(hosts: list[Host], command: list[str]) -> str:
    job = [f"RONDO_RENDEZVOUS={hosts[0].address}:7400", f"RONDO_SECRET={secrets.token_hex()}"]

    def rank_on(rank: int) -> str:
        place = "RONDO_SIZE=2", f"RONDO_RANK={rank}", f"RONDO_NODE=host{rank}"
        return output_of(*hosts[rank].enter(), "env", *job, *place, *command)

    with ThreadPoolExecutor() as pool:
        return "".join(pool.map(rank_on, range(2)))


def measure(
    options: argparse.Namespace, graph: Graph, speeds: list[list[str]], traffic: list[list[str]]
) -> None:
    print(graph.stem.name, file=sys.stderr)
    timing = [str(options.seconds), str(options.rounds)]
    launcher = [str(options.programs / "rondo"), "run", "-n", "2", "--"]
    rates = {}
    for method in "ranges", "mincut":
        store = store_of(graph, method)
        caches = [0, graph.nodes * FEATURES * 4 // 10]
        command = [*DRIVER, str(store), *timing, *map(str, caches)]
        near = output_of(*launcher, *command).splitlines()
        with linked_hosts(options.megabits, 0, options.programs / "delay_line") as hosts:
            far = on_hosts(hosts, command).splitlines()
        for cache, near_line, far_line in zip(caches, near, far, strict=True):
            rate, sent, _ = map(float, near_line.split())
            epoch = float(far_line.split()[-1])
            rates[method, cache] = rate
            figures = f"{cache / MIB:.0f}", f"{rate:.0f}", f"{sent / MIB:.2f}", f"{epoch:,.2f}"
            traffic.append([graph.stem.name, method, *figures])
    if not options.peer:
        return
    one_core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    alone = float(output_of(*one_core, *DRIVER, store, *timing, 0).split()[0])
    peer = [*map(str, (ROOT / ".cache/pyg/bin/python", "-B", PEER, graph.stem)), *timing]
    lines = [line.split(maxsplit=2) for line in output_of(*IN_BENCH, *peer).splitlines()]
    for cores, ours in ("1", alone), ("2", rates["mincut", 0]):
        theirs, setting = max((float(rate), words) for n, rate, words in lines if n <= cores)
        speeds.append(
            [
                graph.stem.name,
                cores,
                f"{ours:.1f}",
                f"{theirs:.1f}",
                setting,
                f"{ours / theirs:.2f}",
            ]
        )


def run(options: argparse.Namespace) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    speeds: list[list[str]] = []
    traffic: list[list[str]] = []
    for file in options.graphs:
        measure(options, real(options.programs, file), speeds, traffic)
    for millions in options.millions:
        measure(options, generated(options.programs, millions * 10**6 // 2), speeds, traffic)
    if speeds:
        header = ["graph", "cores and ranks", "rondo", "PyG", "its best setting", "ratio"]
        print_table("Batches a second, by mincut and with no cache:", header, speeds)
    header = ["graph", "method", "cache MiB", "batches a second", "remote MiB a batch"]
    header.append(f"epoch's seconds at {options.megabits} Mbit/s")
    print_table("On two ranks:", header, traffic)
