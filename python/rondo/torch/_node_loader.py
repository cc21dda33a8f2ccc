"""Mini-batches around nodes."""

from typing import Unpack

import numpy as np

from .._arrays import Array, ArrayLike, to_numpy
from .._core import Communicator
from .._graph import PLAIN_NODES, NodePart, Part
from ._graph_service import Parts
from ._loader import Loader, joined, node_ids
from ._options import Fanouts, Options
from ._subgraph import Fields


class NeighborLoader(Loader):
    """PyTorch Geometric's `NeighborLoader`, for a graph that no rank holds whole.

    Every rank makes it, in the same order as its collectives. After that the ranks need not keep in
    step. A rank serves its parts until all have dropped the loader, and waits for that as it ends.

    part: this rank's, a list of its parts, or the folder of a store, whose parts are shared out.
        The graph needs `by="dst"` and `csr=True`.
    num_neighbors: a fan-out for each hop, or -1 for all; or such a list for each type of edges.
    input_nodes: the seeds, by default this rank's own nodes. It may be ids of any rank's nodes, a
        mask with a value for each own node, or the name of an array that is one. For a
        heterogeneous graph it is a node type, or a pair of one and any of those.
    weight_attr: an edge feature, by its label or its number from 1. Edges are drawn in proportion
        to it, and never with weight 0. If there is only one feature, "edge_attr" names it, and so
        does "edge_weight", which also gives batches that field.
    seed: fixes every epoch. Without it, each takes a seed from `generator`, or PyTorch's own.
    even_batches: gives all ranks equally many, as DDP needs. A rank with fewer seeds makes smaller
        batches; it repeats seeds only if it has fewer seeds than batches. With `drop_last`, a rank
        with more seeds drops them.
    names: gives batches `n_name`, what the input called each node. Text is a NumPy array.
    cache_bytes: memory for the rows of other ranks' nodes. Those that are wanted most are kept.
    num_workers, prefetch_factor: their product, by default 2, is how many batches are made at once
        and ahead, on threads that need no GIL.

    `batch_size`, `shuffle`, `drop_last`, `replace`, `subgraph_type` and `transform` are as in
    PyTorch Geometric. A batch has `x`, `y`, `edge_attr` and each named array, if the graph has
    them. To fetch fewer arrays or more, change `part.nodes().arrays` before passing the `Part`.
    `n_id` and `e_id` are ids in the partitioned graph, and the seeds come first. `input_id` holds
    positions in `input_nodes` if that lists ids, and otherwise the seeds' ids.

    `pin_memory`, `persistent_workers`, `is_sorted` and `filter_per_worker` are ignored. A lost or
    late rank raises `Error`.
    """

    def __init__(
        self,
        world: Communicator,
        part: Parts,
        num_neighbors: Fanouts,
        input_nodes: ArrayLike = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(world, part, num_neighbors, options)
        with self._choosing_inputs():
            self._type, chosen = _typed(self.parts[0], input_nodes)
            self._seeds, self._are_listed = _seeds(
                [p.nodes(self._type) for p in self.parts], chosen
            )
            self.dataset = range(len(self._seeds))

    def _prepare(
        self, inputs: Array, random: np.random.Generator
    ) -> tuple[dict[str, Array], Fields]:
        seeds = self._seeds[inputs]
        fields = {"input_id": inputs if self._are_listed else seeds, "batch_size": len(seeds)}
        return {self._type: seeds}, {self._type: fields}


def _typed(part: Part, given: ArrayLike) -> tuple[str, ArrayLike]:
    if isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[0], str):
        return given[0], given[1]
    if PLAIN_NODES in part.node_types:
        return PLAIN_NODES, given
    if isinstance(given, str):
        return given, None
    raise ValueError(f"`input_nodes` must name one of the node types {list(part.node_types)}")


def _seeds(parts: list[NodePart], chosen: ArrayLike) -> tuple[Array, bool]:
    """Their ids, and whether the caller listed them."""
    own = joined([np.arange(nodes.ids.start, nodes.ids.stop) for nodes in parts])
    if chosen is None:
        return own, False
    if isinstance(chosen, str):
        if chosen not in parts[0].arrays:
            raise KeyError(f"the nodes have no array {chosen!r}; they have {list(parts[0].arrays)}")
        return _masked(own, joined([to_numpy(nodes.arrays[chosen]) > 0 for nodes in parts])), False
    total, mask = parts[0].book.total, to_numpy(chosen)
    if mask.dtype != bool:
        return node_ids(chosen, total, "input_nodes"), True
    if mask.size != total or parts[0].book.parts == 1:
        return _masked(own, mask), False
    if any(
        nodes.names is not None and not np.array_equal(nodes.names, nodes.ids) for nodes in parts
    ):
        raise ValueError(
            "the nodes were renumbered, so a mask over them all may be in the old order. "
            "Partition it among `node_arrays` and give its name, or give the new ids"
        )
    return own[mask.reshape(-1)[own]], False


def _masked(own: Array, mask: Array) -> Array:
    if mask.size != len(own):
        raise ValueError(
            f"a mask needs one value for each of this rank's {len(own)} nodes, and has {mask.size}"
        )
    chosen: Array = own[mask.reshape(-1)]
    return chosen
