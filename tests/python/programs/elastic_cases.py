"""Ranks of elastic jobs: CASE FOLDER [ARGUMENTS]. Each saves what it ends with in FOLDER."""

import os
import signal
import sys
import time
from pathlib import Path

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

import rondo.torch

STEPS, BATCH = 12, 24


class Loader:
    def __init__(self):
        self.position = 0

    def __next__(self):
        self.position += 1
        return torch.randn(BATCH, 2, 5, 5, generator=torch.Generator().manual_seed(self.position))

    def state_dict(self):
        return {"position": self.position}

    def load_state_dict(self, state):
        self.position = state["position"]


class Net(nn.Module):
    """It has tensors of every kind: large, tied, unused, frozen, and not in the usual order."""

    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(2, 512, 3).to(memory_format=torch.channels_last)
        self.first, self.tied, self.unused = (nn.Linear(512, 512) for _ in range(3))
        self.tied.weight = self.first.weight
        self.first.bias.requires_grad_(False)
        self.head = nn.Linear(512, 1)
        self.register_buffer("calls", torch.tensor(0))

    def forward(self, images):
        self.calls += 1
        rows = self.conv(images).mean((2, 3))
        for layer in self.first, self.tied:
            rows = checkpoint(layer, rows, use_reentrant=True).tanh()
        return self.head(rows)


def fresh(seed):
    torch.manual_seed(seed)
    model, scale = Net().double(), torch.rand(1, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.AdamW([*model.parameters(), scale], 1e-3, weight_decay=0.1)
    scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)
    return model, optimizer, scheduler, Loader(), scale


def loss_of(model, scale, images):
    return (scale * model(images.double()) - 1).square().sum() / BATCH


def outcome(model, optimizer, scheduler, loader, scale):
    moments = optimizer.state_dict()["state"]
    return model.state_dict(), moments, scheduler.get_last_lr(), loader.position, scale.detach()


def alone():
    model, optimizer, scheduler, loader, scale = parts = fresh(0)
    for _ in range(STEPS):
        optimizer.zero_grad()
        for half in next(loader).chunk(2):
            loss_of(model, scale, half).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
        scheduler.step()
    return outcome(*parts)


def train(folder, *fates):
    """A fate is RANK:STEP:SIGNAL, which strikes in the middle of that step's backward pass."""
    is_first = os.environ.get("RONDO_RANK") == "0"
    model, optimizer, scheduler, loader, scale = parts = fresh(0 if is_first else os.getpid())
    least = int(os.environ.get("MIN_SIZE", 1))
    limit = 3 if any("SIGSTOP" in fate for fate in fates) else None
    saved = os.environ.get("CHECKPOINT")
    job = rondo.torch.Elastic(*parts[:4], min_size=least, evict_after=limit, checkpoint=saved)
    own = job.group.members[job.rank]
    print(f"rank {own} starts at {job.steps}", flush=True)

    struck = []

    def strike(_):
        for rank, step, name in (fate.split(":") for fate in fates):
            # Only once, as a second SIGTERM would end it in mid-step.
            if (int(rank), int(step)) == (own, job.steps) and not struck:
                struck.append(name)
                os.kill(os.getpid(), signal.Signals[name])

    model.conv.weight.register_hook(strike)
    while job.steps < STEPS:
        with job.step() as step:
            first, second = next(loader)[job.rank :: job.size].chunk(2)
            with job.no_sync() if job.steps % 2 else torch.enable_grad():
                (loss_of(model, scale, first) * job.size).backward()
            (loss_of(model, scale, second) * job.size).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        scheduler.step()
        if saved and step.counted and job.steps % 4 == 0:
            job.save()
    job.finish()
    torch.save(outcome(*parts), Path(folder, f"{own}.pt"))


def until_joined(folder):
    model = nn.Sequential(nn.BatchNorm1d(3), nn.Linear(3, 1))
    job = rondo.torch.Elastic(model, torch.optim.SGD(model.parameters(), 0.01))
    print("started", flush=True)
    while job.size < 3:
        with job.step():
            model(torch.randn(4, 3)).sum().backward()
        time.sleep(0.01)
    if job.group.is_newcomer:
        with job.step():
            model(torch.randn(4, 3)).sum().backward()
    job.finish()
    torch.save((job.steps, model.state_dict()), Path(folder, f"{job.rank}.pt"))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
