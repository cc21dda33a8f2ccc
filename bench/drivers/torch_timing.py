"""One rank of `./x bench torch`. Rank 0 prints a JSON line for each time that it takes."""

import argparse
import json
import os
import time
from collections.abc import Callable
from functools import partial

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

SECONDS_A_ROUND = 0.15
WAIT_SECONDS = 0.5
WARM_UP_STEPS = 6  # DDP makes its buckets anew, and the allocator settles.


def seconds_a_call(call: Callable[[], object], least: int) -> float:
    """The slowest rank's mean, over about SECONDS_A_ROUND of calls one after another."""

    def timed(calls: int) -> float:
        call()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        seconds = torch.tensor((time.perf_counter() - start) / calls)
        dist.all_reduce(seconds, dist.ReduceOp.MAX)
        return float(seconds)

    # A few calls are mostly waking up, so their mean gives too low a count.
    calls = least
    while (mean := timed(calls)) * calls < SECONDS_A_ROUND / 2:
        calls = int(SECONDS_A_ROUND / mean)
    return mean


def training_step(group: dist.ProcessGroup, shape: str) -> Callable[[], None]:
    """Square layers on a batch of 8: many gradients for little arithmetic."""
    depth, width = map(int, shape.split("x"))
    torch.manual_seed(0)
    layers = [each for _ in range(depth) for each in (nn.Linear(width, width), nn.LayerNorm(width))]
    model = DistributedDataParallel(
        nn.Sequential(*layers), process_group=group, gradient_as_bucket_view=True
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch, target = torch.randn(2, 8, width)

    def step() -> None:
        optimizer.zero_grad()
        nn.functional.mse_loss(model(batch), target).backward()
        optimizer.step()

    for _ in range(WARM_UP_STEPS):
        step()
    return step


def share_of_a_core_while_waiting(group: dist.ProcessGroup) -> float:
    """What rank 0's threads use while a future waits for the others."""
    values = torch.zeros(1024)
    dist.barrier()
    if dist.get_rank() != 0:
        time.sleep(WAIT_SECONDS)
    used, start = time.process_time(), time.perf_counter()
    dist.all_reduce(values, group=group, async_op=True).get_future().wait()
    return (time.process_time() - used) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--backends", nargs="+", required=True)
    parser.add_argument("--bytes", type=int, nargs="+", required=True)
    parser.add_argument("--rounds", type=int, required=True)
    parser.add_argument("--models", nargs="+", required=True)
    parser.add_argument("--pinned", action="store_true")
    parser.add_argument("--alone", action="store_true", help="also train with no peers")
    options = parser.parse_args()

    if options.pinned:
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, {cores[int(os.environ["RANK"]) % len(cores)]})
    dist.init_process_group("gloo")
    groups = {backend: dist.new_group(backend=backend) for backend in options.backends}
    cases: dict[str, dict[str, Callable[[], float]]] = {}
    for backend, group in groups.items():
        assert isinstance(group, dist.ProcessGroup)
        for size in options.bytes:
            call = partial(dist.all_reduce, torch.zeros(size // 4), group=group)
            cases.setdefault(str(size), {})[backend] = partial(seconds_a_call, call, 3)
        for shape in options.models:
            step = training_step(group, shape)
            cases.setdefault(shape, {})[backend] = partial(seconds_a_call, step, 4)
        cases.setdefault("waiting", {})[backend] = partial(share_of_a_core_while_waiting, group)
    if options.alone:
        alone, _ = dist.new_subgroups(1)
        for shape in options.models:
            cases[shape]["alone"] = partial(seconds_a_call, training_step(alone, shape), 4)

    for number in range(options.rounds):
        for case, measures in cases.items():
            for backend in sorted(measures, reverse=number % 2 == 1):
                row = {"case": case, "backend": backend, "value": measures[backend]()}
                if dist.get_rank() == 0:
                    print(json.dumps(row), flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
