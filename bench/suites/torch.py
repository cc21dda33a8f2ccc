"""The torch.distributed backend beside PyTorch's Gloo: all_reduce, and a DDP step."""

import argparse
import json
import re
import sys
from pathlib import Path

from collective.report import show_size
from contest import Figure, output_of, positive
from suites.collectives import parse_sizes
from table import print_table, with_spread

DRIVER = Path(__file__).parents[1] / "drivers" / "torch_timing.py"


def parse_models(text: str) -> list[str]:
    if not re.fullmatch(r"[1-9]\d*x[1-9]\d*(,[1-9]\d*x[1-9]\d*)*", text):
        raise argparse.ArgumentTypeError(f"expected models such as 4x2048,64x512, not '{text}'")
    return text.split(",")


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-n", dest="ranks", type=positive, default=2, help="ranks (default 2)")
    parser.add_argument(
        "--bytes",
        type=parse_sizes,
        default="8,1K,16K,256K,1M,16M,128M",
        help="sizes (default %(default)s)",
    )
    parser.add_argument(
        "--models",
        type=parse_models,
        default="4x2048,64x512",
        help="DDP's, as layers x their width (default %(default)s)",
    )


def measure(
    options: argparse.Namespace, setting: str, *arguments: str
) -> dict[tuple[str, str], Figure]:
    """Gives the figures by backend and case."""
    print(f"running with ranks {setting}", file=sys.stderr)
    output = output_of(
        *("env", "GLOO_SOCKET_IFNAME=lo", "OMP_NUM_THREADS=1", sys.executable),
        *("-m", "torch.distributed.run", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"),
        *("--local-addr=127.0.0.1", f"--nproc-per-node={options.ranks}", str(DRIVER), *arguments),
        *("--rounds", options.rounds, "--models", *options.models, "--bytes", *options.bytes),
    )
    scales = dict.fromkeys(options.models, 1e3) | {"waiting": 100}
    figures: dict[tuple[str, str], Figure] = {}
    for row in map(json.loads, output.splitlines()):
        figure = figures.setdefault((row["backend"], row["case"]), Figure(setting))
        figure.times.append(row["value"] * scales.get(row["case"], 1e6))
    return figures


def run(options: argparse.Namespace) -> None:
    print(
        "PyTorch", output_of(sys.executable, "-c", "import torch; print(torch.__version__)"), end=""
    )
    print(
        f"The median of {options.rounds} rounds, ± half their range. A ratio is Gloo's time over "
        "rondo's,\nwith Gloo's ranks pinned to a core each or not, whichever was faster."
    )
    free = measure(options, "unpinned", "--alone", "--backends", "gloo", "rondo")
    pinned = measure(options, "pinned", "--pinned", "--backends", "gloo")

    def row(label: str, case: str) -> list[str]:
        ours = free["rondo", case]
        gloo = min(free["gloo", case], pinned["gloo", case], key=lambda figure: figure.median)
        ratio = gloo.median / ours.median
        return [label, with_spread(ours), with_spread(gloo), gloo.setting, f"{ratio:.2f}"]

    header = ["rondo", "Gloo", "Gloo's setting", "ratio"]
    print_table(
        f"all_reduce of float32 on {options.ranks} ranks, in microseconds:",
        ["size", *header],
        [row(show_size(size), str(size)) for size in options.bytes],
    )
    print_table(
        "A DDP step, in milliseconds. Alone, each rank is a group of one, and sends nothing:",
        ["layers x width", *header, "alone"],
        [[*row(model, model), with_spread(free["alone", model])] for model in options.models],
    )
    print_table(
        "Of one core, what a rank uses while a future waits for a late peer:",
        ["rondo", "Gloo"],
        [[f"{free[backend, 'waiting'].median:.2f}%" for backend in ("rondo", "gloo")]],
    )
