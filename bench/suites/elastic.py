"""Training on four ranks while they are killed, beside torchrun's restarts and torchft."""

import argparse
import json
import os
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from ctypes import CDLL
from pathlib import Path

from collective.report import show_size
from contest import TIME_LIMIT_SECONDS, BenchError, Figure, output_of, paired_ratio, positive
from network import leave_the_network
from suites.collectives import parse_sizes
from table import print_table, with_spread

DRIVER = Path(__file__).parents[1] / "drivers" / "torch_elastic.py"
RANKS = 4
RONDO = [sys.executable, "-m", "rondo", "run", "-n", str(RANKS)]
CONTENDERS = ["rondo", "torchrun", "torchft"]

Record = dict[str, float]


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--kills", type=int, default=3, help="of each contender (default 3)")
    parser.add_argument("--period", type=positive, default=60, help="seconds a kill (default 60)")
    parser.add_argument("--only", choices=CONTENDERS, help="leave out the others")
    parser.add_argument("--state", type=parse_sizes, default="1G", help="its size (default 1G)")


def records_in(folder: str) -> list[Record]:
    path = Path(folder, "records")
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def train_through_kills(name: str, kills: int, period: int) -> tuple[list[Record], list[float]]:
    """Gives every rank's steps, and the times of the kills and of the end."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as processes:
        log = processes.enter_context(Path(folder, "log").open("w"))
        program = [str(DRIVER), f"under_{name}", folder]

        def start(*command: str) -> None:
            process = processes.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            processes.callback(process.terminate)

        def await_state(holds: Callable[[list[Record]], bool]) -> list[Record]:
            limit = time.monotonic() + TIME_LIMIT_SECONDS
            while not holds(records := records_in(folder)):
                if time.monotonic() > limit:
                    raise BenchError(f"{name} is stuck:\n{Path(log.name).read_text()[-3000:]}")
                time.sleep(0.5)
            return records

        def is_whole(records: list[Record]) -> bool:
            latest = records[-3 * RANKS :]
            live = {each["process"] for each in latest} - victims
            return len(live) == RANKS and all(each["size"] == RANKS for each in latest)

        if name == "rondo":
            start(*RONDO, "--replace", str(kills), sys.executable, *program)
        elif name == "torchrun":
            options = ["--standalone", f"--nproc-per-node={RANKS}", f"--max-restarts={10 * kills}"]
            start(sys.executable, "-m", "torch.distributed.run", *options, *program)
        else:
            start(sys.executable, str(DRIVER), "lighthouse", folder)
            for _ in range(RANKS):
                start(sys.executable, *program)

        victims: set[float] = set()
        moments = []
        await_state(is_whole)
        time.sleep(period / 6)
        for number in range(kills):
            live = sorted({each["process"] for each in await_state(is_whole)[-3 * RANKS :]})
            victims.add(victim := live[number % 2])
            time.sleep(number * 0.037 % 0.1)  # At other points of a step.
            moments.append(time.monotonic())
            os.kill(int(victim), signal.SIGKILL)
            if name == "torchft":
                start(sys.executable, *program)
            time.sleep(period)
        return await_state(is_whole), [*moments, time.monotonic()]


def judge(name: str, records: list[Record], moments: list[float]) -> list[str]:
    # A step that is taken again after a restart counts when it was first taken.
    ends: dict[float, Record] = {}
    for each in records:
        ends.setdefault(each["step"], each)

    def rate(start: float, end: float, weight: Callable[[Record], float]) -> float:
        return sum(weight(each) for each in ends.values() if start <= each["time"] < end) / (
            end - start
        )

    stalls, calm_rates = [], []
    for kill, end in zip(moments, moments[1:], strict=False):
        calm_rates.append(rate(end - (end - kill) / 2, end, lambda each: each["size"]))
        before = {each["process"] for each in records if each["time"] < kill}
        first = next(
            each["step"]
            for each in ends.values()
            if each["time"] > kill and (each["size"] < RANKS or each["process"] not in before)
        )
        done = max(each["time"] for each in records if each["step"] == first and each["time"] < end)
        stalls.append(1e3 * (done - kill - RANKS / calm_rates[-1]))
    calm = statistics.mean(calm_rates)
    batches = rate(moments[0], moments[-1], lambda each: each["size"])
    steps = rate(moments[0], moments[-1], lambda _: 1)
    return [
        *(
            name,
            f"{1e3 * RANKS / calm:.0f}",
            f"{statistics.median(stalls):,.0f}",
            f"{max(stalls):,.0f}",
        ),
        *(f"{steps:.2f}", f"{batches:.1f}", f"{batches / calm:.0%}"),
    ]


def measure(*arguments: str | int) -> list[Record]:
    with tempfile.TemporaryDirectory() as folder:
        output_of(
            *RONDO, "--replace", 1, sys.executable, DRIVER, arguments[0], folder, *arguments[1:]
        )
        return records_in(folder)


def figure_of(records: list[Record], field: str, scale: float = 1e3) -> Figure:
    return Figure("", [each[field] * scale for each in records])


def run(options: argparse.Namespace) -> None:
    leave_the_network()  # PyTorch's store and torchft's servers listen on every address.
    new_host_name = 0x04000000
    if CDLL(None).unshare(new_host_name) != 0:
        raise BenchError("cannot make a namespace for the host's name")
    socket.sethostname("localhost")
    os.environ.update(GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1")
    # In the agent's store, restarted ranks would find the old ones' addresses, and hang.
    os.environ["TORCH_DISABLE_SHARE_RDZV_TCP_STORE"] = "1"

    rounds = measure("beside_ddp", 6 * options.rounds)
    ours, ddp = figure_of(rounds, "elastic"), figure_of(rounds, "ddp")
    print_table(
        "Milliseconds a step with no failure, in turns within one job:",
        ["Elastic", "DDP on rondo", "ratio"],
        [[with_spread(ours), with_spread(ddp), f"{paired_ratio(ours.times, ddp.times):.3f}"]],
    )

    rows = []
    for size in options.state:
        rounds = [measure("transfer", size)[0] for _ in range(options.rounds)]
        ours, to_all, to_one = (
            figure_of(rounds, each) for each in ("transfer", "to_all", "to_one")
        )
        rows.append([show_size(size), *map(with_spread, (ours, to_all, to_one))])
        rows[-1] += [f"{paired_ratio(each.times, ours.times):.2f}" for each in (to_all, to_one)]
        rows[-1].append(f"{figure_of(rounds, 'growth', 1 / size).median:.2f}")
    print_table(
        "Milliseconds for a model and Adam's moments to reach a newcomer, which had a third of\n"
        "that memory, beside a broadcast into memory that is already in use:",
        ["state", "newcomer", "broadcast to 3", "to 1", "speed, of 3", "of 1", "peak grew by"],
        rows,
    )

    if options.kills > 0:
        print_table(
            f"With {options.kills} kills, {options.period} s apart. A stall lasts from a kill to "
            "the end of the next new step, less a\nstep's time. A batch is one rank's share of a "
            "step. What is kept is a share of the batches\na second in the second halves of the "
            "periods:",
            ["", "step, ms", "stall, ms", "worst", "steps/s", "batches/s", "kept"],
            [
                judge(name, *train_through_kills(name, options.kills, options.period))
                for name in ([options.only] if options.only else CONTENDERS)
            ],
        )
