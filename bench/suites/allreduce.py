"""An in-place float32 sum allreduce, beside Open MPI and Gloo."""

import argparse
import json
import re
import statistics
import tempfile
from collections.abc import Mapping, Sequence
from functools import partial

from contest import Figure, Measure, compete, output_of, positive
from open_mpi import mpirun
from table import print_table, with_spread

UNITS = {"G": 1 << 30, "M": 1 << 20, "K": 1 << 10, "": 1}

# Open MPI's numbers for its allreduce algorithms.
MPI_ALGORITHMS = {"doubling": 3, "ring": 4, "segmented ring": 5, "Rabenseifner": 6}
MPI_SEGMENT_BYTES = 256 << 10
# In polling mode both ranks write before either reads, which hangs once the sockets are full.
GLOO_POLLING_MOST_BYTES = 4 << 20


def parse_sizes(text: str) -> list[int]:
    sizes = set()
    for word in text.split(","):
        match = re.fullmatch(r"(\d+)(?:([KMG])(?:i?B)?|B)?", word, re.IGNORECASE)
        size = int(match[1]) * UNITS[(match[2] or "").upper()] if match else 0
        if size % 4 != 0 or not 0 < size <= UNITS["G"]:
            raise argparse.ArgumentTypeError(f"'{word}' is not a multiple of 4 from 4 to 1G")
        sizes.add(size)
    return sorted(sizes)


def show_size(size: int) -> str:
    unit = next(unit for unit, scale in UNITS.items() if size % scale == 0)
    return f"{size // UNITS[unit]} {unit}iB" if unit else f"{size} B"


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-n", dest="ranks", type=positive, default=2, help="ranks (default 2)")
    parser.add_argument(
        "--bytes",
        type=parse_sizes,
        default="8,1K,16K,256K,1M,16M,128M",
        help="sizes (default %(default)s)",
    )
    parser.add_argument("--transport", choices=["shm", "tcp"], help="only this one")


def read_times(lines: str) -> dict[int, float]:
    return {row["bytes"]: row["microseconds"] for row in map(json.loads, lines.splitlines())}


def rondo(options: argparse.Namespace, transport: str, sizes: Sequence[int]) -> dict[int, float]:
    command = [options.programs / "rondo", "bench", "allreduce", "--json", "-n", options.ranks]
    report = output_of(*command, "--transport", transport, "--bytes", ",".join(map(str, sizes)))
    return {row["bytes"]: row["microseconds"] for row in json.loads(report)["results"]}


def open_mpi(
    options: argparse.Namespace, parameters: Mapping[str, str | int], sizes: Sequence[int]
) -> dict[int, float]:
    command = mpirun(options.ranks, parameters)
    return read_times(output_of(*command, options.programs / "openmpi_allreduce", *sizes))


def open_mpi_settings(options: argparse.Namespace, transport: str) -> dict[str, Measure]:
    path = {"btl": "self,vader" if transport == "shm" else "self,tcp"}
    settings: dict[str, Mapping[str, str | int]] = {"default": path}
    for name, number in MPI_ALGORITHMS.items():
        settings[name] = {
            **path,
            "coll_tuned_use_dynamic_rules": 1,
            "coll_tuned_allreduce_algorithm": number,
            "coll_tuned_allreduce_algorithm_segmentsize": MPI_SEGMENT_BYTES,
        }
    if transport == "shm":
        for name in ["default", "segmented ring"]:
            two_copies = {**settings[name], "btl_vader_single_copy_mechanism": "none"}
            settings[f"{name}, two copies"] = two_copies
    return {name: partial(open_mpi, options, chosen) for name, chosen in settings.items()}


def gloo(
    options: argparse.Namespace, algorithm: str, mode: str, sizes: Sequence[int]
) -> dict[int, float]:
    if mode == "polling":
        sizes = [size for size in sizes if size <= GLOO_POLLING_MOST_BYTES]
    if not sizes:
        return {}
    launch = [options.programs / "rondo", "run", "-n", options.ranks]
    with tempfile.TemporaryDirectory() as folder:
        driver = [options.programs / "gloo_allreduce", folder, algorithm, mode]
        return read_times(output_of(*launch, *driver, *sizes))


def contenders(options: argparse.Namespace, transport: str) -> dict[str, dict[str, Measure]]:
    field: dict[str, dict[str, Measure]] = {
        "rondo": {"default": partial(rondo, options, transport)},
        "Open MPI": open_mpi_settings(options, transport),
    }
    if transport == "tcp":
        modes = {"chunked": ["default", "pinned", "polling"], "new": ["default", "pinned"]}
        for algorithm, names in modes.items():
            field[f"Gloo {algorithm}"] = {
                mode: partial(gloo, options, algorithm, mode) for mode in names
            }
    return field


def report(title: str, figures: Mapping[str, Mapping[int, Figure]]) -> None:
    ours = figures["rondo"]
    peers = [name for name in figures if name != "rondo"]
    header = ["size", "rondo"]
    rows = [[show_size(size), with_spread(figure)] for size, figure in ours.items()]
    means = ["geometric mean", ""]
    for name in peers:
        header += [name, "ratio"]
        ratios = [figures[name][size].median / ours[size].median for size in ours]
        for row, size, ratio in zip(rows, ours, ratios, strict=True):
            row += [with_spread(figures[name][size]), f"{ratio:.2f}"]
        means += ["", f"{statistics.geometric_mean(ratios):.2f}"]
    print_table(title, header, [*rows, means])
    chosen = [[show_size(size), *(figures[name][size].setting for name in peers)] for size in ours]
    print_table("The setting at which each peer was fastest:", ["size", *peers], chosen)


def run(options: argparse.Namespace) -> None:
    print(output_of("mpirun.openmpi", "--version").splitlines()[0])
    print(
        f"Microseconds a call: the median of {options.rounds} rounds, ± half their range.\n"
        "A ratio is the peer's time over rondo's, so above 1 rondo is faster."
    )
    for transport in [options.transport] if options.transport else ["shm", "tcp"]:
        figures = compete(contenders(options, transport), options.bytes, options.rounds)
        report(f"float32 sum on {options.ranks} ranks over {transport}:", figures)
        if transport == "tcp":
            print(
                "\nDebian 12's Gloo is from 2022, and its I/O threads suffer without spare cores."
            )
