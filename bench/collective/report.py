"""A run's results as Markdown."""

import statistics

from table import format_table, with_spread

from collective.results import Figures, Results, ratios_of, traffic_of
from collective.rows import ROWS, SIZES, Row

UNITS = {"G": 1 << 30, "M": 1 << 20, "K": 1 << 10, "": 1}


def show_size(size: int) -> str:
    unit = next(unit for unit, scale in UNITS.items() if size % scale == 0) if size else ""
    return f"{size // UNITS[unit]} {unit}iB" if unit else f"{size} B"


def times_table(row: Row, figures: Figures) -> str:
    names = [name for name in row.contenders if figures.get(name)]
    ratios = [(each.label, found) for each in row.ratios if (found := ratios_of(each, figures))]
    lines = []
    if not names or not figures.get(row.contenders[0]):
        return ""
    for size in figures[names[0]]:
        times = (
            with_spread(figures[name][size]) if size in figures[name] else "" for name in names
        )
        cells = (f"{found[size]:.2f}" if size in found else "" for _, found in ratios)
        lines.append([show_size(size), *times, *cells])
    if len(lines) > 1:
        medians = (f"{statistics.median(found.values()):.2f}" for _, found in ratios)
        lines.append(["median", *[""] * len(names), *medians])
    header = ["size", *names, *(f"vs {label}" for label, _ in ratios)]
    link = f", joined at {row.job.megabits:,} Mbit/s" if row.job.megabits else ""
    return format_table(f"Microseconds for {row.title}{link}:", header, lines)


def traffic_table(row: Row, figures: Figures) -> str:
    counts = [figures[traffic_of(name)] for name in row.contenders]
    lines = [
        [show_size(size), *(f"{count[size].median / size:.2f}" for count in counts)]
        for size in counts[0]
    ]
    title = "Bytes on the link in one call, both ways together, over the size:"
    return format_table(title, ["size", *row.contenders], lines)


def tables_of(row: Row, figures: Figures) -> str:
    traffic = [traffic_table(row, figures)] if traffic_of(row.contenders[0]) in figures else []
    return "\n\n".join([times_table(row, figures), *traffic])


def settings_table(figures: Figures) -> str:
    """Nothing, if all ran at their defaults."""
    names = [
        name
        for name, by_size in figures.items()
        if any(figure.setting != "default" for figure in by_size.values())
    ]
    if not names:
        return ""
    lines = [
        [show_size(size), *(figures[name][size].setting for name in names)]
        for size in figures[names[0]]
    ]
    return format_table("The setting at which each peer was fastest:", ["size", *names], lines)


def ratios_table(results: Results) -> str:
    """Every row's ratios in one table. A barrier's stands under the smallest size."""
    found = [
        (ROWS[name].title, ratio.label, {size or SIZES[0]: value for size, value in values.items()})
        for name, figures in results.rows.items()
        for ratio in ROWS[name].ratios
        if (values := ratios_of(ratio, figures))
    ]
    sizes = sorted({size for _, _, values in found for size in values})
    lines = [
        [
            title,
            label,
            *(f"{values[size]:.2f}" if size in values else "" for size in sizes),
            f"{statistics.median(values.values()):.2f}",
        ]
        for title, label, values in found
    ]
    header = ["rondo's", "against", *map(show_size, sizes), "median"]
    return format_table("The peer's time over rondo's:", header, lines)
