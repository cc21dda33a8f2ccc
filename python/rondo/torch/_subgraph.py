"""A sampled subgraph, under PyTorch Geometric's names."""

import warnings
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from .._arrays import to_tensor
from .._graph import PLAIN_EDGES, PLAIN_NODES, EdgeType, Part

# For each type of nodes and of edges, its arrays and counts by name.
Fields: TypeAlias = dict[str | EdgeType, dict[str, Any]]

# A `Data` or a `HeteroData`.
Batch: TypeAlias = Any

_OWN_NAMES = {
    *"x y n_id num_nodes num_sampled_nodes batch_size input_id edge_index e_id edge_attr".split(),
    *"edge_ids num_sampled_edges edge_label edge_label_index".split(),
    *"n_name src_index dst_pos_index dst_neg_index".split(),
}


def check_names(part: Part) -> None:
    for nodes in part.node_types.values():
        if taken := nodes.arrays.keys() & _OWN_NAMES:
            raise ValueError(
                f"a batch has a field of its own called {min(taken)!r}; rename the array"
            )


def fields_of(nodes: list[Any], edges: list[Any], options: Mapping[str, Any]) -> Fields:
    """Names what the extension gives."""
    fields: Fields = {}
    for type, ids, counts, features, labels, arrays, names in nodes:
        own = {"x": features, "y": labels, **arrays, "n_id": ids}
        if options.get("names"):
            own["n_name"] = ids if names is None else names
        fields[type] = own | {"num_nodes": len(ids), "num_sampled_nodes": counts}
    for type, index, ids, counts, features, given_ids in edges:
        own = {"edge_index": index, "edge_attr": features, "edge_ids": given_ids, "e_id": ids}
        if options.get("weight_attr") == "edge_weight" and features is not None:
            own["edge_weight"] = features.reshape(-1)
        fields[type] = own | {"num_sampled_edges": counts or None}
    return fields


def reverses_of(part: Part) -> dict[EdgeType, EdgeType]:
    """The type that leads back: itself, its twin with or without "rev_", or else the only one."""
    reverses = {}
    for type in part.edge_types:
        back = [other for other in part.edge_types if (other[2], other[0]) == type[::2]]
        twins = [
            other for other in back if type[1] == f"rev_{other[1]}" or other[1] == f"rev_{type[1]}"
        ]
        found = [type] if type[0] == type[2] else twins or back
        if len(found) == 1:
            reverses[type] = found[0]
        else:
            warnings.warn(f"no one type leads back from {type}, so it stays directed", stacklevel=4)
    return reverses


def add_reverses(fields: Fields, reverses: dict[EdgeType, EdgeType]) -> None:
    """Repeats are merged. Edges of two types have nothing in common but their ends."""
    drawn = dict(fields)
    for type, back in reverses.items():
        own = drawn[type]
        index = np.hstack([own["edge_index"], drawn[back]["edge_index"][::-1]])
        _, kept = np.unique(index[1] * fields[type[0]]["num_nodes"] + index[0], return_index=True)
        rows = {name: array for name, array in own.items() if isinstance(array, np.ndarray)}
        del rows["edge_index"]
        fields[type] = {"edge_index": index.take(kept, 1)}
        if back == type:
            fields[type] |= {name: array[kept % len(array)] for name, array in rows.items()}


def data_classes() -> ModuleType:
    if find_spec("torch_geometric"):
        return import_module("torch_geometric.data")
    return import_module("._plain_data", __package__)


def _is_numeric(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind != "U"


def batch_of(fields: Fields, classes: ModuleType) -> Batch:
    tensors = {
        type: {
            name: to_tensor(value) if _is_numeric(value) else value
            for name, value in own.items()
            if value is not None
        }
        for type, own in fields.items()
    }
    if PLAIN_NODES not in tensors:
        return classes.HeteroData(tensors)
    batch = classes.Data()
    for name, value in (tensors[PLAIN_NODES] | tensors.get(PLAIN_EDGES, {})).items():
        batch[name] = value
    return batch
