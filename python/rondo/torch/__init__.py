"""The torch.distributed backend: `init_process_group("rondo")`.

PyTorch finds it through an entry point, so this module is needed only for `communicator`.
"""

import rondo_torch_entry

from ._backend import communicator

__all__ = ["communicator"]

rondo_torch_entry.register()  # TORCH_DEVICE_BACKEND_AUTOLOAD=0 keeps PyTorch from doing so.
