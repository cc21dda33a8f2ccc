"""Handing a graph to the partitioner."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, TypeAlias, TypeVar, Unpack

from . import _core
from ._arrays import ArrayLike, to_ids, to_numpy, to_rows, to_rows_if_any
from ._choice import choose
from ._core import Communicator
from ._graph import PLAIN_EDGES, PLAIN_NODES, EdgeType, Part, part_of
from ._reading import Reading, column, columns, edge_text, node_text

Path: TypeAlias = str | os.PathLike[str]

# An array, a path or a list of paths; for a heterogeneous graph, a dictionary of them by type.
ByType: TypeAlias = Any


@dataclass(frozen=True, eq=False)
class EdgeBatch:
    """Some edges of one type. Every array has a row for each edge, and `ids` are carried along."""

    sources: ArrayLike
    destinations: ArrayLike
    _: KW_ONLY
    features: ArrayLike | None = None
    ids: ArrayLike | None = None
    type: EdgeType = PLAIN_EDGES
    role: Literal["message", "positive", "negative"] = "message"


@dataclass(frozen=True, eq=False)
class NodeBatch:
    """Rows for some nodes of one type. Without `ids`, all ranks' rows together are in id order."""

    _: KW_ONLY
    ids: ArrayLike | None = None
    features: ArrayLike | None = None
    labels: ArrayLike | None = None
    arrays: Mapping[str, ArrayLike] = field(default_factory=dict)
    type: str = PLAIN_NODES


class Graph(Reading, total=False):
    """The keyword arguments of `partition`, which says what they mean."""

    node_ids: ByType
    node_features: ByType
    node_labels: ByType
    node_arrays: Mapping[str, ByType] | None
    edge_features: ByType
    edge_ids: ByType
    positive_edges: ByType
    negative_edges: ByType
    batches: Iterable[EdgeBatch | NodeBatch] | None
    described: Path | None
    num_nodes: int | Mapping[str, int] | None
    owners: ByType
    by: Literal["src", "dst"]
    method: Literal["ranges", "mincut"]
    balance: str | Iterable[str]
    imbalance: float
    edge_weights: str | int | None
    seed: int
    undirected: bool
    csr: bool
    scratch: Path | None


def partition(world: Communicator, edges: ByType = None, **graph: Unpack[Graph]) -> Part:
    """Cuts a graph into one part a rank, and gives this rank's. Every rank calls it.

    Arrays are this rank's own share. Files and all else are the same on every rank. For a
    heterogeneous graph, each of these but `batches` and `described` is a dictionary by type.

    edges, positive_edges, negative_edges: a 2 x E array, a pair of arrays, or files.
    node_features, node_labels, edge_features: rows, or files.
    node_arrays: more rows or files, by names of your own, such as {"train_mask": mask}. For a
        heterogeneous graph, each of its values is a dictionary by type.
    node_ids: whose rows those are. Without it, the ranks' rows follow one another in id order.
    edge_ids: the caller's own, which are carried along.
    batches: read on another thread. Each is copied before the next is asked for.
    described: a JSON file that names a graph's files, and says how to read them.
    num_nodes: makes ids row numbers below it.
    owners: each node's part, as an array or a file. Nodes are renumbered to suit.

    `method` is "ranges", which keeps the ids, or "mincut", which keeps neighbours together and
    renumbers the nodes. Parts get equally many of `balance`: "nodes" by default, or "edges".
    "mincut" takes a list of those, "training" and "types", and comes within `imbalance` of each,
    0.03 by default. It weighs edges by the feature `edge_weights`, a label or a number from 1, and
    another `seed` gives another cut.

    An edge goes to the owner of its `by` end, "src" by default. `undirected` adds each edge's
    reverse, `csr` gives a `Csr` too, and `scratch` is the folder for spooled input. The other
    arguments say how to read files, as the options of `rondo partition` do, and rank 0 tells the
    logger "rondo" how it understood each.

    The part holds NumPy arrays, in which bfloat16 is `ml_dtypes.bfloat16`.

    Bad input, a stream that raises and ranks that disagree raise the same `Error` on every rank,
    and `world` still works. A lost rank fails the others as in any collective.
    """
    given = _input(edges, graph, world.size)
    with _options(graph) as options:
        return part_of(*_core.partition(world, given, options))


