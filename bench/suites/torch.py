"""The torch.distributed backend beside Gloo and DeepSpeed: all_reduce, a DDP step, and GPT-2."""

import argparse
import json
import os
import re
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from collective.report import show_size
from contest import BenchError, Figure, compete, output_of, paired_ratio, positive
from network import leave_the_network
from suites.collectives import parse_sizes
from table import print_table, with_spread

DRIVER = Path(__file__).parents[1] / "drivers" / "torch_timing.py"
GENERATE = Path(__file__).parents[2] / "examples/python/generate.py"
DEEPSPEED = Path(__file__).parents[2] / ".cache/deepspeed"
DOWNLOAD = "import transformers; transformers.pipeline('text-generation', 'openai-community/gpt2')"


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
    parser.add_argument("--tokens", type=int, default=100, help="for GPT-2 to add; 0 leaves it out")
    parser.add_argument(
        "--no-deepspeed", dest="deepspeed", action="store_false", help="leave it out"
    )


def launcher(options: argparse.Namespace, *settings: str) -> list[str | int | Path]:
    variables = ["env", "GLOO_SOCKET_IFNAME=lo", "OMP_NUM_THREADS=1"]
    return [*variables, sys.executable, "-m", "rondo", "run", "-n", options.ranks, *settings, "--"]


def measure(
    options: argparse.Namespace, setting: str, *arguments: str
) -> dict[tuple[str, str], Figure]:
    """Gives the figures by backend and case."""
    print(f"running with ranks {setting}", file=sys.stderr)
    output = output_of(
        *(*launcher(options), sys.executable, DRIVER, *arguments),
        *("--rounds", options.rounds, "--models", *options.models, "--bytes", *options.bytes),
    )
    scales = dict.fromkeys(options.models, 1e3) | {"waiting": 100}
    figures: dict[tuple[str, str], Figure] = {}
    for row in map(json.loads, output.splitlines()):
        figure = figures.setdefault((row["backend"], row["case"]), Figure(setting))
        figure.times.append(row["value"] * scales.get(row["case"], 1e6))
    return figures


def race_gpt2(options: argparse.Namespace) -> None:
    texts = set()

    def generate(backend: str, settings: Sequence[str], _: Sequence[int]) -> dict[int, float]:
        program: list[str | int | Path] = [sys.executable, GENERATE, "Alan Turing theorized that"]
        program += ["--backend", backend, "--tokens", options.tokens]
        text, rate = output_of(*launcher(options, *settings), *program).rstrip().rsplit("\n", 1)
        texts.add(text)
        return {0: 1e3 / float(rate.split()[0])}

    gloo = {
        "unpinned": partial(generate, "gloo", []),
        "pinned": partial(generate, "gloo", ["--bind"]),
    }
    contenders = {"rondo": {"unpinned": partial(generate, "rondo", [])}, "Gloo": gloo}
    ours, theirs = (each[0] for each in compete(contenders, [0], options.rounds).values())
    if len(texts) != 1:
        raise BenchError(f"the runs gave different texts: {texts}")
    ratio = paired_ratio(theirs.times, ours.times)
    print_table(
        "Milliseconds a token, for GPT-2 with every layer shared out among the ranks:",
        ["rondo", "Gloo", "Gloo's setting", "ratio"],
        [[with_spread(ours), with_spread(theirs), theirs.setting, f"{ratio:.2f}"]],
    )


def print_beside_deepspeed(sizes: Sequence[int], figures: dict[tuple[str, str], Figure]) -> None:
    def cells(case: str) -> list[str]:
        ours, theirs = figures["communicator", case], figures.get(("DeepSpeed", case))
        if theirs is None:
            return [with_spread(ours), "needs AVX-512", ""]
        ratio = paired_ratio(theirs.times, ours.times)
        return [with_spread(ours), with_spread(theirs), f"{ratio:.2f}"]

    print_table(
        "`communicator().allreduce` and DeepSpeed's shared-memory operator, in microseconds:",
        ["size", "float32", "DeepSpeed", "ratio", "bfloat16", "DeepSpeed", "ratio"],
        [
            [show_size(size), *cells(f"{size} torch.float32"), *cells(f"{size} torch.bfloat16")]
            for size in sizes
        ],
    )


def print_shares(options: argparse.Namespace, figures: dict[tuple[str, str], Figure]) -> None:
    command = [sys.executable, "-m", "rondo", "bench", "allreduce", "--bytes", "8", "--json"]
    reports = (output_of(*command, "-n", options.ranks) for _ in range(options.rounds))
    in_cpp = Figure("", [json.loads(each)["results"][0]["microseconds"] for each in reports])
    of_python = (figures[name, "smallest"] for name in ("NumPy", "PyTorch", "rondo"))
    print_table(
        "Microseconds for 8 bytes. PyTorch's share is a call on a backend that does nothing:",
        ["in C++", "on a NumPy array", "PyTorch's share", "dist.all_reduce"],
        [[with_spread(each) for each in (in_cpp, *of_python)]],
    )


def run(options: argparse.Namespace) -> None:
    if options.tokens > 0:  # While the network is there.
        output_of(sys.executable, "-c", DOWNLOAD)
        os.environ["HF_HUB_OFFLINE"] = "1"
    leave_the_network()  # PyTorch's store listens on every address.
    print(
        "PyTorch", output_of(sys.executable, "-c", "import torch; print(torch.__version__)"), end=""
    )
    print(
        f"The median of {options.rounds} rounds, ± half their range. A ratio is Gloo's time over "
        "rondo's,\nwith Gloo's ranks pinned to a core each or not, whichever was faster."
    )
    peer = ["--deepspeed", str(DEEPSPEED)] if options.deepspeed else []
    free = measure(options, "unpinned", *peer, "--alone", "--backends", "gloo", "rondo")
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
    print_shares(options, free)
    if options.deepspeed:
        print_beside_deepspeed(options.bytes, free)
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
    if options.tokens > 0:
        race_gpt2(options)
