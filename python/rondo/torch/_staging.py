"""Tensors as rondo can use them."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.utils.dlpack import to_dlpack

from ._work import Step


def is_plain(tensor: Tensor) -> bool:
    """Whether a tensor's memory is its elements, in order."""
    if not tensor.is_cpu or tensor.layout is not torch.strided:
        raise ValueError(
            f"rondo takes dense tensors on the CPU, and sparse ones only in all_reduce; "
            f"this one is {tensor.layout} on {tensor.device}"
        )
    return tensor.is_contiguous() and not tensor.is_neg() and not tensor.is_conj()


def reading(tensor: Tensor) -> object:
    if not is_plain(tensor):
        tensor = tensor.detach().resolve_conj().resolve_neg().contiguous()
    return to_dlpack(tensor)


def writing(tensor: Tensor, steps: list[Step]) -> object:
    """Where it gives a copy, it adds the step that copies back."""
    if is_plain(tensor):
        return to_dlpack(tensor)
    copy = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu").copy_(tensor.detach())
    steps.append(lambda: _spread(copy.view(-1), [tensor]))
    return to_dlpack(copy)


def reading_all(tensors: Sequence[Tensor]) -> object:
    """A copy of the tensors, one after another."""
    _check_list(tensors)
    return reading(torch.cat([tensor.detach().reshape(-1) for tensor in tensors]))


def writing_all(tensors: Sequence[Tensor], steps: list[Step]) -> object:
    _check_list(tensors)
    whole = torch.empty(sum(counts_of(tensors)), dtype=tensors[0].dtype, device="cpu")
    steps.append(lambda: _spread(whole, tensors))
    return to_dlpack(whole)


def counts_of(tensors: Sequence[Tensor]) -> list[int]:
    return [tensor.numel() for tensor in tensors]


def _check_list(tensors: Sequence[Tensor]) -> None:
    for tensor in tensors:
        is_plain(tensor)
    if len({tensor.dtype for tensor in tensors}) != 1:
        raise ValueError("rondo needs a list of tensors of one type")


def _spread(whole: Tensor, tensors: Sequence[Tensor]) -> None:
    # This mode alone may write to every tensor, on whichever thread gets here first.
    with torch.inference_mode():
        for tensor, part in zip(tensors, whole.split(counts_of(tensors)), strict=True):
            tensor.copy_(part.view(tensor.shape))
