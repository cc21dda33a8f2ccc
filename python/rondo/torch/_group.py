"""The state of one process group."""

import atexit
import sys
import weakref
from collections import deque
from contextlib import ExitStack
from datetime import timedelta

from .._core import Communicator
from .._error import Code, Error
from ._work import Finisher, Work

_UNSET = timedelta(milliseconds=-1)  # In PyTorch's options.


_groups: "weakref.WeakSet[Group]" = weakref.WeakSet()


class Group:
    """A communicator with PyTorch's timeout, and the thread that finishes its work."""

    def __init__(self, ranks: Communicator, timeout: timedelta, owns_job: bool) -> None:
        self.ranks = ranks
        self.finisher = Finisher(ranks.size if len(ranks.nodes) == 1 else 0)
        self._owns_job = owns_job
        self.set_timeout(timeout)
        # A message's time counts from when it is waited for.
        self.messages = ranks.with_timeout(0).start
        self._sends: deque[Work] = deque()
        # DDP's join hands such a Work to C++, which before 2.16 does not keep it alive.
        self.single_sums: deque[Work] = deque(maxlen=64)
        _groups.add(self)

    def set_timeout(self, timeout: timedelta) -> None:
        self.timeout = timeout
        self.ranks = self.ranks.with_timeout(timeout.total_seconds())

    def note_send(self, work: Work) -> None:
        while self._sends and self._sends[0].has_ended():
            self._sends.popleft()
        self._sends.append(work)

    def finish_sends(self) -> None:
        """Gives up those that nobody receives in time, or leaving would wait for ever."""
        try:
            for work in self._sends:
                if not work.has_ended():
                    work.wait()
        finally:
            for work in self._sends:
                if not work.has_ended():
                    work.cancel()

    def follow_hooks(self) -> None:
        """The callbacks of a DDP hook, such as PowerSGD's, may make collectives. They must come
        before the next bucket's on every rank, or equal sizes would be mixed up in silence."""
        unfinished = self.finisher.from_hooks
        while unfinished and not Finisher.is_this_thread():
            work, has_called_back = unfinished.popleft()
            work.settle()
            if not has_called_back.wait(self.timeout.total_seconds()):
                text = f"the callback of a communication hook has not ended after {self.timeout}"
                raise Error(text, code=Code.timeout)

    def within(self, timeout: timedelta) -> Communicator:
        return self.ranks if timeout <= _UNSET else self.ranks.with_timeout(timeout.total_seconds())

    def start_barrier(self, timeout: timedelta) -> Work:
        """As with Gloo, all earlier collectives have their results in place when it ends."""
        self.follow_hooks()
        earlier = self.finisher.unfinished()

        def finish() -> None:
            for work in earlier:
                work.settle()

        return Work([self.within(timeout).start.barrier()], [], [finish], self.finisher)

    def without(self, excluded: list[int], aborts: bool) -> "Group":
        """Only the rest call it. It takes over the job, as PyTorch then destroys this group."""
        for work in [*self.finisher.unfinished(), *self._sends] if aborts else []:
            work.cancel()
        rest = self.ranks.subgroup(
            [rank for rank in range(self.ranks.size) if rank not in excluded]
        )
        successor, self._owns_job = Group(rest, self.timeout, self._owns_job), False
        return successor

    def abort(self) -> None:
        if not self._owns_job:
            for work in self.finisher.unfinished():
                work.cancel()
        self.close(RuntimeError("its process group was aborted"))

    def close(self, failure: Exception | None = None) -> None:
        with ExitStack() as steps:  # Each runs, last first, whatever the others raise.
            steps.callback(self.finisher.stop)
            if self._owns_job:
                steps.callback(self.ranks.close, failure=failure)
            if failure is None:
                steps.callback(self.finish_sends)


@atexit.register
def _finish_sends() -> None:
    with ExitStack() as steps:
        for group in [] if hasattr(sys, "last_value") else list(_groups):
            steps.callback(group.finish_sends)
