"""Deals edges to the ranks that own their sources, with PyTorch over Gloo, in chunks as GiGL does.

Prints the slowest rank's seconds, without those of loading. GiGL sends by RPC, which is slower than
the alltoall here.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy
import torch
import torch.distributed as dist

CHUNKS = 32


def swap(batches: list[torch.Tensor]) -> torch.Tensor:
    """Sends one tensor of pairs to each rank, and gives all that came."""
    counts = [len(batch) for batch in batches]
    incoming = torch.zeros(len(counts), dtype=torch.int64)
    dist.all_to_all_single(incoming, torch.tensor(counts))
    pairs = batches[0].new_empty((int(incoming.sum()), 2))
    dist.all_to_all_single(pairs, torch.cat(batches), incoming.tolist(), counts)
    return pairs


def deal(edges: torch.Tensor, nodes: int, ranks: int) -> torch.Tensor:
    share, extra = divmod(nodes, ranks)
    starts = torch.tensor([rank * share + min(rank, extra) for rank in range(1, ranks)])
    arrivals = []
    for chunk in edges.chunk(CHUNKS, dim=1):
        owners = torch.bucketize(chunk[0], starts, right=True)
        arrivals.append(swap([chunk[:, owners == rank].T for rank in range(ranks)]))
    return torch.cat([pairs.T for pairs in arrivals], dim=1)


def run_rank(rank: int, options: argparse.Namespace, store: Path) -> None:
    torch.set_num_threads(1)
    dist.init_process_group("gloo", store.as_uri(), world_size=options.ranks, rank=rank)
    stored = numpy.load(options.edges, mmap_mode="r")
    edges = torch.from_numpy(numpy.array_split(stored, options.ranks, axis=1)[rank].copy())
    dist.barrier()
    began = time.perf_counter()
    deal(edges, options.nodes, options.ranks)
    seconds = torch.tensor(time.perf_counter() - began)
    dist.reduce(seconds, 0, dist.ReduceOp.MAX)
    if rank == 0:
        print(seconds.item())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ranks", type=int)
    parser.add_argument("edges", type=Path, help="an .npy file of int64, in two rows")
    parser.add_argument("nodes", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(run_rank, (options, Path(folder, "store")), options.ranks)


if __name__ == "__main__":
    main()
