"""torch_cases.py FOLDER BACKEND...: runs every case on each backend in turn, on four ranks.

A case gives this rank's result, which is saved for the test to compare. This file must not import
rondo: PyTorch has to find the backend by itself.
"""

import gc
import sys
import threading
import time
import traceback
import warnings
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed import ReduceOp
from torch.multiprocessing.reductions import StorageWeakRef
from torch.nn.parallel import DistributedDataParallel

SIZE = 4
CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def numbers(rank, *shape, dtype=torch.float32):
    """Small and whole, so that no order of adding them rounds."""
    return torch.randint(1, 4, shape, generator=torch.Generator().manual_seed(rank)).to(dtype)


def both_ways(call):
    """Gives what `call(async_op)` leaves in the tensors that it gives with its work."""
    _, blocking = call(False)
    work, later = call(True)
    work.wait()
    # Gloo's reduce_scatter never says so, and beside a second backend PyTorch 2.14 does not ask.
    assert work.is_completed() or dist.get_backend() != "rondo"
    return blocking, later


@case
def all_reduce(rank):
    results = []
    integers = [torch.int8, torch.uint8, torch.int32, torch.int64]
    for dtype in [*integers, torch.float16, torch.bfloat16, torch.float32, torch.float64]:
        ops = [ReduceOp.SUM, ReduceOp.PRODUCT, ReduceOp.MIN, ReduceOp.MAX]
        for op in ops + [ReduceOp.BAND, ReduceOp.BOR, ReduceOp.BXOR] * (dtype in integers):
            dist.all_reduce(values := numbers(rank, 3, 5, dtype=dtype), op)
            results.append(values)
    for values in [
        numbers(rank, 1 << 20),
        numbers(rank, 0),
        torch.tensor(rank),
        numbers(rank, 4, dtype=torch.cfloat) * (1 + 2j),
        numbers(rank, 4).requires_grad_(),
    ]:
        dist.all_reduce(values)
        results.append(values.detach())
    dist.all_reduce(flags := torch.tensor([rank == 0, False, True]), ReduceOp.MAX)
    return [*results, flags]


@case
def rooted(rank):
    def broadcast(async_op):
        return dist.broadcast(values := numbers(rank, 7), 2, async_op=async_op), values

    def reduce(async_op):
        work = dist.reduce(values := numbers(rank, 7), 1, ReduceOp.MAX, async_op=async_op)
        return work, values if rank == 1 else None  # Gloo uses the others' as scratch space.

    def gather(async_op):
        parts = [torch.zeros(2, 3) for _ in range(SIZE)] if rank == 3 else None
        return dist.gather(numbers(rank, 2, 3), parts, 3, async_op=async_op), parts

    def scatter(async_op):
        parts = [numbers(peer, 2, 3) for peer in range(SIZE)] if rank == 1 else None
        return dist.scatter(own := torch.zeros(2, 3), parts, 1, async_op=async_op), own

    return [both_ways(call) for call in (broadcast, reduce, gather, scatter)]


@case
def all_gather(rank):
    def into_list(async_op):
        parts = [torch.zeros(2, 3) for _ in range(SIZE)]
        return dist.all_gather(parts, numbers(rank, 2, 3), async_op=async_op), parts

    def into_tensor(async_op):
        whole = torch.zeros(SIZE * 2, 3)
        own = whole[2 * rank : 2 * rank + 2].copy_(numbers(rank, 2, 3))
        return dist.all_gather_into_tensor(whole, own, async_op=async_op), whole

    return [both_ways(call) for call in (into_list, into_tensor)]


@case
def coalesced(rank):
    tensors = [numbers(rank, 3), numbers(rank + 9, 2, 2)]
    lists = [[torch.zeros_like(tensor) for tensor in tensors] for _ in range(SIZE)]
    dist.all_gather_coalesced(lists, tensors)
    dist.all_reduce_coalesced(tensors, async_op=True).wait()
    return lists, tensors


