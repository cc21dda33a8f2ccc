"""Mini-batches around edges, for link prediction."""

import math
from typing import Unpack

import numpy as np

from .._arrays import Array, ArrayLike, to_rows, to_rows_if_any
from .._core import Communicator
from .._graph import PLAIN_EDGES, PLAIN_NODES, EdgeType, Part
from ._graph_service import Parts
from ._loader import Loader, joined, node_ids
from ._negatives import negatives_of
from ._options import Fanouts, Options, edge_type_of
from ._subgraph import Fields


class LinkNeighborLoader(Loader):
    """PyTorch Geometric's `LinkNeighborLoader`. All else is as for `NeighborLoader`.

    edge_label_index: the pairs to predict. By default they are this rank's stored positive edges,
        with the label 1, and its negative ones, with 0; or if there are neither, its message edges.
        It may be any 2 x E ids. For a heterogeneous graph it is an edge type, or
        a pair of one and such ids.
    edge_label: a row for each given pair. For stored ones, "edge_attr" takes their features.
    neg_sampling: adds random pairs of the whole graph, which may happen to be edges. It is
        "binary", "triplet", a `NegativeSampling`, or a dictionary of its arguments. Binary
        negatives have the label 0, so your own labels are raised by 1 if they start at 0.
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
        if neg_sampling_ratio:
            neg_sampling = {"amount": neg_sampling_ratio}
        with self._choosing_inputs():
            self._type, given = _typed(self.parts[0], edge_label_index)
            totals = [self.parts[0].nodes(name).book.total for name in self._type[::2]]
            self._negatives = negatives_of(neg_sampling, totals)
            if given is None:
                self._pairs, self._labels = _stored(self.parts, self._type, edge_label)
            else:
                self._pairs, self._labels = _checked(given, totals, edge_label)
            self.dataset = range(self._pairs.shape[1])
        if self._negatives is None:
            return
        has_negatives = given is None and self._type in self.parts[0].negative_edge_types
        if self._negatives.mode == "triplet" and (has_negatives or edge_label is not None):
            raise ValueError(
                "triplets have no use for labels or stored negative edges; "
                "give only the positive ones, as `edge_label_index`"
            )
        # 0 is the label of random pairs, so if any rank's own start there, all raise theirs.
        own = None if edge_label is None else self._labels
        has_zero = np.array([own is not None and own.size > 0 and np.min(own) == 0], np.int64)
        world.allreduce(has_zero)
        if has_zero[0] and own is not None:
            self._labels = own + 1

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

        if source == destination:
            seeds = {source: np.union1d(sources, destinations)}
        else:
            seeds = {source: np.unique(sources), destination: np.unique(destinations)}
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
    is_pair = isinstance(given, tuple | list) and len(given) == 2 and not isinstance(given[1], str)
    type, pairs = given if is_pair else (given, None)
    return edge_type_of(type, part), pairs


def _stored(parts: list[Part], type: EdgeType, labels: ArrayLike) -> tuple[Array, Array | None]:
    positive = [p.positive_edges(type) for p in parts if type in p.positive_edge_types]
    negative = [p.negative_edges(type) for p in parts if type in p.negative_edge_types]
    sets = positive + negative or [part.edges(type) for part in parts]
    pairs = joined([edges.index for edges in sets], 1)
    if labels is not None:
        features = [to_rows(e.features, "features") for e in sets if e.features is not None]
        if not isinstance(labels, str) or labels != "edge_attr" or len(features) < len(sets):
            raise ValueError(
                "stored edges are not in the input's order, so `edge_label` needs its "
                '`edge_label_index`. If the labels are their features, give "edge_attr"'
            )
        rows = joined(features)
        return pairs, rows[:, 0] if rows.shape[1:] == (1,) else rows
    if not positive and not negative:
        return pairs, None
    is_positive = np.arange(pairs.shape[1]) < sum(edges.index.shape[1] for edges in positive)
    return pairs, is_positive.astype(np.float32)


def _checked(given: ArrayLike, totals: list[int], labels: ArrayLike) -> tuple[Array, Array | None]:
    if len(given) != 2:
        raise ValueError(f"`edge_label_index` must be 2 x E, but has {len(given)} rows")
    ends = zip(given, totals, strict=True)
    pairs = np.stack([node_ids(ids, total, "edge_label_index") for ids, total in ends])
    rows = to_rows_if_any(labels, "edge_label")
    if rows is not None and len(rows) != pairs.shape[1]:
        raise ValueError(f"there are {pairs.shape[1]} pairs, but {len(rows)} labels")
    return pairs, rows
