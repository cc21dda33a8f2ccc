"""Tables that read well in a terminal and can be pasted into Markdown."""

from collections.abc import Sequence

from contest import Figure


def with_spread(figure: Figure) -> str:
    decimals = 2 if figure.median < 100 else 0
    return f"{figure.median:,.{decimals}f} ±{figure.spread:.0%}"


def format_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * (width - 1) + ":" for width in widths]
    lines = [title, ""]
    for row in [header, rule, *rows]:
        cells = (cell.rjust(width) for cell, width in zip(row, widths, strict=True))
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(f"\n{format_table(title, header, rows)}", flush=True)
