"""Making the objects that PyTorch asks a backend for."""

from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch._C import _distributed_c10d as c10d

from .._core import Communicator
from ._group import Group
from ._meeting import meet
from ._operations import Operations

# Only newer releases of PyTorch let Python derive from its Backend.
_HAS_PYTHON_BACKENDS = not isinstance(c10d.Backend.__init__, type(object.__init__))


class Backend(Operations, c10d.Backend):
    """What PyTorch's dispatcher calls, for a group that has other backends for other devices."""

    # PyTorch 2.14 calls itself without end to read one of these that is left to its base class.
    supports_coalescing = supports_splitting = supports_shrinking = False
    supports_reconfigure = supports_window = _supports_time_estimate = False

    def __init__(self, group: Group) -> None:
        c10d.Backend.__init__(self, group.ranks.rank, group.ranks.size)
        self.group = group

    def monitored_barrier(self, options: c10d.BarrierOptions, wait_all_ranks: bool) -> None:
        self.group.barrier(options.timeout)


class ProcessGroup(Operations, dist.ProcessGroup):  # type: ignore[misc]
    """A group of rondo's alone. It is called directly, as the dispatcher would take longer than a
    small collective does."""

    def __init__(self, group: Group, store: dist.Store) -> None:
        custom = dist.ProcessGroup.BackendType.CUSTOM
        if _HAS_PYTHON_BACKENDS:
            dist.ProcessGroup.__init__(self, store, group.ranks.rank, group.ranks.size)
            self._backend = Backend(group)
            self._register_backend(torch.device("cpu"), custom, self._backend)
            self._set_default_backend(custom)
        else:
            dist.ProcessGroup.__init__(self, group.ranks.rank, group.ranks.size)  # type: ignore[call-arg]
            self._register_backend(torch.device("cpu"), custom, None)
        self.group = group

    # PyTorch keeps these two in a group's backends, and with an older release there is none.
    group_name: Any = ""
    group_desc: Any = ""

    def _set_group_name(self, name: Any) -> None:  # noqa: ANN401
        super()._set_group_name(name)
        self.group_name = name

    def _set_group_desc(self, desc: str) -> None:
        super()._set_group_desc(desc)
        self.group_desc = desc

    def monitored_barrier(self, timeout: timedelta, wait_all_ranks: bool = False) -> None:
        self.group.barrier(timeout)


def register() -> None:
    """The entry point."""
    dist.Backend.register_backend("rondo", _create, extended_api=True, devices=["cpu"])


def _create(request: Any, options: object) -> Backend | ProcessGroup:  # noqa: ANN401
    """Makes the group that `init_process_group` or `new_group` asks for."""
    world = _group_of(dist.group.WORLD) if dist.is_initialized() else None
    seconds = request.timeout.total_seconds()
    if world is not None:
        ranks = world.ranks.with_timeout(seconds).subgroup(request.global_ranks_in_group)
    else:
        ranks = meet(request.store, request.group_rank, request.group_size, seconds)
    group = Group(ranks, request.timeout, owns_job=world is None)
    planned = getattr(request, "process_group", None)
    if planned is not None and (planned.name() != "custom" or planned._device_types):
        return Backend(group)
    return ProcessGroup(group, request.store)


def _group_of(process_group: dist.ProcessGroup | None) -> Group | None:
    cpu = torch.device("cpu")
    if process_group is None or cpu not in process_group._device_types:
        return None
    found = (
        process_group if isinstance(process_group, Operations) else process_group._get_backend(cpu)
    )
    return found.group if isinstance(found, Operations) else None


def communicator(process_group: dist.ProcessGroup | None = None) -> Communicator:
    """The communicator of a process group, by default the world's, as for `rondo.partition`.

    Its calls and PyTorch's share one order, and it lasts until the default group is destroyed.
    Raises `ValueError` if the group does not exist, or has another backend.
    """
    group = _group_of(dist.group.WORLD if process_group is None else process_group)
    if group is None:
        raise ValueError("that process group does not exist, or its backend is not rondo")
    return group.ranks
