"""A process group for torchft, to use where `torchft.ProcessGroupGloo` would be.

Average gradients with `manager.allreduce`. On any backend, the DDP wrapper of torchft 0.2 fails an
assertion if a peer dies in an allreduce.
"""

import torch.distributed as dist
from torchft.process_group import ProcessGroupWrapper

from ._classes import ProcessGroup
from ._group import Group
from ._rendezvous import rendezvous

__all__ = ["ProcessGroupRondo"]


class ProcessGroupRondo(ProcessGroupWrapper):  # type: ignore[misc]
    """Each quorum is a new job, which meets through torchft's store."""

    def _create_pg(self, store: dist.Store, rank: int, world_size: int) -> dist.ProcessGroup:
        ranks = rendezvous(store, rank, world_size, self._timeout.total_seconds())
        return ProcessGroup.of(Group(ranks, self._timeout, owns_job=True), store)

    def getBackendName(self) -> str:
        return "torchft-rondo"

    def shutdown(self) -> None:
        if self._pg is not None:
            self._pg.shutdown()
        super().shutdown()
