"""Actors: objects of any class, which take one call at a time from any rank."""

import contextlib
import inspect
import numbers
import pickle
import signal
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypedDict

from . import _core
from ._actor_ref import ActorGroup, ActorRef
from ._choice import choose
from ._dispatcher import Turn, current_dispatcher, turn
from ._error import Code, Error


class ActorOptions(TypedDict, total=False):
    """As in C++, with times in seconds."""

    name: str
    mailbox: int
    on_failure: Literal["report", "restart", "stop", "escalate"]
    max_restarts: int
    restart_window: float
    backoff: float
    max_backoff: float


_DEFAULTS: ActorOptions = {
    "name": "",
    "mailbox": 256,
    "on_failure": "report",
    "max_restarts": 3,
    "restart_window": 60,
    "backoff": 0.01,
    "max_backoff": 10,
}


def _take_options(keywords: dict[str, Any]) -> _core.SpawnOptions:
    given: dict[str, Any] = {}
    for key, default in _DEFAULTS.items():
        given[key] = keywords.pop(key, default)
        if not isinstance(given[key], str if isinstance(default, str) else numbers.Real):
            raise TypeError(f"`{key}` must be like {default!r}, not {given[key]!r}")
    if given["mailbox"] < 1:
        raise ValueError(f"`mailbox` must be 1 or more, not {given['mailbox']}")
    given["on_failure"] = choose("on_failure", given["on_failure"], _core.OnFailure)
    return _core.SpawnOptions(*given.values())


def _refuse_ambiguous(
    make: Callable[..., object], arguments: tuple[object, ...], options: Iterable[str]
) -> None:
    """The constructor would not get an option that was meant for it, and might not miss it."""
    unfilled: set[str] = set()
    with contextlib.suppress(TypeError, ValueError):  # No signature, or the call fails anyway.
        signature = inspect.signature(make)
        filled = {*signature.bind_partial(*arguments).arguments, *getattr(make, "keywords", ())}
        unfilled = signature.parameters.keys() - filled
    if both := unfilled.intersection(options):
        raise TypeError(
            f"`{min(both)}` is an option of spawn, but the constructor takes one too; "
            "give the constructor's by position, or in a functools.partial"
        )


def _spawn(
    make: Callable[..., object],
    arguments: tuple[object, ...],
    keywords: dict[str, Any],
    rank: int | None,
    is_child: bool = False,
) -> ActorRef:
    kind = getattr(getattr(make, "func", make), "__name__", None)
    if kind is None or not callable(make):
        raise TypeError(f"an actor is made of a class, not of a {type(make).__name__}")
    if given := keywords.keys() & _DEFAULTS.keys():
        _refuse_ambiguous(make, arguments, given)
    options = _take_options(keywords)
    dispatcher = current_dispatcher()
    constructor = pickle.dumps((make, arguments, keywords), 5)
    where = dispatcher.core.rank if rank is None else rank
    caller = dispatcher.running_invocation()
    return ActorRef(
        dispatcher.core.spawn(where, options, kind, constructor, caller, is_child), kind
    )


def spawn(
    cls: Callable[..., object], /, *arguments: object, rank: int | None = None, **keywords: object
) -> ActorRef:
    """Makes `cls(*arguments, **keywords)` on `rank`, by default this one, which then owns it.

    Keywords that are in `ActorOptions` are not passed on, and nor is `rank`. A constructor that
    has such a parameter must get it by position or in a `functools.partial`. The class must be one
    that pickle can find on that rank, and the arguments are copied. Raises as an ask does if the
    constructor raises.
    """
    if rank is not None:
        _refuse_ambiguous(cls, arguments, ["rank"])
    return _spawn(cls, arguments, keywords, rank)


def spawn_child(cls: Callable[..., object], /, *arguments: object, **keywords: object) -> ActorRef:
    """The same for an actor that stops with the calling one, and escalates to it."""
    _own_turn("spawn_child")
    return _spawn(cls, arguments, keywords, None, is_child=True)


def spawn_group(
    cls: Callable[..., object],
    /,
    *arguments: object,
    ranks: Iterable[int] | None = None,
    **keywords: object,
) -> ActorGroup:
    """Spawns one on each rank in turn, so collectives belong in `on_start`, not the constructor.

    One rank calls it, and the others need only be running. If it fails, it leaves no member.
    """
    members: list[ActorRef] = []
    with contextlib.ExitStack() as undoing:
        for rank in _ranks(ranks):
            members.append(_spawn(cls, arguments, dict(keywords), rank))
            undoing.callback(members[-1].kill)
        undoing.pop_all()
    return ActorGroup(members)


def lookup(rank: int, name: str, *, timeout: float | None = None) -> ActorRef:
    """The actor of this name on `rank`. It waits until there is one."""
    dispatcher = current_dispatcher()
    place = dispatcher.core.lookup(
        _core.Target((rank, 0, 0), name, timeout), dispatcher.running_invocation()
    )
    return ActorRef(place, f'"{name}"')


def lookup_group(name: str, *, ranks: Iterable[int] | None = None) -> ActorGroup:
    """The actors of this name, one from each rank."""
    return ActorGroup([lookup(rank, name) for rank in _ranks(ranks)])


def _ranks(ranks: Iterable[int] | None) -> Iterable[int]:
    return world().members if ranks is None else ranks


def _own_turn(call: str) -> Turn:
    own = turn.get()
    if own is None or own.invocation.actor[2] == 0 or own.invocation.method == "__init__":
        raise Error(
            f"{call} works only in an actor's methods and hooks; in a constructor, use on_start",
            code=Code.invalid_argument,
        )
    return own


def self() -> ActorRef:
    """The calling actor's own reference."""
    own = _own_turn("self")
    return ActorRef(own.invocation.actor, type(own.dispatcher.instance_of(own.invocation)).__name__)


def watch(actor: ActorRef) -> None:
    """Has the calling actor's method `stopped` called with a `Stopped`, once `actor` has ended."""
    own = _own_turn("watch")
    if not callable(getattr(own.dispatcher.instance_of(own.invocation), "stopped", None)):
        raise TypeError("an actor that calls watch must have a method stopped(self, news)")
    own.dispatcher.core.watch(actor._target, own.invocation)


def world() -> _core.Communicator:
    """What `init` gave on this rank, for an actor that makes collective calls."""
    return current_dispatcher().world


def linger() -> None:
    """Lets this rank's actors serve until every other rank lingers too, has ended or is lost."""
    dispatcher = current_dispatcher()
    dispatcher.is_lingering = True
    try:
        dispatcher.core.linger()
    except Error as error:
        if error.operation == "SIGTERM":
            raise SystemExit(128 + signal.SIGTERM) from None
        raise
