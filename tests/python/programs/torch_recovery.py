"""PyTorch's and torchft's own ways to go on after a failure: CASE FOLDER, under `rondo run`."""

import os
import signal
import sys
import time
from datetime import timedelta
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from torch import nn

RANK, SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])


def total(value, group=None):
    dist.all_reduce(values := torch.tensor([float(value)]), group=group)
    return values.item()


def mean_gradient():
    model = nn.parallel.DistributedDataParallel(nn.Linear(1, 1, bias=False))
    model(torch.tensor([[RANK + 1.0]])).backward()
    return model.module.weight.grad.item()


def reconfigure(folder):
    store = dist.FileStore(str(Path(folder, "store")), -1)
    dist.init_process_group(
        "rondo", rank=RANK, world_size=SIZE, store=store, enable_reconfigure=True
    )
    backend = dist.get_backend_impl(dist.group.WORLD, torch.device("cpu"))
    assert dist._supports_reconfigure() and backend.supports_reconfigure
    with pytest.raises(RuntimeError, match="until `reconfigure`"):
        total(1)
    store.set(f"handle {RANK}", dist._get_reconfigure_handle())
    handles = [store.get(f"handle {rank}").decode() for rank in range(SIZE)]

    def become(uuid, *sides, kind=list):
        ranks = next(side for side in sides if RANK in side)
        dist._reconfigure(uuid + ranks[0], kind(handles[rank] for rank in ranks)).wait()
        assert (dist.get_rank(), dist.get_world_size()) == (ranks.index(RANK), len(ranks))
        assert total(10**RANK) == sum(10**rank for rank in ranks)
        assert mean_gradient() == pytest.approx(1 + sum(ranks) / len(ranks))
        dist.broadcast(first := torch.tensor(RANK), group_src=0)
        assert first == ranks[0]

    become(10, [0], [1], [2])
    become(20, [0, 1, 2], kind=set)
    become(30, [2, 0, 1])
    place = dist.get_rank()
    sending = backend.send([torch.tensor(RANK)], (place + 1) % 3, 0)
    backend.recv([got := torch.tensor(-1)], (place - 1) % 3, 0).wait()
    sending.wait()
    assert got == [2, 0, 1][place - 1]
    become(40, [0], [1, 2])
    backend.abort()
    assert backend.get_error() == torch._C._distributed_c10d.ErrorType.SUCCESS
    become(50, [0, 1, 2])
    with pytest.raises(RuntimeError, match="already used"):
        become(50, [0, 1, 2])
    dist.barrier()
    if RANK == 0:
        time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGKILL)
    with pytest.raises(RuntimeError, match="rank 0"):
        total(1)
    become(60, [1, 2])
    dist.destroy_process_group()


def shrink(folder):
    dist.init_process_group(
        "rondo", init_method=f"file://{folder}/store", rank=RANK, world_size=SIZE
    )
    dist.new_group([1, 2])
    if RANK == 0:
        time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGKILL)
    with pytest.raises(RuntimeError, match="rank 0"):
        total(1)
    group = dist.shrink_group([0], shrink_flags=dist.distributed_c10d.SHRINK_ABORT)
    assert (dist.get_rank(), dist.get_world_size()) == (RANK - 1, 3)
    assert total(10**RANK) == total(10**RANK, group) == 1110
    assert mean_gradient() == pytest.approx(3)
    if RANK != 2:
        dist.shrink_group([1])
        assert total(10**RANK) == 1010
    dist.destroy_process_group()


def under_torchft(folder):
    """Each rank is a replica group of one. Rank 2 dies after three steps."""
    import torchft
    from torchft.coordination import LighthouseServer

    from rondo.torch.torchft import ProcessGroupRondo

    board = dist.FileStore(str(Path(folder, "board")), -1)
    if RANK == 0:
        lighthouse = LighthouseServer("127.0.0.1:0", 2, 60_000, 20, 1000)
        board.set("lighthouse", lighthouse.address())
    store = dist.TCPStore("127.0.0.1", 0, is_master=True, wait_for_workers=False)
    model = nn.Linear(1, 1, bias=False)
    nn.init.constant_(model.weight, 0)
    manager = torchft.Manager(
        pg=ProcessGroupRondo(timedelta(seconds=30)),
        load_state_dict=model.load_state_dict,
        state_dict=model.state_dict,
        min_replica_size=2,
        use_async_quorum=False,
        rank=0,
        world_size=1,
        store_addr="127.0.0.1",
        store_port=store.port,
        lighthouse_addr=board.get("lighthouse").decode(),
        replica_id=f"replica{RANK}",
        hostname="127.0.0.1",
    )
    board.set(f"ready {RANK}", "")
    board.wait([f"ready {rank}" for rank in range(SIZE)])
    time.sleep(0.5)
    optimizer = torchft.Optimizer(manager, torch.optim.SGD(model.parameters(), 1))
    while manager.current_step() < 6:
        optimizer.zero_grad()
        if RANK == 2 and manager.current_step() == 3:
            time.sleep(0.2)
            os.kill(os.getpid(), signal.SIGKILL)
        model(torch.tensor([[RANK + 1.0]])).backward()
        manager.allreduce(model.weight.grad).wait()
        optimizer.step()
    assert model.weight.item() == pytest.approx(-3 * 2 - 3 * 1.5)
    board.set(f"done {RANK}", "")
    board.wait(["done 0", "done 1"])
    manager.shutdown()


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2])
    print("passed")
