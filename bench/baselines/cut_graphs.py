"""cut_graphs.py make SOURCE STEM [EDGES]  |  cut_graphs.py judge STEM OWNERS PARTS

`make` gives every partitioner the same simple graph, from an edge list or from pairs of uint32:
STEM.npy has each edge once, in random order, and STEM.parhip has the adjacency lists. It prints
the nodes and the edges. `judge` prints the cut edges of a table of owners, and the nodes of the
fullest part over the mean.

They run apart from the harness, whose own peak memory would count for the programs that it starts.
"""

import sys

import numpy as np

# ParHIP's flags: no weights, and node ids of 32 bits.
VERSION = 0b1011


def make(source: str, stem: str, most: int | None) -> None:
    if source.endswith(".gz"):
        pairs = np.loadtxt(source, np.uint32)
    else:
        pairs = np.fromfile(source, np.uint32).reshape(-1, 2)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    pairs.sort(axis=1)
    keys = np.sort(pairs.view(np.uint64).ravel())
    keys = keys[np.append(True, keys[1:] != keys[:-1])]
    np.random.default_rng(0).shuffle(keys)
    pairs = keys[:most].view(np.uint32).reshape(-1, 2)
    np.save(f"{stem}.npy", np.ascontiguousarray(pairs.T, np.int64))

    nodes = int(pairs.max()) + 1
    arcs = np.concatenate([pairs, pairs[:, ::-1]])
    arcs.view(np.uint64).sort(axis=0)
    starts = np.append(0, np.bincount(arcs[:, 1], minlength=nodes).cumsum())
    with open(f"{stem}.parhip", "wb") as file:
        np.array([VERSION, nodes, len(arcs)]).tofile(file)
        (8 * (nodes + 4) + 4 * starts).tofile(file)
        arcs[:, 0].copy().tofile(file)
    print(nodes, len(pairs))


def judge(stem: str, table: str, parts: int) -> None:
    owners = np.load(table) if table.endswith(".npy") else np.loadtxt(table, np.int32)
    sources, destinations = np.load(f"{stem}.npy", mmap_mode="r")
    cut = np.count_nonzero(owners[sources] != owners[destinations])
    print(cut, max(np.bincount(owners)) * parts / len(owners))


if __name__ == "__main__":
    if sys.argv[1] == "make":
        make(sys.argv[2], sys.argv[3], int(sys.argv[4]) if sys.argv[4:] else None)
    else:
        judge(sys.argv[2], sys.argv[3], int(sys.argv[4]))
