"""A rank's metrics, and its log, which goes to `logging`."""

import logging
import os
import threading
from collections.abc import Iterable
from typing import NamedTuple

from . import _core
from ._dispatcher import current_dispatcher

_LEVELS = {1: logging.ERROR, 2: logging.WARNING, 3: logging.INFO, 4: logging.DEBUG}


class Metric(NamedTuple):
    """It is a counter if its name ends in "_total", and otherwise a gauge."""

    name: str
    labels: dict[str, str]
    value: float


def metrics() -> list[Metric]:
    """This rank's counters and gauges, as they stand."""
    return [Metric(*fields) for fields in _core.metrics(current_dispatcher().world)]


def to_prometheus(metrics: Iterable[Metric]) -> str:
    """Prometheus's text format. Metrics of your own may be among them."""
    return _core.to_prometheus(list(metrics))


class LogForwarder:
    """Hands the runtime's lines to the logger "rondo", or to stderr while that has no handler.

    To get debug lines, set the logger's level before `init`.
    """

    _running: "LogForwarder | None" = None

    def __init__(self) -> None:
        self._process = os.getpid()
        self._logger = logging.getLogger("rondo")
        self._queue = _core.LogQueue(4 if self._logger.isEnabledFor(logging.DEBUG) else 3)
        self._thread = threading.Thread(target=self._forward, name="rondo-log", daemon=True)
        self._thread.start()

    @classmethod
    def start(cls) -> None:
        if cls._running is None or cls._running._process != os.getpid():
            cls._running = cls()

    @classmethod
    def stop(cls) -> None:
        """Later lines go to stderr."""
        running, cls._running = cls._running, None
        if running and running._process == os.getpid():
            running._queue.close()
            running._thread.join()

    def _forward(self) -> None:
        while record := self._queue.next():
            level, rank, text, line = record
            if self._logger.hasHandlers():
                prefix = f"rank {rank}: " if rank >= 0 else ""
                message = prefix + text.decode("utf-8", "backslashreplace")
                try:
                    self._logger.log(_LEVELS[level], "%s", message, extra={"rank": rank})
                except Exception as error:
                    told = f"rondo: a log handler raised {error!r} for: {message}\n"
                    os.write(2, told.encode("utf-8", "backslashreplace"))
            elif line:
                os.write(2, line + b"\n")
