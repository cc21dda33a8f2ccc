"""Mini-batches around edges, for link prediction."""

import math
from typing import Unpack

import numpy as np

from .._arrays import Array, ArrayLike, to_rows
from .._core import Communicator
from .._graph import PLAIN_EDGES, PLAIN_NODES, EdgeType, Part
from ._loader import Fanouts, Loader, Options, joined, node_ids
from ._negatives import negatives_of
from ._served import Parts
from ._subgraph import Fields


class LinkNeighborLoader(Loader):
    """PyTorch Geometric's `LinkNeighborLoader`. All else is as for `NeighborLoader`.

    edge_label_index: the pairs to predict. By default they are this rank's stored positive edges,
        with the label 1, and its negative ones, with 0; or if there are neither, its message edges.
        It may be any 2 x E ids, with `edge_label`. For a heterogeneous graph it is an edge type, or
        a pair of one and such ids.
    neg_sampling: adds random pairs of the whole graph, which may happen to be edges. It is
        "binary", "triplet", a `NegativeSampling`, or a dictionary of its arguments.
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
        self._negatives = negatives_of(neg_sampling, totals)
        mode = self._negatives and self._negatives.mode
        has_negatives = given is None and self._type in self.parts[0].negative_edge_types
        if mode == "triplet" and (has_negatives or edge_label is not None):
            raise ValueError(
                "triplets have no use for labels or stored negative edges; "
                "give only the positive ones, as `edge_label_index`"
            )

        if given is None:
            self._pairs, self._labels = _stored(self.parts, self._type)
        else:
            self._pairs, self._labels = _checked(given, totals), None
        count, has_zero = self._pairs.shape[1], np.zeros(1, np.int64)
        if edge_label is not None:
            self._labels = to_rows(edge_label, "edge_label")
            if len(self._labels) != count:
                raise ValueError(f"there are {count} pairs, but {len(self._labels)} labels")
            has_zero[0] = count > 0 and np.min(self._labels) == 0
        if mode == "binary":
            # 0 is the label of random pairs, so if any rank has given one, all raise theirs.
            world.allreduce(has_zero)
            if has_zero[0] and self._labels is not None:
                self._labels = self._labels + 1
        self._set_inputs(count)

    def _prepare(
        self, inputs: Array, random: np.random.Generator
    ) -> tuple[dict[str, Array], Fields]:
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
        source_rows = seeds[source].searchsorted(sources)
        end_rows = seeds[destination].searchsorted(destinations)
        fields: Fields = {self._type: {"input_id": inputs}, source: {}, destination: {}}
        if negatives is None or negatives.mode == "binary":
            index = np.stack([source_rows, end_rows])
            fields[self._type] |= {"edge_label_index": index, "edge_label": labels}
        else:
            shape = (len(inputs), -1) if negatives.amount > 1 else (-1,)
            fields[source]["src_index"] = source_rows
            fields[destination]["dst_pos_index"] = end_rows[: len(inputs)]
            fields[destination]["dst_neg_index"] = end_rows[len(inputs) :].reshape(shape)
        return seeds, fields


def _typed(part: Part, given: ArrayLike) -> tuple[EdgeType, ArrayLike]:
    if PLAIN_NODES in part.node_types:
        return PLAIN_EDGES, given
    is_pair = isinstance(given, tuple | list) and len(given) == 2
    type, pairs = given if is_pair else (given, None)
    if not isinstance(type, tuple | list) or [isinstance(name, str) for name in type] != [True] * 3:
        types = list(part.edge_types | part.positive_edge_types | part.negative_edge_types)
        raise ValueError(f"`edge_label_index` must name an edge type, such as one of {types}")
    return (type[0], type[1], type[2]), pairs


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
    ends = zip(given, totals, strict=True)
    return np.stack([node_ids(ids, total, "edge_label_index") for ids, total in ends])