@case
def reduce_scatter_and_all_to_all(rank):
    def reduce_scatter(async_op):
        own = torch.zeros(2, 3)
        return dist.reduce_scatter_tensor(own, numbers(rank, 8, 3), async_op=async_op), own

    def even(async_op):
        out = torch.zeros(8, 3)
        return dist.all_to_all_single(out, numbers(rank, 8, 3), async_op=async_op), out

    def uneven(async_op):
        out, values = torch.zeros(rank * SIZE, 2), numbers(rank, 6, 2)
        return dist.all_to_all_single(
            out, values, [rank] * SIZE, [0, 1, 2, 3], async_op=async_op
        ), out

    return [both_ways(call) for call in (reduce_scatter, even, uneven)]


@case
def the_groups_own_short_forms(rank):
    group, results = dist.group.WORLD, []

    for call in [
        lambda own, _: group.allreduce([own]),
        lambda own, _: group.allreduce(own, op=ReduceOp.MAX),
        lambda own, _: group.broadcast(own, root=1),
        lambda own, _: group.reduce(own if rank == 2 else own.clone(), 2, ReduceOp.MIN),
        lambda own, every: group.allgather(every, own),
        lambda own, every: group.gather(every if rank == 3 else [], own, 3),
        lambda own, every: group.scatter(own, every if rank == 1 else [], 1),
        lambda own, every: group.reduce_scatter(own, every),
        lambda own, every: group.alltoall_base(own, every[rank], [], []),
        lambda *_: group.barrier(timedelta(seconds=100)),
    ]:
        results.append((numbers(rank, 4), [numbers(rank + peer, 4) for peer in range(SIZE)]))
        call(*results[-1]).wait()
    return results


@case
def objects(rank):
    everyone, named = [None] * SIZE, [{"from": rank}, "é" * 1000 * rank]
    dist.all_gather_object(everyone, "x" * rank)
    dist.broadcast_object_list(named, 2)
    dist.gather_object({rank}, gathered := [None] * SIZE if rank == 0 else None)
    dist.scatter_object_list(own := [None], [(rank, peer) for peer in range(SIZE)], 1)
    if rank == 0:
        dist.send_object_list(["a letter"], 3)
    if rank == 3:
        dist.recv_object_list(own, 0)
    return repr((everyone, named, gathered, own))


@case
def send_and_receive(rank):
    right, left = (rank + 1) % SIZE, (rank - 1) % SIZE
    large, small, batched = torch.zeros(1 << 19), torch.zeros(3), torch.zeros(3)
    sends = [
        dist.isend(numbers(rank, 1 << 19), right, tag=1),
        dist.isend(numbers(rank, 3), right, tag=2),
    ]
    dist.recv(small, left, tag=2)
    # PyTorch 2.14's dispatcher cannot learn the sender from a backend in Python.
    source = dist.recv(large, left if "," in dist.get_backend() else None, tag=1)
    steps = [dist.P2POp(dist.isend, small, left), dist.P2POp(dist.irecv, batched, right)]
    for work in sends + dist.batch_isend_irecv(steps):
        work.wait()
    return small, large, batched, source


@case
def futures(rank):
    works = [dist.all_reduce(numbers(rank + n, 1000), async_op=True) for n in range(20)]
    doubled = [work.get_future().then(lambda done: done.value()[0] * 2) for work in works]
    return torch.futures.wait_all(doubled)


@case
def a_callback_that_waits_for_another_collective(rank):
    def again(done):
        return dist.all_reduce(done.value()[0], async_op=True).get_future().wait()[0]

    return dist.all_reduce(numbers(rank, 5), async_op=True).get_future().then(again).wait()


@case
def a_barrier_ends_earlier_work(rank):
    dist.all_gather(parts := [torch.zeros(9) for _ in range(SIZE)], numbers(rank, 9), async_op=True)
    dist.barrier()
    seen = [part.clone() for part in parts]
    dist.barrier(async_op=True).wait()
    if torch.__version__ >= (2, 14):  # Until then PyTorch allows it only for Gloo.
        dist.monitored_barrier(timeout=timedelta(seconds=100))
    return seen


