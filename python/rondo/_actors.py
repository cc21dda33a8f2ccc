"""Actors: objects of any class, which take one call at a time from any rank."""

import functools
import numbers
import pickle
import signal
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, NoReturn, TypedDict, TypeVar

from . import _core
from ._choice import choose
from ._error import Code, Error
from ._hosting import Host, Turn, current_host, turn
from ._pickling import pack

Result = TypeVar("Result")
Refusal = Literal["mailbox_full", "stopped", "rank_lost"]
_REFUSALS: tuple[Refusal | None, ...] = ("mailbox_full", "stopped", "rank_lost", None)
_NONE, _DRAIN, _KILL = 0, 1, 3


class Methods(Generic[Result]):
    """Has a function for each public method of an actor, which sends the call."""

    def __init__(self, send: Callable[..., Result]) -> None:
        self._send = send

    def __getattr__(self, method: str) -> Callable[..., Result]:
        if method.startswith("_"):
            raise AttributeError(f"'{method}' is private to the actor")
        sender = vars(self)[method] = functools.partial(self._send, method)
        return sender


def _errand(host: Host) -> _core.Errand | None:
    own = turn.get()
    return own.errand if own is not None and own.host is host else None


class ActorRef:
    """The address of an actor on any rank. It can be sent, and does not keep the actor alive.

    Calls raise `Error` with `Code.stopped` if the actor has stopped, and with its rank's error if
    that is gone. Those of one thread arrive in the order in which they were made.
    """

    def __init__(
        self, place: tuple[int, int, int], kind: str, timeout: float | None = None
    ) -> None:
        self._place, self._kind, self._timeout = place, kind, timeout
        self._target = _core.Target(place, kind, timeout)
        self._host = current_host()

    @property
    def rank(self) -> int:
        """Where the actor lives, by its number in the job."""
        return self._place[0]

    @functools.cached_property
    def ask(self) -> Methods[Any]:
        """`ask.method(...)` gives what the method returns.

        If that raises, so does this: an `Error` with the traceback in a note, and the exception as
        its `__cause__`.
        """
        host, target, send = self._host, self._target, self._host.core.ask

        def ask(method: str, /, *arguments: object, **keywords: object) -> object:
            return send(target, method, *pack((arguments, keywords)), _errand(host), True)

        return Methods(ask)

    @functools.cached_property
    def start(self) -> "Methods[_core.Work[Any]]":
        """Gives `Work` to wait for or await. Leave large arrays alone until it ends."""
        target, send = self._target, self._host.core.ask

        def start(method: str, /, *arguments: object, **keywords: object) -> "_core.Work[Any]":
            work: _core.Work[Any] = send(target, method, *pack((arguments, keywords)), None, False)
            return work

        return Methods(start)

    @functools.cached_property
    def tell(self) -> Methods[None]:
        """Waits only for room in the mailbox. If the method raises, the actor has failed."""
        host, target, send = self._host, self._target, self._host.core.tell

        def tell(method: str, /, *arguments: object, **keywords: object) -> None:
            waits = threading.get_ident() != host.loop_thread
            work = send(target, method, *pack((arguments, keywords)), _errand(host), waits)
            if work is not None and (own := turn.get()) and own.tells is not None:
                own.tells.append(work)
                while own.tells and own.tells[0].done():
                    own.tells.popleft().wait()

        return Methods(tell)

    @functools.cached_property
    def try_tell(self) -> Methods[Refusal | None]:
        """Never waits. Gives None if the call was sent, and otherwise why not."""
        target, send = self._target, self._host.core.try_tell

        def try_tell(method: str, /, *arguments: object, **keywords: object) -> Refusal | None:
            return _REFUSALS[send(target, method, *pack((arguments, keywords)))]

        return Methods(try_tell)

    def with_timeout(self, seconds: float) -> "ActorRef":
        """A reference whose waits end with `Code.timeout`. The call may still be handled."""
        limited = ActorRef(self._place, self._kind, seconds)
        limited._host = self._host
        return limited

    def stop(self) -> None:
        """Has it handle what is queued and stop, and waits for that, unless it is the caller."""
        self._host.core.end(self._target, _DRAIN, _errand(self._host))

    def kill(self) -> None:
        """The same, but drops what is queued, and cancels the method that is running."""
        self._host.core.end(self._target, _KILL, _errand(self._host))

    def stopped(self) -> Error | None:
        """Waits until it has stopped, and gives its failure, or its rank's, if there was one."""
        return self._host.core.end(self._target, _NONE, _errand(self._host))

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            raise AttributeError(
                f"an ActorRef has no '{name}'; call ref.ask.{name} or ref.tell.{name}"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return (ActorRef, (self._place, self._kind, self._timeout))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ActorRef) and self._place == other._place

    def __hash__(self) -> int:
        return hash(self._place)

    def __repr__(self) -> str:
        return f"<rondo.ActorRef: {self._kind} on rank {self.rank}>"


@dataclass(frozen=True)
class Stopped:
    """What `watch` brings. `error` is None if the actor stopped in good order."""

    actor: ActorRef
    error: Error | None


