"""Data-parallel training that goes on as ranks die and others take their place.

    rondo run -n 3 --replace 1 python examples/python/elastic.py --kill 0

Each step's batch is shared among whichever ranks are there, so the losses are those of an
undisturbed run.
"""

import argparse
import os
import signal

import torch
from torch import Tensor, nn

import rondo.torch

BATCH = 240


def batch_of(step: int) -> tuple[Tensor, Tensor]:
    points = torch.randn(BATCH, 2, generator=torch.Generator().manual_seed(step))
    return points, (points[:, 0] * points[:, 1] > 0).long()


def main() -> None:
    parser = argparse.ArgumentParser(description="Training that survives a killed rank.")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--kill", type=int, metavar="RANK", help="dies half-way")
    parser.add_argument("--min-size", type=int, default=1, help="wait for this many ranks")
    parser.add_argument("--checkpoint", metavar="FILE", help="to save to, and to resume from")
    options = parser.parse_args()

    torch.set_num_threads(1)
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 2))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, options.steps)
    job = rondo.torch.Elastic(
        model, optimizer, scheduler, min_size=options.min_size, checkpoint=options.checkpoint
    )
    doomed = job.steps == 0 and job.rank == options.kill

    while job.steps < options.steps:
        if doomed and job.steps == options.steps // 2:
            os.kill(os.getpid(), signal.SIGKILL)
        with job.step() as step:
            points, classes = (rows[job.rank :: job.size] for rows in batch_of(job.steps))
            share = nn.functional.cross_entropy(model(points), classes, reduction="sum") / BATCH
            (share * job.size).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            job.group.allreduce(loss := share.detach())
        scheduler.step()
        if step.counted and job.steps % 20 == 0:
            if job.rank == 0:
                print(f"step {job.steps} on ranks {job.group.members}: loss {loss:.5f}", flush=True)
            if options.checkpoint:
                job.save()
    job.finish()


if __name__ == "__main__":
    main()
