"""Asynchronous operations, as PyTorch's Work and Future."""

import contextlib
import os
import queue
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, TypeAlias

import torch
import torch.distributed as dist
from torch.futures import Future

from .. import _core, _job
from .._error import Code, Error
from ._observers import hidden_from_dynamo

Step: TypeAlias = Callable[[], object]
Tensors: TypeAlias = list[torch.Tensor]

_LONGEST_HELP = timedelta(milliseconds=50)


def is_crowded(local_size: int) -> bool:
    """Whether a group's work needs only cores, and PyTorch's threads take them all. `local_size` is
    its size if it is all on one node, and otherwise 0."""
    if local_size == 0:
        return False
    cores = min(len(os.sched_getaffinity(0)), (os.cpu_count() or 1) // local_size)
    return torch.get_num_threads() >= cores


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
        self._signals: list[Future[Any]] = []

    @hidden_from_dynamo
    def wait(self, timeout: timedelta | None = None) -> bool:
        try:
            self._finish(timeout)
        finally:
            if self._signals and self.has_ended() and not Finisher.is_this_thread():
                for signal in self._signals:
                    with contextlib.suppress(Exception):  # It is the one that is being raised.
                        signal.wait()
        return True

    def _finish(self, timeout: timedelta | None = None) -> Tensors:
        for call in self._calls:
            call.wait(timeout.total_seconds() if timeout else None)
        with self._lock:
            while self._steps:
                self._steps[-1]()
                self._steps.pop()
        return self._results

    def has_ended(self) -> bool:
        return all(call.done() for call in self._calls)

    @hidden_from_dynamo
    def is_completed(self) -> bool:
        if not self.has_ended():
            return False
        self.settle()
        return True

    def is_success(self) -> bool:
        return self.exception() is None

    def exception(self) -> Exception | None:
        return self.settle() if self.has_ended() else None

    def settle(self) -> Exception | None:
        """Waits, and gives the failure in place of raising it."""
        try:
            self._finish()
        except Exception as error:
            return error
        return None

    def cancel(self) -> None:
        for call in self._calls:
            call.cancel()

    @hidden_from_dynamo
    def result(self) -> Tensors:
        self.wait()
        return self._results

    def source_rank(self) -> int:
        source: int = self._calls[0].wait()[0]
        return source

    _source_rank = source_rank

    def set_when_done(self, ended: Future[None], seen_as: Future[Any]) -> threading.Event:
        """Has another thread set `ended`, and after its callbacks the event that this gives. `wait`
        returns only once `seen_as` is done."""
        has_called_back = threading.Event()

        def finish() -> None:
            self.settle()
            ended.set_result(None)
            has_called_back.set()

        self._signals.append(seen_as)
        finisher = self._finisher or Finisher()
        finisher.add(self, finish)
        if finisher is not self._finisher:
            finisher.stop_when_idle()
        return has_called_back

    @hidden_from_dynamo
    def get_future(self) -> Future[Tensors]:
        if self._future is not None:
            return self._future
        # C++ takes an exception that Python sets for a value, but not one that a callback raises.
        ended: Future[None] = Future()
        alive = [self]  # Until the callback has run, and no longer, or there would be a cycle.
        self._future = future = ended.then(lambda _: alive.pop()._finish())
        engine: Any = torch.autograd.Variable._execution_engine
        is_for_ddp = sys._getframe(1).f_code.co_name == "_engine_run_backward"
        if is_for_ddp and self._finisher is not None and is_crowded(self._finisher.local_size):
            # With no core to overlap on, the work is done soonest by this thread. The limit is
            # for a peer that waits for something else of this rank's.
            with contextlib.suppress(Error):
                self._finish(_LONGEST_HELP)
        if self.has_ended():
            ended.set_result(None)
        else:
            has_called_back = self.set_when_done(ended, future)
            is_for_hook = not is_for_ddp and torch._C._current_graph_task_id() != -1
            if is_for_hook and self._finisher is not None and not Finisher.is_this_thread():
                self._finisher.from_hooks.append((self, has_called_back))
                engine.queue_callback(self._finisher.from_hooks.clear)
        if is_for_ddp:  # It waits at the end of the pass. In a future, a failure loses its type.
            engine.queue_callback(self.wait)
        return future


class Message(Work):
    """A send or a receive. A wait with no limit of its own has the group's."""

    def __init__(
        self,
        call: _core.Work[Any],
        results: Tensors,
        steps: list[Step],
        timeout: timedelta,
        peer: int | None,
        operation: str,
    ) -> None:
        super().__init__([call], results, steps, None)
        self._timeout = timeout
        self._peer = peer
        self._operation = operation

    @hidden_from_dynamo
    def wait(self, timeout: timedelta | None = None) -> bool:
        limit = timeout or self._timeout
        try:
            return super().wait(limit)
        except Error:
            if self.has_ended():
                return super().wait()
        # A blocking receive that has failed must not write later. Its message stays for the next.
        if not timeout and self._operation == "receive":
            self.cancel()
            if self.settle() is None:
                return True
        peers = [] if self._peer is None else [self._peer]
        who = f"rank {self._peer}" if peers else "any rank"
        text = f"timed out after {limit.total_seconds():g} s in a {self._operation} with {who}"
        raise Error(text, code=Code.timeout, ranks=peers, operation=self._operation)


class Finisher:
    """A thread that sees work to its end, in order, when no caller is bound to wait for it."""

    _running: "set[Finisher]" = set()

    def __init__(self, local_size: int = 0) -> None:
        """`local_size` is the size of its group, if that is all on one node."""
        self.local_size = local_size
        # Work whose future a hook has taken in this backward pass, and the end of its callbacks.
        self.from_hooks: deque[tuple[Work, threading.Event]] = deque()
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

    @classmethod
    def is_this_thread(cls) -> bool:
        return any(each._thread is threading.current_thread() for each in list(cls._running))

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
