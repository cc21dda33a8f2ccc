"""What looks at collectives in PyTorch: its modes, tracers, profiler, hooks and compiler."""

import functools
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch._C import _distributed_c10d as c10d
from torch._C._dynamo import eval_frame
from torch.autograd import profiler
from torch.distributed import distributed_c10d
from torch.futures import Future
from torch.utils import _python_dispatch

Function = TypeVar("Function", bound=Callable[..., Any])

_is_profiling_this_thread = torch.autograd._profiler_enabled
_count_modes = torch._C._len_torch_dispatch_stack
_is_tracing = torch._C._is_tracing
_is_transforming = torch._C._are_functorch_transforms_active
_registers_work = c10d._allow_inflight_collective_as_graph_input
_has_traced_execution = False


def is_profiling() -> bool:
    return profiler._is_profiler_enabled or _is_profiling_this_thread()


def is_observed(tensor: object) -> bool:
    """Whether anything but a group's hooks could tell if a call went round the dispatcher."""
    return bool(
        type(tensor) is not Tensor
        or tensor.requires_grad
        or _count_modes()
        or _python_dispatch._is_in_torch_dispatch_mode  # Also those that come before autograd.
        or _is_tracing()
        or is_profiling()
        or _has_traced_execution
        or _is_transforming()
        or _registers_work()
    )


def hidden_from_dynamo(function: Function) -> Function:
    """For what C++ calls within compiled code, which Dynamo would take for the user's own."""
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(function.__code__, eval_frame._FrameExecStrategy(skip, skip))
    return function


def begin_event(name: str, inputs: Sequence[Tensor]) -> tuple[Future[None], Future[None]]:
    """Shows a call in the profile until the first future is set, and then sets the second. If
    another thread does that, the profiler takes it for asynchronous, as it does Gloo's."""
    ended: Future[None] = Future()
    record = torch.autograd._record_function_with_args_enter(f"rondo:{name}", *inputs)
    with torch._C._DisableTorchDispatch():
        return ended, torch.ops.profiler._call_end_callbacks_on_jit_fut._RecordFunction(
            record, ended
        )


@functools.cache
def watch_for_hooks() -> None:
    """Has `has_hooks` set on a group to which one of PyTorch's own hooks is attached, and notes the
    start of an execution trace, as nothing else tells of those."""
    start = torch.profiler.ExecutionTraceObserver.start

    def note_and_start(self: torch.profiler.ExecutionTraceObserver) -> None:
        global _has_traced_execution
        _has_traced_execution = True
        start(self)

    torch.profiler.ExecutionTraceObserver.start = note_and_start  # type: ignore[method-assign]

    def noting(attach: Callable[..., object]) -> Callable[..., object]:
        def note_and_attach(pg: object, *arguments: object, **keywords: object) -> object:
            if hasattr(pg, "has_hooks"):
                pg.has_hooks = True
            return attach(pg, *arguments, **keywords)

        return staticmethod(note_and_attach)

    for name in "FlightRecorderHook", "NanCheckHook":
        if hook := getattr(c10d, name, None):
            hook.attach = noting(hook.attach)
    # The flight recorder takes longer than a small collective, so it has to be asked for.
    if not os.environ.get("TORCH_FR_BUFFER_SIZE", os.environ.get("TORCH_NCCL_TRACE_BUFFER_SIZE")):
        getattr(distributed_c10d, "_FR_SELF_RECORDING_BACKENDS", set[str]()).add("rondo")
