"""What the loaders share: epochs, and batches that are made ahead."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeAlias, TypedDict

import numpy as np
import torch

from .. import _core
from .._arrays import Array, ArrayLike, to_ids
from .._graph import EdgeType, Part
from .._reading import column
from ._served import Parts, serve
from ._subgraph import Batch, Fields, add_reverses, batch_of, check_names, data_classes, fields_of

Fanouts: TypeAlias = Sequence[int] | Mapping[EdgeType, Sequence[int]]


class Options(TypedDict, total=False):
    """The keyword arguments of both loaders. `NeighborLoader` says what they mean."""

    batch_size: int
    shuffle: bool
    drop_last: bool
    replace: bool
    subgraph_type: str
    weight_attr: str | int | None
    transform: Callable[[Batch], Batch] | None
    generator: torch.Generator | None
    num_workers: int
    prefetch_factor: int | None
    seed: int | None
    even_batches: bool
    cache_bytes: int
    # These change only PyTorch Geometric's speed.
    persistent_workers: bool
    pin_memory: bool
    is_sorted: bool
    filter_per_worker: bool | None


# PyTorch Geometric's, each with the one value that is taken.
_UNSUPPORTED = {
    **dict.fromkeys("time_attr input_time edge_label_time sampler batch_sampler".split()),
    "disjoint": False,
    "directed": True,
    "temporal_strategy": "uniform",
}


class Traffic(NamedTuple):
    """What a loader has needed from other ranks, batches that were made ahead included."""

    bytes: int  # Of ids and rows, both ways.
    fetched_rows: int
    cached_rows: int


class Loader(ABC):
    """A subclass has some inputs, such as nodes, and calls `_set_inputs` with their number."""

    def __init__(
        self, world: _core.Communicator, part: Parts, fanouts: Fanouts, options: Options
    ) -> None:
        _check(options)
        self._world, self._options = world, options
        self._classes = data_classes()
        self._service, self.parts = serve(world, part, options.get("cache_bytes", 0))
        check_names(self.parts[0])
        weights = _weights(options.get("weight_attr"), self.parts[0])
        kind = options.get("subgraph_type", "directional")
        self._kind = getattr(kind, "value", kind)
        if self._kind not in ("directional", "bidirectional", "induced"):
            raise ValueError(
                f"`subgraph_type` is directional, bidirectional or induced, not {kind!r}"
            )
        by_type = dict(fanouts) if isinstance(fanouts, Mapping) else {}
        for_all = [] if isinstance(fanouts, Mapping) else fanouts
        rules = options.get("replace", False), weights, self._kind == "induced"
        self._sampler = _core.Sampler(self._service, for_all, by_type, *rules)
        self.batch_size = options.get("batch_size", 1)
        self._epoch = 0

    def _set_inputs(self, count: int) -> None:
        drops = self._options.get("drop_last", False)
        own = count // self.batch_size if drops else -(-count // self.batch_size)
        self._inputs, self._batches = count, own
        if self._options.get("even_batches", False):
            gathered = np.empty(self._world.size, np.int64)
            self._world.allgather(np.array([own], np.int64), gathered)
            counts: list[int] = gathered.tolist()
            if any(counts) and not all(counts):
                raise ValueError(
                    f"rank {counts.index(0)} has no batch, so ranks cannot have equally many; "
                    'partition with method="mincut" and balance="training", or share the inputs out'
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
            self._start(np.random.default_rng([seed % 2**64, epoch, self._world.rank]))
        )

    def _start(self, random: np.random.Generator) -> Iterator[tuple[_core.Sample, Fields]]:
        shuffles = self._options.get("shuffle", False)
        order = random.permutation(self._inputs) if shuffles else np.arange(self._inputs)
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
                fields = fields_of(*ahead[0][0].get())
                more = ahead.popleft()[1]
                ahead.extend(islice(started, 1))
                if self._kind == "bidirectional":
                    add_reverses(fields)
                for type, own in more.items():
                    fields.setdefault(type, {}).update(own)
                batch = batch_of(fields, self._classes)
                yield transform(batch) if transform else batch
        finally:
            for sample, _ in ahead:
                sample.cancel()


def _check(options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        if name in _UNSUPPORTED:
            if not isinstance(value, type(_UNSUPPORTED[name])) or value != _UNSUPPORTED[name]:
                raise ValueError(f"rondo's loaders do not support `{name}`")
        elif name not in Options.__annotations__:
            raise TypeError(f"a loader got an unexpected keyword argument {name!r}")
    for name, least in ("batch_size", 1), ("num_workers", 0), ("cache_bytes", 0):
        value = options.get(name, least)
        if not isinstance(value, int | np.integer) or value < least:
            raise ValueError(f"`{name}` must be a whole number from {least} up, not {value!r}")
    if (options.get("prefetch_factor") or 0) < 0:
        raise ValueError("`prefetch_factor` must not be negative")


def _weights(asked: str | int | None, part: Part) -> str:
    """PyTorch Geometric's usual names stand for the only feature."""
    arrays = [edges.features for edges in part.edge_types.values() if edges.features is not None]
    has_one = arrays and all(math.prod(array.shape[1:]) == 1 for array in arrays)
    return "1" if asked in ("edge_attr", "edge_weight") and has_one else column(asked)


def node_ids(given: ArrayLike, total: int, argument: str) -> Array:
    ids = to_ids(given, argument)
    if (outside := (ids < 0) | (ids >= total)).any():
        raise ValueError(f"`{argument}` has {ids[outside][0]}, but there are {total} nodes")
    return ids.astype(np.int64)


def joined(arrays: Sequence[Array], axis: int = 0) -> Array:
    """Makes no copy of a single one, which may be mapped."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis)
