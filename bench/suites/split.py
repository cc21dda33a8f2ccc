"""The bytes that rondo split moves beside Glow's method, and the time that it takes."""

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from contest import BenchError, output_of, positive
from table import print_table

# A limit lies this far from the least memory that any plan needs to what the whole model needs.
SHARES = [1 / 8, 1 / 4, 1 / 2]
HEADER = ["model", "operations", "limit", "parts", "Glow", "rondo", "ratio", "gap", "seconds"]

Plan = dict[str, Any]


def declare(parser: argparse.ArgumentParser) -> None:
    shared = Path(os.environ.get("RONDO_SHARED", Path(__file__).parents[3] / "shared"))
    parser.add_argument(
        "--models", type=Path, default=shared / "dags", help="a folder of .onnx and .json models"
    )
    parser.add_argument(
        "--operations", type=positive, default=100_000, help="the size of the generated graphs"
    )


def timed_plan(rondo: Path, model: Path, rounds: int, *options: str | int) -> tuple[Plan, float]:
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        text = output_of(rondo, "split", model, "--json", "--overhead=off", *options)
        times.append(time.perf_counter() - began)
    return json.loads(text), statistics.median(times)


def limits_for(rondo: Path, model: Path) -> list[int]:
    refusal = subprocess.run(
        [rondo, "split", model, "--memory=1", "--overhead=off"], capture_output=True, text=True
    ).stderr
    advice = re.search(r"try --memory (\d+)(?:([KMGT])iB)?$", refusal)
    if not advice:
        raise BenchError(refusal)
    least = int(advice[1]) << 10 * " KMGT".index(advice[2] or " ")
    whole, _ = timed_plan(rondo, model, 1, "--memory", 1 << 60)
    return [least + int((whole["parts"][0]["memory"] - least) * share) for share in SHARES]


def row_for(name: str, plan: Plan, seconds: float) -> list[str]:
    baseline = plan["baseline"]
    return [
        name,
        f"{sum(len(part['operations']) for part in plan['parts']):,}",
        f"{plan['parts'][0]['memory_limit']:,}",
        str(len(plan["parts"])),
        "no plan" if baseline is None else f"{baseline:,}",
        f"{plan['communication']:,}",
        f"{plan['communication'] / baseline:.2f}" if baseline else "",
        "optimal" if plan["optimal"] else f"{plan['gap']:.1%}",
        f"{seconds:.2f}",
    ]


def summarise(plans: list[Plan]) -> None:
    ratios = [plan["communication"] / plan["baseline"] for plan in plans if plan["baseline"]]
    mean = statistics.geometric_mean(ratios) if ratios and min(ratios) > 0 else 0
    proved = sum(plan["optimal"] for plan in plans)
    print(
        f"\nGeometric mean of the {len(ratios)} ratios: {mean:.2f}. "
        f"Proved optimal: {proved} of {len(plans)}."
    )


def residual(step: int, _: random.Random) -> Iterable[int]:
    """Blocks of five operations, whose last also reads the block's input."""
    return [step - 1, step - 5] if step % 5 == 0 else [step - 1]


def branching(step: int, _: random.Random) -> Iterable[int]:
    """Blocks of 33 branches of three operations, and a join."""
    place = step % 100
    if place == 0:
        return range(step - 97, step, 3)
    return [step - place if place % 3 == 1 else step - 1]


def tangled(step: int, chance: random.Random) -> Iterable[int]:
    """Each operation reads two of the 200 before it."""
    return [step - chance.randint(1, 200) for _ in range(2)]


def generate(path: Path, count: int, reads: Callable[[int, random.Random], Iterable[int]]) -> int:
    """Writes a graph, and returns the bytes of its constants."""
    chance = random.Random(1)
    weights = [1024 * chance.randint(1, 64) for _ in range(count)]
    tensors = [{"name": "t0", "bytes": 1024, "kind": "input"}]
    operations = []
    for step, weight in enumerate(weights, 1):
        kind = "output" if step == count else "intermediate"
        tensors.append({"name": f"w{step}", "bytes": weight, "kind": "constant"})
        tensors.append({"name": f"t{step}", "bytes": 1024 * chance.randint(4, 16), "kind": kind})
        inputs = [f"w{step}", *(f"t{max(earlier, 0)}" for earlier in reads(step, chance))]
        operations.append({"name": f"op{step}", "inputs": inputs, "outputs": [f"t{step}"]})
    path.write_text(json.dumps({"tensors": tensors, "ops": operations}))
    return sum(weights)


def run(options: argparse.Namespace) -> None:
    rondo = options.programs / "rondo"
    models = sorted([*options.models.glob("*.onnx"), *options.models.glob("*.json")])
    if not models:
        raise BenchError(f"{options.models} has no models; give --models or set RONDO_SHARED")
    rows, plans = [], []
    for model in models:
        for limit in limits_for(rondo, model):
            plan, seconds = timed_plan(rondo, model, options.rounds, "--memory", limit)
            plans.append(plan)
            rows.append(row_for(model.stem, plan, seconds))
    title = f"Bytes moved, and the whole command's time: the median of {options.rounds} rounds."
    print_table(title, HEADER, rows)
    summarise(plans)

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "graph.json"
        for reads in (residual, branching, tangled):
            constants = generate(model, options.operations, reads)
            for share in (8, 200):
                limit = max(constants // share, 1 << 20)
                plan, seconds = timed_plan(rondo, model, 1, "--memory", limit, "--live", "on")
                rows.append(row_for(reads.__name__, plan, seconds))
    print_table("Generated graphs, with live tensors counted: one round.", HEADER, rows)
