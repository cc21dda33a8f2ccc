"""Runs the Python side of a rank's actors. Their mailboxes and supervision are the C++ runtime's.

Plain methods run on the runtime's threads, and `async` ones on one event loop.
"""

import contextlib
import contextvars
import pickle
import sys
import threading
import time
import types
from collections import deque
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any

from . import _core
from ._error import Code, Error
from ._pickling import pack, pack_failure, unpack_answer

if TYPE_CHECKING:
    import asyncio

_CALL, _CONSTRUCT, _START, _NEWS, _STOP, _DROP, _CANCEL = range(7)
_Outcome = tuple[Error | None, bytes, list[memoryview]]
_NOTHING: _Outcome = (None, b"", [])
_GENERATORS = {types.GeneratorType, types.AsyncGeneratorType}


class Turn:
    """An actor's time with one message."""

    __slots__ = ("invocation", "dispatcher", "task", "tells")

    def __init__(self, dispatcher: "Dispatcher", invocation: _core.Invocation) -> None:
        self.dispatcher = dispatcher
        self.invocation = invocation
        self.task: asyncio.Task[Any] | None = None
        # Those of an async method that still wait for room. It has not ended until they have.
        self.tells: deque[_core.Work[None]] | None = None


turn: contextvars.ContextVar[Turn | None] = contextvars.ContextVar("rondo.turn", default=None)
_dispatchers: list["Dispatcher"] = []
_of_thread = threading.local()


def current_dispatcher() -> "Dispatcher":
    """That of the running actor, or else of the latest `init` on this thread or any other."""
    own = turn.get()
    dispatcher: Dispatcher | None = (
        own.dispatcher if own else getattr(_of_thread, "dispatcher", None)
    )
    if dispatcher is None and not _dispatchers:
        raise Error("call rondo.init() first", code=Code.invalid_argument)
    return dispatcher or _dispatchers[-1]


class Dispatcher:
    def __init__(self, world: _core.Communicator) -> None:
        self.world = world
        self.is_lingering = False
        self.loop_thread: int | None = None
        self._instances: dict[int, Any] = {}
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()
        self._is_ready = threading.Event()
        self.core = _core.ActorSystem(world, self._run, unpack_answer)
        _dispatchers.append(self)
        _of_thread.dispatcher = self
        self._is_ready.set()

    def running_invocation(self) -> _core.Invocation | None:
        """That of the calling method, if it is of one of this rank's actors."""
        own = turn.get()
        return own.invocation if own is not None and own.dispatcher is self else None

    def instance_of(self, invocation: _core.Invocation) -> object:
        return self._instances.get(invocation.instance)

    def _run(
        self,
        invocation: _core.Invocation,
        kind: int,
        instance: int,
        method: str,
        is_asked: bool,
        data: bytes,
        buffers: list[Any],
    ) -> _Outcome | None:
        """Gives None if the invocation goes on in the event loop."""
        own = Turn(self, invocation)
        turn.set(own)
        try:
            if kind == _CALL:
                arguments, keywords = pickle.loads(data, buffers=buffers)
                value = getattr(self._instances[instance], method)(*arguments, **keywords)
            else:
                is_asked = kind == _CONSTRUCT
                value = self._manage(invocation, kind, instance, method, data)
            if type(value) is types.CoroutineType:
                self._schedule(own, instance, method, is_asked, value)
                return None
            if type(value) in _GENERATORS and value.__name__ == method:
                raise TypeError(f"{method} is a generator, which nothing would run")
            return (None, *pack(value)) if is_asked else _NOTHING
        except BaseException as failure:
            return pack_failure(failure, is_asked)
        finally:
            if kind == _STOP:
                _flush()
            turn.set(None)

    def _manage(
        self, invocation: _core.Invocation, kind: int, instance: int, method: str, data: bytes
    ) -> object:
        if kind == _CONSTRUCT:
            self._is_ready.wait()
            make, arguments, keywords = self._load_constructor(data)
            self._instances[instance] = make(*arguments, **keywords)
            if invocation.is_cancelled:
                self._instances.pop(instance, None)
        elif kind == _NEWS:
            from ._actor_ref import ActorRef, Stopped

            place, error = invocation.news
            return self._instances[instance].stopped(Stopped(ActorRef(place, data.decode()), error))
        elif kind == _CANCEL:
            if self._loop:
                self._loop.call_soon_threadsafe(self._cancel, instance)
        elif kind == _DROP:
            self._instances.pop(instance, None)
        elif hook := getattr(self._instances[instance], method, None):
            return hook()
        return None

    def _load_constructor(self, data: bytes) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
        """Another rank may have come to the class before this one's script has."""
        deadline = time.monotonic() + 10
        while True:
            is_last_try = self.is_lingering or time.monotonic() > deadline
            try:
                constructor: tuple[Any, tuple[Any, ...], dict[str, Any]] = pickle.loads(data)
                return constructor
            except AttributeError as error:
                if is_last_try or "__main__" not in str(error):
                    raise
            time.sleep(0.01)

    def _schedule(
        self, own: Turn, instance: int, method: str, is_asked: bool, body: Coroutine[Any, Any, Any]
    ) -> None:
        import asyncio  # It takes long to load, and most jobs do without.

        from ._event_loop import EventLoop, warn_if_blocking

        name = f"{type(self._instances.get(instance)).__name__}'s method {method}"
        own.tells = deque()

        async def finish() -> None:
            own.task = self._tasks[instance] = asyncio.current_task()  # type: ignore[assignment]
            try:
                if own.invocation.is_cancelled:
                    body.close()
                    raise asyncio.CancelledError
                value = await warn_if_blocking(body, name)
                while own.tells:
                    await own.tells.popleft()
                outcome = (None, *pack(value)) if is_asked else _NOTHING
            except BaseException as failure:
                outcome = pack_failure(failure, is_asked)
                for work in own.tells or ():  # They still go, but have no failure to add.
                    with contextlib.suppress(BaseException):
                        await (asyncio.wait_for(work, 0) if own.invocation.is_cancelled else work)
            if method == "on_stop":
                _flush()
            own.task = own.tells = None
            del self._tasks[instance]
            self.core.complete(own.invocation, outcome)

        with self._lock:
            if self._loop is None:
                self._loop = EventLoop()
                threading.Thread(target=self._serve, name="rondo-actors", daemon=True).start()
        self._loop.call_soon_threadsafe(self._loop.create_task, finish())

    def _serve(self) -> None:
        assert self._loop is not None
        self.loop_thread = threading.get_ident()
        _of_thread.dispatcher = self
        _core.serve_actors_here()
        while True:
            try:
                self._loop.run_forever()
            except (SystemExit, KeyboardInterrupt) as error:  # A task's or a callback's.
                message = "rondo: the event loop of the actors goes on after this"
                self._loop.call_exception_handler({"message": message, "exception": error})

    def _cancel(self, instance: int) -> None:
        if task := self._tasks.get(instance):
            task.cancel()


def _flush() -> None:
    """SIGTERM ends the process as soon as its actors have stopped."""
    with contextlib.suppress(Exception):
        sys.stdout.flush()
