"""The collectives beside Open MPI, MPICH, Gloo and a bare loop."""

import argparse
import re
import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

from collective.contenders import Programs
from collective.report import UNITS, ratios_table, settings_table, tables_of
from collective.results import Figures, Results
from collective.rows import MIB, ROWS, Job
from collective.two_nodes import two_nodes
from contest import BenchError, Measure, compete, describe_machine, positive
from network import leave_the_network

MOST_QUICK_BYTES = 16 * MIB


def parse_sizes(text: str) -> list[int]:
    sizes = set()
    for word in text.split(","):
        match = re.fullmatch(r"(\d+)(?:([KMG])(?:i?B)?|B)?", word, re.IGNORECASE)
        size = int(match[1]) * UNITS[(match[2] or "").upper()] if match else 0
        if size % 4 != 0 or not 0 < size <= UNITS["G"]:
            raise argparse.ArgumentTypeError(f"'{word}' is not a multiple of 4 from 4 to 1G")
        sizes.add(size)
    return sorted(sizes)


def parse_rows(text: str) -> list[str]:
    for word in text.split(","):
        if word not in ROWS:
            raise argparse.ArgumentTypeError(f"'{word}' is not one of {', '.join(ROWS)}")
    return [name for name in ROWS if name in text.split(",")]


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--rows", type=parse_rows, default=list(ROWS), help=f"some of {', '.join(ROWS)}")
    add("--bytes", type=parse_sizes, help="sizes such as 8,1M, in place of each row's own")
    add("--batches", type=positive, default=3, help="in a run of one size (default 3)")
    add("--batch-ms", type=positive, default=10, help="about how long each lasts (default 10)")
    add("--bind", action="store_true", help="bind rondo's ranks to cores, as the MPIs' are")
    add("--untuned", action="store_true", help="save time: leave every peer at its default")
    add("--save", type=Path, metavar="FILE", help="for the results (default: in build/release)")


def only(sizes: Collection[int], measure: Measure, cases: Sequence[int]) -> Mapping[int, float]:
    wanted = [size for size in cases if size in sizes]
    return measure(wanted) if wanted else {}


def race(
    options: argparse.Namespace, programs: Programs, job: Job, entries: Mapping[str, set[int]]
) -> Figures:
    """ENTRIES has the sizes that each contender is wanted for."""
    sizes = sorted(set().union(*entries.values()))

    def race_with(settings_of: Callable[[str], Mapping[str, Measure]]) -> Figures:
        contenders = {
            name: {
                setting: partial(only, own_sizes, measure)
                for setting, measure in settings_of(name).items()
                if setting == "default" or not options.untuned
            }
            for name, own_sizes in entries.items()
        }
        quick = [size for size in sizes if size <= MOST_QUICK_BYTES]
        return compete(contenders, sizes, options.rounds, quick)

    if not job.hosts:
        return race_with(partial(programs.settings_of, job=job))
    with two_nodes(programs, job) as nodes:
        return race_with(nodes.settings_of) | nodes.traffic


def run_job(
    options: argparse.Namespace, programs: Programs, job: Job, names: Sequence[str]
) -> dict[str, Figures]:
    """Gives the figures for each of those rows."""
    asked = options.bytes if job.operation != "barrier" else None
    sizes = {name: asked or ROWS[name].sizes for name in names}
    entries: dict[str, set[int]] = {}
    for name in names:
        for contender in ROWS[name].contenders:
            if contender not in programs.absent():
                entries.setdefault(contender, set()).update(sizes[name])
    figures = race(options, programs, job, entries)
    return {
        name: {
            contender: {size: by_size[size] for size in sizes[name] if size in by_size}
            for contender, by_size in figures.items()
            if job.hosts or contender in ROWS[name].contenders
        }
        for name in names
    }


def describe(options: argparse.Namespace, programs: Programs) -> str:
    return (
        f"{describe_machine()}.\n{', '.join(programs.versions())}, "
        f"at their {'default' if options.untuned else 'best'} settings. "
        f"rondo's ranks are {'bound' if options.bind else 'not bound'}.\n"
        f"Rounds: {options.rounds}. Batches in each: {options.batches}, of {options.batch_ms} ms."
    )


def run(options: argparse.Namespace) -> None:
    has_own_network = True
    try:
        leave_the_network()
    except BenchError as error:
        has_own_network = False
        print(f"Left out: the rows on two nodes: {error}")
    programs = Programs(
        options.programs, options.batches, options.batch_ms, options.bind, has_own_network
    )
    for name, reason in programs.absent().items():
        print(f"Left out: {name}: {reason}")
    print(
        f"A time is the median of {options.rounds} rounds, ± half their range. A ratio is the "
        "median of\nthe peer's time over rondo's in each round, so above 1 rondo is faster."
    )

    results = Results(describe(options, programs))
    path = options.save or options.programs.parent / time.strftime("bench/%Y%m%d-%H%M%S.json")
    results.save(path)
    names = [name for name in options.rows if has_own_network or not ROWS[name].job.hosts]
    for job in dict.fromkeys(ROWS[name].job for name in names):
        began = time.monotonic()
        rows = run_job(options, programs, job, [name for name in names if ROWS[name].job == job])
        results.rows |= rows
        results.save(path)
        print(f"{', '.join(rows)} took {time.monotonic() - began:.0f} s", file=sys.stderr)
        for name, figures in rows.items():
            for table in filter(None, [tables_of(ROWS[name], figures), settings_table(figures)]):
                print(f"\n{table}", flush=True)
    print(f"\n{ratios_table(results)}\n\nSaved in {path}, for `./x bench docs`.")
