"""Handing a rank's parts to the actors that serve them."""

import os
from collections.abc import Sequence
from typing import Any, TypeAlias

from .. import _core
from .._arrays import to_rows, to_rows_if_any
from .._graph import EdgePart, NodePart, Part, part_of

# A part, several, or the folder of a store.
Parts: TypeAlias = Part | Sequence[Part] | str | os.PathLike[str]


def serve(
    world: _core.Communicator, given: Parts, cache_bytes: int, names: bool
) -> tuple[_core.GraphService, list[Part]]:
    """The parts are served until every rank has dropped its service, or has ended."""
    if isinstance(given, str | os.PathLike):
        service = _core.GraphService(world, given, cache_bytes, names)
        return service, [part_of(*fields) for fields in service.parts()]
    parts = list(given) if isinstance(given, list | tuple) else [given]
    fields = [_fields(part) for part in parts]
    in_order = sorted((part for part in parts if isinstance(part, Part)), key=lambda p: p.index)
    return _core.GraphService(world, fields, cache_bytes, names), in_order


def _fields(part: object) -> tuple[Any, ...]:
    if not isinstance(part, Part):
        raise TypeError(
            "a loader takes a rondo.Part, a list of them or the folder of a store, "
            f"not {type(part).__name__}"
        )
    nodes = [(type, *_node_fields(of)) for type, of in part.node_types.items()]
    edges = [(type, *_edge_fields(of)) for type, of in part.edge_types.items()]
    return part.index, _core.End[part.by], nodes, edges


def _node_fields(nodes: NodePart) -> tuple[Any, ...]:
    arrays = {name: to_rows(rows, name) for name, rows in nodes.arrays.items()}
    return (
        nodes.book,
        to_rows_if_any(nodes.features, "features"),
        to_rows_if_any(nodes.labels, "labels"),
        arrays,
        nodes.names,
    )


def _edge_fields(edges: EdgePart) -> tuple[Any, ...]:
    csr = edges.csr and [to_rows(array, "csr") for array in vars(edges.csr).values()]
    rows = to_rows_if_any(edges.features, "features"), to_rows_if_any(edges.ids, "ids")
    return edges.book, *rows, edges.feature_names, csr