@case
def a_tensor_dropped_mid_operation(rank):
    values = numbers(rank, 1 << 22)
    if rank == 0:
        dist.all_reduce(values, async_op=True)
        del values
        gc.collect()
        values = torch.full([1 << 22], -1.0)  # It would lie where the other did.
    else:
        time.sleep(0.2)
        dist.all_reduce(values)
    dist.barrier()
    return values.unique()


@case
def new_groups(rank):
    groups = [dist.new_group(ranks) for ranks in ([0, 2], [1, 2, 3], [3], [0, 2])]
    results = []
    for group in groups:
        if dist.get_rank(group) >= 0:
            dist.all_reduce(total := numbers(rank, 4), group=group)
            last = dist.get_process_group_ranks(group)[-1]
            dist.broadcast(copy := numbers(rank, 4), last, group)
            results.append((dist.get_rank(group), dist.get_world_size(group), total, copy))
            dist.destroy_process_group(group)
    pair = dist.new_group([rank, rank ^ 1], use_local_synchronization=True)
    dist.all_reduce(total := numbers(rank, 4), group=pair)
    return results, total


@case
def sparse(rank):
    indices = torch.tensor([[rank, 5, 5][: rank % 4]], dtype=torch.int64)
    values = torch.sparse_coo_tensor(indices, numbers(rank, indices.shape[1], 2), (6, 2))
    dist.all_reduce(values)
    return values.to_dense()


@case
def work_that_has_ended(rank):
    late = 0
    for turn in range(50):
        work = dist.all_reduce(numbers(rank, 2), async_op=True)
        earlier = work.get_future() if turn % 2 else None
        work.wait()
        late += not (earlier or work.get_future()).done()
    options = dist.AllreduceOptions()
    options.asyncOp = False
    blocking = dist.group.WORLD.allreduce([numbers(rank, 3)], options)
    blocking.wait()
    return late, work.get_future().value(), blocking.get_future().wait()


@case
def views(rank):
    weights = numbers(rank, 4, 2).requires_grad_()
    received = numbers(rank, 2, 4).t()
    loss = (received * weights).sum()
    dist.broadcast(received, 1)
    loss.backward()  # It would refuse if the version had changed.
    dist.all_gather(parts := [torch.zeros(3) for _ in range(SIZE)], numbers(rank, 1).expand(3))
    whole = numbers(rank, 2 * SIZE)
    dist.reduce_scatter_tensor(whole[:2], whole)
    return parts, whole[:2]


@case
def a_slice_of_a_tensor_parallel_output(rank):
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.tensor.parallel import RowwiseParallel, parallelize_module

    layer = nn.Linear(2 * SIZE, 2, bias=False)
    layer.weight.data = numbers(0, 2, 2 * SIZE)
    parallelize_module(layer, init_device_mesh("cpu", (SIZE,)), RowwiseParallel())
    with torch.no_grad():
        last = layer(numbers(rank, 3, 2))[-1]
    dist.all_reduce(last)
    return last + 0


def doubled_sum(values):
    dist.all_reduce(values := values + 1)
    return values * 2


@case
def traced(rank):
    from torch.fx.experimental.proxy_tensor import make_fx

    names = []
    for settings in [{}, {"tracing_mode": "fake"}, {"pre_dispatch": True}]:
        graph = make_fx(doubled_sum, **settings)(numbers(rank, 3)).graph
        names.append([str(node.target) for node in graph.nodes if "c10d" in str(node.target)])
    assert all(names)
    try:
        scripted = torch.jit.trace(doubled_sum, numbers(rank, 3), check_trace=False)
        replayed = scripted(numbers(rank + 9, 3)).tolist()
    except (RuntimeError, AttributeError):  # 2.16 has no such tracer.
        replayed = "refused"
    dist.barrier()
    return repr((names, replayed))


