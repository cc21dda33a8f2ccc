"""The torch.distributed backend: `init_process_group("rondo")`.

PyTorch finds it through an entry point, so this module is needed only for `communicator`, for
`Elastic`, which trains without a process group, and for the loaders of partitioned graphs.
"""

import rondo_torch_entry

from ._backend import communicator
from ._elastic import Elastic
from ._link_loader import LinkNeighborLoader
from ._node_loader import NeighborLoader

__all__ = ["Elastic", "LinkNeighborLoader", "NeighborLoader", "communicator"]

rondo_torch_entry.register()  # TORCH_DEVICE_BACKEND_AUTOLOAD=0 keeps PyTorch from doing so.
