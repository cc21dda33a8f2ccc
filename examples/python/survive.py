"""Data-parallel training that goes on when a rank is killed.

    rondo run -n 4 --keep-going python examples/python/survive.py --kill 2

Each step's batch is shared among whichever ranks are left, so the losses are those of an
undisturbed run.
"""

import argparse
import os
import signal

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

import rondo

BATCH = 240
LEARNING_RATE = 0.1


def batch_of(step: int) -> tuple[Tensor, Tensor]:
    points = torch.randn(BATCH, 2, generator=torch.Generator().manual_seed(step))
    return points, (points[:, 0] * points[:, 1] > 0).long()


def train_step(world: rondo.Communicator, model: nn.Module, step: int) -> float:
    """Changes the model only once the allreduce has succeeded."""
    points, classes = (rows[world.rank :: world.size] for rows in batch_of(step))
    loss = nn.functional.cross_entropy(model(points), classes, reduction="sum") / BATCH
    parameters = list(model.parameters())
    totals = parameters_to_vector([*torch.autograd.grad(loss, parameters), loss.detach()])
    world.allreduce(totals)
    weights = parameters_to_vector(parameters).detach()
    vector_to_parameters(weights - LEARNING_RATE * totals[:-1], parameters)
    return float(totals[-1])


def catch_up(world: rondo.Communicator, model: nn.Module, step: int) -> int:
    """The call that failed here may have succeeded elsewhere, so all take the furthest model."""
    steps = torch.empty(world.size, dtype=torch.int64)
    world.allgather(torch.tensor([step]), steps)
    weights = parameters_to_vector(model.parameters()).detach()
    world.broadcast(weights, root=int(steps.argmax()))
    vector_to_parameters(weights, model.parameters())
    return int(steps.max())


def main() -> None:
    parser = argparse.ArgumentParser(description="Training that survives a killed rank.")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--kill", type=int, metavar="RANK", help="dies half-way")
    options = parser.parse_args()

    torch.set_num_threads(1)
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 2))
    world = rondo.init()
    doomed = world.rank == options.kill
    step, in_step = 0, True
    while True:
        try:
            if not in_step:
                step, in_step = catch_up(world, model, step), True
            if step == options.steps:
                break
            if doomed and step == options.steps // 2:
                os.kill(os.getpid(), signal.SIGKILL)
            loss = train_step(world, model, step)
            step += 1
            if world.rank == 0 and step % 20 == 0:
                print(f"step {step} on {world.size} ranks: loss {loss:.5f}", flush=True)
        except rondo.Error as error:
            if error.code not in (rondo.Code.rank_lost, rondo.Code.revoked):
                raise
            world, in_step = world.shrink(), False
            if world.rank == 0:
                print(f"going on with ranks {world.members}, after: {error}", flush=True)


if __name__ == "__main__":
    main()
