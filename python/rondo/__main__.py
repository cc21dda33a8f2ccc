"""The `rondo` command, which is a program inside this package."""

import os
import signal
import sys
from typing import NoReturn

from ._programs import onnxruntime_setting, program


def main() -> NoReturn:
    # Python ignores these two, and the launcher would hand that on to every rank.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    # A job's ranks may run on other machines, and find their own.
    if sys.argv[1:2] != ["run"]:
        os.environ.update(onnxruntime_setting())
    os.execv(program("rondo"), ["rondo", *sys.argv[1:]])


if __name__ == "__main__":
    main()
