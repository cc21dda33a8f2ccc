"""The two classes through which PyTorch calls a backend."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch._C import _distributed_c10d as c10d
from torch.utils.dlpack import to_dlpack

from ._group import Group
from ._operations import SUM, Operations
from ._staging import is_plain
from ._work import DONE

# Only newer releases of PyTorch let Python derive from its Backend.
_HAS_PYTHON_BACKENDS = not isinstance(c10d.Backend.__init__, type(object.__init__))

_OPTIONS = (
    *(c10d.AllreduceOptions, c10d.ReduceOptions, c10d.BroadcastOptions, c10d.AllgatherOptions),
    *(c10d.GatherOptions, c10d.ScatterOptions, c10d.ReduceScatterOptions, c10d.AllToAllOptions),
    c10d.BarrierOptions,
)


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


def _with_short_forms(name: str) -> Callable[..., Any]:
    """PyTorch spells out a call such as `group.reduce(tensor, root=1)`, and makes it again."""
    full = getattr(Operations, name)

    def call(self: "ProcessGroup", *arguments: object, **keywords: object) -> object:
        if "opts" in keywords or (arguments and isinstance(arguments[-1], _OPTIONS)):
            return full(self, *arguments, **keywords)
        return getattr(dist.ProcessGroup, name)(self, *arguments, **keywords)

    return call


class ProcessGroup(Operations, dist.ProcessGroup):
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

    def allreduce(self, *arguments: Any, **keywords: Any) -> Any:  # noqa: ANN401
        """Most of a small call's time goes in Python, so the commonest one takes a straight way."""
        match arguments:
            case [[tensor], c10d.AllreduceOptions(asyncOp=False) as opts]:
                if opts.reduceOp == SUM and not tensor.is_sparse and is_plain(tensor):
                    self.group.within(opts.timeout).allreduce(to_dlpack(tensor))
                    return DONE
        return self._any_allreduce(*arguments, **keywords)

    _any_allreduce = _with_short_forms("allreduce")
    reduce = _with_short_forms("reduce")
    broadcast = _with_short_forms("broadcast")
    allgather = _with_short_forms("allgather")
    gather = _with_short_forms("gather")
    scatter = _with_short_forms("scatter")
    reduce_scatter = _with_short_forms("reduce_scatter")
    all_to_all_single = _with_short_forms("all_to_all_single")
    alltoall_base = _with_short_forms("alltoall_base")
    barrier = _with_short_forms("barrier")
