"""What a step changes before it is known to count."""

import copy
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from .._core import Communicator
from ._state import State

# Where a module keeps a persistent buffer, which it may replace.
Slot = tuple[dict[str, Tensor | None], str]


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


def _buffer_slots(roots: Iterable[nn.Module]) -> list[Slot]:
    return [
        (module._buffers, name)
        for root in roots
        for module in root.modules()
        for name in module._buffers
        if name not in module._non_persistent_buffers_set
    ]


def _buffers(slots: list[Slot]) -> list[Tensor | None]:
    return [table[name] for table, name in slots]


class Snapshot:
    """The modules' persistent buffers, the optimizers' settings, and all of any other object,
    such as a module that holds a moving average."""

    def __init__(self, state: State) -> None:
        self._optimizers = state.optimizers
        optimized = set(map(id, state.optimized()))
        trained = [each for each in state.modules if optimized & set(map(id, each.parameters()))]
        known = {id(part) for part in (state.modules[0], *trained, *state.optimizers)}
        self._others = [part for part in state.parts if id(part) not in known]
        self._slots = _buffer_slots(state.modules)
        # The others' buffers are in their `state_dict`s.
        self._saved_slots = _buffer_slots(each for each in state.modules if id(each) in known)
        self.take()

    @torch.no_grad()
    def take(self) -> None:
        self._held = _buffers(self._saved_slots)
        self._values = [(tensors, _flatten(tensors)) for tensors in _by_type(self._held)]
        self._settings = [
            (group, {key: copy.deepcopy(value) for key, value in group.items() if key != "params"})
            for optimizer in (self._optimizers if self._others else [])
            for group in optimizer.param_groups
        ]
        self._states = [copy.deepcopy(part.state_dict()) for part in self._others]

    @torch.no_grad()
    def restore(self) -> None:
        for (table, name), tensor in zip(self._saved_slots, self._held, strict=True):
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
        for tensors in _by_type(_buffers(self._slots)):
            flat = _flatten(tensors)
            group.broadcast(flat, 0)
            if group.rank != 0:
                _unflatten_into(tensors, flat)
