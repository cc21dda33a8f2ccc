"""PyTorch's collectives, each in terms of rondo's."""

import functools
import threading
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, cast

import torch
import torch.distributed as dist
from torch import Tensor
from torch.utils._pytree import tree_leaves

from .._core import Collectives
from .._error import Code, Error
from ._group import Group
from ._observers import Function, begin_event, hidden_from_dynamo, is_profiling
from ._sparse import sum_sparse
from ._staging import counts_of, reading, reading_all, reading_apart, writing, writing_all
from ._work import Message, Step, Tensors, Work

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


class _MadeWorks(threading.local):
    works: list[Work] | None = None


# While it has a list, each operation adds its Work.
made_on_this_thread = _MadeWorks()


def _operation(event: str, inputs: int) -> Callable[[Function], Function]:
    """`event` is Gloo's name for it in a profile, which shows the shapes of that argument."""

    def decorate(method: Function) -> Function:
        @functools.wraps(method)
        @hidden_from_dynamo
        def operation(self: "Operations", *arguments: Any) -> Work:  # noqa: ANN401
            if is_profiling():
                tensors = [each for each in tree_leaves(arguments[inputs]) if torch.is_tensor(each)]
                is_sparse = any(tensor.is_sparse for tensor in tensors)
                ended, recorded = begin_event("sparse_" * is_sparse + event, tensors)
                work: Work = method(self, *arguments)
                work.set_when_done(ended, recorded)
            else:
                work = method(self, *arguments)
            if made_on_this_thread.works is not None:
                made_on_this_thread.works.append(work)
            return work

        return cast(Function, operation)

    return decorate


class Lifecycle:
    """What PyTorch calls on a backend and on a process group alike."""

    group: Group

    @hidden_from_dynamo
    def getBackendName(self) -> str:
        return "rondo"

    def set_timeout(self, timeout: timedelta) -> None:
        self.group.set_timeout(timeout)

    def shutdown(self) -> None:
        self.group.close()

    def abort(self) -> None:
        self.group.abort()


