"""Tensors as rondo can use them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ._work import Step


def is_plain(tensor: Tensor) -> bool:
    """Whether a tensor's memory is its elements, in order."""
    if not tensor.is_cpu or tensor.layout is not torch.strided:
        raise ValueError(
            f"rondo takes dense tensors on the CPU, and sparse ones only in all_reduce; "
            f"this one is {tensor.layout} on {tensor.device}"
        )
    return tensor.is_contiguous() and not tensor.is_neg() and not tensor.is_conj()


def reading(tensor: Tensor) -> Tensor:
    if not is_plain(tensor):
        tensor = tensor.detach().resolve_conj().resolve_neg().contiguous()
    return tensor


def reading_apart(tensor: Tensor, output: Tensor) -> Tensor:
    """The same, but a copy if it may overlap the output."""
    values = reading(tensor)
    start, other = values.data_ptr(), output.data_ptr()
    overlaps = start < other + output.nbytes and other < start + values.nbytes
    return values.detach().clone() if overlaps else values


def writing(tensor: Tensor, steps: list[Step]) -> Tensor:
    """Where it gives a copy, it adds the step that copies back."""
    if is_plain(tensor):
        return tensor
    copy = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu").copy_(tensor.detach())
    steps.append(lambda: _spread(copy.view(-1), [tensor]))
    return copy


def reading_all(tensors: Sequence[Tensor]) -> Tensor:
    """A copy of the tensors, one after another."""
    _check_list(tensors)
    with torch._C._DisableAutocast():
        return reading(torch.cat([tensor.detach().reshape(-1) for tensor in tensors]))


def writing_all(tensors: Sequence[Tensor], steps: list[Step]) -> Tensor:
    _check_list(tensors)
    whole = torch.empty(sum(counts_of(tensors)), dtype=tensors[0].dtype, device="cpu")
    steps.append(lambda: _spread(whole, tensors))
    return whole


def counts_of(tensors: Sequence[Tensor]) -> list[int]:
    return [tensor.numel() for tensor in tensors]


def _check_list(tensors: Sequence[Tensor]) -> None:
    for tensor in tensors:
        is_plain(tensor)
    if len({tensor.dtype for tensor in tensors}) != 1:
        raise ValueError("rondo needs a list of tensors of one type")


def _spread(whole: Tensor, tensors: Sequence[Tensor]) -> None:
    # This mode alone may write to every tensor, on whichever thread gets here first. Like any
    # backend's own writes, these are seen by no mode, and by way of `data` leave the version alone.
    with torch.inference_mode(), torch._C._DisableTorchDispatch():
        for tensor, part in zip(tensors, whole.split(counts_of(tensors)), strict=True):
            # An expanded tensor has one element for a whole axis.
            first = tuple(slice(None if stride else 1) for stride in tensor.stride())
            tensor.data[first].copy_(part.view(tensor.shape)[first])
