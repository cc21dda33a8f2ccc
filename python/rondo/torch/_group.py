"""The state of one process group."""

from datetime import timedelta

from .._core import Communicator
from ._work import Finisher, Work

_UNSET = timedelta(milliseconds=-1)  # In PyTorch's options.


class Group:
    """A communicator with PyTorch's timeout, and the thread that finishes its work."""

    def __init__(self, ranks: Communicator, timeout: timedelta, owns_job: bool) -> None:
        self.ranks = ranks
        self.finisher = Finisher()
        self._owns_job = owns_job
        self.set_timeout(timeout)

    def set_timeout(self, timeout: timedelta) -> None:
        self.ranks = self.ranks.with_timeout(timeout.total_seconds())

    def within(self, timeout: timedelta) -> Communicator:
        return self.ranks if timeout <= _UNSET else self.ranks.with_timeout(timeout.total_seconds())

    def barrier(self, timeout: timedelta) -> None:
        self.start_barrier(timeout).wait()

    def start_barrier(self, timeout: timedelta) -> Work:
        """As with Gloo, all earlier collectives have their results in place when it ends."""
        earlier = self.finisher.unfinished()

        def finish() -> None:
            for work in earlier:
                work.wait()

        return Work([self.within(timeout).start.barrier()], [], [finish], self.finisher)

    def abort(self) -> None:
        if not self._owns_job:
            for work in self.finisher.unfinished():
                work.cancel()
        self.close(RuntimeError("its process group was aborted"))

    def close(self, failure: Exception | None = None) -> None:
        try:
            if self._owns_job:
                self.ranks.close(failure=failure)
        finally:
            self.finisher.stop()
