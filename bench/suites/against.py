"""rondo's collectives and actors beside those of another build of it, such as the last release."""

import argparse
from functools import partial
from pathlib import Path

from collective.contenders import Programs
from collective.report import show_size
from collective.rows import ROWS
from contest import Figure, Measure, compete, paired_ratio
from suites.actors import drivers_of
from suites.collectives import MOST_QUICK_BYTES, parse_rows
from table import print_table, with_spread


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("other", type=Path, help="its build/release/bin, after its ./x bench")
    parser.add_argument("--rows", type=parse_rows, default=list(ROWS), help="as for collectives")


def compared(own: Figure, other: Figure) -> list[str]:
    """A build is slower only if the ranges of the two do not meet."""
    ratio = paired_ratio(other.times, own.times)
    slower, faster = min(own.times) > max(other.times), max(own.times) < min(other.times)
    verdict = "slower" if slower else "faster" if faster else ""
    return [with_spread(own), with_spread(other), f"{ratio:.2f}", verdict]


def run(options: argparse.Namespace) -> None:
    folders: dict[str, Path] = {"this": options.programs, "other": options.other}
    rows = []

    def race(title: str, measures: dict[str, Measure], sizes: tuple[int, ...]) -> None:
        contenders = {build: {"default": measure} for build, measure in measures.items()}
        quick = [size for size in sizes if size <= MOST_QUICK_BYTES]
        own, other = compete(contenders, sizes, options.rounds, quick).values()
        for size in sizes:
            rows.append([title, show_size(size) if size else "", *compared(own[size], other[size])])

    for what in drivers_of(options.programs):
        race(what, {build: drivers_of(folder)[what] for build, folder in folders.items()}, (0,))
    for name in options.rows:
        row = ROWS[name]
        for ours in dict.fromkeys(ratio.ours for ratio in row.ratios if not row.job.hosts):
            if ours in Programs(options.programs).absent():
                continue
            measures: dict[str, Measure] = {
                build: partial(Programs(folder).rondo, row.job, ours)
                for build, folder in folders.items()
            }
            race(f"{name} ({ours}), µs", measures, row.sizes)
    print_table(
        f"The median of {options.rounds} rounds, ± half their range. Above 1, this build is ahead.",
        ["cost", "size", "this build", "the other", "ratio", "beyond the spread"],
        rows,
    )
