"""PyTorch's collectives, each in terms of rondo's."""

from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeAlias

import torch.distributed as dist
from torch import Tensor

from .._core import Collectives
from ._group import Group
from ._sparse import sum_sparse
from ._staging import counts_of, reading, reading_all, writing, writing_all
from ._work import DONE, Step, Tensors, Work

if TYPE_CHECKING:
    from .._core import _Op

# One of PyTorch's option classes, whose fields differ from release to release.
Options: TypeAlias = Any

_REDUCTIONS: "dict[int, _Op]" = {
    dist.ReduceOp.SUM.value: "sum",
    dist.ReduceOp.AVG.value: "average",
    dist.ReduceOp.PRODUCT.value: "product",
    dist.ReduceOp.MIN.value: "min",
    dist.ReduceOp.MAX.value: "max",
    dist.ReduceOp.BAND.value: "bit_and",
    dist.ReduceOp.BOR.value: "bit_or",
    dist.ReduceOp.BXOR.value: "bit_xor",
}

SUM = dist.ReduceOp.SUM


def _reduction(opts: Options) -> "_Op":
    if opts is None or opts.reduceOp == SUM:  # Reading which it is takes twice as long.
        return "sum"
    try:
        return _REDUCTIONS[opts.reduceOp.op.value]
    except KeyError:
        raise ValueError(f"rondo has no reduction {opts.reduceOp.op}") from None


def _only(tensors: Tensors) -> Tensor:
    if len(tensors) != 1:
        raise ValueError(f"rondo takes one tensor a rank, not {len(tensors)}")
    return tensors[0]


def _uneven(tensors: Sequence[Tensor], size: int) -> list[int] | None:
    counts = counts_of(tensors)
    return None if counts == counts[:1] * size else counts


