"""What the loaders share: epochs, and batches that are made ahead."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch

from .. import _core
from .._arrays import Array, ArrayLike, to_ids
from ._graph_service import Parts, serve
from ._options import Fanouts, Options, check, fanouts_of, subgraph_type, weights_of
from ._subgraph import (
    Batch,
    Fields,
    add_reverses,
    batch_of,
    check_names,
    data_classes,
    fields_of,
    reverses_of,
)


class Traffic(NamedTuple):
    """What a loader has needed from other ranks, batches that were made ahead included."""

    bytes: int  # Of ids and rows, both ways.
    fetched_rows: int
    cached_rows: int


class Loader(ABC):
    """A subclass has some inputs, such as nodes, and sets `dataset` within `_choosing_inputs`."""

    def __init__(
        self, world: _core.Communicator, part: Parts, fanouts: Fanouts, options: Options
    ) -> None:
        check(options)
        self._world, self._options = world, options
        self._classes = data_classes()
        serving = int(options.get("cache_bytes", 0)), bool(options.get("names"))
        self._service, self.parts = serve(world, part, *serving)
        graph, kind = self.parts[0], subgraph_type(options)
        check_names(graph)
        self._reverses = reverses_of(graph) if kind == "bidirectional" else {}
        rules = bool(options.get("replace")), weights_of(options.get("weight_attr"), graph)
        self._sampler = _core.Sampler(
            self._service, *fanouts_of(fanouts, graph), *rules, kind == "induced"
        )
        self.batch_size = options.get("batch_size", 1)
        self.dataset = range(0)  # The places of the inputs.
        self._epoch = 0

    @contextmanager
    def _choosing_inputs(self) -> Iterator[None]:
        """Each rank has its own, so the ranks then tell one another their batches, or failure."""
        drops, own = self._options.get("drop_last", False), -1
        gathered = np.empty(self._world.size, np.int64)
        try:
            yield
            own = (len(self.dataset) + (0 if drops else self.batch_size - 1)) // self.batch_size
        finally:
            self._world.allgather(np.array([own], np.int64), gathered)
        counts: list[int] = gathered.tolist()
        if -1 in counts:
            raise ValueError(f"the inputs of rank {counts.index(-1)}'s loader were refused")
        self._batches = own
        if self._options.get("even_batches", False):
            if any(counts) and not all(counts):
                raise ValueError(
                    f"rank {counts.index(0)} has no {'full ' if drops else ''}batch, so the ranks "
                    "cannot have equally many; balance their inputs as you partition, or give each "
                    "rank a share of the ids"
                )
            self._batches = min(counts) if drops else max(counts)
        self._spreads = self._batches > own

    @abstractmethod
    def _prepare(
        self, inputs: Array, random: np.random.Generator
    ) -> tuple[dict[str, Array], Fields]:
        """For the inputs at those places: the seeds by type, and the fields that describe them."""

    def __len__(self) -> int:
        return self._batches

    def set_epoch(self, epoch: int) -> None:
        """With `seed`, makes the next pass that one, as when training is resumed."""
        self._epoch = epoch

    @property
    def traffic(self) -> Traffic:
        return Traffic(*self._service.traffic())

    def __iter__(self) -> Iterator[Batch]:
        seed, epoch = self._options.get("seed"), self._epoch
        if seed is None:
            drawn = torch.empty((), dtype=torch.int64, device="cpu")
            seed, epoch = int(drawn.random_(generator=self._options.get("generator"))), 0
        self._epoch += 1
        return self._finish(
            self._start(np.random.default_rng([int(seed) % 2**64, epoch, self._world.rank]))
        )

    def _start(self, random: np.random.Generator) -> Iterator[tuple[_core.Sample, Fields]]:
        shuffles = self._options.get("shuffle", False)
        order = (random.permutation if shuffles else np.arange)(len(self.dataset))
        bounds = np.arange(self._batches + 1) * self.batch_size
        if self._spreads:
            order = np.resize(order, max(len(order), self._batches))
            bounds = np.arange(self._batches + 1) * len(order) // self._batches
        for batch in range(self._batches):
            seeds, more = self._prepare(order[bounds[batch] : bounds[batch + 1]].copy(), random)
            yield self._sampler.start(seeds, int(random.integers(2**63))), more

    def _finish(self, started: Iterator[tuple[_core.Sample, Fields]]) -> Iterator[Batch]:
        workers = max(1, self._options.get("num_workers", 0))
        transform = self._options.get("transform")
        ahead = deque(islice(started, workers * (self._options.get("prefetch_factor") or 2)))
        try:
            while ahead:
                fields = fields_of(*ahead[0][0].get(), self._options)
                more = ahead.popleft()[1]
                ahead.extend(islice(started, 1))
                add_reverses(fields, self._reverses)
                for type, own in more.items():
                    fields.setdefault(type, {}).update(own)
                batch = batch_of(fields, self._classes)
                yield transform(batch) if transform else batch
        finally:
            for sample, _ in ahead:
                sample.cancel()


def node_ids(given: ArrayLike, total: int, argument: str) -> Array:
    ids = to_ids(given, argument)
    if (outside := (ids < 0) | (ids >= total)).any():
        raise ValueError(f"`{argument}` has {ids[outside][0]}, but there are {total} nodes")
    return ids.astype(np.int64)


def joined(arrays: Sequence[Array], axis: int = 0) -> Array:
    """Makes no copy of a single one, which may be mapped."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis)
