"""fates.py FATE: what can befall a rank's process."""

import multiprocessing
import os
import signal
import sys
import threading
import time

import numpy as np

import rondo


def total(world):
    world.allreduce(ones := np.ones(1, int))
    return int(ones[0])


def sum_ones(world):
    print(f"rank {world.rank} has {total(world)}")


def joins_twice(world):
    if world.rank == 0:
        assert rondo.init() is world
    sum_ones(world)


def joins_after_leaving(world):
    world.close()
    sum_ones(rondo.init())


def exception(world):
    total(world)
    if world.rank == 1:
        world.start.receive(np.zeros(1), 0)
        raise ValueError("out of cheese")
    total(world)


def unfinished(world):
    """Rank 0 exits with calls under way, and with a thread inside another."""
    values = np.full(1 << 20, world.rank + 1)
    if world.rank == 0:
        world.start.receive(np.zeros(1), 1, tag=5)
        world.start.send(values.copy(), 1)
        world.start.allreduce(values)
        threading.Thread(
            target=swallow, args=(world.receive, np.zeros(1), 1, 6), daemon=True
        ).start()
        return
    time.sleep(0.3)
    world.receive(got := np.zeros_like(values), 0)
    world.allreduce(values)
    print(set(got.tolist()), set(values.tolist()))


def swallow(call, *arguments):
    try:
        call(*arguments)
    except rondo.Error as error:
        return error


def interrupted(world):
    total(world)
    if world.rank == 1:
        print(swallow(world.receive, np.zeros(1), 0).code.name)
        return
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        world.barrier()
    except KeyboardInterrupt:
        print("interrupted")


def closed_by_handler(world):
    signal.signal(signal.SIGALRM, lambda *_: world.close())
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    print(swallow(world.receive, np.zeros(1), 0).code.name)


def forks(world):
    """Children that use the communicator, exit as Python does, and outlive a killed parent."""
    work = world.start.receive(got := np.zeros(1), (world.rank + 1) % 3)
    if (child := os.fork()) == 0:
        refusals = [swallow(world.barrier), swallow(work.wait)]
        sys.exit(0 if all("fork" in str(error) for error in refusals) else 1)
    assert os.waitpid(child, 0)[1] == 0
    world.send(np.ones(1), (world.rank - 1) % 3)
    work.wait()
    assert got[0] == 1 and total(world) == 3
    if world.rank == 2:
        multiprocessing.get_context("fork").Process(target=time.sleep, args=[100]).start()
        os.kill(os.getpid(), signal.SIGKILL)
    error = swallow(total, world.with_timeout(30))
    survivors = world.shrink()
    print(error.ranks, error.code != rondo.Code.timeout, total(survivors), survivors.epoch)


def interrupted_join():
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        rondo.init(rank=0, size=2, rendezvous=f"127.0.0.1:{sys.argv[2]}")
    except KeyboardInterrupt:
        print("interrupted")


def forked_ranks():
    """Children of multiprocessing are the ranks, and one of them leaves a call unfinished."""

    def main(rank):
        world = rondo.init(rank=rank, size=2, rendezvous=f"127.0.0.1:{sys.argv[2]}")
        time.sleep(0.2 * rank)
        work = world.start.allreduce(values := np.ones(1 << 20))
        if rank == 1:
            work.wait()
            print(set(values.tolist()), flush=True)

    for rank in range(2):
        multiprocessing.get_context("fork").Process(target=main, args=[rank]).start()


def forgets_a_call(world):
    world.start.allreduce(np.ones(world.rank + 1))


def forgets_a_send(world):
    total(world)
    if world.rank == 0:
        world.start.send(np.ones(int(sys.argv[2])), 1)


def forgets_a_receive(world):
    """Neither a receive that nothing is sent to, nor calls that fail of a known cause, matter."""
    world.start.receive(np.zeros(1), 1 - world.rank)
    spoilt = world.duplicate()
    calls = [spoilt.start.allreduce(np.ones(world.rank + 1)) for _ in range(3)]
    assert swallow(calls[0].wait).code == rondo.Code.mismatch
    total(world)
    time.sleep(0.2 * world.rank)


def closes_on_the_way_out(world):
    try:
        if world.rank == 1:
            raise ValueError("out of cheese")
        total(world)
    finally:
        world.close()


def interrupted_for_good(world):
    total(world)
    if world.rank == 1:
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        world.barrier()
    error = swallow(world.receive, np.zeros(1), 1)
    print(error.code.name, error)


def hears_anyone(world):
    total(world)
    if world.rank == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    box = np.zeros(1)
    if world.rank == 1:
        world.receive(box, 0)
        world.send(box, 0)
        return
    lost = swallow(world.receive, box).ranks
    world.send(box, 1)
    print(lost, world.receive(box))


def forked_rank_fails():
    def main(rank):
        world = rondo.init(rank=rank, size=2, rendezvous=f"127.0.0.1:{sys.argv[2]}")
        assert rank == 0
        print(swallow(total, world), flush=True)

    for rank in range(2):
        multiprocessing.get_context("fork").Process(target=main, args=[rank]).start()


def slow_exit(world):
    """Rank 1 has much to do between its last call and the end of its process."""
    if world.rank == 1:
        lingering.append(Lingering())
        sys.exit(3)
    total(world)


class Lingering:
    def __del__(self, sleep=time.sleep, write=os.write):
        sleep(0.5)
        write(2, b"rank 1 ends\n")


lingering = []
if sys.argv[1] in ("interrupted_join", "forked_ranks", "forked_rank_fails"):
    globals()[sys.argv[1]]()
else:
    globals()[sys.argv[1]](rondo.init())
