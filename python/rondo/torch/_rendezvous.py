"""Joining a job through PyTorch's store."""

import ipaddress
import os
import socket
import traceback

import torch.distributed as dist

from .._core import Communicator
from .._job import init


class _TorchStore:
    def __init__(self, store: dist.Store) -> None:
        self._store = store

    def set(self, key: str, value: str) -> None:
        self._store.set(key, value)

    def get(self, key: str) -> str | None:
        return self._store.get(key).decode() if self._store.check([key]) else None


# By their ports.
_served_stores: dict[int, dist.Store] = {}


def rendezvous(store: dist.Store, rank: int, size: int, timeout: float) -> Communicator:
    if rank == 0 and size > 1:
        _keep_serving(store)
    interface = "" if os.environ.get("RONDO_INTERFACE") else _address_beside(store)
    return init(
        rank=rank, size=size, store=_TorchStore(store), interface=interface, timeout=timeout
    )


def _tcp_store_under(store: dist.Store) -> dist.TCPStore | None:
    while isinstance(store, dist.PrefixStore):
        store = store.underlying_store
    return store if isinstance(store, dist.TCPStore) else None


def _keep_serving(store: dist.Store) -> None:
    """A rank that is quick to make its next group would otherwise reach this store just before it
    closes. PyTorch shares it with that group, if it made the store itself."""
    served = _tcp_store_under(store)
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code.co_name == "init_process_group" and frame.f_locals.get("init_method"):
            if served is not None:
                _served_stores[served.port] = served
            return


def _address_beside(store: dist.Store) -> str:
    """This host's address on the network where the store is, or nothing if that is not known."""
    if os.environ.get("LOCAL_WORLD_SIZE", "") == os.environ.get("WORLD_SIZE"):
        return "127.0.0.1"
    served = _tcp_store_under(store)
    if served is None:
        return ""
    try:
        family, kind, _, _, place = socket.getaddrinfo(
            served.host, served.port, 0, socket.SOCK_DGRAM
        )[0]
        with socket.socket(family, kind) as probe:
            probe.connect(place)  # This only picks a route, and sends nothing.
            address = ipaddress.ip_address(probe.getsockname()[0])
    except OSError:
        return ""
    # A host's own name often leads to loopback there, though other hosts can reach it.
    return "" if address.is_loopback or address.is_link_local else str(address)
