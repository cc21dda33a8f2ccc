"""What a step changes before it is known to count."""

import copy
from collections.abc import Iterable

import torch
from torch import Tensor

from .._core import Communicator
from ._state import State


def _flatten(tensors: list[Tensor]) -> Tensor:
    flat: Tensor = torch._C._nn.flatten_dense_tensors(tensors)
    return flat.clone() if len(tensors) == 1 else flat


def _unflatten_into(tensors: list[Tensor], flat: Tensor) -> None:
    parts = torch._C._nn.unflatten_dense_tensors(flat, tensors)
    torch._foreach_copy_(tensors, parts)


def _by_type(tensors: Iterable[Tensor | None]) -> Iterable[list[Tensor]]:
    lists: dict[torch.dtype, list[Tensor]] = {}
    for tensor in tensors:
        if tensor is not None and tensor.layout is torch.strided:
            lists.setdefault(tensor.dtype, []).append(tensor)
    return lists.values()


class Snapshot:
    """The modules' persistent buffers, the optimizers' settings, and all of any other object,
    such as a module that holds a moving average."""

    def __init__(self, state: State) -> None:
        self._optimizers = state.optimizers
        optimized = set(map(id, state.optimized()))
        trained = [each for each in state.modules if optimized & set(map(id, each.parameters()))]
        known = {id(part) for part in (state.modules[0], *trained, *state.optimizers)}
        self._others = [part for part in state.parts if id(part) not in known]
        self._slots = [
            (module._buffers, name)
            for root in state.modules
            for module in root.modules()
            for name in module._buffers
            if name not in module._non_persistent_buffers_set
        ]
        self.take()

    def _buffers(self) -> list[Tensor | None]:
        return [table[name] for table, name in self._slots]

    @torch.no_grad()
    def take(self) -> None:
        self._held = self._buffers()
        self._values = [(tensors, _flatten(tensors)) for tensors in _by_type(self._held)]
        self._settings = [
            (group, {key: copy.deepcopy(value) for key, value in group.items() if key != "params"})
            for optimizer in (self._optimizers if self._others else [])
            for group in optimizer.param_groups
        ]
        self._states = [copy.deepcopy(part.state_dict()) for part in self._others]

    @torch.no_grad()
    def restore(self) -> None:
        for (table, name), tensor in zip(self._slots, self._held, strict=True):
            table[name] = tensor
        for tensors, flat in self._values:
            if sum(tensor.numel() for tensor in tensors) == flat.numel():  # An observer may resize.
                _unflatten_into(tensors, flat)
        for part, state in zip(self._others, self._states, strict=True):
            part.load_state_dict(copy.deepcopy(state))
        for group, settings in self._settings:
            group.update(copy.deepcopy(settings))

    @torch.no_grad()
    def share_buffers(self, group: Communicator) -> None:
        """All take the first member's, as in DDP."""
        for tensors in _by_type(self._buffers()):
            flat = _flatten(tensors)
            group.broadcast(flat, 0)
            if group.rank != 0:
                _unflatten_into(tensors, flat)
