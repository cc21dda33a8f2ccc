"""Random negatives for link prediction."""

import math
from collections.abc import Mapping

import numpy as np

from .._arrays import Array, ArrayLike, to_numpy


class Negatives:
    """Random ends, with the arguments of PyTorch Geometric's `NegativeSampling`."""

    def __init__(
        self,
        totals: list[int],
        mode: object = "binary",
        amount: float = 1,
        src_weight: ArrayLike = None,
        dst_weight: ArrayLike = None,
    ) -> None:
        self.mode = getattr(mode, "value", mode)
        if self.mode not in ("binary", "triplet") or not 0 < amount < math.inf:
            raise ValueError(
                '`neg_sampling` needs the mode "binary" or "triplet", and an amount above 0'
            )
        if self.mode == "triplet" and amount != int(amount):
            raise ValueError(f"triplets need a whole amount of negatives, not {amount}")
        self.amount, self._totals = amount, totals
        self._sums: list[Array | None] = [None, None]
        for end, given in enumerate([src_weight, dst_weight]):
            if given is None:
                continue
            weights = to_numpy(given).astype(float)
            if (
                weights.shape != (totals[end],)
                or (weights < 0).any()
                or not 0 < weights.sum() < math.inf
            ):
                raise ValueError(
                    f"negatives need a weight from 0 up for each of {totals[end]} nodes"
                )
            self._sums[end] = weights.cumsum()

    def draw(self, end: int, count: int, random: np.random.Generator) -> Array:
        if (sums := self._sums[end]) is None:
            return random.integers(self._totals[end], size=count)
        drawn: Array = sums.searchsorted(random.random(count) * sums[-1], "right")
        return drawn


def negatives_of(asked: object, totals: list[int]) -> Negatives | None:
    """`totals` are the numbers of nodes at the two ends."""
    if asked is None:
        return None
    if isinstance(asked, str):
        return Negatives(totals, asked)
    if isinstance(asked, tuple | list):
        return Negatives(totals, *asked)
    return Negatives(totals, **(asked if isinstance(asked, Mapping) else vars(asked)))
