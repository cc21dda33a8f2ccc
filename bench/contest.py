"""A fair comparison: each contender at its best setting, in interleaved rounds."""

import argparse
import shlex
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

# Measures some cases, such as sizes, and gives the time of each. It leaves out any it cannot do.
Measure = Callable[[Sequence[int]], Mapping[int, float]]

TIME_LIMIT_SECONDS = 600


class BenchError(Exception):
    """A program that was to be timed did not work."""


@dataclass
class Figure:
    """One contender's times for one case, a round each."""

    setting: str
    times: list[float] = field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(self.times)

    @property
    def spread(self) -> float:
        """Half the range, as a share of the median."""
        return (max(self.times) - min(self.times)) / 2 / self.median


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not '{text}'")
    return int(text)


def output_of(*command: str | int | Path) -> str:
    words = [str(word) for word in command]
    pipe = subprocess.PIPE
    try:
        with subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True
        ) as process:
            try:
                out, err = process.communicate(timeout=TIME_LIMIT_SECONDS)
            finally:
                process.terminate()  # Not kill: mpirun has to stop its ranks.
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BenchError(f"{shlex.join(words)}: {error}") from error
    if process.returncode != 0:
        raise BenchError(f"{shlex.join(words)} exited with {process.returncode}:\n{err}")
    return out


def best_settings(
    name: str, settings: Mapping[str, Measure], cases: Sequence[int]
) -> dict[int, Figure]:
    """Tries every setting once. Those times are then dropped, as the best of several is biased."""
    if len(settings) == 1:
        return {case: Figure(next(iter(settings))) for case in cases}
    trials: dict[int, list[tuple[float, str]]] = {case: [] for case in cases}
    for setting, measure in settings.items():
        print(f"trying {name}: {setting}", file=sys.stderr)
        for case, time in measure(cases).items():
            trials[case].append((time, setting))
    return {case: Figure(min(trials[case])[1]) for case in cases}


def compete(
    contenders: Mapping[str, Mapping[str, Measure]], cases: Sequence[int], rounds: int
) -> dict[str, dict[int, Figure]]:
    """Gives each contender's figure for each case. A contender is its settings, by name."""
    figures = {name: best_settings(name, settings, cases) for name, settings in contenders.items()}
    names = list(contenders)
    for number in range(rounds):
        print(f"round {number + 1} of {rounds}", file=sys.stderr)
        # A machine's speed drifts, so a case's runs are neighbours, and who goes first rotates.
        first = number % len(names)
        for case in cases:
            for name in names[first:] + names[:first]:
                figure = figures[name][case]
                figure.times.append(contenders[name][figure.setting]([case])[case])
    return figures