@case
def fake_and_meta_tensors(rank):
    from torch._subclasses import FakeTensorMode

    with FakeTensorMode():
        fake = doubled_sum(torch.ones(3))
    if rank == 0:  # Nothing is sent, so the others need not.
        dist.all_reduce(torch.ones(3, device="meta"))
    return list(fake.shape), doubled_sum(numbers(rank, 3))


@case
def observers(rank):
    from torch.distributed.tensor.debug import CommDebugMode

    with CommDebugMode() as mode:
        doubled_sum(numbers(rank, 3))
        dist.broadcast(numbers(rank, 3), 0)
    with torch.profiler.profile(record_shapes=True) as profile:
        doubled_sum(numbers(rank, 3))
        dist.broadcast(numbers(rank, 2), 0, async_op=True).wait()
    events = [
        (
            event.name.replace("gloo:", "rondo:"),
            event.input_shapes if ":" * 2 not in event.name else 0,
        )
        for event in profile.events()
        if event.name.startswith(("c10d:", "gloo:", "rondo:"))
    ]
    counts = sorted((str(name), count) for name, count in mode.get_comm_counts().items())
    hooked, seen = dist.new_group(), []
    if hasattr(hooked, "register_pre_hook"):
        hooked.register_pre_hook(1, lambda _: seen.append("called"))
        dist.all_reduce(numbers(rank, 3), group=hooked)
    return repr((counts, sorted(events), seen))


@case
def a_profile_of_all_threads(rank):
    settings = torch.profiler._ExperimentalConfig(profile_all_threads=True)
    with torch.profiler.profile(experimental_config=settings) as profile:
        (thread := threading.Thread(target=dist.all_reduce, args=[numbers(rank, 3)])).start()
        thread.join()
    return [event.name for event in profile.events()].count("c10d::allreduce_")


@case
def compiled(rank):
    def with_group(values, group):
        dist.all_reduce(values := values + 1, group=group)
        return values * 2

    torch._dynamo.reset()
    whole = torch.compile(with_group, backend="aot_eager", fullgraph=True)
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))
    model = torch.compile(DistributedDataParallel(network), backend="eager")
    for _ in range(3):
        model(numbers(rank, 4, 2))[0].sum().backward()
    return [whole(numbers(rank, 3), group) for group in (None, dist.group.WORLD)], network[
        1
    ].bias.grad


@case
def ddp_joined_by_the_ranks_that_remain(rank):
    torch.manual_seed(0)
    model = DistributedDataParallel(nn.Linear(2, 2))
    with model.join(divide_by_initial_world_size=False):
        for step in range(1 + rank):
            gc.collect()
            model(numbers(rank + step, 1, 2)).sum().backward()
    return model.module.weight.grad


class LanguageModel(nn.Module):
    def __init__(self, sparse=False):
        super().__init__()
        torch.manual_seed(0)
        self.embedding = nn.Embedding(32, 32, sparse=sparse)
        self.layers = nn.Sequential(
            *(nn.TransformerEncoderLayer(32, 4, 64, dropout=0, batch_first=True) for _ in range(2))
        )
        self.head = nn.Linear(32, 32)

    def forward(self, tokens):
        return self.head(self.layers(self.embedding(tokens)))


def train(model, rank, steps=8):
    optimizer, losses = torch.optim.SGD(model.parameters(), lr=0.5), []
    for step in range(steps):
        tokens = torch.randint(
            32, (4, 16), generator=torch.Generator().manual_seed(step * 9 + rank)
        )
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(tokens).flatten(0, 1), (tokens.flatten() * 5) % 32)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0]
    return torch.tensor(losses)


@case
def ddp(rank):
    model = DistributedDataParallel(
        LanguageModel(), bucket_cap_mb=0.02, find_unused_parameters=True
    )
    return train(model, rank)


@case
def ddp_with_sparse_gradients(rank):
    return train(DistributedDataParallel(LanguageModel(sparse=True)), rank)


