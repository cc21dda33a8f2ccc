"""`init_process_group("rondo", enable_reconfigure=True)`, whose members change at `reconfigure`.

Each new set of members meets through the store, which must outlive them.
"""

import secrets
from datetime import timedelta
from typing import Any, NoReturn, cast

import torch.distributed as dist

from ._classes import Backend, ProcessGroup
from ._group import Group
from ._rendezvous import rendezvous
from ._work import Work


class _NoGroup:
    """Stands in until the first `reconfigure`, and after one that has failed."""

    def __init__(self, timeout: timedelta) -> None:
        self.timeout = timeout

    def set_timeout(self, timeout: timedelta) -> None:
        self.timeout = timeout

    def close(self) -> None:
        pass

    abort = close

    def __getattr__(self, name: str) -> NoReturn:
        raise RuntimeError("this process group has no members until `reconfigure` has succeeded")


class _ReconfigurableBackend(Backend):
    """Each configuration is a job of its own, which meets through the store."""

    supports_reconfigure = True
    supports_shrinking = False

    def __init__(self, store: dist.Store, rank: int, size: int, timeout: timedelta) -> None:
        super().__init__(cast(Group, _NoGroup(timeout)), (rank, size))
        self.place = rank, size
        self._store = store
        self._handle = f"{rank:08}-{secrets.token_hex(8)}"  # A set of them is ordered by rank.
        self._used: set[int] = set()

    def rank(self) -> int:
        return self.place[0]

    def size(self) -> int:
        return self.place[1]

    def get_reconfigure_handle(self) -> str:
        return self._handle

    def reconfigure(self, opts: Any) -> Work:  # noqa: ANN401
        handles = sorted(opts.handles) if isinstance(opts.handles, set) else list(opts.handles)
        if self._handle not in handles or len(set(handles)) != len(handles):
            raise RuntimeError("reconfigure needs this rank's own handle, and each handle once")
        if opts.uuid in self._used:
            raise RuntimeError(
                f"the uuid {opts.uuid} was already used; each reconfigure needs a new one"
            )
        self._used.add(opts.uuid)
        place = handles.index(self._handle), len(handles)
        store = dist.PrefixStore(f"{opts.uuid}/{handles[0]}", self._store)
        old, self.group = self.group, cast(Group, _NoGroup(self.group.timeout))
        try:
            ranks = rendezvous(store, *place, (opts.timeout or old.timeout).total_seconds())
        finally:
            old.abort()  # Only now, as the others may have been in its last call.
        self.group, self.place = Group(ranks, old.timeout, owns_job=True), place
        return Work([], [], [], self.group.finisher)


class ReconfigurableGroup(ProcessGroup):
    supports_reconfigure = True

    def __init__(self, store: dist.Store, rank: int, size: int, timeout: timedelta) -> None:
        self._backend = _ReconfigurableBackend(store, rank, size, timeout)
        super().__init__(self._backend, store)

    # C++ asks by the second name of each.
    def rank(self) -> int:
        return self._backend.rank()

    def size(self) -> int:
        return self._backend.size()

    getRank, getSize = rank, size

    def get_reconfigure_handle(self) -> str:
        return self._backend.get_reconfigure_handle()

    def reconfigure(self, opts: Any) -> Work:  # noqa: ANN401
        return self._backend.reconfigure(opts)
