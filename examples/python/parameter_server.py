"""A parameter server that fits a linear model, and outlives its workers.

    rondo run -n 4 --replace 1 python parameter_server.py --kill 2

Each worker has one shard of the data. When one dies, its shard waits for the replacement.
"""

import argparse
import os
import signal
import time

import numpy as np
from numpy.typing import NDArray

import rondo

Vector = NDArray[np.float64]
TRUTH = np.linspace(-1, 1, 1000)
STEPS = 200  # For each shard.


class Server:
    def __init__(self, shards: int) -> None:
        self.weights = np.zeros_like(TRUTH)
        self.steps = [0] * shards
        self.free = list(range(shards))
        self.shard_of: dict[rondo.ActorRef, int] = {}

    def enrol(self, worker: rondo.ActorRef) -> tuple[int, Vector] | None:
        if not self.free:
            return None
        shard = self.shard_of[worker] = self.free.pop()
        rondo.watch(worker)
        return shard, self.weights

    def stopped(self, news: rondo.Stopped) -> None:
        self.free.append(self.shard_of.pop(news.actor))
        if news.error:
            print(f"lost the worker on rank {news.actor.rank}")

    def push(self, shard: int, gradient: Vector) -> Vector | None:
        """Gives the new weights, until the shard has had its steps."""
        if self.steps[shard] == STEPS:
            return None
        self.steps[shard] += 1
        self.weights -= 0.1 * gradient
        return self.weights

    def error(self) -> float | None:
        is_done = min(self.steps) == STEPS
        return float(np.abs(self.weights - TRUTH).max()) if is_done else None


class Worker:
    def __init__(self, server: rondo.ActorRef, dies: bool) -> None:
        self.server, self.dies = server, dies

    def work(self) -> None:
        # A replacement may be here before the server has heard of the loss.
        while (assignment := self.server.ask.enrol(rondo.self())) is None:
            time.sleep(0.01)
        shard, first = assignment
        x = np.random.default_rng(shard).standard_normal((4000, len(TRUTH)))
        y = x @ TRUTH
        weights: Vector | None = first
        while weights is not None:
            weights = self.server.ask.push(shard, x.T @ (x @ weights - y) / len(y))
            if self.dies:
                os.kill(os.getpid(), signal.SIGKILL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kill", type=int, metavar="RANK", help="have that worker die")
    options = parser.parse_args()

    world = rondo.init()
    me = world.members[world.rank]
    if me == 0:
        server = rondo.spawn(Server, world.size - 1, name="server")
    else:
        rondo.spawn(Worker, rondo.lookup(0, "server"), me == options.kill).tell.work()

    # The actors work meanwhile. The ranks' main threads only let newcomers in.
    while True:
        error = server.ask.error() if me == 0 else None
        if not world.agree(error is None):
            break
        time.sleep(0.05)
        world = world.admit()
    if me == 0:
        print(f"ranks {world.members} found the weights to within {error:.0e}")
    rondo.linger()


if __name__ == "__main__":
    main()
