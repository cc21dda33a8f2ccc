"""What stands in for PyTorch Geometric's `Data` and `HeteroData` where that is not installed."""

from typing import Any, Self

import torch

from .._graph import EdgeType


class Data:
    """Fields, as attributes or by key."""

    x = y = edge_attr = edge_weight = None

    def __init__(self, **fields: object) -> None:
        vars(self).update(fields)

    def __getitem__(self, key: str) -> object:
        return vars(self)[key]

    def __setitem__(self, key: str, value: object) -> None:
        vars(self)[key] = value

    def __contains__(self, key: str) -> bool:
        return key in vars(self)

    def keys(self) -> list[str]:
        return list(vars(self))

    @property
    def num_edges(self) -> int:
        return len(vars(self).get("e_id", ()))

    def to(self, device: torch.device | str | int, non_blocking: bool = False) -> Self:
        for key, value in vars(self).items():
            if isinstance(value, torch.Tensor):
                self[key] = value.to(device, non_blocking=non_blocking)
        return self

    def cpu(self) -> Self:
        return self.to("cpu")

    def __repr__(self) -> str:
        shown = {k: list(v.shape) if torch.is_tensor(v) else v for k, v in vars(self).items()}
        return f"Data({', '.join(f'{key}={value}' for key, value in shown.items())})"


class HeteroData:
    """A `Data` for each type. `x_dict` and the like give one field of all types that have it."""

    def __init__(self, by_type: dict[str | EdgeType, dict[str, Any]]) -> None:
        self._stores = {type: Data(**fields) for type, fields in by_type.items()}
        self.node_types = [type for type in by_type if isinstance(type, str)]
        self.edge_types = [type for type in by_type if not isinstance(type, str)]

    def __getitem__(self, type: str | EdgeType) -> Data:
        return self._stores[type]

    def __getattr__(self, name: str) -> dict[str | EdgeType, object]:
        key = name.removesuffix("_dict")
        if key == name:
            raise AttributeError(name)
        if key not in self:
            raise KeyError(f"no type has the field {key!r}")
        return {type: store[key] for type, store in self._stores.items() if key in store}

    def __contains__(self, key: str) -> bool:
        return any(key in store for store in self._stores.values())

    def metadata(self) -> tuple[list[str], list[EdgeType]]:
        return self.node_types, self.edge_types

    def to(self, device: torch.device | str | int, non_blocking: bool = False) -> Self:
        for store in self._stores.values():
            store.to(device, non_blocking)
        return self

    def cpu(self) -> Self:
        return self.to("cpu")

    def __repr__(self) -> str:
        return f"HeteroData({self._stores})"
