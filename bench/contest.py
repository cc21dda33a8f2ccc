"""A fair comparison: each contender at its best setting, in interleaved rounds."""

import argparse
import os
import platform
import shlex
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from time import perf_counter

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


def paired_ratio(theirs: Sequence[float], ours: Sequence[float]) -> float:
    """Times are compared round by round, as neighbours met the machine in one state."""
    return statistics.median(their / our for their, our in zip(theirs, ours, strict=True))


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return (
        f"{next(models, platform.machine())}, {len(os.sched_getaffinity(0))} usable cores, "
        f"Linux {platform.release()}, load average {os.getloadavg()[0]:.1f} at the start"
    )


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


def cost_of(*command: str | int | Path) -> tuple[float, int]:
    """Gives the seconds from start to exit, and the largest process's peak resident bytes."""
    words = [str(word) for word in command]
    began = perf_counter()
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        errors = process.stderr.read().decode() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise BenchError(f"{shlex.join(words)} failed:\n{errors}")
    return perf_counter() - began, usage.ru_maxrss * 1024


def runs_of(wanted: Iterable[tuple[str, int]], quick: Sequence[int]) -> list[tuple[str, list[int]]]:
    """Packs settings and cases into runs. The quick cases of one setting share theirs."""
    runs: dict[tuple[str, int | None], list[int]] = {}
    for setting, case in wanted:
        runs.setdefault((setting, None if case in quick else case), []).append(case)
    return [(setting, cases) for (setting, _), cases in runs.items()]


def best_settings(
    name: str, settings: Mapping[str, Measure], cases: Sequence[int], quick: Sequence[int]
) -> dict[int, Figure]:
    """Tries the settings. Those times are then dropped, as the best of several is biased."""
    if len(settings) == 1:
        return {case: Figure(next(iter(settings))) for case in cases}
    print(f"trying {len(settings)} settings of {name}", file=sys.stderr)
    times: dict[int, dict[str, float]] = {case: {} for case in cases}

    def attempt(setting: str, some: Sequence[int]) -> None:
        for case, time in settings[setting](some).items():
            times[case][setting] = min(time, times[case].get(setting, time))

    def fastest(case: int, count: int) -> list[str]:
        return sorted(times[case], key=times[case].__getitem__)[:count]

    for setting in settings:
        attempt(setting, quick or cases)
    if quick:
        # The two best of each quick case go again. Those of the last stand in for all the settings
        # in a slow case that is not far beyond it.
        finals: list[tuple[str, int]] = []
        for case in cases:
            like = min(case, quick[-1])
            finalists = fastest(like, 2) if case <= 8 * like else settings
            finals += [(setting, case) for setting in finalists]
        for setting, some in runs_of(finals, quick):
            attempt(setting, some)
    return {case: Figure(fastest(case, 1)[0]) for case in cases if times[case]}


def compete(
    contenders: Mapping[str, Mapping[str, Measure]],
    cases: Sequence[int],
    rounds: int,
    quick: Sequence[int] = (),
) -> dict[str, dict[int, Figure]]:
    """Gives each contender's figure for each case. A contender is its settings, by name. The
    `quick` cases take less time than starting a program does, and are measured together."""
    figures = {name: best_settings(name, each, cases, quick) for name, each in contenders.items()}
    names = list(contenders)
    heats = [quick, *([case] for case in cases if case not in quick)]
    for number in range(rounds):
        print(f"round {number + 1} of {rounds}", file=sys.stderr)
        # A machine's speed drifts, so a case's runs are neighbours, and who goes first rotates.
        first = number % len(names)
        for heat, name in product(heats, names[first:] + names[:first]):
            own = figures[name]
            wanted = [(own[case].setting, case) for case in heat if case in own]
            for setting, some in runs_of(wanted, quick):
                for case, time in contenders[name][setting](some).items():
                    own[case].times.append(time)
    return {
        name: {case: figure for case, figure in own.items() if figure.times}
        for name, own in figures.items()
    }
