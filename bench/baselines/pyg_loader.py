"""pyg_loader.py STEM SECONDS ROUNDS prints the batches a second of PyTorch Geometric's loader.

One process holds the whole graph. Each line is a number of cores, a figure, and the setting that
gave it. The first core alone is tried only without workers, which could but get in the way there.
"""

import os
import sys
from statistics import median

import numpy as np
import torch
from baselines.batch_rate import BATCH_SIZE, FANOUTS, batch_rate
from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader
from torch_geometric.sampler import NeighborSampler

# Cores, threads, workers, and whether the workers gather the features.
SETTINGS = [(1, 1, 0, False), (2, 2, 0, False), (2, 1, 1, False), (2, 1, 2, False), (2, 1, 2, True)]


def main(stem: str, seconds: float, rounds: int) -> None:
    edges = torch.from_numpy(np.load(f"{stem}.npy"))
    graph = Data(x=torch.from_numpy(np.load(f"{stem}.x.npy")))
    graph.edge_index = torch.cat([edges, edges.flip(0)], 1)
    sampler = NeighborSampler(graph, FANOUTS)
    usable = sorted(os.sched_getaffinity(0))
    for cores, threads, workers, gathers in SETTINGS:
        os.sched_setaffinity(0, usable[:cores])
        torch.set_num_threads(threads)
        loader = NeighborLoader(
            graph,
            FANOUTS,
            neighbor_sampler=sampler,
            batch_size=BATCH_SIZE,
            shuffle=True,
            num_workers=workers,
            persistent_workers=workers > 0,
            filter_per_worker=gathers,
        )
        rate = median(batch_rate(loader, seconds, rounds)[0])
        print(cores, rate, f"{threads} threads, {workers} workers{' that gather' * gathers}")
        del loader


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]), int(sys.argv[3]))
