"""Awaiting `Work` in asyncio. The rank writes to a descriptor that the event loop watches."""

import asyncio
import itertools
import weakref
from typing import TypeVar

from . import _core
from ._dispatcher import turn

Value = TypeVar("Value")


class _Listener:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.completions = _core.CompletionQueue()
        self.waiting: dict[int, asyncio.Future[None]] = {}
        self.tokens = itertools.count()
        loop.add_reader(self.completions.fileno(), self.wake)

    def wake(self) -> None:
        for token in self.completions.take():
            if (future := self.waiting.get(token)) and not future.done():
                future.set_result(None)


_listeners: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, _Listener]
_listeners = weakref.WeakKeyDictionary()


async def result_of(work: "_core.Work[Value]") -> Value:
    """To cancel this cancels the work, as it would a task that is awaited."""
    if work.done():
        return work.wait()
    loop = asyncio.get_running_loop()
    listener = _listeners.get(loop) or _listeners.setdefault(loop, _Listener(loop))
    token = next(listener.tokens)
    ended = listener.waiting[token] = loop.create_future()
    try:
        own = turn.get()
        waiter = own.invocation.actor[2] if own and own.task is asyncio.current_task() else 0
        listener.completions.add(work, token, waiter)
        await ended
    except BaseException:
        work.cancel()
        raise
    finally:
        del listener.waiting[token]
    return work.wait()
