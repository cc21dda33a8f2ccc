"""A model split over two ranks beside one session of ONNX Runtime, and ranks' memory beside plans.

Stages are made even with measured times, for devices that have not a byte to spare. A rank has one
thread. The peer keeps its defaults but for its threads, and is also run twice at once, which shows
the most that two cores give.
"""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import harmonic_mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from contest import compete, output_of, paired_ratio
from models import MODELS, RONDO, ROOT, Model, infer, peak_of_an_empty_session, split_tightly
from table import print_table, with_spread

import rondo

STREAM, ALONE = 0, 1
MIB = 1 << 20
SLICES = 32


def declare(parser: argparse.ArgumentParser) -> None:
    timed = ["minilm", "resnet50"]
    parser.add_argument(
        "--models", nargs="*", choices=MODELS, default=timed, help=f"default {' '.join(timed)}"
    )
    parser.add_argument(
        "--fit",
        nargs="*",
        choices=MODELS,
        default=list(MODELS),
        help="whose memory to measure on three ranks (default all)",
    )
    parser.add_argument("--seconds", type=float, default=2, help="of a round (default 2)")
    parser.set_defaults(rounds=9)


def memory_row(name: str, model: Model, parts: Path, plan: dict[str, Any], empty: int) -> list[str]:
    stages = infer(model, parts, len(plan["parts"]), "--threads=1", "--repeat=8")[1]["stages"]
    planned = [part["memory_limit"] for part in plan["parts"]]
    taken = [stage["peak_memory"] - empty for stage in stages]
    lists = (", ".join(f"{size / MIB:.0f}" for size in sizes) for sizes in (planned, taken))
    return [name, *lists, f"{max(np.divide(taken, planned)):.2f}"]


def split_by_times(model: Model, folder: Path) -> dict[str, Any]:
    slices = folder / "slices"
    rondo.split(model.path, devices=SLICES, objective="load", inputs=model.inputs, output=slices)
    times = infer(model, slices, 1, "--threads=1", "--repeat=20")[1]
    return split_tightly(model, folder / "parts", 2, times=times)


def speed_rows(options: argparse.Namespace, name: str, model: Model, folder: Path) -> list[list[str]]:
    np.savez(folder / "inputs.npz", allow_pickle=False, **model.inputs)

    def timed(launcher: list[str], path: Path, threads: int) -> dict[int, float]:
        driver = [sys.executable, "-B", str(ROOT / "bench/drivers/batches.py"), str(path)]
        out = output_of(*launcher, *driver, folder / "inputs.npz", str(options.seconds), threads)
        return {case: 1e3 * float(word) for case, word in enumerate(out.split())}

    def twice() -> dict[int, float]:
        with ThreadPoolExecutor() as pool:
            both = list(pool.map(lambda _: timed([], model.path, 1), range(2)))
        return {
            STREAM: harmonic_mean([times[STREAM] for times in both]) / 2,
            ALONE: max(times[ALONE] for times in both),
        }

    contenders = {
        "rondo, two ranks": lambda _: timed([*RONDO, "run", "-n", "2", "--"], folder / "parts", 1),
        "one thread": lambda _: timed([], model.path, 1),
        "two threads": lambda _: timed([], model.path, 2),
        "two sessions": lambda _: twice(),
    }
    cases = [STREAM, ALONE]
    figures = compete({k: {"": v} for k, v in contenders.items()}, cases, options.rounds, cases)
    base = figures["one thread"]
    return [
        [
            name,
            contender,
            with_spread(own[STREAM]),
            f"{paired_ratio(base[STREAM].times, own[STREAM].times):.2f}",
            with_spread(own[ALONE]),
            f"{paired_ratio(own[ALONE].times, base[ALONE].times):.2f}",
        ]
        for contender, own in figures.items()
    ]


def run(options: argparse.Namespace) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    empty = peak_of_an_empty_session()
    speeds, memory = [], []
    for name in options.models:
        with TemporaryDirectory() as scratch:
            model, folder = MODELS[name](), Path(scratch)
            plan = split_by_times(model, folder)
            memory.append(memory_row(name, model, folder / "parts", plan, empty))
            speeds += speed_rows(options, name, model, folder)
    for name in options.fit:
        with TemporaryDirectory() as scratch:
            model, parts = MODELS[name](), Path(scratch, "parts")
            memory.append(memory_row(name, model, parts, split_tightly(model, parts, 3), empty))
    header = ["model", "run by", "in a stream", "rate, to one thread", "alone", "time, to one thread"]
    print_table("Milliseconds a batch:", header, speeds)
    title = f"Each rank's MiB, beyond the {empty / MIB:.0f} of an empty session:"
    print_table(title, ["model", "planned", "peak", "highest share"], memory)