@case
def ddp_with_uneven_inputs_and_a_sharded_optimizer(rank):
    from torch.distributed.optim import ZeroRedundancyOptimizer

    torch.manual_seed(0)
    model = DistributedDataParallel(nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4)))
    with model.join():
        for step in range(1 + rank):
            model(numbers(rank + step, 2, 4)).sum().backward()
    model.zero_grad()
    model(numbers(rank, 2, 4)).sum().backward()
    ZeroRedundancyOptimizer(model.parameters(), torch.optim.SGD, lr=0.1).step()
    return [weights.detach() for weights in model.parameters()]


@case
def ddp_communicates_during_the_backward_pass(rank):
    """The last layer's gradients must be summed while the backward pass is held at the first."""
    network = nn.Sequential(*(nn.Linear(600, 600) for _ in range(3)))
    model, summed, seen = DistributedDataParallel(network, bucket_cap_mb=1), threading.Event(), []

    def hook(_, bucket):
        future = dist.all_reduce(bucket.buffer(), async_op=True).get_future()
        return future.then(lambda done: (summed.set(), done.value()[0])[1])

    model.register_comm_hook(None, hook)
    model(torch.ones(2, 600)).sum().backward()  # The first step has a single bucket.
    summed.clear()
    network[0].weight.register_hook(lambda _: seen.append(summed.wait(60)))
    model(torch.ones(2, 600)).sum().backward()
    assert seen == [True]
    return seen


@case
def lists_under_autocast(rank):
    own, parts = torch.zeros(2).half(), list(numbers(rank, SIZE, 2).half())
    with torch.autocast("cpu"):
        dist.reduce_scatter(own, parts)
    return own


@case
def device_mesh(rank):
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor

    mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("rows", "columns"))
    left = distribute_tensor(numbers(rank, 5, 6), mesh, [Shard(0), Shard(1)])
    right = distribute_tensor(numbers(rank, 6, 4), mesh, [Replicate(), Shard(0)])
    partial = DTensor.from_local(numbers(rank, 4, 4), mesh["rows"], [Partial()])
    scattered = partial.redistribute(placements=[Shard(0)])
    turned = scattered.redistribute(placements=[Shard(1)])
    return (left @ right).full_tensor(), scattered.to_local(), turned.to_local()


@case
def fsdp2_and_checkpoints(rank):
    import torch.distributed.checkpoint as checkpoint
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    def sharded(mesh):
        model = LanguageModel()
        for module in [*model.layers, model]:
            fully_shard(module, mesh=mesh)
        return model

    model = sharded(init_device_mesh("cpu", (SIZE,)))
    losses = train(model, rank)
    folder = Path(sys.argv[1], f"checkpoint {dist.get_backend()}")
    checkpoint.save(model.state_dict(), checkpoint_id=folder / "now")
    checkpoint.async_save(model.state_dict(), checkpoint_id=folder / "later").result()
    restored = sharded(init_device_mesh("cpu", (2, 2), mesh_dim_names=("copies", "shards")))
    checkpoint.load(restored.state_dict(), checkpoint_id=folder / "later")
    weights = [each.head.weight.full_tensor().detach() for each in (model, restored)]
    assert torch.equal(*weights)
    return losses, weights[0], train(restored, rank)


