"""batches.py MODEL INPUTS.npz SECONDS THREADS times a model, and prints two times for a batch.

The first is in a stream of batches, and the second for one alone. MODEL is an ONNX file for one
session of ONNX Runtime, or a folder of parts for the ranks of a job.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, repeat
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np

WARM_UP = 4


def gaps(results: Iterable[object], seconds: float) -> list[float]:
    ends: list[float] = []
    for _ in islice(results, WARM_UP - 1, None):
        ends.append(perf_counter())
        if ends[-1] - ends[0] > seconds:
            break
    return list(np.diff(ends))


def one_by_one(run: Callable[[], object]) -> Iterator[object]:
    while True:
        yield run()


def main(model: Path, inputs_file: str, seconds: float, threads: int) -> None:
    inputs = dict(np.load(inputs_file))
    if model.is_file():
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(model, options)
        alone = gaps(one_by_one(lambda: session.run(None, inputs)), seconds)
        print(np.mean(alone), median(alone))
        return

    import rondo

    world = rondo.init()
    with rondo.Pipeline(world, model, threads=threads) as pipeline:
        if world.rank == 0:
            alone = gaps(one_by_one(lambda: pipeline.run(inputs)), seconds)
            print(np.mean(gaps(pipeline.map(repeat(inputs)), seconds)), median(alone))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]), int(sys.argv[4]))
