"""The one exception of rondo's own."""

import enum
from collections.abc import Sequence


class Code(enum.Enum):
    """What kind of thing went wrong. The numbers are those of `rondo::Code`."""

    failed = 0  # The user's code raised; the message has the cause.
    invalid_argument = 1
    cancelled = 2
    timeout = 3
    stopped = 4  # This rank has left the job, or is a fork of one.
    deadlock = 5
    rank_lost = 6  # A rank died, failed, or cannot be reached.
    rank_finished = 7  # A rank left while it was still needed.
    mismatch = 8  # Ranks disagree about a call.
    protocol = 9
    system = 10
    bad_input = 11
    revoked = 12  # A rank gave up a collective call, which spoils its communicator.


class Error(RuntimeError):
    """A failure that rondo reports.

    `ranks` are those at fault, by their number in the job, and `operation` is what failed, such as
    "allreduce". Either is empty where there is none.
    """

    def __init__(
        self,
        message: str,
        *,
        code: Code = Code.failed,
        ranks: Sequence[int] = (),
        operation: str = "",
    ) -> None:
        super().__init__(message)
        self.code = code
        self.ranks = list(ranks)
        self.operation = operation
