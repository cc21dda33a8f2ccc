"""Turning the arrays of any library into NumPy's, as the graph library takes them, and back."""

import sys
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# A NumPy array, a tensor, a pyarrow or pandas column, a list, or anything with DLPack.
ArrayLike: TypeAlias = Any


def is_tensor(values: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(values, torch.Tensor)


def to_tensor(array: Array) -> ArrayLike:
    """Shares the memory. PyTorch must have been imported."""
    torch = sys.modules["torch"]
    if array.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def to_numpy(values: ArrayLike) -> Array:
    """Makes no copy where it need not."""
    if is_tensor(values):
        torch = sys.modules["torch"]
        values = values.detach().resolve_conj().resolve_neg()
        if values.dtype == torch.bfloat16:
            bits: Array = np.asarray(values.view(torch.int16)).view(ml_dtypes.bfloat16)
            return bits
    elif hasattr(values, "__dlpack__") and not hasattr(values, "__array__"):
        return np.from_dlpack(values)
    return np.asarray(values)


def to_rows(values: ArrayLike, argument: str) -> Array:
    """Gives numbers in C order, aligned, and in this machine's byte order."""
    array = to_numpy(values)
    if array.dtype.kind not in "biufcV" or array.dtype.fields or array.ndim == 0:
        raise TypeError(
            f"`{argument}` must be an array of numbers, not one of {array.dtype} "
            f"with shape {array.shape}"
        )
    return np.require(array, array.dtype.newbyteorder("="), ["C", "A"])


def to_rows_if_any(values: ArrayLike | None, argument: str) -> Array | None:
    return None if values is None else to_rows(values, argument)


def to_ids(values: ArrayLike, argument: str) -> Array:
    array = to_numpy(values)
    if array.ndim != 1 or (array.size > 0 and array.dtype.kind not in "iu"):
        advice = "; number names first, as by numpy.unique" if array.dtype.kind in "OSTU" else ""
        raise TypeError(
            f"`{argument}` must be a list of integers, not an array of {array.dtype} "
            f"with shape {array.shape}{advice}"
        )
    return to_rows(array if array.dtype.kind in "iu" else np.empty(0, np.int64), argument)
