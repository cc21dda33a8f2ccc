"""A model split over two ranks beside one session of ONNX Runtime, and ranks' memory beside plans.

Stages are made even with measured times, for devices with just room for one batch to wait. A rank
has one thread. The peer keeps its defaults but for its threads, and is also run twice at once,
which shows the most that two cores give.
"""

import argparse
import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from contest import Figure, output_of, paired_ratio
from models import MODELS, RONDO, ROOT, Model, infer, peak_of_an_empty_session, split_tightly
from table import print_table, with_spread

import rondo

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
    parser.set_defaults(rounds=20)


def memory_row(name: str, model: Model, parts: Path, plan: dict[str, Any], empty: int) -> list[str]:
    stages = infer(model, parts, len(plan["parts"]), "--threads=1", "--repeat=8")[1]["stages"]
    planned = [part["memory_limit"] for part in plan["parts"]]
    taken = [stage["peak_memory"] - empty for stage in stages]
    lists = (", ".join(f"{size / MIB:.0f}" for size in sizes) for sizes in (planned, taken))
    return [name, *lists, f"{max(np.divide(taken, planned)):.2f}"]


def split_by_times(model: Model, folder: Path) -> dict[str, Any]:
    times: list[dict[str, Any]] = []
    for devices in SLICES, 2:
        trial = folder / str(devices)
        options: dict[str, Any] = {"devices": devices, "objective": "load", "times": times}
        rondo.split(model.path, inputs=model.inputs, output=trial, **options)
        times.append(infer(model, trial, 1, "--threads=1", "--repeat=20")[1])
    return split_tightly(model, folder / "parts", 2, spare_batches=1, times=times)


def speed_rows(name: str, model: Model, folder: Path, rounds: int) -> list[list[str]]:
    np.savez(folder / "inputs.npz", allow_pickle=False, **model.inputs)
    driver = [sys.executable, "-B", str(ROOT / "bench/drivers/batches.py"), str(model.path)]
    job = [*RONDO, "run", "-n", "2", "--", *driver]
    times = json.loads(output_of(*job, folder / "parts", folder / "inputs.npz", rounds))
    return [
        [name, way, with_spread(Figure("", own))]
        + [f"{paired_ratio(times[peer], own):.2f}" for peer in ("one thread", "two threads")]
        for way, own in sorted(times.items())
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
            speeds += speed_rows(name, model, folder, options.rounds)
    for name in options.fit:
        with TemporaryDirectory() as scratch:
            model, parts = MODELS[name](), Path(scratch, "parts")
            memory.append(memory_row(name, model, parts, split_tightly(model, parts, 3), empty))
    header = ["model", "run by", "ms a batch", "rate, to one thread", "to two threads"]
    print_table("Speed:", header, speeds)
    title = f"Each rank's MiB, beyond the {empty / MIB:.0f} of an empty session:"
    print_table(title, ["model", "planned", "peak", "highest share"], memory)
