"""One rank of `./x bench elastic`: WHAT FOLDER. It adds what it measures to a file there."""

import argparse
import json
import os
import resource
import signal
import sys
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

import rondo.torch

CONTEXT, WIDTH, BATCH = 64, 128, 4
STEPS_A_CHECKPOINT = 25
TEXT = torch.tensor(list(Path(argparse.__file__).read_bytes()))
FOLDER = Path(sys.argv[2])


class LanguageModel(nn.Module):
    """A transformer of 0.9 million parameters, which predicts the next byte."""

    def __init__(self) -> None:
        super().__init__()
        self.bytes, self.places = nn.Embedding(256, WIDTH), nn.Embedding(CONTEXT, WIDTH)
        layer = nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, dropout=0, batch_first=True)
        self.layers, self.head = nn.TransformerEncoder(layer, 4), nn.Linear(WIDTH, 256)

    def forward(self, text: Tensor) -> Tensor:
        mask = nn.Transformer.generate_square_subsequent_mask(CONTEXT)
        hidden = self.layers(self.bytes(text[:, :-1]) + self.places.weight, mask, is_causal=True)
        return nn.functional.cross_entropy(self.head(hidden).flatten(0, 1), text[:, 1:].flatten())


def fresh() -> tuple[nn.Module, torch.optim.Optimizer]:
    torch.manual_seed(0)
    model = LanguageModel()
    torch.manual_seed(os.getpid())
    return model, torch.optim.AdamW(model.parameters())


def batch() -> Tensor:
    return TEXT[torch.randint(len(TEXT) - CONTEXT, (BATCH, 1)) + torch.arange(CONTEXT + 1)]


def record(**fields: float) -> None:
    with (FOLDER / "records").open("a") as file:
        file.write(json.dumps({"process": os.getpid(), "time": time.monotonic(), **fields}) + "\n")


def elastic_step(model: nn.Module, job: rondo.torch.Elastic) -> bool:
    with job.step() as step:
        model(batch()).backward()
    return step.counted


def ddp_step(model: nn.Module, optimizer: torch.optim.Optimizer) -> None:
    optimizer.zero_grad()
    model(batch()).backward()
    optimizer.step()


def under_rondo() -> None:
    model, optimizer = fresh()
    job = rondo.torch.Elastic(model, optimizer)
    while True:
        if elastic_step(model, job):
            record(step=job.steps, size=job.size)


def under_torchrun() -> None:
    model, optimizer = fresh()
    steps, saved = 0, FOLDER / "checkpoint"
    if saved.exists():
        steps, weights, moments = torch.load(saved)
        model.load_state_dict(weights)
        optimizer.load_state_dict(moments)
    dist.init_process_group("gloo")
    wrapped = DistributedDataParallel(model, gradient_as_bucket_view=True)
    while True:
        ddp_step(wrapped, optimizer)
        steps += 1
        record(step=steps, size=dist.get_world_size())
        if steps % STEPS_A_CHECKPOINT == 0 and dist.get_rank() == 0:
            torch.save((steps, model.state_dict(), optimizer.state_dict()), FOLDER / "draft")
            (FOLDER / "draft").replace(saved)


def lighthouse() -> None:
    """By default it waits 60 s for a replica that may be late, and 5 s for a heartbeat."""
    from torchft.coordination import LighthouseServer

    server = LighthouseServer("127.0.0.1:29510", 3, 500, 10, heartbeat_timeout_ms=500)
    signal.pause()
    server.shutdown()


def under_torchft() -> None:
    import torchft

    model, optimizer = fresh()
    store = dist.TCPStore("127.0.0.1", 0, is_master=True, wait_for_workers=False)

    def load(state: dict[str, dict[str, Tensor]]) -> None:
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])

    manager = torchft.Manager(
        pg=torchft.ProcessGroupGloo(timedelta(seconds=2)),
        load_state_dict=load,
        state_dict=lambda: {"model": model.state_dict(), "optimizer": optimizer.state_dict()},
        min_replica_size=3,
        rank=0,
        world_size=1,
        store_addr="127.0.0.1",
        store_port=store.port,
        lighthouse_addr="http://127.0.0.1:29510",
        replica_id=str(os.getpid()),
    )
    # Its own DistributedDataParallel fails an assertion when a peer dies in an allreduce.
    parameters = list(model.parameters())
    flat = torch.zeros(sum(each.numel() for each in parameters))
    for each, view in zip(
        parameters, flat.split([each.numel() for each in parameters]), strict=True
    ):
        each.grad = view.view_as(each)
    while True:
        manager.start_quorum()
        flat.zero_()
        model(batch()).backward()
        manager.allreduce(flat).wait()
        if manager.should_commit():
            optimizer.step()
            record(step=manager.current_step(), size=manager.num_participants())


def seconds_for(call: Callable[[], object], times: int) -> float:
    start = time.perf_counter()
    for _ in range(times):
        call()
    return (time.perf_counter() - start) / times


def beside_ddp(rounds: str) -> None:
    dist.init_process_group("rondo")
    plain, its_optimizer = fresh()
    wrapped = DistributedDataParallel(plain, gradient_as_bucket_view=True)
    model, optimizer = fresh()
    job = rondo.torch.Elastic(model, optimizer, world=rondo.torch.communicator())
    for number in range(int(rounds) + 1):
        ddp = seconds_for(lambda: ddp_step(wrapped, its_optimizer), 10)
        elastic = seconds_for(lambda: elastic_step(model, job), 10)
        if number > 0 and job.rank == 0:
            record(ddp=ddp, elastic=elastic)
    job.finish()


def transfer(state_bytes: str) -> None:
    """The last member dies, and its replacement times the way from its admission to its return."""
    model = nn.ParameterList(torch.ones(int(state_bytes) // (3 * 4 * 64)) for _ in range(64))
    optimizer = torch.optim.Adam(model.parameters())
    world = rondo.init()
    peak, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    job = rondo.torch.Elastic(model, optimizer, world=world, min_size=world.size)
    seconds = time.perf_counter() - start
    growth = 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak)
    while job.steps < 2:
        if job.steps == 1 and world.rank == world.size - 1 and not world.is_newcomer:
            os.kill(os.getpid(), signal.SIGKILL)
        with job.step():
            torch.stack([each.sum() for each in model]).sum().backward()
    job.finish()
    model.zero_grad()
    optimizer.state.clear()

    def broadcast(group: rondo.Communicator) -> float:
        values = torch.ones(int(state_bytes) // 4)
        group.broadcast(values, 0)
        return seconds_for(lambda: (group.broadcast(values, 0), group.barrier()), 2)

    to_all = broadcast(job.group)
    if job.rank in (0, job.size - 1):
        to_one = broadcast(job.group.subgroup([0, job.size - 1]))
        if world.is_newcomer:
            record(transfer=seconds, to_all=to_all, to_one=to_one, growth=growth)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[3:])
