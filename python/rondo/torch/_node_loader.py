"""Mini-batches around nodes."""

from typing import Unpack

import numpy as np

from .._arrays import Array, ArrayLike, to_numpy
from .._core import Communicator
from .._graph import PLAIN_NODES, NodePart
from ._loader import Fanouts, Loader, Options, joined, node_ids
from ._served import Parts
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
    weight_attr: an edge feature, by its label or its number from 1. "edge_attr" is the only one.
    seed: fixes every epoch. Without it, each takes a seed from `generator`, or PyTorch's own.
    even_batches: gives all ranks equally many, as DDP needs. A rank with fewer seeds makes smaller
        batches; with `drop_last`, one with more drops them.
    cache_bytes: memory for the rows of other ranks' nodes. Those that are wanted most are kept.
    num_workers, prefetch_factor: their product, by default 2, is how many batches are made at once
        and ahead, on threads that need no GIL.

    `batch_size`, `shuffle`, `drop_last`, `replace`, `subgraph_type` and `transform` are as in
    PyTorch Geometric. A batch has `x`, `y`, `edge_attr` and each named array, if the graph has
    them. `n_id` and `e_id` are ids in the partitioned graph. A lost or late rank raises `Error`.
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
        self._type, chosen = PLAIN_NODES, input_nodes
        if isinstance(chosen, tuple) and len(chosen) == 2 and isinstance(chosen[0], str):
            self._type, chosen = chosen
        elif PLAIN_NODES not in self.parts[0].node_types:
            if not isinstance(chosen, str):
                types = list(self.parts[0].node_types)
                raise ValueError(f"`input_nodes` must name one of the node types {types}")
            self._type, chosen = chosen, None
        self._seeds, self._are_listed = _seeds([p.nodes(self._type) for p in self.parts], chosen)
        self._set_inputs(len(self._seeds))

    def _prepare(
        self, inputs: Array, random: np.random.Generator
    ) -> tuple[dict[str, Array], Fields]:
        seeds = self._seeds[inputs]
        fields = {"input_id": inputs if self._are_listed else seeds, "batch_size": len(seeds)}
        return {self._type: seeds}, {self._type: fields}


def _seeds(parts: list[NodePart], chosen: ArrayLike) -> tuple[Array, bool]:
    """Their ids, and whether the caller listed them."""
    if isinstance(chosen, str):
        if chosen not in parts[0].arrays:
            raise KeyError(f"the nodes have no array {chosen!r}; they have {list(parts[0].arrays)}")
        chosen = joined([to_numpy(nodes.arrays[chosen]) > 0 for nodes in parts])
    total = parts[0].book.total
    if chosen is not None and to_numpy(chosen).dtype != bool:
        return node_ids(chosen, total, "input_nodes"), True
    own = joined([np.arange(nodes.ids.start, nodes.ids.stop) for nodes in parts])
    if chosen is None:
        return own, False
    mask = to_numpy(chosen)
    if mask.shape in ((len(own),), (len(own), 1)):
        return own[mask.reshape(-1)], False
    keeps_ids = all(n.names is None or np.array_equal(n.names, n.ids) for n in parts)
    if mask.shape == (total,) and keeps_ids:
        return own[mask[own]], False
    raise ValueError(
        f"a mask needs a value for each of this rank's {len(own)} nodes, and not {mask.shape}. "
        "To have one follow its nodes as they are renumbered, partition it among `node_arrays`"
    )