def beyond_gloo(rank):
    """What Gloo lacks or gets wrong, against plain arithmetic."""
    same = torch.testing.assert_close
    every = torch.stack([numbers(peer, 4, 6) for peer in range(SIZE)])
    dist.all_reduce(values := every[rank].bfloat16(), ReduceOp.AVG)
    same(values, every.mean(0).bfloat16())

    parts = list(every[rank].flatten().split([3, 0, 20, 1]))
    dist.reduce_scatter(own := torch.zeros_like(parts[rank]), parts, ReduceOp.AVG)
    same(own, every.mean(0).flatten().split([3, 0, 20, 1])[rank])
    dist.all_to_all(got := [torch.zeros_like(own) for _ in range(SIZE)], parts)
    same(got, [each.flatten().split([3, 0, 20, 1])[rank] for each in every])
    dist.all_gather(got := [torch.zeros(peer) for peer in range(SIZE)], torch.ones(rank) * rank)
    same(got, [torch.ones(peer) * peer for peer in range(SIZE)])

    dist.all_reduce(expanded := every[rank, 0].clone().expand(3, 6))
    same(expanded, every.sum(0)[0].expand(3, 6))
    for async_op in (False, True):
        with torch.inference_mode():
            values = every[rank].clone()
            view = values[:, ::2] if rank % 2 else values[:, ::2].t().contiguous().t()
            work = dist.all_reduce(view, async_op=async_op)
        assert not async_op or work.get_future().wait()[0] is view
        same(view, every.sum(0)[:, ::2])
        same(values[:, 1::2], every[rank, :, 1::2])
    work = dist.irecv((got := torch.zeros(6, 4)).t(), (rank - 1) % SIZE)
    dist.send(every[rank], (rank + 1) % SIZE)
    work.get_future().wait()
    same(got.t(), every[rank - 1])

    if dist.get_backend() == "rondo":  # Otherwise it is for PyTorch to pick a backend.
        try:
            dist.all_reduce(torch.eye(2).to_sparse_csr())
        except (ValueError, NotImplementedError) as error:
            assert "SparseCsr" in str(error) or "sparse_csr" in str(error)
        else:
            raise AssertionError("it was taken")


def powersgd_gradients(rank, late_rank):
    """Its hook makes collectives in callbacks, which on Gloo race with the next bucket's."""
    from torch.distributed.algorithms.ddp_comm_hooks import powerSGD_hook as power

    torch.manual_seed(0)
    network = nn.Sequential(*(nn.Linear(64, 64) for _ in range(6)))
    model = DistributedDataParallel(network, bucket_cap_mb=0.02)
    model.register_comm_hook(power.PowerSGDState(None, start_powerSGD_iter=2), power.powerSGD_hook)
    for step in range(4):
        model.zero_grad()
        loss = model(numbers(SIZE * step + rank, 4, 64)).square().sum()
        time.sleep(0.1 * (rank == late_rank))
        loss.backward()
    return torch.cat([each.grad.flatten() for each in network.parameters()])


def whatever_the_timing(rank):
    gradients = powersgd_gradients(rank, late_rank=0)
    assert torch.equal(gradients, powersgd_gradients(rank, late_rank=3))
    dist.broadcast(roots := gradients.clone(), 0)
    assert torch.equal(gradients, roots)


def nothing_keeps_a_tensor(rank):
    for use in (
        lambda values: (dist.recv if rank % 2 else dist.send)(values, rank ^ 1),
        lambda values: dist.all_reduce(values[:1], async_op=True).wait(),
    ):
        use(values := torch.ones(100))
        storage = StorageWeakRef(values.untyped_storage())
        del values
        gc.collect()
        assert storage.expired()


def main():
    warnings.simplefilter("ignore")
    results = {}
    for backend in sys.argv[2:]:
        # A store's keys outlive its group, and would lead Gloo to ports that have closed.
        store, rank, size = next(dist.rendezvous("env://"))
        store = dist.PrefixStore(backend, store)
        dist.init_process_group(
            backend, store=store, rank=rank, world_size=size, timeout=timedelta(seconds=100)
        )
        own = (
            [] if backend == "gloo" else [beyond_gloo, whatever_the_timing, nothing_keeps_a_tensor]
        )
        for name, run in (CASES | {each.__name__: each for each in own}).items():
            try:
                results[backend, name] = run(rank)
            except Exception:
                sys.exit(f"{name} on {backend}, rank {rank}:\n{traceback.format_exc()}")
        dist.destroy_process_group()
    for _ in range(2):  # The second time, the launcher's store still has the first one's keys.
        dist.init_process_group("rondo")
        dist.all_reduce(ones := torch.ones(1))
        assert ones == SIZE
        dist.destroy_process_group()
    torch.save(results, Path(sys.argv[1], f"{rank}.pt"))


if __name__ == "__main__":
    main()
