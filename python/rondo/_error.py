"""The one exception of rondo's own."""

import enum
from collections.abc import Sequence


class Code(enum.Enum):
    """What kind of thing went wrong. The numbers are those of `rondo::Code`."""

    failed = 0
    invalid_argument = 1
    cancelled = 2
    timeout = 3
    stopped = 4
    deadlock = 5
    rank_lost = 6
    rank_finished = 7
    mismatch = 8
    protocol = 9
    system = 10
    bad_input = 11
    revoked = 12


class Error(RuntimeError):
    """A failure, with the ranks at fault by their number in the job, and the operation if any."""

    __module__ = "rondo"

    def __init__(
        self,
        message: str,
        code: Code | int = Code.failed,
        ranks: Sequence[int] = (),
        operation: str = "",
    ) -> None:
        super().__init__(message)
        self.code = Code(code)
        self.ranks = list(ranks)
        self.operation = operation
