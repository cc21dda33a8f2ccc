"""rondo_loader.py STORE SECONDS ROUNDS CACHE_BYTES... times `NeighborLoader` on the ranks of a job.

For each size of cache, rank 0 prints the batches a second of all ranks, the remote bytes of a
batch, and the seconds that the slowest rank would take for an epoch.
"""

import sys
from statistics import median

import numpy as np
from baselines.batch_rate import BATCH_SIZE, FANOUTS, batch_rate

import rondo
import rondo.torch


def measure(
    world: rondo.Communicator, store: str, seconds: float, rounds: int, cache_bytes: int
) -> None:
    loader = rondo.torch.NeighborLoader(
        world, store, FANOUTS, batch_size=BATCH_SIZE, shuffle=True, cache_bytes=cache_bytes
    )
    bytes_before: list[int] = []

    def meet() -> None:
        world.barrier()
        bytes_before.append(loader.traffic.bytes)

    rates, batches = batch_rate(loader, seconds, rounds, meet)
    sums = np.array([*rates, loader.traffic.bytes - bytes_before[1], batches])
    epoch = np.array([sum(len(p.nodes().ids) for p in loader.parts) / BATCH_SIZE / median(rates)])
    world.allreduce(sums)
    world.allreduce(epoch, "max")
    if world.rank == 0:
        print(median(sums[:-2]), sums[-2] / sums[-1], epoch[0])


if __name__ == "__main__":
    everyone = rondo.init()
    for size in sys.argv[4:]:
        measure(everyone, sys.argv[1], float(sys.argv[2]), int(sys.argv[3]), int(size))