def partition_into(
    world: Communicator,
    folder: Path,
    edges: ByType = None,
    *,
    parts: int | None = None,
    force: bool = False,
    **graph: Unpack[Graph],
) -> None:
    """As `partition`, but writes the parts to a folder that all ranks share, for `load_part`.

    `parts` is by default as many as `owners` names, or else one a rank. The folder appears once it
    is whole. One that is not empty raises `Error`, unless it is a store and `force` is set.
    """
    given = _input(edges, graph, parts)
    with _options(graph) as options:
        _core.partition_into(world, given, folder, options, parts or 0, force)


@contextmanager
def _options(graph: Graph) -> Iterator[_core.PartitionOptions]:
    method = graph.get("method", "ranges")
    if method == "ranges" and (stray := graph.keys() & {"imbalance", "seed"}):
        raise TypeError(f'`{min(stray)}` needs method="mincut"')
    balance = graph.get("balance", "nodes")
    kinds = balance.split(",") if isinstance(balance, str) else balance
    options = _core.partition_options(
        choose("by", graph.get("by", "src"), _core.End),
        choose("method", method, _core.Method),
        [choose("balance", kind, _core.Balance) for kind in kinds],
        graph.get("imbalance", 0.03),
        column(graph.get("edge_weights")),
        graph.get("seed", 0),
        graph.get("undirected", False),
        graph.get("csr", False),
        graph.get("scratch") or "",
    )
    try:
        yield options
    finally:
        for note in os.fsdecode(options.notes()).splitlines():
            level = logging.INFO if note.startswith("rondo: level ") else logging.WARNING
            logging.getLogger("rondo").log(level, "%s", note)


def _input(edges: ByType, graph: Graph, parts: int | None) -> _core.Input:
    if unknown := graph.keys() - Graph.__annotations__.keys():
        raise TypeError(f"partition() got an unexpected keyword argument {min(unknown)!r}")
    described = graph.get("described")
    if described is not None and (stray := graph.keys() & Reading.__annotations__.keys()):
        raise TypeError(f"a JSON file says how to read its files, so `{min(stray)}` may not")
    given = _core.Input() if described is None else _core.Input.described(described)
    _add_edges(given, graph, "message", edges, graph.get("edge_features"), graph.get("edge_ids"))
    _add_edges(given, graph, "positive", graph.get("positive_edges"))
    _add_edges(given, graph, "negative", graph.get("negative_edges"))
    _add_nodes(given, graph)
    for type, count in _by_type(graph.get("num_nodes"), PLAIN_NODES).items():
        given.set_num_nodes(count, type)
    for type, owners in _by_type(graph.get("owners"), PLAIN_NODES).items():
        if paths := _paths(owners):
            text = edge_text(graph).for_other_files()
            given.add_node_files(type, _core.NodeData.owners, paths, text, "", None)
        else:
            table = to_ids(owners, "owners")
            if ((narrow := table.astype("int32")) != table).any():
                raise ValueError("`owners` must hold the numbers of parts")
            given.set_owners(narrow, parts or int(narrow.max(initial=0)) + 1, type)
    if (stream := graph.get("batches")) is not None:
        batches = map(_batch, stream)
        given.add_stream(lambda: next(batches, None))
    return given


