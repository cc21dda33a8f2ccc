"""References to actors, and the calls on them."""

import functools
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, NoReturn, TypeVar

from . import _core
from ._dispatcher import current_dispatcher, turn
from ._error import Code, Error
from ._pickling import Pickle, pack

Result = TypeVar("Result")
Refusal = Literal["mailbox_full", "stopped", "rank_lost"]
_REFUSALS: tuple[Refusal | None, ...] = ("mailbox_full", "stopped", "rank_lost", None)
_NONE, _DRAIN, _KILL = 0, 1, 3


class Methods(Generic[Result]):
    """Has a function for each public method of an actor, which pickles the call and sends it."""

    def __init__(self, send: Callable[[str, Pickle], Result]) -> None:
        self._send = send

    def __getattr__(self, method: str) -> Callable[..., Result]:
        if method.startswith("_"):
            raise AttributeError(f"'{method}' is private to the actor")
        send = self._send

        def call(*arguments: object, **keywords: object) -> Result:
            return send(method, pack((arguments, keywords)))

        vars(self)[method] = call
        return call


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
        self._dispatcher = current_dispatcher()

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
        return Methods(self._ask)

    @functools.cached_property
    def start(self) -> "Methods[_core.Work[Any]]":
        """Gives `Work` to wait for or await. Leave large arrays alone until it ends."""
        return Methods(self._start)

    @functools.cached_property
    def tell(self) -> Methods[None]:
        """Waits only for room in the mailbox. If the method raises, the actor has failed.

        In an `async` method it returns at once, and the method ends only once there was room.
        """
        return Methods(self._tell)

    @functools.cached_property
    def try_tell(self) -> Methods[Refusal | None]:
        """Never waits. Gives None if the call was sent, and otherwise why not."""
        return Methods(self._try_tell)

    def _ask(self, method: str, call: Pickle) -> object:
        return self._dispatcher.core.send(self._target, method, *call, self._caller(), True, True)

    def _start(
        self, method: str, call: Pickle, caller: _core.Invocation | None = None
    ) -> "_core.Work[Any]":
        send = self._dispatcher.core.send
        work: _core.Work[Any] = send(self._target, method, *call, caller, True, False)
        return work

    def _tell(self, method: str, call: Pickle) -> None:
        waits = threading.get_ident() != self._dispatcher.loop_thread
        work = self._dispatcher.core.send(self._target, method, *call, self._caller(), False, waits)
        if work is not None and (own := turn.get()) and own.tells is not None:
            own.tells.append(work)
            while own.tells and own.tells[0].done():
                own.tells.popleft().wait()

    def _try_tell(self, method: str, call: Pickle) -> Refusal | None:
        return _REFUSALS[self._dispatcher.core.try_tell(self._target, method, *call)]

    def _caller(self) -> _core.Invocation | None:
        return self._dispatcher.running_invocation()

    def with_timeout(self, seconds: float) -> "ActorRef":
        """A reference whose waits end with `Code.timeout`. The call may still be handled."""
        limited = ActorRef(self._place, self._kind, seconds)
        limited._dispatcher = self._dispatcher
        return limited

    def stop(self) -> None:
        """Has it handle what is queued and stop, and waits for that, unless it is the caller."""
        self._dispatcher.core.end(self._target, _DRAIN, self._caller())

    def kill(self) -> None:
        """The same, but drops what is queued, and cancels the method that is running.

        An `async` method is cancelled, but not the tasks that it has made. A plain method cannot be
        interrupted: after a second it is left running, and `on_stop` is not called.
        """
        self._dispatcher.core.end(self._target, _KILL, self._caller())

    def stopped(self) -> Error | None:
        """Waits until it has stopped, and gives its failure, or its rank's, if there was one."""
        return self._dispatcher.core.end(self._target, _NONE, self._caller())

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            raise AttributeError(
                f"an ActorRef has no '{name}'; call ref.ask.{name} or ref.tell.{name}"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        own = self._dispatcher
        if not _core.is_usable(own.world) and own is not current_dispatcher():
            raise Error(f"{self!r} is of a job that has ended", code=Code.stopped)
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

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, index: int) -> ActorRef:
        return self.members[index]

    def __iter__(self) -> Iterator[ActorRef]:
        return iter(self.members)

    @property
    def start(self) -> "Methods[list[_core.Work[Any]]]":
        """Gives one `Work` for each member."""
        return Methods(lambda method, call: [it._start(method, call) for it in self.members])

    @property
    def ask(self) -> Methods[list[Any]]:
        """Gives the members' answers in order, or raises the first failure."""
        return Methods(self._ask)

    @property
    def tell(self) -> Methods[None]:
        """Tells each member in turn."""
        return Methods(self._tell)

    def stop(self) -> None:
        """As `ActorRef.stop`, for all members at once."""
        if self.members:
            self.members[0]._dispatcher.core.begin_to_stop([it._target for it in self.members])
        for member in self.members:
            member.stop()

    def _tell(self, method: str, call: Pickle) -> None:
        for member in self.members:
            member._tell(method, call)

    def _ask(self, method: str, call: Pickle) -> list[Any]:
        started = [member._start(method, call, member._caller()) for member in self.members]
        try:
            return [_answer_of(work, started) for work in started]
        finally:
            for work in started:
                work.cancel()


def _answer_of(work: "_core.Work[Result]", others: "list[_core.Work[Result]]") -> Result:
    """It may be waiting for one of the `others` that has failed, as in a collective."""
    while not work.done():
        try:
            return work.wait(0.05)
        except Error as error:
            if error.code != Code.timeout:
                raise
        for other in others:
            if other.done():
                other.wait()
    return work.wait()
