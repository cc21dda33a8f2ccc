"""A run's results as Markdown."""

import statistics

from contest import paired_ratio
from table import format_table, with_spread

from collective.results import Figures, Results, ratios_of, traffic_of
from collective.rows import MIB, ROWS, Row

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
        means = (f"{statistics.geometric_mean(found.values()):.2f}" for _, found in ratios)
        lines.append(["geometric mean", *[""] * len(names), *means])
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


def encryption_checks(figures: Figures) -> list[tuple[str, float, float]]:
    """The time that is allowed over the time taken."""
    checks = []
    for size, ours in figures["rondo"].items():
        plain, cipher = figures["rondo, plain"][size].times, figures["OpenSSL"][size].times
        if size == 8:
            what, allowed = "plain + 2 µs", [time + 2 for time in plain]
        elif size == 16 * MIB:
            what = "1.25 plain + OpenSSL"
            allowed = [1.25 * time + own for time, own in zip(plain, cipher, strict=True)]
        else:
            continue
        checks.append((f"{what}, at {show_size(size)}", paired_ratio(allowed, ours.times), 1.0))
    return checks


def targets_table(results: Results) -> str:
    """Nothing, if no target applies to what was run."""
    lines = []
    for name, figures in results.rows.items():
        for ratio in ROWS[name].ratios:
            found = ratios_of(ratio, figures)
            checks = encryption_checks(figures) if name == "encryption" else []
            if ratio.mean_target and found:
                mean = statistics.geometric_mean(found.values())
                checks.append(("geometric mean", mean, ratio.mean_target))
            judged = [(value, size) for size, value in found.items() if size >= ratio.from_size]
            if ratio.each_target and judged:
                least, size = min(judged)
                start = f" from {show_size(ratio.from_size)}" if ratio.from_size else ""
                checks.append((f"least{start}, at {show_size(size)}", least, ratio.each_target))
            for what, value, target in checks:
                verdict = [f"{value:.2f}", f"{target:.2f}", "yes" if value >= target else "**no**"]
                lines.append([ROWS[name].title, ratio.label, what, *verdict])
    header = ["what", "against", "over the sizes", "ratio", "target", "met"]
    return format_table("The targets:", header, lines) if lines else ""
