"""The time from a rank's SIGKILL until the last survivor's operations have failed, naming it."""

import argparse
import os
import statistics
import subprocess
from pathlib import Path

from contest import TIME_LIMIT_SECONDS, BenchError, positive
from table import print_table

TRANSPORTS = ["shm", "tcp", "fabric:tcp;ofi_rxm", "fabric:net"]
STATES = ["busy", "waiting"]


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--ranks", type=positive, default=8, help="default: 8")
    parser.add_argument("--transport", action="append", help=f"default: {' '.join(TRANSPORTS)}")


def milliseconds(programs: Path, ranks: int, transport: str, state: str) -> float:
    name, _, provider = transport.partition(":")
    command = [str(programs / "rondo"), "run", "-n", str(ranks), "--transport", name]
    if provider:
        command += ["--nodes", ",".join(map(str, range(ranks)))]
    command += ["--keep-going", "--timeout", str(TIME_LIMIT_SECONDS)]
    command += [str(programs / "rondo_death"), state]
    environment = {**os.environ, "FI_PROVIDER": provider}
    job = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    stamps = [line.split() for line in job.stdout.splitlines()]
    killed = [float(moment) for what, moment in stamps if what == "killed"]
    failed = [float(moment) for what, moment in stamps if what == "failed"]
    # A survivor that blames another rank exits with an error, and the launcher adds it to this.
    verdict = "rondo: rank 1 was killed by SIGKILL (Killed)\n"
    if len(killed) != 1 or len(failed) != ranks - 1 or not job.stderr.endswith(verdict):
        raise BenchError(f"over {transport}, not every survivor named rank 1:\n{job.stderr}")
    return (max(failed) - killed[0]) * 1e3


def run(options: argparse.Namespace) -> None:
    if options.ranks < 2:
        raise BenchError("--ranks must leave a survivor, so at least 2")
    rows = []
    for transport in options.transport or TRANSPORTS:
        row = [transport]
        for state in STATES:
            times = [
                milliseconds(options.programs, options.ranks, transport, state)
                for _ in range(options.rounds)
            ]
            row += [f"{statistics.median(times):.0f}", f"{max(times):.0f}"]
        rows.append(row)
    print_table(
        f"Milliseconds, on {options.ranks} ranks, over {options.rounds} kills.",
        [
            "transport",
            *(f"{state}, {figure}" for state in STATES for figure in ["median", "worst"]),
        ],
        rows,
    )
