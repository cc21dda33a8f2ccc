"""Simulates an allreduce on 2 to 4,096 ranks, flat and hierarchical, and plots the times."""

import argparse
import math
from pathlib import Path
from xml.etree.ElementTree import Element

from collective.plot import BOTTOM, LEFT, RIGHT, TOP, add, draw_line, picture_of
from collective.report import show_size
from contest import output_of
from table import print_table

SIZES = [1 << 10, 1 << 20]
COLOURS = {
    "hierarchical": "#0b62c4",
    "ring": "#c96a00",
    "recursive_doubling": "#12936a",
    "halving_doubling": "#777",
}
# Beyond this, its messages take minutes to simulate.
MOST_IN_A_RING = 512

Times = dict[str, dict[int, float]]


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--most-ranks", type=int, default=4096, help="(default 4096)")
    parser.add_argument("--plot", type=Path, help="an SVG file to write")


def draw_panel(panel: Element, size: int, times: Times) -> None:
    counts = sorted(times["hierarchical"])
    highest = max(time for line in times.values() for time in line.values())
    decades = range(1, math.ceil(math.log10(highest)) + 1)

    def place(ranks: int, time: float) -> tuple[float, float]:
        across = counts.index(ranks) / max(1, len(counts) - 1)
        up = (math.log10(time) - decades[0]) / (len(decades) - 1)
        return LEFT + (RIGHT - LEFT) * across, BOTTOM - (BOTTOM - TOP) * up

    title = f"Simulated allreduce of {show_size(size)}: time against ranks"
    add(panel, "text", title, x=LEFT, y=20)
    for decade in decades:
        _, y = place(counts[0], 10**decade)
        label = f"{10**decade} µs" if decade < 3 else f"{10 ** (decade - 3)} ms"
        add(panel, "line", x1=LEFT, x2=RIGHT, y1=y, y2=y, stroke="#ddd")
        add(panel, "text", label, x=LEFT - 4, y=y + 4, text_anchor="end")
    for ranks in counts:
        add(panel, "text", str(ranks), x=place(ranks, 10)[0], y=BOTTOM + 18, text_anchor="middle")
    for index, (name, line) in enumerate(times.items()):
        points = [place(ranks, time) for ranks, time in line.items()]
        draw_line(panel, index, name.replace("_", " "), points, COLOURS[name])


def run(options: argparse.Namespace) -> None:
    counts = [2**power for power in range(1, max(2, options.most_ranks).bit_length())]
    panels = []
    for size in SIZES:
        flat = "recursive_doubling" if size == SIZES[0] else "halving_doubling"
        times: Times = {
            name: {
                ranks: float(output_of(options.programs / "rondo_predict", name, size, ranks))
                for ranks in counts
                if name != "ring" or ranks <= MOST_IN_A_RING
            }
            for name in ("hierarchical", "ring", flat)
        }
        rows = [
            [
                str(ranks),
                *(f"{line[ranks]:,.0f}" if ranks in line else "" for line in times.values()),
            ]
            for ranks in counts
        ]
        print_table(f"Simulated microseconds for {show_size(size)}:", ["ranks", *times], rows)
        panels.append(Element("g"))
        draw_panel(panels[-1], size, times)
    if options.plot:
        options.plot.write_text(picture_of(panels), encoding="utf-8")
