"""python_ask.py WAY BYTES prints the microseconds of a call between two Python processes.

The call carries an array of that size, or for 0 a small number, and gets a number back. WAY is
rondo, under `rondo run -n 2`, or pipe or rpc. With the WAY idle, it makes BYTES actors, and prints
the bytes that each takes and the threads that the process then has.
"""

import json
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median

import numpy as np


class Sink:
    def take(self, value: object) -> int:
        return take(value)


def take(_value: object) -> int:
    return 1


def report(call: Callable[[], object], size: int) -> None:
    count = 2000 if size == 0 else 10
    times = []
    for _ in range(8):
        began = time.perf_counter()
        for _ in range(count):
            call()
        times.append((time.perf_counter() - began) / count)
    print(json.dumps({"value": 1e6 * median(times[1:]), "extra": 0}))


def payload(size: int) -> object:
    return np.ones(size // 4, np.float32) if size else 1


def by_rondo(size: int) -> None:
    import rondo

    if rondo.init().rank == 0:
        sink, value = rondo.spawn(Sink, rank=1), payload(size)
        report(lambda: sink.ask.take(value), size)
    rondo.linger()


def echo(pipe: Connection) -> None:
    while (value := pipe.recv()) is not None:
        pipe.send(take(value))


def by_pipe(size: int) -> None:
    near, far = multiprocessing.Pipe()
    multiprocessing.Process(target=echo, args=(far,)).start()
    value = payload(size)

    def call() -> object:
        near.send(value)
        return near.recv()

    report(call, size)
    near.send(None)


def rpc_rank(rank: int, size: int, folder: str) -> None:
    import torch
    from torch.distributed import rpc

    os.environ.update(GLOO_SOCKET_IFNAME="lo", TP_SOCKET_IFNAME="lo")
    options = rpc.TensorPipeRpcBackendOptions(init_method=f"file://{folder}/store")
    rpc.init_rpc(f"rank{rank}", rank=rank, world_size=2, rpc_backend_options=options)
    if rank == 0:
        value = torch.ones(size // 4) if size else 1  # Only its own tensors travel out of band.
        report(lambda: rpc.rpc_sync("rank1", take, (value,)), size)
    rpc.shutdown()


def by_rpc(size: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        other = multiprocessing.Process(target=rpc_rank, args=(1, size, folder))
        other.start()
        rpc_rank(0, size, folder)
        other.join()


def idle(count: int) -> None:
    import rondo

    def resident() -> int:
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    rondo.init()
    rondo.spawn(Sink).ask.take(1)
    before = resident()
    for _ in range(count):
        rondo.spawn(Sink)
    threads = len(os.listdir("/proc/self/task"))
    print(json.dumps({"value": (resident() - before) / count, "extra": threads}))


if __name__ == "__main__":
    ways = {"rondo": by_rondo, "pipe": by_pipe, "rpc": by_rpc, "idle": idle}
    ways[sys.argv[1]](int(sys.argv[2]))