@dataclass(frozen=True)
class ActorGroup:
    """Actors that are called at once, usually one on each rank. It can be sent."""

    members: list[ActorRef]

    @property
    def start(self) -> "Methods[list[_core.Work[Any]]]":
        """Gives one `Work` for each member."""
        return Methods(functools.partial(self._each, "start"))

    @property
    def ask(self) -> Methods[list[Any]]:
        """Gives the members' answers in order, or raises the failure of the first that has one."""
        return Methods(self._ask)

    @property
    def tell(self) -> Methods[object]:
        """Tells each member in turn."""
        return Methods(functools.partial(self._each, "tell"))

    def stop(self) -> None:
        """As `ActorRef.stop`, for each member."""
        for member in self.members:
            member.stop()

    def _each(self, way: str, method: str, /, *arguments: object, **keywords: object) -> list[Any]:
        senders = (getattr(getattr(member, way), method) for member in self.members)
        return [send(*arguments, **keywords) for send in senders]

    def _ask(self, method: str, /, *arguments: object, **keywords: object) -> list[Any]:
        if (own := turn.get()) and any(own.errand.actor == it._place for it in self.members):
            raise Error("an actor cannot ask a group that it is in", code=Code.deadlock)
        started = self._each("start", method, *arguments, **keywords)
        try:
            return [work.wait() for work in started]
        finally:
            for work in started:
                work.cancel()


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


def _spawn(
    make: Callable[..., object],
    arguments: tuple[object, ...],
    keywords: dict[str, Any],
    rank: int | None,
    is_child: bool = False,
) -> ActorRef:
    given = {key: keywords.pop(key, default) for key, default in _DEFAULTS.items()}
    for key, default in _DEFAULTS.items():
        wanted = str if isinstance(default, str) else numbers.Real
        if not isinstance(given[key], wanted):
            raise TypeError(f"`{key}` must be like {default!r}, not {given[key]!r}")
    if given["mailbox"] < 1:
        raise ValueError(f"`mailbox` must be 1 or more, not {given['mailbox']}")
    given["on_failure"] = choose("on_failure", given["on_failure"], _core.OnFailure)
    kind = getattr(getattr(make, "func", make), "__name__", None)
    if kind is None or not callable(make):
        raise TypeError(f"an actor is made of a class, not of a {type(make).__name__}")
    host = current_host()
    recipe = pickle.dumps((make, arguments, keywords), 5)
    where = host.core.rank if rank is None else rank
    options = _core.SpawnOptions(*given.values())
    return ActorRef(host.core.spawn(where, options, kind, recipe, _errand(host), is_child), kind)


def spawn(
    cls: Callable[..., object], /, *arguments: object, rank: int | None = None, **keywords: object
) -> ActorRef:
    """Makes `cls(*arguments, **keywords)` on `rank`, by default this one, which then owns it.

    Keywords that are in `ActorOptions` are not passed on; for a constructor that takes one, give a
    `functools.partial`. The class must be one that pickle can find on that rank, and the arguments
    are copied. Raises as an ask does if the constructor raises.
    """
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
    """Spawns one on each rank in turn. One rank calls it, and the others need only be running."""
    return ActorGroup([_spawn(cls, arguments, dict(keywords), rank) for rank in _ranks(ranks)])


def lookup(rank: int, name: str, *, timeout: float | None = None) -> ActorRef:
    """The actor of this name on `rank`. It waits until there is one."""
    host = current_host()
    place = host.core.lookup(_core.Target((rank, 0, 0), name, timeout), _errand(host))
    return ActorRef(place, f'"{name}"')


def lookup_group(name: str, *, ranks: Iterable[int] | None = None) -> ActorGroup:
    """The actors of this name, one from each rank."""
    return ActorGroup([lookup(rank, name) for rank in _ranks(ranks)])


def _ranks(ranks: Iterable[int] | None) -> Iterable[int]:
    return world().members if ranks is None else ranks


def _own_turn(call: str) -> Turn:
    own = turn.get()
    if own is None or own.errand.actor[2] == 0 or own.errand.method == "__init__":
        raise Error(
            f"{call} works only in an actor's methods and hooks; in a constructor, use on_start",
            code=Code.invalid_argument,
        )
    return own


def self() -> ActorRef:
    """The calling actor's own reference."""
    own = _own_turn("self")
    return ActorRef(own.errand.actor, type(own.host.instance_of(own.errand)).__name__)


def watch(actor: ActorRef) -> None:
    """Has the calling actor's method `stopped` called with a `Stopped`, once `actor` has ended."""
    own = _own_turn("watch")
    if not callable(getattr(own.host.instance_of(own.errand), "stopped", None)):
        raise TypeError("an actor that calls watch must have a method stopped(self, news)")
    own.host.core.watch(actor._target, own.errand)


def world() -> _core.Communicator:
    """What `init` gave on this rank, for an actor that makes collective calls."""
    return current_host().world


def linger() -> None:
    """Lets this rank's actors serve until every other rank lingers too, has ended or is lost."""
    host = current_host()
    host.is_lingering = True
    try:
        host.core.linger()
    except Error as error:
        if error.operation == "SIGTERM":
            raise SystemExit(128 + signal.SIGTERM) from None
        raise