def _add_edges(
    given: _core.Input,
    graph: Graph,
    role: Literal["message", "positive", "negative"],
    edges: ByType,
    features: ByType = None,
    ids: ByType = None,
) -> None:
    edges, features, ids = (_by_type(each, PLAIN_EDGES) for each in (edges, features, ids))
    if stray := (features.keys() | ids.keys()) - edges.keys():
        raise ValueError(f"there are features or ids for edges of type {min(stray)}, but no edges")
    for type, ends in edges.items():
        rows = features.get(type)
        if paths := _paths(ends):
            if type in ids or (rows is not None and not _paths(rows)):
                raise TypeError("edges in files take no `edge_ids`, and only files as features")
            files = _relation(type), _core.Role[role], paths, _paths(rows)
            if role == "message":
                chosen = column(graph.get("src")), column(graph.get("dst"))
                kept = columns(graph.get("edge_columns"))
                given.add_edge_files(*files, edge_text(graph), *chosen, kept)
            else:
                given.add_edge_files(*files, edge_text(graph).for_other_files(), "", "", None)
            continue
        if not isinstance(ends, tuple | list):
            ends = to_numpy(ends)
        if len(ends) != 2:
            raise ValueError(
                f"edges must be 2 x E, or a pair of arrays, but they have {len(ends)} rows; "
                "transpose E x 2"
            )
        batch = EdgeBatch(ends[0], ends[1], features=rows, ids=ids.get(type), type=type, role=role)
        given.add(_batch(batch))


def _add_nodes(given: _core.Input, graph: Graph) -> None:
    ids = _by_type(graph.get("node_ids"), PLAIN_NODES)
    inputs = [
        (_core.NodeData.features, "", graph.get("node_features"), graph.get("feature_columns")),
        (_core.NodeData.labels, "", graph.get("node_labels"), graph.get("label_columns")),
        *((_core.NodeData.array, *item, None) for item in (graph.get("node_arrays") or {}).items()),
    ]
    batches: dict[str, dict[str, Any]] = {type: {} for type in ids}
    for holds, name, by_type, kept in inputs:
        for type, rows in _by_type(by_type, PLAIN_NODES).items():
            if paths := _paths(rows):
                key = column(graph.get("id"))
                given.add_node_files(type, holds, paths, node_text(graph), key, columns(kept), name)
            elif holds == _core.NodeData.array:
                batches.setdefault(type, {}).setdefault("arrays", {})[name] = rows
            else:
                batches.setdefault(type, {})[holds.name] = rows
    for type, arrays in sorted(batches.items()):
        given.add(_batch(NodeBatch(ids=ids.get(type), **arrays, type=type)))


def _batch(batch: EdgeBatch | NodeBatch) -> _core.Batch:
    if isinstance(batch, EdgeBatch):
        return _core.edge_batch(
            _relation(batch.type),
            choose("role", batch.role, _core.Role),
            to_ids(batch.sources, "sources"),
            to_ids(batch.destinations, "destinations"),
            to_rows_if_any(batch.features, "edge features"),
            to_rows_if_any(batch.ids, "edge ids"),
        )
    if isinstance(batch, NodeBatch):
        return _core.node_batch(
            batch.type,
            None if batch.ids is None else to_ids(batch.ids, "node ids"),
            to_rows_if_any(batch.features, "node features"),
            to_rows_if_any(batch.labels, "node labels"),
            {name: to_rows(rows, name) for name, rows in batch.arrays.items()},
        )
    raise TypeError(f"a batch must be an EdgeBatch or a NodeBatch, not {type(batch).__name__}")


def _relation(type: EdgeType) -> EdgeType:
    if isinstance(type, tuple) and len(type) == 3 and all(isinstance(name, str) for name in type):
        return type
    raise TypeError(f"an edge type is (source, relation, destination), not {type!r}")


_Key = TypeVar("_Key")


def _by_type(given: ByType, plain: _Key) -> dict[_Key, Any]:
    pairs = given.items() if isinstance(given, Mapping) else [(plain, given)]
    return {type: value for type, value in pairs if value is not None}


def _paths(given: object) -> list[Path]:
    """Nothing, if that is not a path or a list of them."""
    items: list[Any] | tuple[Any, ...] = given if isinstance(given, list | tuple) else [given]
    return list(items) if all(isinstance(item, str | os.PathLike) for item in items) else []
