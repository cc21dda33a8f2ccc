"""One part of a partitioned graph."""

import os
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

import numpy as np

from . import _core
from ._arrays import Array, ArrayLike, is_tensor, to_ids, to_rows, to_tensor
from ._core import Communicator, RangeBook

# Source, relation and destination.
EdgeType: TypeAlias = tuple[str, str, str]

# The one node type and the one edge type of a homogeneous graph.
PLAIN_NODES = ""
PLAIN_EDGES: EdgeType = ("", "", "")


@dataclass(frozen=True, eq=False, kw_only=True)
class NodePart:
    """A part's nodes of one type. Each array has a row for each of `ids`."""

    book: RangeBook
    ids: range
    names: Array | None  # What the input called each node. It may be None where that is the id.
    features: Array | None
    labels: Array | None
    feature_names: list[str]  # The labels of the text columns that the features came from.
    class_names: list[str]  # If the labels were words, the word for each number.
    arrays: dict[str, Array]  # Any others, by name.


@dataclass(frozen=True, eq=False, kw_only=True)
class Csr:
    """A part's edges, grouped by the node that brought them there.

    Those of its i-th node are `indptr[i]:indptr[i + 1]` of `indices`, their other ends, and of
    `edges`, their columns in `EdgePart.index`. With n nodes of the other end's type in the part, an
    index j < n is its j-th, and any other is `halo[j - n]`.
    """

    indptr: Array
    indices: Array
    edges: Array
    halo: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class EdgePart:
    """A part's edges of one type, in input order."""

    book: RangeBook
    index: Array  # int64, 2 x E, of ids in the whole graph.
    features: Array | None
    ids: Array | None  # The caller's own.
    csr: Csr | None
    feature_names: list[str]  # The labels of the text columns that the features came from.


@dataclass(frozen=True, eq=False, kw_only=True)
class Part:
    """One part of a graph. Every part has the same types and arrays, even if they have no rows.

    The methods look up one type, by default that of a homogeneous graph, and raise `KeyError` if
    the graph does not have it.
    """

    index: int
    by: str  # "src" or "dst".
    node_types: dict[str, NodePart] = field(default_factory=dict)
    edge_types: dict[EdgeType, EdgePart] = field(default_factory=dict)
    positive_edge_types: dict[EdgeType, EdgePart] = field(default_factory=dict)
    negative_edge_types: dict[EdgeType, EdgePart] = field(default_factory=dict)

    def nodes(self, type: str = PLAIN_NODES) -> NodePart:
        """The nodes that this part owns."""
        return _find(self.node_types, type, "nodes")

    def edges(self, type: EdgeType = PLAIN_EDGES) -> EdgePart:
        """The edges that carry messages, whose `by` end this part owns."""
        return _find(self.edge_types, type, "edges")

    def positive_edges(self, type: EdgeType = PLAIN_EDGES) -> EdgePart:
        """Supervision edges, whose source this part owns."""
        return _find(self.positive_edge_types, type, "positive edges")

    def negative_edges(self, type: EdgeType = PLAIN_EDGES) -> EdgePart:
        """The same for negative ones."""
        return _find(self.negative_edge_types, type, "negative edges")


_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def _find(types: dict[_Key, _Value], type: _Key, what: str) -> _Value:
    if type not in types:
        raise KeyError(f"the graph has no {what} of type {type!r}; it has {list(types)}")
    return types[type]


def part_of(index: int, by: _core.End, nodes: list[Any], edges: list[Any]) -> Part:
    """Names what the extension gives."""
    part = Part(index=index, by=by.name)
    for type, book, names, features, labels, arrays, columns, classes in nodes:
        part.node_types[type] = NodePart(
            book=book,
            ids=book.ids(index),
            names=names,
            features=features,
            labels=labels,
            feature_names=columns,
            class_names=classes,
            arrays=arrays,
        )
    by_role = {
        _core.Role.message: part.edge_types,
        _core.Role.positive: part.positive_edge_types,
        _core.Role.negative: part.negative_edge_types,
    }
    for type, role, book, edge_index, features, ids, csr, labels in edges:
        by_role[role][type] = EdgePart(
            book=book,
            index=edge_index,
            features=features,
            ids=ids,
            csr=Csr(**csr) if csr else None,
            feature_names=labels,
        )
    return part


def load_part(folder: str | os.PathLike[str], index: int) -> Part:
    """Maps one part of a store, read-only. It needs no job.

    The arrays stay good even if the folder is replaced. Raises `Error` if there is no such part, or
    if a file is missing, damaged or of a later version.
    """
    return part_of(*_core.load_part(folder, index))


def load_owners(folder: str | os.PathLike[str], type: str = PLAIN_NODES) -> Array:
    """Each node's part in a store, in the order of the nodes' names, as METIS lists them."""
    return _core.load_owners(folder, type)


def fetch_rows(world: Communicator, book: RangeBook, own: ArrayLike, ids: ArrayLike) -> ArrayLike:
    """Gives the row of each of `ids`, from the rank that `book` says has it in its `own`.

    Every rank calls it, with part K on rank K, and with any ids in any order. An id that no part
    has, or ranks whose books or arrays differ, raise the same `Error` on every rank. The rows are a
    tensor if `own` or `ids` is one, and otherwise NumPy's.
    """
    wanted = to_ids(ids, "ids").astype(np.int64, copy=False)
    rows = _core.fetch_rows(world, book, to_rows(own, "own"), wanted)
    return to_tensor(rows) if is_tensor(own) or is_tensor(ids) else rows
