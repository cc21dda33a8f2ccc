"""The torch.distributed backend: `init_process_group("rondo")`.

PyTorch finds it through an entry point, so this module is needed only for `communicator`, and for
`Elastic`, which trains without a process group.
"""

import rondo_torch_entry

from ._backend import communicator
from ._elastic import Elastic

__all__ = ["Elastic", "communicator"]

rondo_torch_entry.register()  # TORCH_DEVICE_BACKEND_AUTOLOAD=0 keeps PyTorch from doing so.
