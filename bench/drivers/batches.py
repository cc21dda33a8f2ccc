"""batches.py MODEL PARTS INPUTS.npz ROUNDS times the parts on a job's ranks, beside the whole.

Rank 0 prints, as JSON, the milliseconds a batch that each way of running it took in each round. The
ways take short turns, so that they meet the machine in one state.
"""

import json
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from statistics import harmonic_mean
from time import perf_counter, sleep

import numpy as np
import onnxruntime

import rondo

BATCHES = 10


def mean_gap(results: Iterable[object], unsteady: int = 0) -> float:
    """The first batch only warms up, and the `unsteady` last are not counted either."""
    ends = [perf_counter() for _ in results]
    return 1e3 * float(np.mean(np.diff(ends[: len(ends) - unsteady])))


def one_by_one(run: Callable[[], object], count: int = 3) -> float:
    return mean_gap(run() for _ in range(1 + count))


def measure(pipeline: rondo.Pipeline, model: str, inputs_file: str, rounds: int) -> None:
    inputs = dict(np.load(inputs_file))

    def session_with(threads: int) -> Callable[[], object]:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(model, options)
        return lambda: session.run(None, inputs)

    one, other, two = map(session_with, (1, 1, 2))
    pool = ThreadPoolExecutor(2)
    ways: dict[str, Callable[[], float]] = {
        "two threads": lambda: one_by_one(two, BATCHES // 2),
        "rondo, a stream": lambda: mean_gap(pipeline.map([inputs] * (BATCHES + 2)), unsteady=1),
        "one thread": lambda: one_by_one(one),
        "rondo, one at a time": lambda: one_by_one(lambda: pipeline.run(inputs)),
        "two sessions": lambda: harmonic_mean(pool.map(one_by_one, (one, other))) / 2,
    }
    times: dict[str, list[float]] = {name: [] for name in ways}
    for number in range(1 + rounds):
        for name in list(ways)[:: 1 if number % 2 else -1]:
            times[name].append(ways[name]())
            sleep(0.05)  # The peer's threads spin for a while after a run.
    print(json.dumps({name: found[1:] for name, found in times.items()}))


if __name__ == "__main__":
    world = rondo.init()
    with rondo.Pipeline(world, sys.argv[2], threads=1) as stages:
        if world.rank == 0:
            measure(stages, sys.argv[1], sys.argv[3], int(sys.argv[4]))
