"""Asynchronous operations, as PyTorch's Work and Future."""

import queue
import threading
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, TypeAlias

import torch
import torch.distributed as dist
from torch.futures import Future

from .. import _core, _job

Step: TypeAlias = Callable[[], object]
Tensors: TypeAlias = list[torch.Tensor]


class Work(dist.Work):
    """Some calls, and the steps that then put their results in place."""

    def __init__(
        self,
        calls: Sequence[_core.Work[Any]],
        results: Tensors,
        steps: list[Step],
        finisher: "Finisher | None",
    ) -> None:
        """Without a `finisher` it may end in any order, so its future gets a thread of its own."""
        super().__init__()
        self._calls = calls
        self._results = results
        self._steps = steps
        self._finisher = finisher
        self._lock = threading.Lock()
        self._future: Future[Tensors] | None = None

    def wait(self, timeout: timedelta | None = None) -> bool:
        for call in self._calls:
            call.wait(timeout.total_seconds() if timeout else None)
        with self._lock:
            while self._steps:
                self._steps[-1]()
                self._steps.pop()
        return True

    def is_completed(self) -> bool:
        if not all(call.done() for call in self._calls):
            return False
        self.settle()
        return True

    def is_success(self) -> bool:
        return self.exception() is None

    def exception(self) -> Exception | None:
        return self.settle() if self.is_completed() else None

    def settle(self) -> Exception | None:
        """Waits, and gives the failure in place of raising it."""
        try:
            self.wait()
        except Exception as error:
            return error
        return None

    def cancel(self) -> None:
        for call in self._calls:
            call.cancel()

    def result(self) -> Tensors:
        self.wait()
        return self._results

    def source_rank(self) -> int:
        source: int = self._calls[0].wait()[0]
        return source

    _source_rank = source_rank

    def get_future(self) -> Future[Tensors]:
        if self._future is not None:
            return self._future
        # C++ takes an exception that Python sets for a value, but not one that a callback raises.
        ended: Future[None] = Future()
        self._future = ended.then(lambda _: self.result())
        future = self._future
        finisher = self._finisher or Finisher()
        finisher.add(self, lambda: ended.set_result(None))
        if finisher is not self._finisher:
            finisher.stop_when_idle()
        return future


class _Done(Work):
    def wait(self, timeout: timedelta | None = None) -> bool:
        return True


# What a call gives that has waited already.
DONE = _Done([], [], [], None)


class Finisher:
    """A thread that sees work to its end, in order, when no caller is bound to wait for it."""

    _running: "set[Finisher]" = set()

    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[tuple[Work, Step] | None] = queue.SimpleQueue()
        self._unfinished: set[Work] = set()
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()
        self._stopped = False

    def add(self, work: Work, finish: Step) -> None:
        with self._lock:
            # A callback may wait for a future that it has just made, and this thread runs those.
            if not self._stopped and threading.current_thread() is not self._thread:
                self._unfinished.add(work)
                self._queue.put((work, finish))
                if self._thread is None:
                    self._thread = threading.Thread(target=self._run, name="rondo", daemon=True)
                    self._running.add(self)
                    self._thread.start()
                return
        finish()

    def unfinished(self) -> list[Work]:
        return list(self._unfinished)

    def stop_when_idle(self) -> None:
        with self._lock:
            self._stopped = True
            self._queue.put(None)

    def stop(self) -> None:
        self.stop_when_idle()
        if self._thread is not None and self._thread is not threading.current_thread():
            self._thread.join()

    def _run(self) -> None:
        while (item := self._queue.get()) is not None:
            item[1]()
            self._unfinished.discard(item[0])
            del item  # The tensors must not stay until there is more work.
        self._running.discard(self)

    @classmethod
    def stop_all(cls) -> None:
        """A thread that is inside PyTorch when Python ends aborts the process."""
        for finisher in list(cls._running):
            finisher.stop()


_job.after_leaving.append(Finisher.stop_all)
