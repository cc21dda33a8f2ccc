"""The `rondo` command, which is a program inside this package."""

import os
import signal
import sys
from typing import NoReturn

from ._programs import program


def main() -> NoReturn:
    # Python ignores these two, and the launcher would hand that on to every rank.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(program("rondo"), ["rondo", *sys.argv[1:]])


if __name__ == "__main__":
    main()