class Operations(Lifecycle):
    """The methods of a backend. PyTorch fixes their names and arguments."""

    # Those that give a Work.
    NAMES: ClassVar = """
        allreduce allreduce_coalesced reduce broadcast allgather allgather_coalesced
        all_gather_single all_gather_single_coalesced gather gather_single scatter reduce_scatter
        reduce_scatter_single reduce_scatter_single_coalesced alltoall all_to_all_single barrier
        send recv recv_anysource
    """.split()

    def __init__(self, group: Group) -> None:
        self.group = group

    def _calls(self, opts: Options) -> Collectives[Any, Any]:
        """A call that need not return at once runs on this thread, which saves two wake-ups."""
        self.group.follow_hooks()
        ranks = self.group.ranks if opts is None else self.group.within(opts.timeout)
        return ranks.start if getattr(opts, "asyncOp", True) else ranks

    def _work(self, calls: list[Any], results: Tensors, steps: list[Step]) -> Work:
        if calls and calls[0] is None:
            for step in steps:
                step()
            return Work([], results, [], self.group.finisher)
        work = Work(calls, results, steps, self.group.finisher)
        if steps:
            self.group.finisher.add(work, work.settle)
        return work

    @_operation("all_reduce", inputs=0)
    def allreduce(self, tensors: Tensors, opts: Options) -> Work:
        tensor = _only(tensors)
        if tensor.is_sparse:
            return self._allreduce_sparse(tensor, opts)
        steps: list[Step] = []
        call = self._calls(opts).allreduce(writing(tensor, steps), _reduction(opts))
        work = self._work([call], [tensor], steps)
        if call is not None and tensor.untyped_storage().nbytes() <= 8 and tensor.grad_fn is None:
            self.group.single_sums.append(work)
        return work

    allreduce_sparse = allreduce

    def _allreduce_sparse(self, tensor: Tensor, opts: Options) -> Work:
        if _reduction(opts) != "sum":
            raise ValueError("all_reduce of a sparse tensor can only sum")
        # Its later calls depend on the first one's result, and must keep their place in the order.
        self.group.follow_hooks()
        sum_sparse(self.group.ranks, tensor)
        return self._work([], [tensor], [])

    @_operation("all_reduce", inputs=0)
    def allreduce_coalesced(self, tensors: Tensors, opts: Options = None) -> Work:
        steps: list[Step] = []
        calls, op = self._calls(opts), _reduction(opts)
        arrays = [writing(tensor, steps) for tensor in tensors]
        return self._work([calls.allreduce(array, op) for array in arrays], tensors, steps)

    @_operation("reduce", inputs=0)
    def reduce(self, tensors: Tensors, opts: Options) -> Work:
        steps: list[Step] = []
        tensor = _only(tensors)
        call = self._calls(opts).reduce(writing(tensor, steps), opts.rootRank, _reduction(opts))
        return self._work([call], [tensor], steps)

    @_operation("broadcast", inputs=0)
    def broadcast(self, tensors: Tensors, opts: Options) -> Work:
        steps: list[Step] = []
        tensor, root = _only(tensors), opts.rootRank
        values = reading(tensor) if root == self.group.ranks.rank else writing(tensor, steps)
        return self._work([self._calls(opts).broadcast(values, root)], [tensor], steps)

    @_operation("all_gather", inputs=1)
    def allgather(self, outputs: list[Tensors], inputs: Tensors, opts: Options) -> Work:
        return self._allgather(outputs, [_only(inputs)], opts)

    @_operation("all_gather", inputs=1)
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

    @_operation("all_gather", inputs=1)
    def all_gather_single(self, output: Tensor, input: Tensor, opts: Options = None) -> Work:
        return self._all_gather_single([output], [input], opts)

    @_operation("all_gather", inputs=1)
    def all_gather_single_coalesced(
        self, outputs: Tensors, inputs: Tensors, opts: Options = None
    ) -> Work:
        return self._all_gather_single(outputs, inputs, opts)

    def _all_gather_single(self, outputs: Tensors, inputs: Tensors, opts: Options) -> Work:
        steps: list[Step] = []
        calls, rank = self._calls(opts), self.group.ranks.rank

        def own_part(own: Tensor, whole: Tensor) -> Tensor:
            is_in_place = own.data_ptr() == whole.data_ptr() + rank * own.nbytes
            return reading(own) if is_in_place else reading_apart(own, whole)

        pairs = [(own_part(i, o), writing(o, steps)) for i, o in zip(inputs, outputs, strict=True)]
        return self._work([calls.allgather(own, whole) for own, whole in pairs], outputs, steps)

    @_operation("gather", inputs=1)
    def gather(self, outputs: list[Tensors], inputs: Tensors, opts: Options) -> Work:
        steps: list[Step] = []
        own = _only(inputs)
        parts = self._parts_like(own, outputs, opts)
        whole = writing_all(parts, steps) if parts else None
        call = self._calls(opts).gather(reading(own), whole, opts.rootRank)
        return self._work([call], parts, steps)

    @_operation("gather", inputs=1)
    def gather_single(self, output: Tensor, input: Tensor, opts: Options = None) -> Work:
        steps: list[Step] = []
        root = 0 if opts is None else opts.rootRank
        call = self._calls(opts).gather(reading_apart(input, output), writing(output, steps), root)
        return self._work([call], [output], steps)

    @_operation("scatter", inputs=1)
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

    @_operation("reduce_scatter", inputs=1)
    def reduce_scatter(self, outputs: Tensors, inputs: list[Tensors], opts: Options) -> Work:
        steps: list[Step] = []
        own, (parts,) = _only(outputs), inputs
        counts = _uneven(parts, self.group.ranks.size)
        call = self._calls(opts).reduce_scatter(
            reading_all(parts), writing(own, steps), _reduction(opts), counts=counts
        )
        return self._work([call], [own], steps)

    @_operation("reduce_scatter", inputs=1)
    def reduce_scatter_single(self, output: Tensor, input: Tensor, opts: Options = None) -> Work:
        return self._reduce_scatter_single([output], [input], opts)

    @_operation("reduce_scatter", inputs=1)
    def reduce_scatter_single_coalesced(
        self, outputs: Tensors, inputs: Tensors, opts: Options = None
    ) -> Work:
        return self._reduce_scatter_single(outputs, inputs, opts)

    def _reduce_scatter_single(self, outputs: Tensors, inputs: Tensors, opts: Options) -> Work:
        steps: list[Step] = []
        calls, op = self._calls(opts), _reduction(opts)
        pairs = [
            (reading_apart(i, o), writing(o, steps)) for i, o in zip(inputs, outputs, strict=True)
        ]
        started = [calls.reduce_scatter(whole, own, op) for whole, own in pairs]
        return self._work(started, outputs, steps)

    @_operation("all_to_all", inputs=1)
    def alltoall(self, outputs: Tensors, inputs: Tensors, opts: Options = None) -> Work:
        steps: list[Step] = []
        call = self._calls(opts).alltoall(
            reading_all(inputs),
            writing_all(outputs, steps),
            counts=counts_of(inputs),
            out_counts=counts_of(outputs),
        )
        return self._work([call], outputs, steps)

    @_operation("all_to_all", inputs=1)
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
        values = reading_apart(input, output)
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

    @_operation("barrier", inputs=0)
    def barrier(self, opts: Options) -> Work:
        if getattr(opts, "asyncOp", True) or self.group.finisher.unfinished():
            return self.group.start_barrier(opts.timeout)
        try:
            return self._work([self._calls(opts).barrier()], [], [])
        except Error as error:
            if error.code == Code.timeout:  # Ranks often wait here while one of them saves.
                error.args = (f"{error}; raise the group's timeout if that is to be expected",)
            raise

    def monitored_barrier(self, opts: Options, wait_all_ranks: bool = False) -> None:
        """A timeout starts with the words that PyTorch documents."""
        try:
            self.group.start_barrier(opts.timeout or timedelta(microseconds=1)).wait()
        except Error as error:
            if error.code != Code.timeout or not error.ranks:
                raise
            late = error.ranks if wait_all_ranks else error.ranks[:1]
            who = f"Rank{'s' * wait_all_ranks} {', '.join(map(str, late))}"
            text = f"{who} failed to pass monitoredBarrier: {error}"
            raise Error(text, code=error.code, ranks=error.ranks, operation="barrier") from None

    @_operation("send", inputs=0)
    def send(self, tensors: Tensors, to: int, tag: int) -> Work:
        group = self.group
        call = group.messages.send(reading(_only(tensors)), to, tag)
        work = Message(call, [], [], group.timeout, group.ranks.members[to], "send")
        group.note_send(work)
        return work

    @_operation("recv", inputs=0)
    def recv(self, tensors: Tensors, source: int, tag: int) -> Work:
        return self._receive(tensors, source, tag)

    @_operation("recvAnySource", inputs=0)
    def recv_anysource(self, tensors: Tensors, tag: int) -> Work:
        return self._receive(tensors, None, tag)

    def _receive(self, tensors: Tensors, source: int | None, tag: int) -> Work:
        steps: list[Step] = []
        call = self.group.messages.receive(writing(_only(tensors), steps), source, tag)
        peer = None if source is None else self.group.ranks.members[source]
        return Message(call, tensors, steps, self.group.timeout, peer, "receive")

    # What C++ and earlier releases of PyTorch call some of these.
    recvAnysource = recv_anysource
    _allgather_base = all_gather_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    _reduce_scatter_base = reduce_scatter_single
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced
    alltoall_base = all_to_all_single
