"""Actors, collectives on arrays, graph partitioning, and splitting and running neural networks.

`init` joins a job and gives a `Communicator`. The backend for torch.distributed is in
`rondo.torch`, which PyTorch finds by itself.

An argument that Python can see to be wrong raises `TypeError` or `ValueError`, on that rank alone
and before anything is sent. Every other failure is an `Error`.
"""

from . import _core
from ._actor_ref import ActorGroup, ActorRef, Stopped
from ._actors import (
    ActorOptions,
    linger,
    lookup,
    lookup_group,
    self,
    spawn,
    spawn_child,
    spawn_group,
    watch,
    world,
)
from ._core import Collectives, Communicator, RangeBook, Work
from ._error import Code, Error
from ._graph import Csr, EdgePart, NodePart, Part, fetch_rows, load_owners, load_part
from ._job import Store, init
from ._operating import Metric, metrics, to_prometheus
from ._partition import EdgeBatch, NodeBatch, partition, partition_into
from ._pipeline import Pipeline
from ._split import split

__version__ = _core.version

__all__ = [
    "ActorGroup",
    "ActorOptions",
    "ActorRef",
    "Code",
    "Collectives",
    "Communicator",
    "Csr",
    "EdgeBatch",
    "EdgePart",
    "Error",
    "Metric",
    "NodeBatch",
    "NodePart",
    "Part",
    "Pipeline",
    "RangeBook",
    "Stopped",
    "Store",
    "Work",
    "fetch_rows",
    "init",
    "linger",
    "load_owners",
    "load_part",
    "lookup",
    "lookup_group",
    "metrics",
    "partition",
    "partition_into",
    "self",
    "spawn",
    "spawn_child",
    "spawn_group",
    "split",
    "to_prometheus",
    "watch",
    "world",
]

# Pickles and tracebacks then name each class by where it will stay.
for _class in (globals()[name] for name in __all__ if name[0].isupper()):
    _class.__module__ = __name__
