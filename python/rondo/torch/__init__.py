"""The torch.distributed backend: `init_process_group("rondo")`.

PyTorch finds it through an entry point. Where it is too old for that, import this module first.
"""

from . import _backend
from ._backend import communicator

__all__ = ["communicator"]

_backend.register()
