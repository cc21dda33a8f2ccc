"""Runs the Python side of a rank's actors. Their mailboxes and supervision are the C++ runtime's.

Plain methods run on the runtime's threads, and `async` ones on one event loop.
"""

import contextlib
import contextvars
import logging
import pickle
import sys
import threading
import time
import types
from collections import deque
from collections.abc import Coroutine, Generator
from typing import TYPE_CHECKING, Any

from . import _core
from ._error import Code, Error
from ._pickling import pack, pack_failure, unpack_answer

if TYPE_CHECKING:
    import asyncio

_CALL, _CONSTRUCT, _START, _NEWS, _STOP, _DROP, _CANCEL = range(7)
_Outcome = tuple[Error | None, bytes, list[memoryview]]
_NOTHING: _Outcome = (None, b"", [])


class Turn:
    """An actor's time with one message."""

    __slots__ = ("errand", "host", "task", "tells")

    def __init__(self, host: "Host", errand: _core.Errand) -> None:
        self.host = host
        self.errand = errand
        self.task: asyncio.Task[Any] | None = None
        # Those of an async method that still wait for room. It has not ended until they have.
        self.tells: deque[_core.Work[None]] | None = None


turn: contextvars.ContextVar[Turn | None] = contextvars.ContextVar("rondo.turn", default=None)
_hosts: list["Host"] = []
_of_thread = threading.local()


def current_host() -> "Host":
    """That of the running actor, or else of the latest `init` on this thread or any other."""
    own = turn.get()
    host: Host | None = own.host if own else getattr(_of_thread, "host", None)
    if host is None and not _hosts:
        raise Error("call rondo.init() first", code=Code.invalid_argument)
    return host or _hosts[-1]


class Host:
    def __init__(self, world: _core.Communicator) -> None:
        self.world = world
        self.is_lingering = False
        self.loop_thread: int | None = None
        self._instances: dict[int, Any] = {}
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()
        self._is_ready = threading.Event()
        self.core = _core.Hosting(world, self._run, unpack_answer)
        _hosts.append(self)
        _of_thread.host = self
        self._is_ready.set()

    def instance_of(self, errand: _core.Errand) -> object:
        return self._instances.get(errand.instance)

    def _run(
        self,
        errand: _core.Errand,
        kind: int,
        instance: int,
        method: str,
        is_asked: bool,
        data: bytes,
        buffers: list[Any],
    ) -> _Outcome | None:
        """Gives None if the errand goes on in the event loop."""
        own = Turn(self, errand)
        turn.set(own)
        try:
            if kind == _CALL:
                arguments, keywords = pickle.loads(data, buffers=buffers)
                value = getattr(self._instances[instance], method)(*arguments, **keywords)
            else:
                is_asked = kind == _CONSTRUCT
                value = self._look_after(errand, kind, instance, method, data)
            if type(value) is types.CoroutineType:
                self._schedule(own, instance, method, is_asked, value)
                return None
            return (None, *pack(value)) if is_asked else _NOTHING
        except BaseException as failure:
            return pack_failure(failure, is_asked)
        finally:
            if kind == _STOP:
                _flush()
            turn.set(None)

    def _look_after(
        self, errand: _core.Errand, kind: int, instance: int, method: str, data: bytes
    ) -> object:
        if kind == _CONSTRUCT:
            self._is_ready.wait()
            make, arguments, keywords = self._load_recipe(data)
            self._instances[instance] = make(*arguments, **keywords)
            if errand.is_cancelled:
                self._instances.pop(instance, None)
        elif kind == _NEWS:
            from ._actors import ActorRef, Stopped

            place, error = errand.news
            return self._instances[instance].stopped(Stopped(ActorRef(place, data.decode()), error))
        elif kind == _CANCEL:
            if self._loop:
                self._loop.call_soon_threadsafe(self._cancel, instance)
        elif kind == _DROP:
            self._instances.pop(instance, None)
        elif hook := getattr(self._instances[instance], method, None):
            return hook()
        return None

    def _load_recipe(self, data: bytes) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
        """Another rank may have come to the class before this one's script has."""
        patience = time.monotonic() + 10
        while True:
            is_last_try = self.is_lingering or time.monotonic() > patience
            try:
                recipe: tuple[Any, tuple[Any, ...], dict[str, Any]] = pickle.loads(data)
                return recipe
            except AttributeError as error:
                if is_last_try or "__main__" not in str(error):
                    raise
            time.sleep(0.01)

    def _schedule(
        self, own: Turn, instance: int, method: str, is_asked: bool, body: Coroutine[Any, Any, Any]
    ) -> None:
        import asyncio  # It takes long to load, and most jobs do without.

        from ._event_loop import EventLoop

        name = f"{type(self._instances.get(instance)).__name__}'s method {method}"
        own.tells = deque()

        async def finish() -> None:
            own.task = self._tasks[instance] = asyncio.current_task()  # type: ignore[assignment]
            try:
                if own.errand.is_cancelled:
                    body.close()
                    raise asyncio.CancelledError
                value = await _watched(body, name)
                while own.tells:
                    await own.tells.popleft()
                outcome = (None, *pack(value)) if is_asked else _NOTHING
            except BaseException as failure:
                outcome = pack_failure(failure, is_asked)
                for work in own.tells or ():  # They still go, but have no failure to add.
                    with contextlib.suppress(BaseException):
                        await (asyncio.wait_for(work, 0) if own.errand.is_cancelled else work)
            if method == "on_stop":
                _flush()
            own.task = own.tells = None
            del self._tasks[instance]
            self.core.conclude(own.errand, outcome)

        with self._lock:
            if self._loop is None:
                self._loop = EventLoop()
                threading.Thread(target=self._serve, name="rondo-actors", daemon=True).start()
        self._loop.call_soon_threadsafe(self._loop.create_task, finish())

    def _serve(self) -> None:
        assert self._loop is not None
        self.loop_thread = threading.get_ident()
        _of_thread.host = self
        _core.serve_actors_here()
        self._loop.run_forever()

    def _cancel(self, instance: int) -> None:
        if task := self._tasks.get(instance):
            task.cancel()


def _flush() -> None:
    """SIGTERM ends the process as soon as its actors have stopped."""
    with contextlib.suppress(Exception):
        sys.stdout.flush()


@types.coroutine
def _watched(body: Coroutine[Any, Any, Any], name: str) -> Generator[Any, Any, Any]:
    """Runs `body`, and warns of each step that holds up the event loop for long."""
    step, argument = body.send, None
    while True:
        began = time.monotonic()
        try:
            request = step(argument)
        except StopIteration as end:
            return end.value
        finally:
            if (seconds := time.monotonic() - began) > 1:
                logging.getLogger("rondo").warning(
                    "%s has blocked the event loop for %.1f s", name, seconds
                )
        try:
            step, argument = body.send, (yield request)
        except BaseException as thrown:
            step, argument = body.throw, thrown
