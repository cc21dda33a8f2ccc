"""Averaging gradients while the backward pass runs."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .._core import Communicator, Work
from .._error import Code, Error
from ._state import dense_strides
from ._work import is_crowded

_BUCKET_BYTES = 4 << 20
_SECONDS_BETWEEN_CHECKS = 0.01
# A pass ends with the greatest of the members' flags. There is one for each parameter, which says
# whether it has a gradient, then a checksum that must be the same on all, and then these.
_AFTERWARDS, _IN_BACKWARD, _AGAIN = -3, -2, -1


@dataclass
class _Bucket:
    indices: list[int] = field(default_factory=list)
    elements: int = 0
    missing: int = 0
    flat: Tensor = field(init=False)


class Averager:
    """Each *pass* averages all gradients, bucket by bucket in one order on every member. To average
    what is already equal changes nothing, so gradients may accumulate over several passes."""

    def __init__(self, parameters: list[Tensor]) -> None:
        self.parameters = parameters
        self.is_paused = False
        self._buckets: list[_Bucket] = []
        filling: dict[torch.dtype, _Bucket] = {}
        offsets, self._bucket_of = {}, {}
        for index, parameter in reversed(list(enumerate(parameters))):
            if not parameter.is_cpu:
                raise ValueError(
                    f"rondo works on CPU tensors, but a parameter is on {parameter.device}"
                )
            bucket = filling.get(parameter.dtype)
            if bucket is None or bucket.elements * parameter.itemsize >= _BUCKET_BYTES:
                bucket = filling[parameter.dtype] = _Bucket()
                self._buckets.append(bucket)
            offsets[index], self._bucket_of[index] = bucket.elements, bucket
            bucket.indices.append(index)
            bucket.elements += parameter.numel()
        for bucket in self._buckets:
            bucket.flat = torch.empty(bucket.elements, dtype=parameters[bucket.indices[0]].dtype)
        self._views = [
            self._bucket_of[index].flat.as_strided(each.shape, dense_strides(each), offsets[index])
            for index, each in enumerate(parameters)
        ]
        self._hooks = [
            each.register_post_accumulate_grad_hook(partial(self._on_gradient, index))
            for index, each in enumerate(parameters)
        ]
        self._group: Communicator | None = None  # During a step.
        self._works: list[Work[None]] = []
        self._is_in_pass = False

    def close(self) -> None:
        for hook in self._hooks:
            hook.remove()

    def begin_step(
        self,
        group: Communicator,
        settings: tuple[tuple[float, ...], ...],
        check: Callable[[], None],
    ) -> None:
        """The members' `settings` must be equal. `check` raises if the step cannot count, and is
        called now and then in a backward pass."""
        self._check, self._checked_at = check, time.monotonic()
        digest = hash(settings) & 0xFFFF_FFFF
        # With its complement, the greatest differs from any member's own unless all are equal.
        self._checksum = (digest << 32 | digest ^ 0xFFFF_FFFF).to_bytes(8)
        for parameter in self.parameters:
            parameter.grad = None
        self._group = self._ranks = group
        self._is_averaged = False
        self._overlaps = not is_crowded(group.size if len(group.nodes) == 1 else 0)

    def end_step(self, may_sit_out: bool) -> None:
        """Leaves every member with the same gradients, whichever made a backward pass."""
        if not self._is_averaged or self._is_in_pass:
            if not self._is_in_pass:
                self._begin_pass()
            self._end_pass(_AFTERWARDS)
        if self._flags[_IN_BACKWARD] and self._flags[_AFTERWARDS]:
            if not may_sit_out:  # It would not know whether the gradients have been unscaled.
                raise ValueError(
                    "with a GradScaler, every member needs a backward pass in each step"
                )
            self._take_those_of_a_backward_pass()

    def were_gradients_cleared(self) -> bool:
        """Whether this step's backward pass has left some, and they are all gone."""
        had_some = self._is_averaged and any(self._flags[: len(self.parameters)])
        return had_some and all(each.grad is None for each in self.parameters)

    def stop(self) -> None:
        for work in self._works:
            work.cancel()
        self._works.clear()
        self._group = None
        self._is_in_pass = False

    def _on_gradient(self, index: int, _: Tensor) -> None:
        if self._group is None:
            return
        if (now := time.monotonic()) > self._checked_at + _SECONDS_BETWEEN_CHECKS:
            self._checked_at = now
            self._check()
        if self.is_paused:
            self._is_averaged = False
            return
        if not self._is_in_pass:
            self._begin_pass()
            engine: Any = torch.autograd.Variable._execution_engine
            engine.queue_callback(partial(self._end_pass, _IN_BACKWARD))
        if self._is_collected[index]:  # As under reentrant checkpoints. It stays in `grad`.
            self._flags[_AGAIN] = 1
            return
        self._collect(index)
        while self._sent < len(self._buckets) and self._buckets[self._sent].missing == 0:
            self._send_next(self._overlaps)

    def _begin_pass(self) -> None:
        self._is_in_pass = True
        self._sent = 0
        self._is_collected = bytearray(len(self.parameters))
        self._flags = bytearray(len(self.parameters)) + self._checksum + bytes(3)
        for bucket in self._buckets:
            bucket.missing = len(bucket.indices)

    def _collect(self, index: int) -> None:
        parameter, view = self.parameters[index], self._views[index]
        gradient = parameter.grad
        if gradient is None:
            view.zero_()
        else:
            if gradient is not view:
                view.copy_(gradient.to_dense() if gradient.is_sparse else gradient.detach())
            parameter.grad = None  # Nothing may add to the bucket while it travels.
            self._flags[index] = 1
        self._is_collected[index] = 1
        self._bucket_of[index].missing -= 1

    def _collect_the_rest(self) -> None:
        for bucket in self._buckets:
            for index in bucket.indices if bucket.missing else ():
                if not self._is_collected[index]:
                    self._collect(index)

    def _send_next(self, overlaps: bool) -> None:
        flat = self._buckets[self._sent].flat
        self._sent += 1
        if overlaps:
            self._works.append(self._ranks.start.allreduce(flat, "average"))
        else:
            self._ranks.allreduce(flat, "average")

    def _end_pass(self, moment: int) -> None:
        self._collect_the_rest()
        while self._sent < len(self._buckets):
            self._send_next(overlaps=False)
        self._moment = moment
        self._flags[moment] = 1
        self._ranks.allreduce(self._flags, "max")
        for work in self._works:
            work.wait()
        self._works.clear()
        if self._flags[len(self.parameters) : _AFTERWARDS] != self._checksum:
            text = "the members' learning rates differ, or their frozen parameters"
            raise Error(text, code=Code.mismatch, operation="step")
        self._hand_back()
        self._is_averaged = True
        if self._flags[_AGAIN]:
            self._begin_pass()
            self._end_pass(moment)

    def _hand_back(self) -> None:
        """A parameter that no member has used has no gradient, as in one process."""
        has_more = self._flags[_AGAIN]
        for parameter, view, is_used in zip(
            self.parameters, self._views, self._flags, strict=False
        ):
            if has_more and parameter.grad is not None:
                view.add_(parameter.grad.detach())
            parameter.grad = view if is_used else None
        self._is_in_pass = False

    def _take_those_of_a_backward_pass(self) -> None:
        """Such a member may have clipped the averages since."""
        group = self._ranks
        first = torch.tensor(group.rank if self._moment == _IN_BACKWARD else group.size)
        group.allreduce(first, "min")
        self._begin_pass()
        self._collect_the_rest()
        for values in (self._flags, *(bucket.flat for bucket in self._buckets)):
            group.broadcast(values, int(first))
        self._hand_back()
