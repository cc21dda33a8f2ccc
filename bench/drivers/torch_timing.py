"""One rank of `./x bench torch`. Rank 0 prints a JSON line for each time that it takes."""

import argparse
import json
import os
import re
import shutil
import time
from collections.abc import Callable
from functools import partial
from itertools import product, repeat
from pathlib import Path
from typing import Any, cast

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils import cpp_extension

import rondo.torch

SECONDS_A_ROUND = 0.15
WAIT_SECONDS = 0.5
HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
WARM_UP_STEPS = 6  # DDP makes its buckets anew, and the allocator settles.


def seconds_a_call(call: Callable[[], object], least: int) -> float:
    """The slowest rank's mean, over about SECONDS_A_ROUND of calls one after another."""

    def timed(calls: int) -> float:
        call()
        start = time.perf_counter()
        for _ in repeat(None, calls):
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


class NoBackend(dist.ProcessGroup):
    """What is left of a call on this is PyTorch's own share."""

    def __init__(self) -> None:
        super().__init__(0, 1)  # type: ignore[call-arg]

    def allreduce(self, *arguments: object) -> None:  # type: ignore[override]
        return None


def deepspeeds_allreduce(package: Path) -> Callable[[torch.Tensor], object]:
    """Compiles it as DeepSpeed's own builder does."""
    folder = package / f"built-{torch.__version__}"
    sources = folder / "sources"
    if dist.get_rank() == 0 and not sources.exists():
        shutil.copytree(package / "deepspeed/ops/csrc/cpu/comm", sources)
        if not HAS_AVX512:  # These two are marked as needing it, but are written in AVX2.
            header = sources / "x86_64/shm.h"
            marked = r"((reduce_fp32_buffers|parallel_memcpy)\([^)]*\))\s*__attribute__[^;]*"
            header.write_text(re.sub(marked, r"\1", header.read_text()))
    dist.barrier()
    module = cpp_extension.load(
        "deepspeed_shm_comm",
        [str(sources / name) for name in ("shm_interface.cpp", "shm.cpp")],
        extra_cflags=["-O2", "-fopenmp", "-march=native"],
        build_directory=str(folder),
    )
    os.environ["LOCAL_SIZE"] = str(dist.get_world_size())
    module.initialize(dist.get_world_size(), dist.get_rank())
    call: Callable[[torch.Tensor], object] = torch.ops.deepspeed.inference_all_reduce_.default
    return call


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--backends", nargs="+", required=True)
    parser.add_argument("--bytes", type=int, nargs="+", required=True)
    parser.add_argument("--rounds", type=int, required=True)
    parser.add_argument("--models", nargs="+", required=True)
    parser.add_argument("--pinned", action="store_true")
    parser.add_argument("--alone", action="store_true", help="also train with no peers")
    parser.add_argument("--deepspeed", type=Path, help="the folder that it is installed in")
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
    if "rondo" in groups:
        calls: dict[str, Callable[[Any], object]] = {}
        calls["communicator"] = rondo.torch.communicator(cast(Any, groups["rondo"])).allreduce
        if options.deepspeed:
            calls["DeepSpeed"] = deepspeeds_allreduce(options.deepspeed)
        for size, kind in product(options.bytes, (torch.float32, torch.bfloat16)):
            values = torch.zeros(size // kind.itemsize, dtype=kind)
            cases[f"{size} {kind}"] = {
                name: partial(seconds_a_call, partial(call, values), 3)
                for name, call in calls.items()
                if name != "DeepSpeed" or kind == torch.float32 or HAS_AVX512
            }
        on_array = partial(calls["communicator"], torch.zeros(2).numpy())
        alone_call = partial(dist.all_reduce, torch.zeros(2), group=NoBackend())
        on_tensor = partial(dist.all_reduce, torch.zeros(2), group=groups["rondo"])
        cases["smallest"] = {
            name: partial(seconds_a_call, call, 3)
            for name, call in (("NumPy", on_array), ("PyTorch", alone_call), ("rondo", on_tensor))
        }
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
