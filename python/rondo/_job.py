"""Joining a job, and leaving it when the process ends."""

import atexit
import contextlib
import os
import sys
from collections.abc import Callable
from typing import Literal, NoReturn, Protocol

from . import _core
from ._choice import choose
from ._core import Communicator
from ._dispatcher import Dispatcher
from ._operating import LogForwarder


class Store(Protocol):
    """Where the ranks of a job find each other.

    It carries an address and public keys, so to read it lets nobody in; whoever can write to it can
    join a job that has no secret. Another thread calls it, and what it raises fails `init`.
    """

    def set(self, key: str, value: str) -> None:
        """Replaces any earlier value."""

    def get(self, key: str) -> str | None:
        """Gives None if the key has not been set yet."""


_worlds: list[Communicator] = []
_launched: Communicator | None = None  # The latest that `init` joined without being told its rank.
_claimed: Communicator | None = None

# Called once every rank of this process has ended, and before Python does.
after_leaving: list[Callable[[], None]] = []


def init(
    *,
    rank: int | None = None,
    size: int | None = None,
    rendezvous: str = "",
    store: Store | None = None,
    secret: str = "",
    interface: str = "",
    node: str = "",
    transport: Literal["auto", "shm", "tcp", "fabric"] | None = None,
    timeout: float | None = None,
    host_timeout: float | None = None,
    encrypt: bool | None = None,
    join: str = "",
    port: int | None = None,
) -> Communicator:
    """Joins the job that started this process, and gives the group of all its ranks.

    What is left unset comes from the launcher and the RONDO_ variables. A process that nothing
    launched is a job of one. It leaves the job as it exits, or at `Communicator.close`. Until
    then, another call with no arguments gives the same group.

    `rank` and `size` go together, and then the ranks meet through `store`, or at `rendezvous`, the
    "host:port" where rank 0 listens. `secret` lets a rank in. `interface` is the network interface
    or address at which other hosts reach this one. Ranks with different `node` labels act as if on
    different machines. `timeout` is the seconds that joining or a call may make no progress, and
    `host_timeout` those that a host may be silent; 0 is for ever. `encrypt=False` leaves TCP
    between hosts plain.

    With `join`, which is "host:port" of a member or "local", this is a newcomer to a running job.
    It waits until it is admitted, and gets the members' new group. `port` is where newcomers on
    other hosts can reach this rank.

    Raises `Error` if the settings are wrong, or a rank is lost or late.
    """
    settings = dict(locals())
    global _launched
    if settings == init.__kwdefaults__ and _launched is not None and _core.is_usable(_launched):
        return _launched
    LogForwarder.start()
    if transport is not None:
        settings["transport"] = choose("transport", transport, _core.Transport)
    world = _core.join(**settings)
    _worlds.append(world)
    if rank is None:
        _launched = world
    Dispatcher(world)
    processes = sys.modules.get("multiprocessing")
    if processes and processes.parent_process() and processes.get_start_method() != "spawn":
        # Such a process ends with `os._exit`, and not as Python does.
        from multiprocessing.util import Finalize

        Finalize(None, _leave_with_child, (world,), exitpriority=0)
    return world


def claim_world() -> Communicator:
    """As `init()`, but it never gives one world twice: an elastic job uses its world up."""
    global _launched, _claimed
    if _launched is _claimed:
        _launched = None
    _claimed = init()
    return _claimed


def _leave_with_child(world: Communicator) -> None:
    """A child of `multiprocessing` ends in `os._exit`, which alone is told how it ended."""
    _core.close_at_exit(world, None)
    LogForwarder.stop()
    exit_now = os._exit

    def end_ranks_and_exit(status: int) -> NoReturn:
        exit_now(_core.end_ranks(status))

    os._exit = end_ranks_and_exit


@atexit.register
def _leave() -> None:
    # Python sets `last_value` as it prints an exception that nothing caught.
    failure = None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)
    with contextlib.ExitStack() as steps:  # Each runs, last first, whatever the others raise.
        for step in (LogForwarder.stop, *after_leaving):
            steps.callback(step)
        for world in _worlds:
            steps.callback(_core.close_at_exit, world, failure)
