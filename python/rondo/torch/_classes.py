"""The two classes through which PyTorch calls a backend."""

import functools
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch
import torch.distributed as dist
from torch._C import _distributed_c10d as c10d

from ._group import Group
from ._kernels import register_kernels
from ._observers import hidden_from_dynamo, is_observed, watch_for_hooks
from ._operations import SUM, Lifecycle, Operations, made_on_this_thread
from ._work import Work

HAS_PYTHON_BACKENDS = not isinstance(c10d.Backend.__init__, type(object.__init__))


class Backend(Operations, c10d.Backend):
    """What PyTorch's dispatcher calls."""

    # PyTorch 2.14 calls itself without end to read one of these that is left to its base class.
    supports_coalescing = supports_splitting = False
    supports_shrinking = True
    supports_reconfigure = supports_window = _supports_time_estimate = False

    def __init__(self, group: Group, place: tuple[int, int] | None = None) -> None:
        c10d.Backend.__init__(self, *(place or (group.ranks.rank, group.ranks.size)))
        Operations.__init__(self, group)

    def shrink(self, excluded: list[int], flags: int = 0, options: object = None) -> Any:  # noqa: ANN401
        return _shrink(self.group, excluded, flags)

    def get_error(self) -> c10d.ErrorType:
        """A failure is raised by its call, and leaves no state to ask about."""
        return c10d.ErrorType.SUCCESS


def _shrink(group: Group, excluded: list[int], flags: int, options: object = None) -> Group:
    """`shrink_group` would register the result as Gloo's backend, which DDP then takes it for, and
    crashes. So its next step is replaced for rondo's groups."""
    module: Any = dist.distributed_c10d
    pytorchs = getattr(module._create_shrunk_process_group, "__wrapped__", None)
    pytorchs = pytorchs or module._create_shrunk_process_group

    @functools.wraps(pytorchs)
    def create(rest: object, ranks: list[int], metadata: Any, *more: object) -> object:  # noqa: ANN401
        if not isinstance(rest, Group):
            return pytorchs(rest, ranks, metadata, *more)
        name = metadata["new_group_name"]
        made = ProcessGroup.of(rest, dist.PrefixStore(f"{name}/", metadata["store"]))
        made._set_group_name(name)
        made._set_group_desc(f"{metadata['original_group_name']}:shrunk")
        return made

    module._create_shrunk_process_group = create
    return group.without(excluded, aborts=flags != 0)


def _through_dispatcher(name: str) -> Callable[..., Any]:
    """PyTorch's own method, but it gives rondo's Work in place of the stand-in that comes back from
    the dispatcher, which before 2.16 knows neither whether it is done nor who sent a message."""
    inherited = getattr(dist.ProcessGroup, name)

    def call(self: "ProcessGroup", *arguments: object, **keywords: object) -> object:
        outer, made = made_on_this_thread.works, list[Work]()
        made_on_this_thread.works = made
        try:
            stand_in = inherited(self, *arguments, **keywords)
        finally:
            made_on_this_thread.works = outer
        return made[0] if len(made) == 1 else stand_in

    # By this name pybind11 knows that the call comes from the override, and does not loop.
    call.__code__ = call.__code__.replace(co_name=name)
    return hidden_from_dynamo(call)


def _noting_hooks(name: str) -> Callable[..., Any]:
    def register(self: "ProcessGroup", *arguments: object, **keywords: object) -> object:
        self.has_hooks = True
        return getattr(dist.ProcessGroup, name)(self, *arguments, **keywords)

    return register


_dispatch_allreduce = _through_dispatcher("allreduce")
_ALL_REDUCE = getattr(dist.all_reduce, "__wrapped__", dist.all_reduce).__code__


class ProcessGroup(Lifecycle, dist.ProcessGroup):
    """A group of rondo's alone."""

    has_hooks = False

    def __init__(self, operations: Operations, store: dist.Store) -> None:
        watch_for_hooks()
        custom = dist.ProcessGroup.BackendType.CUSTOM
        self.operations = operations
        if isinstance(operations, Backend):
            super().__init__(store, operations.rank(), operations.size())
            self._register_backend(torch.device("cpu"), custom, operations)
            self._set_default_backend(custom)
        else:
            super().__init__(self.group.ranks.rank, self.group.ranks.size)  # type: ignore[call-arg]
            self._register_backend(torch.device("cpu"), custom, None)
            register_kernels()

    @classmethod
    def of(cls, group: Group, store: dist.Store) -> "ProcessGroup":
        return cls(Backend(group) if HAS_PYTHON_BACKENDS else Operations(group), store)

    @property
    def group(self) -> Group:  # type: ignore[override]
        return self.operations.group

    @hidden_from_dynamo
    def allreduce(self, *arguments: Any, **keywords: Any) -> Any:  # noqa: ANN401
        """The dispatcher takes far longer than a small call, so it is left out where nothing could
        tell."""
        caller = sys._getframe(1)
        if caller.f_code is _ALL_REDUCE and not (self.has_hooks or is_observed(arguments[0][0])):
            tensors, opts = arguments
            given = caller.f_locals  # Reading the same from `opts` takes a microsecond.
            group = self.operations.group
            if given["op"] is SUM and not (given["async_op"] or group.finisher.from_hooks):
                try:
                    return group.ranks.allreduce(tensors[0])  # That caller needs no Work.
                except (TypeError, ValueError) as error:
                    if not str(error).startswith("`values`"):  # Then it is to be copied first.
                        raise
            elif tensors[0].is_cpu:
                return self.operations.allreduce(tensors, opts)
        return _dispatch_allreduce(self, *arguments, **keywords)

    if not HAS_PYTHON_BACKENDS:

        def _get_backend(self, device: torch.device) -> Any:  # noqa: ANN401
            if sys._getframe(1).f_code.co_name != "_validate_shrink_backend_requirements":
                return super()._get_backend(device)
            shrink = functools.partial(_shrink, self.group)
            return SimpleNamespace(supports_shrinking=True, shrink=shrink)

    # PyTorch keeps these two in a group's backends, and in 2.13 there is none.
    group_name: Any = ""
    group_desc: Any = ""

    def _set_group_name(self, name: Any) -> None:  # noqa: ANN401
        super()._set_group_name(name)
        self.group_name = name

    def _set_group_desc(self, desc: str) -> None:
        super()._set_group_desc(desc)
        self.group_desc = desc


for _name in filter(lambda name: hasattr(dist.ProcessGroup, name), Operations.NAMES):
    if _name != "allreduce":
        setattr(ProcessGroup, _name, _through_dispatcher(_name))
for _name in "register_pre_hook", "register_post_hook":
    if hasattr(dist.ProcessGroup, _name):
        setattr(ProcessGroup, _name, _noting_hooks(_name))
