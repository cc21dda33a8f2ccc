"""How both neighbour loaders are timed."""

from collections.abc import Callable, Iterable
from itertools import chain, repeat
from time import perf_counter
from typing import Any

FANOUTS = [15, 10]
BATCH_SIZE = 1024
# Below this many batches a second, a round goes on for longer.
SLOWEST = 15


def batch_rate(
    loader: Iterable[Any], seconds: float, rounds: int, meet: Callable[[], None] = lambda: None
) -> tuple[list[float], float]:
    """Full batches a second in each round, epoch after epoch, and the batches of all rounds.

    One more round comes first, to warm up. Each starts with `meet`.
    """
    batches, rates, total = chain.from_iterable(repeat(loader)), [], 0.0
    for _ in range(rounds + 1):
        meet()
        began, count = perf_counter(), 0.0
        while (taken := perf_counter() - began) < seconds or count < SLOWEST * seconds:
            count += next(batches).batch_size / BATCH_SIZE
        rates.append(count / taken)
        total += count * (len(rates) > 1)
    return rates[1:], total
