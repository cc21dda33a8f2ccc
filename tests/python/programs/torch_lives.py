"""torch_lives.py FOLDER PORT: two ranks of mp.spawn start, fail, start again, and just exit."""

import os
import signal
import sys
import threading
import time
from datetime import timedelta

import torch
import torch.distributed as dist
import torch.multiprocessing as mp
from torch.nn.parallel import DistributedDataParallel


def total(group=None):
    dist.all_reduce(ones := torch.ones(1), group=group)
    return int(ones)


def failure_of(call):
    try:
        call()
    except (RuntimeError, KeyboardInterrupt) as error:
        return f"{type(error).__name__}: {error}"
    raise AssertionError("it did not fail")


def timeouts(rank):
    brief = timedelta(seconds=0.2)
    groups = [dist.new_group() for _ in range(6)]
    model = DistributedDataParallel(torch.nn.Linear(2, 2), process_group=groups[2])
    for group in groups[:3]:
        group.set_timeout(brief)
    if rank == 0:
        late = "timed out after 200 ms: rank 1 has not made this call"
        assert late in failure_of(lambda: total(groups[0]))
        future = dist.all_reduce(torch.ones(1), group=groups[1], async_op=True).get_future()
        assert late in failure_of(future.wait)
        through_ddp = failure_of(model(torch.ones(2)).sum().backward)
        assert through_ddp.startswith("Error: ") and late in through_ddp
        if torch.__version__ >= (2, 14):
            assert late in failure_of(lambda: dist.monitored_barrier(groups[3], brief))
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        assert "KeyboardInterrupt" in failure_of(lambda: total(groups[4]))
        future = dist.all_reduce(torch.ones(1), group=groups[5], async_op=True).get_future()
        groups[5].abort()
        assert "cancelled" in failure_of(future.wait)
    assert total() == 2
    hasty = dist.new_group(timeout=timedelta(seconds=1))
    if rank == 0:
        assert "timed out after 1 s" in failure_of(lambda: dist.recv(torch.ones(1), 1, hasty))
    assert total() == 2
    # Their time counts from the wait, and the group is still whole.
    work = (
        dist.isend(torch.ones(1 << 20), 1, hasty)
        if rank == 0
        else dist.irecv(got := torch.zeros(1), 0, hasty, 1)
    )
    time.sleep(1.2)
    if rank == 0:
        dist.send(torch.ones(1), 1, hasty, 1)
    else:
        dist.recv(torch.zeros(1 << 20), 0, hasty)
    work.wait()
    assert (rank == 0 or got == 1) and total(hasty) == 2


def waiting_is_idle(rank):
    if rank == 1:
        time.sleep(1)
    used = time.process_time()
    dist.all_reduce(torch.ones(1), async_op=True).get_future().wait()
    assert time.process_time() - used < 0.3


def data_loader(rank):
    loader = torch.utils.data.DataLoader(range(8), 2, num_workers=1, multiprocessing_context="fork")
    assert [total() for _ in range(2) for _ in loader] == [2] * 8


def main(rank, folder, port):
    def start(backend, method):
        dist.init_process_group(backend, method, timedelta(seconds=100), 2, rank)

    start("rondo", f"tcp://127.0.0.1:{port}")
    assert dist.get_backend() == "rondo"
    for check in (timeouts, waiting_is_idle, data_loader):
        check(rank)
    dist.destroy_process_group()

    for life in range(6):  # One rank is back long before the other has left.
        start("rondo", f"tcp://127.0.0.1:{port}")
        assert total() == 2
        time.sleep(0.2 * (rank == life % 2))
        dist.destroy_process_group()

    held = []
    for life in range(4):
        start("rondo", f"file://{folder}/{life}")
        assert dist.all_reduce(torch.ones(1), async_op=True).get_future().wait()[0] == 2
        dist.destroy_process_group()
        held.append((len(os.listdir("/proc/self/fd")), threading.active_count()))
    assert held[-1] <= held[0], held

    dist.init_process_group("rondo", store=dist.HashStore(), rank=0, world_size=1)
    assert total() == 1
    dist.destroy_process_group()

    start("gloo", f"file://{folder}/gloo")
    assert total(dist.new_group(backend="rondo")) == total() == 2
    dist.destroy_process_group()

    start("rondo", f"file://{folder}/last")
    assert total(dist.new_group(backend="gloo")) == 2
    time.sleep(0.2 * rank)
    work = dist.all_reduce(values := torch.ones(1 << 20), async_op=True)
    work.get_future()
    if rank == 1:
        work.wait()
        print(values.unique().tolist())


if __name__ == "__main__":
    mp.spawn(main, tuple(sys.argv[1:]), nprocs=2)
