"""Collectives on arrays, graph partitioning, and the splitter for neural networks.

world = rondo.init()
world.allreduce(values)

The backend for torch.distributed is in `rondo.torch`, which PyTorch finds by itself.
"""

from . import _core
from ._core import Book, Collectives, Communicator, Work
from ._error import Code, Error
from ._graph import Csr, EdgePart, NodePart, Part, fetch_rows, load_part
from ._job import Store, init
from ._partition import EdgeBatch, NodeBatch, partition, partition_into
from ._split import split

__version__ = _core.version

__all__ = [
    "Book",
    "Code",
    "Collectives",
    "Communicator",
    "Csr",
    "EdgeBatch",
    "EdgePart",
    "Error",
    "NodeBatch",
    "NodePart",
    "Part",
    "Store",
    "Work",
    "fetch_rows",
    "init",
    "load_part",
    "partition",
    "partition_into",
    "split",
]
