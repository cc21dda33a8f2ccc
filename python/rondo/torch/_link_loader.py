"""Mini-batches around edges, for link prediction."""

import math
from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from .._arrays import Array, ArrayLike, to_ids, to_numpy, to_rows
from .._core import Communicator
from .._graph import PLAIN_EDGES, PLAIN_NODES, EdgeType, Part
from ._loader import Fanouts, Loader, Options, joined
from ._served import Parts
from ._subgraph import Fields


class LinkNeighborLoader(Loader):
    """PyTorch Geometric's `LinkNeighborLoader`. All else is as for `NeighborLoader`.

    edge_label_index: the pairs to predict. By default they are this rank's stored positive edges,
        with the label 1, and its negative ones, with 0; or if there are neither, its message edges.
        It may be any 2 x E ids, with `edge_label`. For a heterogeneous graph it is an edge type, or
        a pair of one and such ids.
    neg_sampling: adds random pairs of the whole graph, which may happen to be edges. It is "binary",
        "triplet", a `NegativeSampling`, or a dictionary of its arguments.
    neg_sampling_ratio: short for {"mode": "binary", "amount": ratio}.
    """

    def __init__(
        self,
        world: Communicator,
        part: Parts,
        num_neighbors: Fanouts,
        edge_label_index: ArrayLike = None,
        edge_label: ArrayLike = None,
        *,
        neg_sampling: object = None,
        neg_sampling_ratio: float | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(world, part, num_neighbors, options)
        self._type, given = _typed(self.parts[0], edge_label_index)
        totals = [self.parts[0].nodes(self._type[end]).book.total for end in (0, 2)]
        if neg_sampling_ratio:
            neg_sampling = {"amount": neg_sampling_ratio}
        self._negatives = None if neg_sampling is None else _Negatives(totals, **_asked(neg_sampling))
        mode = self._negatives and self._negatives.mode

        self._pairs, self._labels = _stored(self.parts, self._type) if given is None else (_checked(given, totals), None)
        if mode == "triplet" and (edge_label is not None or _has_negatives(self.parts[0], self._type, given)):
            raise ValueError(
                "triplets have no use for labels or stored negative edges; "
                "give only the positive ones, as `edge_label_index`"
            )
        count = self._pairs.shape[1]
        if edge_label is not None:
            self._labels = to_rows(edge_label, "edge_label")
            if len(self._labels) != count:
                raise ValueError(f"there are {count} pairs, but {len(self._labels)} labels")
        if mode == "binary":
            # Where a caller's labels start at 0 they are raised by 1, and 0 is the random pairs'.
            least = np.array([math.inf if edge_label is None or not count else float(np.min(to_numpy(edge_label)))])
            world.allreduce(least, "min")
            if self._labels is not None and least[0] == 0:
                self._labels = self._labels + 1
        self._set_inputs(count)

    def _prepare(self, inputs: Array, random: np.random.Generator) -> tuple[dict[str, Array], Fields]:
        source, _, destination = self._type
        sources, destinations = self._pairs[:, inputs]
        labels = None if self._labels is None else self._labels[inputs]
        negatives = self._negatives
        if negatives is not None:
            more = math.ceil(len(inputs) * negatives.amount)
            destinations = np.append(destinations, negatives.draw(1, more, random))
            if negatives.mode == "binary":
                sources = np.append(sources, negatives.draw(0, more, random))
                labels = np.ones(len(inputs), np.float32) if labels is None else labels
                labels = np.concatenate([labels, np.zeros((more, *labels.shape[1:]), labels.dtype)])

        seeds = {source: np.unique(sources), destination: np.unique(destinations)}
        if source == destination:
            seeds[source] = np.union1d(sources, destinations)
        from_rows = seeds[source].searchsorted(sources)
        to_rows = seeds[destination].searchsorted(destinations)
        fields: Fields = {self._type: {"input_id": inputs}, source: {}, destination: {}}
        if negatives is None or negatives.mode == "binary":
            index = np.stack([from_rows, to_rows])
            fields[self._type] |= {"edge_label_index": index, "edge_label": labels}
        else:
            shape = (len(inputs), -1) if negatives.amount > 1 else (-1,)
            fields[source]["src_index"] = from_rows
            fields[destination]["dst_pos_index"] = to_rows[: len(inputs)]
            fields[destination]["dst_neg_index"] = to_rows[len(inputs) :].reshape(shape)
        return seeds, fields


class _Negatives:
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
            raise ValueError('`neg_sampling` needs the mode "binary" or "triplet", and an amount above 0')
        if self.mode == "triplet" and amount != int(amount):
            raise ValueError(f"triplets need a whole amount of negatives, not {amount}")
        self.amount, self._totals = amount, totals
        self._sums: list[Array | None] = [None, None]
        for end, given in enumerate([src_weight, dst_weight]):
            if given is None:
                continue
            weights = to_numpy(given).astype(float)
            if weights.shape != (totals[end],) or (weights < 0).any() or not 0 < weights.sum() < math.inf:
                raise ValueError(f"negatives need a weight from 0 up for each of {totals[end]} nodes")
            self._sums[end] = weights.cumsum()

    def draw(self, end: int, count: int, random: np.random.Generator) -> Array:
        if (sums := self._sums[end]) is None:
            return random.integers(self._totals[end], size=count)
        return sums.searchsorted(random.random(count) * sums[-1], "right")


def _asked(sampling: object) -> Mapping[str, Any]:
    if isinstance(sampling, str):
        return {"mode": sampling}
    return sampling if isinstance(sampling, Mapping) else vars(sampling)


def _typed(part: Part, given: ArrayLike) -> tuple[EdgeType, ArrayLike]:
    if PLAIN_NODES in part.node_types:
        return PLAIN_EDGES, given
    is_pair = isinstance(given, tuple | list) and len(given) == 2
    type, pairs = given if is_pair else (given, None)
    if not isinstance(type, tuple | list) or [isinstance(name, str) for name in type] != [True] * 3:
        types = list(part.edge_types | part.positive_edge_types | part.negative_edge_types)
        raise ValueError(f"`edge_label_index` must name an edge type, such as one of {types}")
    return (type[0], type[1], type[2]), pairs


def _has_negatives(part: Part, type: EdgeType, given: ArrayLike) -> bool:
    return given is None and type in part.negative_edge_types


def _stored(parts: list[Part], type: EdgeType) -> tuple[Array, Array | None]:
    """The pairs, and their labels if they are for supervision."""
    positive = [p.positive_edges(type).index for p in parts if type in p.positive_edge_types]
    negative = [p.negative_edges(type).index for p in parts if type in p.negative_edge_types]
    if not positive and not negative:
        return joined([part.edges(type).index for part in parts], 1), None
    pairs = joined(positive + negative, 1)
    labels = np.zeros(pairs.shape[1], np.float32)
    labels[: sum(index.shape[1] for index in positive)] = 1
    return pairs, labels


def _checked(given: ArrayLike, totals: list[int]) -> Array:
    if len(given) != 2:
        raise ValueError(f"`edge_label_index` must be 2 x E, but has {len(given)} rows")
    ends = [to_ids(ids, "edge_label_index") for ids in given]
    for ids, total in zip(ends, totals, strict=True):
        if (outside := (ids < 0) | (ids >= total)).any():
            raise ValueError(f"`edge_label_index` has {ids[outside][0]}, but there are {total} nodes")
    return np.stack(ends).astype(np.int64, copy=False)
