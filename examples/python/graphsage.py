"""GraphSAGE on Cora, across ranks.

    torchrun --nproc-per-node 4 examples/python/graphsage.py FOLDER

FOLDER has the Planetoid form of Cora: edges.npy (2 x E), features.npy and classes.npy. Each rank
reads and holds a share, and the result is that of one process, up to rounding.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

import rondo
import rondo.torch

# The usual split, by row of the files.
TRAINING = range(0, 140)
TESTING = range(1708, 2708)
CLASSES = 7


@dataclass
class Share:
    """A rank's own nodes, and then its halo: the neighbours that other ranks own."""

    inputs: Tensor  # For both: a node's features beside the mean of its neighbours'.
    neighbours: Tensor  # For each own node in turn, rows of `inputs`.
    starts: Tensor  # Where each own node's neighbours start.
    labels: Tensor
    rows: Tensor  # Each own node's row in the files.

    def among(self, rows: range) -> Tensor:
        return (self.rows >= rows.start) & (self.rows < rows.stop)


def mean_of_neighbours(values: Tensor, neighbours: Tensor, starts: Tensor) -> Tensor:
    return nn.functional.embedding_bag(neighbours, values, starts, mode="mean")


def load(world: rondo.Communicator, folder: Path) -> Share:
    # Dealing the nodes out in turn gives every rank some to train on.
    count = len(np.load(folder / "classes.npy", mmap_mode="r"))
    part = rondo.partition(
        world,
        folder / "edges.npy",
        node_features=folder / "features.npy",
        node_labels=folder / "classes.npy",
        owners=np.arange(count) % world.size,
        by="dst",
        csr=True,
    )
    nodes, csr = part.nodes(), part.edges().csr
    assert csr is not None
    neighbours, starts = torch.from_numpy(csr.indices), torch.from_numpy(csr.indptr[:-1])

    def with_halo(own: Tensor) -> Tensor:
        return torch.cat(
            [own, torch.from_numpy(rondo.fetch_rows(world, nodes.book, own, csr.halo))]
        )

    features = with_halo(torch.from_numpy(nodes.features)).float()
    features /= features.sum(1, keepdim=True)
    # The first layer's means need no weights, so a second fetch brings all of two hops.
    means = with_halo(mean_of_neighbours(features, neighbours, starts))
    labels, rows = torch.from_numpy(nodes.labels).long(), torch.from_numpy(nodes.names)
    return Share(torch.cat([features, means], 1), neighbours, starts, labels, rows)


class GraphSage(nn.Module):
    def __init__(self, inputs: int, hidden: int = 32) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, hidden)
        self.second = nn.Linear(2 * hidden, CLASSES)

    def forward(self, inputs: Tensor, neighbours: Tensor, starts: Tensor) -> Tensor:
        hidden = self.first(inputs).relu()
        both = torch.cat([hidden[: len(starts)], mean_of_neighbours(hidden, neighbours, starts)], 1)
        scores: Tensor = self.second(both)
        return scores


def main() -> None:
    parser = argparse.ArgumentParser(description="GraphSAGE on Cora, across ranks.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--epochs", type=int, default=100)
    options = parser.parse_args()

    dist.init_process_group("rondo")
    world = rondo.torch.communicator()
    share = load(world, options.folder)
    graph = share.inputs, share.neighbours, share.starts
    training, testing = share.among(TRAINING), share.among(TESTING)

    torch.manual_seed(0)
    model = DistributedDataParallel(GraphSage(share.inputs.shape[1]))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    for _ in range(options.epochs):
        optimizer.zero_grad()
        scores = model(*graph)[training]
        loss = nn.functional.cross_entropy(scores, share.labels[training], reduction="sum")
        torch.autograd.backward(loss * world.size / len(TRAINING))  # DDP takes the ranks' mean.
        optimizer.step()

    with torch.no_grad():
        correct = (model(*graph).argmax(1) == share.labels)[testing].sum()
    dist.all_reduce(correct)
    if world.rank == 0:
        print(f"test accuracy on {world.size} ranks: {int(correct) / len(TESTING):.3f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