class Operations:
    """The methods of a process group, and of a backend. PyTorch fixes their names and arguments."""

    group: Group

    def _calls(self, opts: Options) -> Collectives[Any, Any]:
        """A call that need not return at once runs on this thread, which saves two wake-ups."""
        ranks = self.group.ranks if opts is None else self.group.within(opts.timeout)
        return ranks.start if getattr(opts, "asyncOp", True) else ranks

    def _work(self, calls: list[Any], results: Tensors, steps: list[Step]) -> Work:
        if calls and calls[0] is None:
            for step in steps:
                step()
            return DONE
        work = Work(calls, results, steps, self.group.finisher)
        if steps:
            self.group.finisher.add(work, work.settle)
        return work

    def allreduce(self, tensors: Tensors, opts: Options) -> Work:
        tensor = _only(tensors)
        if tensor.is_sparse:
            return self.allreduce_sparse([tensor], opts)
        steps: list[Step] = []
        call = self._calls(opts).allreduce(writing(tensor, steps), _reduction(opts))
        return self._work([call], [tensor], steps)

    def allreduce_sparse(self, tensors: Tensors, opts: Options = None) -> Work:
        if _reduction(opts) != "sum":
            raise ValueError("all_reduce of a sparse tensor can only sum")
        # Its later calls depend on the first one's result, and must keep their place in the order.
        sum_sparse(self.group.ranks, _only(tensors))
        return self._work([], tensors, [])

    def allreduce_coalesced(self, tensors: Tensors, opts: Options = None) -> Work:
        steps: list[Step] = []
        calls, op = self._calls(opts), _reduction(opts)
        arrays = [writing(tensor, steps) for tensor in tensors]
        return self._work([calls.allreduce(array, op) for array in arrays], tensors, steps)

    def reduce(self, tensors: Tensors, opts: Options) -> Work:
        steps: list[Step] = []
        tensor = _only(tensors)
        call = self._calls(opts).reduce(writing(tensor, steps), opts.rootRank, _reduction(opts))
        return self._work([call], [tensor], steps)

    def broadcast(self, tensors: Tensors, opts: Options) -> Work:
        steps: list[Step] = []
        tensor, root = _only(tensors), opts.rootRank
        values = reading(tensor) if root == self.group.ranks.rank else writing(tensor, steps)
        return self._work([self._calls(opts).broadcast(values, root)], [tensor], steps)

    def allgather(self, outputs: list[Tensors], inputs: Tensors, opts: Options) -> Work:
        return self._allgather(outputs, [_only(inputs)], opts)

    def allgather_coalesced(
        self, outputs: list[Tensors], inputs: Tensors, opts: Options = None
    ) -> Work:
        return self._allgather(list(zip(*outputs, strict=True)), inputs, opts)

    def _allgather(self, outputs: Sequence[Any], inputs: Tensors, opts: Options) -> Work:
        steps: list[Step] = []
        calls, size = self._calls(opts), self.group.ranks.size
        started = [
            calls.allgather(reading(own), writing_all(parts, steps), counts=_uneven(parts, size))
            for own, parts in list(zip(inputs, outputs, strict=True))
        ]
        return self._work(started, [tensor for parts in outputs for tensor in parts], steps)

    def all_gather_single(self, output: Tensor, input: Tensor, opts: Options = None) -> Work:
        return self.all_gather_single_coalesced([output], [input], opts)

    def all_gather_single_coalesced(
        self, outputs: Tensors, inputs: Tensors, opts: Options = None
    ) -> Work:
        steps: list[Step] = []
        calls = self._calls(opts)
        pairs = [(reading(i), writing(o, steps)) for i, o in zip(inputs, outputs, strict=True)]
        return self._work([calls.allgather(own, whole) for own, whole in pairs], outputs, steps)

    def gather(self, outputs: list[Tensors], inputs: Tensors, opts: Options) -> Work:
        steps: list[Step] = []
        own = _only(inputs)
        parts = self._parts_like(own, outputs, opts)
        whole = writing_all(parts, steps) if parts else None
        call = self._calls(opts).gather(reading(own), whole, opts.rootRank)
        return self._work([call], parts, steps)

    def gather_single(self, output: Tensor, input: Tensor, opts: Options = None) -> Work:
        steps: list[Step] = []
        root = 0 if opts is None else opts.rootRank
        call = self._calls(opts).gather(reading(input), writing(output, steps), root)
        return self._work([call], [output], steps)

    def scatter(self, outputs: Tensors, inputs: list[Tensors], opts: Options) -> Work:
        steps: list[Step] = []
        own = _only(outputs)
        parts = self._parts_like(own, inputs, opts)
        whole = reading_all(parts) if parts else None
        call = self._calls(opts).scatter(whole, writing(own, steps), opts.rootRank)
        return self._work([call], [own], steps)

    def _parts_like(self, own: Tensor, lists: list[Tensors], opts: Options) -> Tensors:
        """The root's list in a gather or a scatter, and nothing on any other rank."""
        ranks = self.group.ranks
        if ranks.rank != opts.rootRank:
            return []
        if len(lists) != 1 or counts_of(lists[0]) != [own.numel()] * ranks.size:
            raise ValueError(f"the root needs {ranks.size} tensors of {own.numel()} elements each")
        return lists[0]

    def reduce_scatter(self, outputs: Tensors, inputs: list[Tensors], opts: Options) -> Work:
        steps: list[Step] = []
        own, (parts,) = _only(outputs), inputs
        counts = _uneven(parts, self.group.ranks.size)
        call = self._calls(opts).reduce_scatter(
            reading_all(parts), writing(own, steps), _reduction(opts), counts=counts
        )
        return self._work([call], [own], steps)

    def reduce_scatter_single(self, output: Tensor, input: Tensor, opts: Options = None) -> Work:
        return self.reduce_scatter_single_coalesced([output], [input], opts)

    def reduce_scatter_single_coalesced(
        self, outputs: Tensors, inputs: Tensors, opts: Options = None
    ) -> Work:
        steps: list[Step] = []
        calls, op = self._calls(opts), _reduction(opts)
        pairs = [(reading(i), writing(o, steps)) for i, o in zip(inputs, outputs, strict=True)]
        started = [calls.reduce_scatter(whole, own, op) for whole, own in pairs]
        return self._work(started, outputs, steps)

    def alltoall(self, outputs: Tensors, inputs: Tensors, opts: Options = None) -> Work:
        steps: list[Step] = []
        call = self._calls(opts).alltoall(
            reading_all(inputs),
            writing_all(outputs, steps),
            counts=counts_of(inputs),
            out_counts=counts_of(outputs),
        )
        return self._work([call], outputs, steps)

    def all_to_all_single(
        self,
        output: Tensor,
        input: Tensor,
        output_rows: list[int],
        input_rows: list[int],
        opts: Options,
    ) -> Work:
        steps: list[Step] = []
        counts, out_counts = self._counts(input, input_rows), self._counts(output, output_rows)
        values = reading(input.clone() if input.data_ptr() == output.data_ptr() else input)
        call = self._calls(opts).alltoall(
            values, writing(output, steps), counts=counts, out_counts=out_counts
        )
        return self._work([call], [output], steps)

    def _counts(self, tensor: Tensor, rows: list[int]) -> list[int]:
        size = self.group.ranks.size
        if not rows and len(tensor) % size != 0:
            raise ValueError(f"{len(tensor)} rows cannot be dealt evenly to {size} ranks")
        if rows and min(rows) < 0:
            raise ValueError(f"split sizes cannot be negative, as in {rows}")
        return [count * tensor.shape[1:].numel() for count in rows or [len(tensor) // size] * size]

    def barrier(self, opts: Options) -> Work:
        if getattr(opts, "asyncOp", True) or self.group.finisher.unfinished():
            return self.group.start_barrier(opts.timeout)
        return self._work([self._calls(opts).barrier()], [], [])

    def send(self, tensors: Tensors, to: int, tag: int) -> Work:
        call = self.group.ranks.start.send(reading(_only(tensors)), to, tag)
        return Work([call], tensors, [], None)

    def recv(self, tensors: Tensors, source: int | None, tag: int) -> Work:
        steps: list[Step] = []
        call = self.group.ranks.start.receive(writing(_only(tensors), steps), source, tag)
        return Work([call], tensors, steps, None)

    def recv_anysource(self, tensors: Tensors, tag: int) -> Work:
        return self.recv(tensors, None, tag)

    def getBackendName(self) -> str:
        return "rondo"

    def set_timeout(self, timeout: timedelta) -> None:
        self.group.set_timeout(timeout)

    def shutdown(self) -> None:
        self.group.close()

    def abort(self) -> None:
        self.group.abort()

    # What C++ and earlier releases of PyTorch call some of these.
    recvAnysource = recv_anysource
    _allgather_base = all_gather_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    _reduce_scatter_base = reduce_scatter_single
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced
    alltoall_base = all_to_all_single
