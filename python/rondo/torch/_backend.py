"""Making the objects that PyTorch asks a backend for."""

from typing import Any

import torch
import torch.distributed as dist

from .._core import Communicator
from ._classes import HAS_PYTHON_BACKENDS, Backend, ProcessGroup
from ._group import Group
from ._operations import Operations
from ._reconfigure import ReconfigurableGroup
from ._rendezvous import rendezvous


def create(request: Any) -> Backend | ProcessGroup:  # noqa: ANN401
    """Makes the group that `init_process_group` or `new_group` asks for."""
    if getattr(request, "enable_reconfigure", False):
        place = request.group_rank, request.group_size
        return ReconfigurableGroup(request.store, *place, request.timeout)
    world = _group_of(dist.group.WORLD) if dist.is_initialized() else None
    seconds = request.timeout.total_seconds()
    if world is not None:
        ranks = world.ranks.with_timeout(seconds).subgroup(request.global_ranks_in_group)
    else:
        ranks = rendezvous(request.store, request.group_rank, request.group_size, seconds)
    group = Group(ranks, request.timeout, owns_job=world is None)
    planned = getattr(request, "process_group", None)
    if planned is not None and (planned.name() != "custom" or planned._device_types):
        return Backend(group)
    return ProcessGroup.of(group, request.store)


def _group_of(process_group: dist.ProcessGroup | None) -> Group | None:
    cpu = torch.device("cpu")
    if process_group is None or cpu not in process_group._device_types:
        return None
    if isinstance(process_group, ProcessGroup):
        return process_group.group
    found = process_group._get_backend(cpu) if HAS_PYTHON_BACKENDS else None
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
