"""The arguments that both loaders take, in any of PyTorch Geometric's spellings."""

import math
from collections.abc import Callable, Mapping, Sequence
from operator import index
from typing import Any, TypeAlias, TypedDict

import numpy as np
import torch

from .._graph import EdgeType, Part
from .._reading import column
from ._subgraph import Batch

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
    names: bool
    # These change only PyTorch Geometric's speed.
    persistent_workers: bool
    pin_memory: bool
    is_sorted: bool
    filter_per_worker: bool | None


# PyTorch Geometric's, each with the one value that is taken.
_UNSUPPORTED = {
    **dict.fromkeys("time_attr input_time edge_label_time sampler batch_sampler".split()),
    **dict.fromkeys("neighbor_sampler transform_sampler_output worker_init_fn".split()),
    "timeout": 0,
    "disjoint": False,
    "directed": True,
    "temporal_strategy": "uniform",
}


def check(options: Mapping[str, Any]) -> None:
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
    if subgraph_type(options) not in ("directional", "bidirectional", "induced"):
        raise ValueError("`subgraph_type` must be directional, bidirectional or induced")
    if (options.get("prefetch_factor") or 0) < 0:
        raise ValueError("`prefetch_factor` must not be negative")


def weights_of(asked: str | int | None, part: Part) -> str:
    """PyTorch Geometric's usual names stand for the only feature."""
    arrays = [edges.features for edges in part.edge_types.values() if edges.features is not None]
    has_one = arrays and all(math.prod(array.shape[1:]) == 1 for array in arrays)
    return "1" if asked in ("edge_attr", "edge_weight") and has_one else column(asked)


def subgraph_type(options: Mapping[str, Any]) -> object:
    kind = options.get("subgraph_type", "directional")
    return getattr(kind, "value", kind)


def edge_type_of(given: object, part: Part) -> EdgeType:
    """From three names, those joined by `__`, or a relation or two ends that only one type has."""
    names = tuple(given.split("__")) if isinstance(given, str) else given
    known = list(part.edge_types | part.positive_edge_types | part.negative_edge_types)
    if isinstance(names, tuple | list) and all(isinstance(name, str) for name in names):
        if len(names) == 3:
            return names[0], names[1], names[2]
        fitting = [type for type in known if tuple(names) in (type[1:2], type[::2])]
        if len(fitting) == 1:
            return fitting[0]
    raise ValueError(f"expected an edge type, such as one of {known}")


def fanouts_of(given: Fanouts, part: Part) -> tuple[list[int], dict[EdgeType, Sequence[int]]]:
    """Those for all types, and those for some."""
    values: Any = given
    for_all: Any = []
    if hasattr(given, "default"):  # A `NumNeighbors`.
        values, for_all = values.values, values.default or []
    try:
        if not isinstance(values, Mapping):
            return list(map(index, values)), {}
        by_type = {edge_type_of(t, part): list(map(index, own)) for t, own in values.items()}
        return list(map(index, for_all)), dict(by_type)
    except TypeError:
        raise TypeError(f"`num_neighbors` must list a count for each hop, not {given!r}") from None
