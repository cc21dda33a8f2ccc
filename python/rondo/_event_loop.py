"""The event loop of a rank's async methods."""

import asyncio
import concurrent.futures
import logging
import threading
import time
import types
from collections.abc import Callable, Coroutine, Generator
from typing import Any


class EventLoop(asyncio.SelectorEventLoop):
    """Actors stop as Python exits, when its pools are closed. `to_thread` must still work."""

    def run_in_executor(
        self, executor: concurrent.futures.Executor | None, func: Callable[..., Any], *args: object
    ) -> "asyncio.Future[Any]":
        if executor is not None or threading.main_thread().is_alive():
            return super().run_in_executor(executor, func, *args)
        outcome: concurrent.futures.Future[Any] = concurrent.futures.Future()

        def run() -> None:
            if not outcome.set_running_or_notify_cancel():
                return
            try:
                outcome.set_result(func(*args))
            except BaseException as failure:
                outcome.set_exception(failure)

        threading.Thread(target=run, daemon=True).start()
        return asyncio.wrap_future(outcome, loop=self)


@types.coroutine
def warn_if_blocking(body: Coroutine[Any, Any, Any], name: str) -> Generator[Any, Any, Any]:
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
