"""Measures nothing, but puts a saved run of the collectives into the manual: tables and plot."""

import argparse
from pathlib import Path

from collective.plot import plot
from collective.report import ratios_table, times_table
from collective.results import Results
from collective.rows import ROWS
from contest import BenchError

BEGIN = "<!-- From here to the next comment, `./x bench docs` writes the page. -->\n"
END = "<!-- End of what it writes. -->\n"


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", type=Path, help="a file that `./x bench` saved")
    docs = Path(__file__).parents[2] / "docs"
    parser.add_argument("--folder", type=Path, default=docs, help="with performance.md in it")


def run(options: argparse.Namespace) -> None:
    results = Results.load(options.results)
    page: Path = options.folder / "performance.md"
    before, _, rest = (page.read_text() if page.is_file() else "").partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise BenchError(f"{page} lacks the lines that mark the tables' place:\n{BEGIN}{END}")
    picture = plot(results)
    if picture is None:
        raise BenchError(f"{options.results} has none of the plot's rows: shm, shared and tcp")

    parts = [results.conditions, ratios_table(results)]
    parts.append(times_table(ROWS["shm"], results.rows.get("shm", {})))
    if missing := [f"`{name}`" for name in ROWS if name not in results.rows]:
        parts.append(f"Not in this run: {', '.join(missing)}.")
    tables = "\n\n".join(filter(None, parts))
    page.write_text(f"{before}{BEGIN}\n{tables}\n\n{END}{after}")
    (options.folder / "allreduce.svg").write_text(picture)
    print(f"Wrote {page} and allreduce.svg beside it")
