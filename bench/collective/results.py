"""All that a run measured, and the file that keeps it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from contest import BenchError, Figure, paired_ratio

from collective.rows import ROWS, Ratio

FORMAT_VERSION = 1

# By contender and size.
Figures = dict[str, dict[int, Figure]]


def traffic_of(contender: str) -> str:
    """The name of the figures that hold its bytes between nodes for a call, in place of times."""
    return f"{contender}, bytes"


def ratios_of(ratio: Ratio, figures: Figures) -> dict[int, float]:
    """By size."""
    found: dict[int, float] = {}
    for size, ours in figures.get(ratio.ours, {}).items():
        for peer in ratio.peers:
            if theirs := figures.get(peer, {}).get(size):
                value = paired_ratio(theirs.times, ours.times)
                found[size] = min(value, found.get(size, value))
    return found


@dataclass
class Results:
    conditions: str
    rows: dict[str, Figures] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}) + "\n")

    @staticmethod
    def load(path: Path) -> "Results":
        try:
            saved = json.loads(path.read_text())
            if saved["format_version"] != FORMAT_VERSION:
                raise BenchError(f"{path} is not in version {FORMAT_VERSION} of the format")
            rows = {
                row: {
                    name: {int(size): Figure(**figure) for size, figure in by_size.items()}
                    for name, by_size in saved["rows"][row].items()
                }
                for row in ROWS
                if row in saved["rows"]
            }
            return Results(saved["conditions"], rows)
        except OSError as error:
            raise BenchError(f"cannot read {path}: {error.strerror}") from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise BenchError(f"{path} does not hold a run's results: {error!r}") from error
