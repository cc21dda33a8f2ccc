"""A sampled subgraph, under PyTorch Geometric's names."""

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
    *"src_index dst_pos_index dst_neg_index".split(),
}


def check_names(part: Part) -> None:
    for nodes in part.node_types.values():
        if taken := nodes.arrays.keys() & _OWN_NAMES:
            raise ValueError(
                f"a batch has a field of its own called {min(taken)!r}; rename the array"
            )


def fields_of(nodes: list[Any], edges: list[Any]) -> Fields:
    """Names what the extension gives."""
    fields: Fields = {}
    for type, ids, counts, features, labels, arrays in nodes:
        own = {"x": features, "y": labels, **arrays, "n_id": ids}
        fields[type] = own | {"num_nodes": len(ids), "num_sampled_nodes": counts}
    for type, index, ids, counts, features, given_ids in edges:
        own = {"edge_index": index, "edge_attr": features, "edge_ids": given_ids, "e_id": ids}
        fields[type] = own | {"num_sampled_edges": counts or None}
    return fields


def add_reverses(fields: Fields) -> None:
    """Adds the reverses of its own type, or of the one that leads back. Repeats are merged."""
    drawn = {type: own for type, own in fields.items() if not isinstance(type, str)}
    for (source, relation, destination), own in drawn.items():
        back = [of for type, of in drawn.items() if (type[2], type[0]) == (source, destination)]
        if source == destination:
            back = [own]
        if len(back) != 1:
            raise ValueError(
                f'subgraph_type="bidirectional" needs one type of edges from {destination} to '
                f"{source}, and there are {len(back)}"
            )
        index = np.hstack([own["edge_index"], back[0]["edge_index"][::-1]])
        _, kept = np.unique(index[1] * fields[source]["num_nodes"] + index[0], return_index=True)
        merged = fields[source, relation, destination] = {"edge_index": index.take(kept, 1)}
        for name in "edge_attr", "edge_ids", "e_id":
            if own[name] is not None:
                merged[name] = np.concatenate([own[name], back[0][name]])[kept]


def data_classes() -> ModuleType:
    if find_spec("torch_geometric"):
        return import_module("torch_geometric.data")
    return import_module("._plain_data", __package__)


def batch_of(fields: Fields, classes: ModuleType) -> Batch:
    tensors = {
        type: {
            name: to_tensor(value) if isinstance(value, np.ndarray) else value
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
