"""Link prediction on a heterogeneous graph: which words will a paper of Cora use?

    torchrun --nproc-per-node 4 examples/python/link_prediction.py FOLDER

FOLDER has edges.npy, the citations, and paper_word.csv. It needs PyTorch Geometric.
"""

import sys
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch_geometric.data import HeteroData
from torch_geometric.nn import HeteroConv, SAGEConv

import rondo
import rondo.torch

CITES, HAS = ("paper", "cites", "paper"), ("paper", "has", "word")
# Pairs that are held out get a relation of their own, and so are renumbered with their nodes.
TESTED = ("paper", "tested", "word")


class Model(nn.Module):
    def __init__(self, part: rondo.Part, width: int = 32) -> None:
        super().__init__()
        sizes = {type: nodes.book.total for type, nodes in part.node_types.items()}
        self.tables = nn.ModuleDict({type: nn.Embedding(n, width) for type, n in sizes.items()})
        self.layer = HeteroConv({type: SAGEConv(width, width) for type in part.edge_types})

    def forward(self, batch: HeteroData, type: tuple[str, str, str]) -> Tensor:
        inputs = {name: self.tables[name](ids) / 10 for name, ids in batch.n_id_dict.items()}
        hidden = self.layer(inputs, batch.edge_index_dict)
        papers, words = batch[type].edge_label_index
        odds: Tensor = (hidden["paper"][papers] * hidden["word"][words]).sum(1)
        return odds


def main(folder: Path) -> None:
    dist.init_process_group("rondo")
    world = rondo.torch.communicator()
    mine = slice(world.rank, None, world.size)
    citations = np.load(folder / "edges.npy")[:, mine]
    pairs = np.loadtxt(folder / "paper_word.csv", int, delimiter=",", skiprows=1)[mine].T
    use = np.random.default_rng(world.rank).choice(3, pairs.shape[1], p=[0.6, 0.3, 0.1])
    part = rondo.partition(
        world,
        {CITES: citations[:, citations[0] < citations[1]], HAS: pairs[:, use == 0]},
        positive_edges={HAS: pairs[:, use == 1], TESTED: pairs[:, use == 2]},
        undirected=True,
        method="mincut",
        balance="types",
        by="dst",
        csr=True,
    )
    training, testing = (
        rondo.torch.LinkNeighborLoader(
            world,
            part,
            [20],
            type,
            neg_sampling="binary",
            batch_size=1024 // world.size,
            shuffle=True,
            even_batches=type == HAS,
        )
        for type in (HAS, TESTED)
    )

    torch.manual_seed(0)
    model = Model(part)
    shared = DistributedDataParallel(model)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(3):
        for batch in training:
            optimizer.zero_grad()
            odds = shared(batch, HAS)
            nn.functional.binary_cross_entropy_with_logits(odds, batch[HAS].edge_label).backward()
            optimizer.step()

    counts = torch.zeros(2)
    for batch in testing:
        is_right = (model(batch, TESTED) > 0) == batch[TESTED].edge_label
        counts += torch.tensor([is_right.sum(), len(is_right)])
    dist.all_reduce(counts)
    if world.rank == 0:
        print(f"test accuracy, beside as many random pairs: {counts[0] / counts[1]:.3f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
