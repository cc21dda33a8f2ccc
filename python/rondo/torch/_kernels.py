"""The dispatcher's way to rondo in PyTorch 2.13, which cannot call a backend in Python.

Each c10d operator gets a kernel just above its CPU one, which passes on what is not rondo's.
"""

import functools
from collections.abc import Callable
from datetime import timedelta
from types import SimpleNamespace
from typing import Any

import torch
import torch.distributed as dist
from torch._C import _distributed_c10d as c10d
from torch.utils._pytree import tree_leaves

from ._observers import hidden_from_dynamo
from ._operations import Operations

_METHODS = {
    "_allgather_base_": "all_gather_single",
    "_reduce_scatter_base_": "reduce_scatter_single",
    "allgather_into_tensor_coalesced_": "all_gather_single_coalesced",
    "alltoall_base_": "all_to_all_single",
    "recv_any_source_": "recv_anysource",
    "reduce_scatter_tensor_coalesced_": "reduce_scatter_single_coalesced",
    **{
        name: name.rstrip("_")
        for name in (
            *("allgather_", "allgather_coalesced_", "allreduce_", "allreduce_coalesced_"),
            *("alltoall_", "barrier", "broadcast_", "gather_", "recv_"),
            *("reduce_", "reduce_scatter_", "scatter_", "send"),
        )
    },
}
# What a method takes after its tensors, in place of options or before them.
_PLAIN = ("output_split_sizes", "input_split_sizes", "src", "dst", "tag")


def _call(operations: Operations, method: str, tensors: list[Any], rest: dict[str, Any]) -> Any:  # noqa: ANN401
    options = SimpleNamespace(
        asyncOp=rest.get("async_op", True),
        rootRank=rest.get("root_rank"),
        timeout=timedelta(milliseconds=rest.get("timeout", -1)),
    )
    if "reduce_op" in rest:
        options.reduceOp = dist.ReduceOp(dist.ReduceOp.RedOpType(rest["reduce_op"].op()))
    arguments = [] if method == "barrier" else tensors
    arguments += [rest[name] for name in _PLAIN if name in rest]
    return getattr(operations, method)(*arguments, *([] if "tag" in rest else [options]))


def _kernel_of(name: str) -> Callable[..., Any]:
    operator = getattr(torch.ops.c10d, name).default
    schema = operator._schema
    names = [argument.name for argument in schema.arguments]
    place = names.index("process_group")
    defaults = {each.name: each.default_value for each in schema.arguments[place + 1 :]}
    below = torch._C._dispatch_keyset_full_after(torch._C.DispatchKey.BackendSelect)

    @hidden_from_dynamo
    def kernel(keys: torch._C.DispatchKeySet, *arguments: Any) -> object:  # noqa: ANN401
        operations = getattr(dist.ProcessGroup.unbox(arguments[place]), "operations", None)
        tensors = list(arguments[:place])
        if operations is None or not all(tensor.is_cpu for tensor in tree_leaves(tensors)):
            return operator.redispatch(keys & below, *arguments)
        rest = defaults | dict(zip(names[place + 1 :], arguments[place + 1 :], strict=False))
        work = _call(operations, _METHODS[name], tensors, rest)
        boxed = c10d.PythonCallbackWork(work.wait).boxed()
        return boxed if len(schema.returns) == 1 else (arguments[0], boxed)

    return kernel


@functools.cache
def register_kernels() -> torch.library.Library:
    """They stay for as long as what this gives does."""
    library = torch.library.Library("c10d", "IMPL")
    for name in _METHODS:
        library.impl(name, _kernel_of(name), "BackendSelect", with_keyset=True)
    return library
