"""The one-way latency of a frame and of an ask, beside fi_pingpong on the same provider."""

import argparse
import os
import subprocess
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from contest import compete, output_of, positive
from network import leave_the_network
from table import print_table, with_spread

SIZES = [8, 1024]
PROVIDERS = ["tcp;ofi_rxm", "net"]
CONTROL_PORT = 47592  # fi_pingpong's own default.


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--provider", action="append", help=f"default: {' '.join(PROVIDERS)}")
    parser.add_argument("--trips", type=positive, default=20_000, help="a run (default: 20000)")


def server_listens() -> bool:
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines())
    return any(row[1].endswith(f":{CONTROL_PORT:04X}") and row[3] == "0A" for row in rows)


def time_fi_pingpong(provider: str, trips: int, sizes: Sequence[int]) -> dict[int, float]:
    times = {}
    for size in sizes:
        command = ["fi_pingpong", "-p", provider, "-e", "rdm", "-m", "tagged"]
        command += ["-S", str(size), "-I", str(trips)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
            try:
                while server.poll() is None and not server_listens():
                    time.sleep(0.01)
                header, row = output_of(*command, "127.0.0.1").splitlines()[-2:]
            finally:
                server.terminate()
        times[size] = float(row.split()[header.split().index("usec/xfer")])
    return times


def time_rondo(programs: Path, level: str, trips: int, sizes: Sequence[int]) -> dict[int, float]:
    job: list[str | int | Path] = [programs / "rondo", "run", "-n", 2, "--transport", "fabric"]
    job += ["--nodes", "0,1", programs / "rondo_pingpong", level]
    return {size: float(output_of(*job, size, trips)) for size in sizes}


def run(options: argparse.Namespace) -> None:
    leave_the_network()
    rows = []
    for provider in options.provider or PROVIDERS:
        os.environ["FI_PROVIDER"] = provider
        trips = options.trips
        figures = compete(
            {
                "frame": {"default": partial(time_rondo, options.programs, "frame", trips)},
                "fi_pingpong": {"default": partial(time_fi_pingpong, provider, trips)},
                "ask": {"default": partial(time_rondo, options.programs, "ask", trips)},
            },
            SIZES,
            options.rounds,
        )
        for size in SIZES:
            peer = figures["fi_pingpong"][size]
            row = [provider, str(size), with_spread(peer)]
            for own in figures["frame"][size], figures["ask"][size]:
                ratios = own.median / peer.median, min(own.times) / min(peer.times)
                row += [with_spread(own), "{:.2f} ({:.2f})".format(*ratios)]
            rows.append(row)
    print_table(
        f"One way, in µs: the median of {options.rounds} rounds, ± half their range. "
        "In brackets, the ratio of the fastest rounds.",
        ["provider", "bytes", "fi_pingpong", "frame", "ratio", "ask", "ratio"],
        rows,
    )
