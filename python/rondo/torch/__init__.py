"""The torch.distributed backend: `init_process_group("rondo")`.

PyTorch finds it through an entry point. Where it is too old for that, import this module first.
"""

import torch.distributed as dist

from ._backend import communicator, create

__all__ = ["communicator", "register"]


def register() -> None:
    dist.Backend.register_backend("rondo", create, extended_api=True, devices=["cpu"])


register()
