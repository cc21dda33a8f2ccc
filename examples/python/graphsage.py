"""Node classification across ranks: raw files, a small cut, mini-batches, and DDP.

    torchrun --nproc-per-node 4 examples/python/graphsage.py DATA

DATA is a folder with the Planetoid form of Cora (edges.npy, features.npy and classes.npy), or an
.npz of Platonov et al.'s heterophilous graphs, such as Tolokers. It needs PyTorch Geometric.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch_geometric.nn import GraphSAGE

import rondo
import rondo.torch


def read(path: Path, world: rondo.Communicator) -> dict[str, Any]:
    """The arguments of `rondo.partition`: files, which it shares out, or this rank's own rows."""

    def share(rows: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
        return rows[
            len(rows) * world.rank // world.size : len(rows) * (world.rank + 1) // world.size
        ]

    if path.is_dir():
        rows = share(np.arange(len(np.load(path / "classes.npy", mmap_mode="r"))))
        return {
            "edges": path / "edges.npy",
            "node_features": path / "features.npy",
            "node_labels": path / "classes.npy",
            "node_arrays": {"train_mask": rows < 140, "test_mask": rows >= 1708},
        }
    data = np.load(path)
    return {
        "edges": share(data["edges"]).T,
        "undirected": True,
        "node_features": share(data["node_features"]),
        "node_labels": share(data["node_labels"]),
        "node_arrays": {f"{use}_mask": share(data[f"{use}_masks"][0]) for use in ("train", "test")},
    }


def score(outputs: Tensor, labels: Tensor) -> str:
    if outputs.shape[1] > 2:
        return f"accuracy {(outputs.argmax(1) == labels).float().mean():.3f}"
    odds = outputs[:, 1] - outputs[:, 0]
    beaten = torch.searchsorted(odds[labels == 0].sort().values, odds[labels == 1])
    return f"ROC AUC {beaten.float().mean() / (labels == 0).sum():.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Node classification across ranks.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--batch-size", type=int, default=512, help="of all ranks together")
    options = parser.parse_args()

    dist.init_process_group("rondo")
    world = rondo.torch.communicator()
    graph = read(options.data, world)
    part = rondo.partition(world, **graph, method="mincut", balance="training", by="dst", csr=True)
    training = rondo.torch.NeighborLoader(
        world,
        part,
        [15, 10],
        "train_mask",
        batch_size=options.batch_size // world.size,
        shuffle=True,
        even_batches=True,
    )
    testing = rondo.torch.NeighborLoader(world, part, [-1, -1], "test_mask", batch_size=4096)

    nodes = part.nodes()
    assert nodes.features is not None and nodes.labels is not None
    classes = np.array([nodes.labels.max() + 1])
    world.allreduce(classes, "max")
    torch.manual_seed(0)
    model = GraphSAGE(nodes.features.shape[1], 64, num_layers=2, out_channels=int(classes[0]))
    shared = DistributedDataParallel(model)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    for _ in range(options.epochs):
        for batch in training:
            optimizer.zero_grad()
            outputs = shared(batch.x.float(), batch.edge_index)[: batch.batch_size]
            nn.functional.cross_entropy(outputs, batch.y[: batch.batch_size].long()).backward()
            optimizer.step()

    with torch.no_grad():
        own = [
            (model(b.x.float(), b.edge_index)[: b.batch_size].clone(), b.y[: b.batch_size].clone())
            for b in testing
        ]
    everyone: list[Any] = [None] * world.size
    dist.all_gather_object(everyone, own)
    if world.rank == 0:
        outputs, labels = map(torch.cat, zip(*sum(everyone, []), strict=True))
        print(f"test {score(outputs, labels)}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
