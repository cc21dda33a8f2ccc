"""all_reduce of a sparse tensor: every rank gets all entries, and adds them up in rank order."""

import torch
from torch import Tensor

from .._core import Communicator
from ._staging import reading


def sum_sparse(ranks: Communicator, tensor: Tensor) -> None:
    own = tensor.detach().coalesce()
    indices, values = own.indices().t(), own.values()
    # Ranks that disagree on the number of dimensions are told so by the call itself.
    header = torch.tensor([len(values), own.sparse_dim(), *own.shape], device="cpu")
    headers = header.new_empty(ranks.size, len(header))
    ranks.allgather(header, headers)
    if (odd := (headers[:, 1:] != headers[0, 1:]).any(1).nonzero()).numel() > 0:
        rank = int(odd[0])
        raise ValueError(
            f"all_reduce has sparse tensors of shape {headers[0, 2:].tolist()} on rank "
            f"{ranks.members[0]} and {headers[rank, 2:].tolist()} on rank {ranks.members[rank]}, "
            f"with {headers[0, 1]} and {headers[rank, 1]} sparse dimensions"
        )
    entries = headers[:, 0].tolist()

    def gather(rows: Tensor) -> Tensor:
        every = rows.new_empty(sum(entries), *rows.shape[1:])
        width = rows.shape[1:].numel()
        ranks.allgather(reading(rows), reading(every), counts=[count * width for count in entries])
        return every

    total = torch.sparse_coo_tensor(
        gather(indices).t(), gather(values), own.shape, check_invariants=False
    )
    with torch.no_grad():
        tensor.copy_(total.coalesce())
