"""What `rondo partition` does to a text edge list, written with pandas. Prints its seconds."""

import argparse
import time
from pathlib import Path

import numpy
import pandas


def partition(edge_list: Path, parts: int, folder: Path) -> None:
    """Nodes are numbered in the order of their names, and an edge goes with its source."""
    table = pandas.read_csv(edge_list, sep="\t", comment="#", header=None, dtype="int64")
    numbers, names = pandas.factorize(table.to_numpy().ravel(order="F"), sort=True)
    edges = numbers.reshape(2, len(table))
    first = 0
    for part, own_names in enumerate(numpy.array_split(names, parts)):
        end = first + len(own_names)
        place = folder / f"part-{part}"
        place.mkdir(parents=True)
        numpy.save(place / "node_names.npy", own_names)
        numpy.save(place / "edge_index.npy", edges[:, (edges[0] >= first) & (edges[0] < end)])
        first = end


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", type=int)
    parser.add_argument("edges", type=Path, help="two integers on a line, with a tab between")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    began = time.perf_counter()
    partition(options.edges, options.parts, options.folder)
    print(time.perf_counter() - began)


if __name__ == "__main__":
    main()
