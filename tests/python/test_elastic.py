import contextlib
import importlib.util
import itertools
import re
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from jobs import (
    PATIENCE,
    PROGRAMS,
    RONDO,
    ROOT,
    finish,
    on_ranks,
    rondo_run,
    shared,
    skip_outside_ci,
    start,
)
from programs.elastic_cases import alone
from torch import nn
from torch.optim.swa_utils import AveragedModel

import rondo
from rondo.torch import Elastic
from rondo.torch._state import State

CASES = PROGRAMS / "elastic_cases.py"
RECOVERY = PROGRAMS / "torch_recovery.py"
KILLED = 128 + 9


@pytest.fixture(autouse=True)
def own_job_files(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))


def check_outcomes(folder, ranks):
    """Every rank has the same bits, and the values of one undisturbed process."""
    assert sorted(int(path.stem) for path in folder.glob("*.pt")) == ranks
    first, *others = (torch.load(folder / f"{rank}.pt") for rank in ranks)
    torch.testing.assert_close(others, [first] * len(others), rtol=0, atol=0)
    torch.testing.assert_close(first, alone(), rtol=1e-6, atol=1e-8)


def test_the_contract_passes_unchanged():
    program = shared("contract/python/elastic_training.py")
    out, _ = finish(start(*RONDO, "run", "-n", 3, "--replace", 1, sys.executable, program))
    assert out == "finished\n" * 3


def test_ranks_that_die_leave_and_hang_in_a_backward_pass_change_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("MIN_SIZE", "3")
    fates = "0:2:SIGKILL", "1:5:SIGTERM", "2:9:SIGSTOP"
    options = ["--replace", 3, "--nodes", "0,0,1"]
    out, err = rondo_run(3, CASES, "train", tmp_path, *fates, options=options)
    check_outcomes(tmp_path, [3, 4, 5])
    assert out.splitlines()[3:] == [f"rank {r} starts at {s}" for r, s in [(3, 2), (4, 6), (5, 9)]]
    assert "rank 1 has left the job on SIGTERM" in err and "rank 2 was evicted" in err
    assert "it has 2 of the 3 ranks" in err and "Traceback" not in err


def test_a_job_that_loses_its_majority_resumes_from_its_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setenv("CHECKPOINT", str(saved := tmp_path / "job.ckpt"))
    fates = "0:6:SIGKILL", "1:6:SIGKILL"
    _, err = rondo_run(3, CASES, "train", tmp_path, *fates, options=["--replace", 5], code=KILLED)
    assert "needs a majority" in err and torch.load(saved)["steps"] == 4
    out, _ = rondo_run(2, CASES, "train", tmp_path)
    assert out.count("starts at 4") == 2
    check_outcomes(tmp_path, [0, 1])


def test_a_rank_joins_from_another_shell_and_gets_batch_norms_buffers(tmp_path):
    program = sys.executable, CASES, "until_joined", tmp_path
    first = start(*RONDO, "run", "-n", 2, *program)
    assert first.stdout.readline() == "started\n"
    finish(start(*RONDO, "run", "-n", 1, "--join", *program))
    finish(first)
    ends = [torch.load(tmp_path / f"{rank}.pt") for rank in range(3)]
    torch.testing.assert_close(ends[1:], [ends[0]] * 2, rtol=0, atol=0)
    assert ends[2][1]["0.num_batches_tracked"] == ends[2][0] > 1


def test_the_example_has_the_losses_of_one_process():
    program = ROOT / "examples/python/elastic.py"
    out, _ = rondo_run(3, program, "--kill=0", "--min-size=3", options=["--replace", 1])
    assert "step 200 on ranks [1, 2, 3]" in out
    losses = dict(re.findall(r"step (\d+) .* loss (.*)", out))
    expected = dict(
        re.findall(r"step (\d+) .* loss (.*)", finish(start(sys.executable, program))[0])
    )
    assert len(losses) >= 9 and float(expected["200"]) < 0.2
    for step, loss in losses.items():
        assert float(loss) == pytest.approx(float(expected[step]), abs=1e-4)


def line(world=None, **options):
    model = nn.Linear(1, 1)
    nn.init.zeros_(model.weight), nn.init.zeros_(model.bias)
    optimizer = torch.optim.SGD(model.parameters(), 1)
    return model, optimizer, Elastic(model, optimizer, world=world, **options)


def test_a_member_with_no_data_gets_the_gradients_that_the_others_have_clipped():
    def main(world):
        model, _, job = line(world)
        with job.step():
            if job.rank > 0:
                model(torch.tensor([30.0 * job.rank])).backward()
                nn.utils.clip_grad_value_(model.parameters(), 5)
        job.finish()
        return model.weight.item(), model.bias.item()

    assert on_ranks(3, main) == [pytest.approx((-5, -2 / 3))] * 3


def test_a_step_that_raises_on_one_member_is_taken_again_by_all():
    def main(world):
        model, _, job = line(world)
        counted = []
        while job.steps < 2:
            try:
                with job.step() as step:
                    if job.rank == 1 and not counted:
                        raise KeyError
                    model(torch.ones(1)).backward()
            except KeyError:
                pass
            counted.append(step.counted)
        job.finish()
        return counted, model.weight.item()

    assert on_ranks(2, main) == [([False, True, True], -2)] * 2


def test_parameters_may_be_frozen_and_thawed_between_steps():
    def main(world):
        model, _, job = line(world)
        for is_trained in False, True:
            model.weight.requires_grad_(is_trained)
            with job.step():
                model(torch.tensor([2.0 * job.rank])).backward()
        job.finish()
        return model.weight.item(), model.bias.item()

    assert on_ranks(2, main) == [(-1, -2)] * 2


@pytest.mark.parametrize("in_rate", [True, False])
def test_members_whose_learning_rates_or_frozen_parameters_differ_are_told(in_rate):
    def main(world):
        model, optimizer, job = line(world)
        if in_rate:
            optimizer.param_groups[0]["lr"] = 0.1 * (job.rank + 1)
        else:
            (model.weight, model.bias)[job.rank].requires_grad_(False)
        with pytest.raises(rondo.Error, match="rates differ, or their frozen"), job.step():
            pass

    on_ranks(2, main)


def with_losses(job, steps, block, after=lambda: None):
    """Every third try fails on the last member, once it has done its work."""
    for tries in itertools.count(1):
        if job.steps == steps:
            return job.finish()
        with contextlib.suppress(KeyError), job.step():
            block()
            if tries % 3 == 0 and job.rank == job.size - 1:
                raise KeyError
        after()


def test_a_backward_pass_stops_once_a_member_is_lost():
    def main(world):
        model, _, job = line(world)
        if job.rank == 2:
            return world.close(failure=KeyError())
        limit = time.monotonic() + PATIENCE
        with job.step() as step, job.no_sync():
            while time.monotonic() < limit:
                model(torch.ones(1)).backward()
            pytest.fail("it went on")
        job.finish()
        return step.counted, job.size

    assert on_ranks(3, main) == [(False, 2), (False, 2), None]


def test_a_grad_scaler_skips_and_scales_as_in_one_process():
    def fresh():
        model = nn.Linear(1, 1, bias=False)
        nn.init.zeros_(model.weight)
        scaler = torch.amp.GradScaler("cpu", 2.0**19, growth_interval=3)
        return model, torch.optim.SGD(model.parameters(), 0.1), scaler

    def backward(model, optimizer, scaler):
        loss = (model(torch.ones(1)).half().float() - 1).square()
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)

    def main(world):
        job = Elastic(*(parts := fresh()), world=world)
        with_losses(job, 12, lambda: backward(*parts))
        return parts[0].weight.item(), parts[2].state_dict()

    model, optimizer, scaler = fresh()
    for _ in range(12):
        optimizer.zero_grad()
        backward(model, optimizer, scaler)
        scaler.step(optimizer)
        scaler.update()
    assert 0.5 < model.weight.item() < 1 and scaler.get_scale() < 2**19
    assert on_ranks(2, main) == [(model.weight.item(), scaler.state_dict())] * 2


def test_what_follows_a_step_that_did_not_count_is_undone_even_after_a_save(tmp_path):
    def main(world):
        model = nn.Linear(1, 1, bias=False)
        nn.init.zeros_(model.weight)
        optimizer, average = torch.optim.SGD(model.parameters(), 1), AveragedModel(model)
        job = Elastic(model, optimizer, average, world=world, checkpoint=tmp_path / "saved")

        def after():
            job.save()
            average.update_parameters(model)

        with_losses(job, 7, lambda: model(torch.ones(1)).backward(), after)
        return average.module.weight.item(), average.n_averaged.item()

    assert on_ranks(2, main) == [(pytest.approx(-4), 7)] * 2


def test_a_stateful_loader_gives_each_batch_once_through_losses_epochs_and_a_resume(tmp_path):
    if importlib.util.find_spec("torchdata") is None:
        pytest.skip("torchdata is installed only beside the newer PyTorch")
    from torchdata.stateful_dataloader import StatefulDataLoader

    def train(world, steps):
        model, seen = nn.Linear(1, 1), {}
        loader = StatefulDataLoader(range(4))
        optimizer = torch.optim.SGD(model.parameters())
        job = Elastic(model, optimizer, loader, world=world, checkpoint=tmp_path / "saved")
        with pytest.raises(ValueError, match=r"job\.draw"), job.step():
            next(iter(loader))
        with_losses(job, steps, lambda: seen.update({job.steps: int(job.draw(loader))}), job.save)
        return seen

    assert on_ranks(2, lambda world: train(world, 6)) == [{n: n % 4 for n in range(6)}] * 2
    assert on_ranks(2, lambda world: train(world, 13)) == [{n: n % 4 for n in range(6, 13)}] * 2


def test_a_step_may_not_change_parameters_or_the_scale_itself():
    model, scaler = nn.Embedding(2, 9, max_norm=0.1), torch.amp.GradScaler("cpu")
    optimizer = torch.optim.SGD(model.parameters())
    job = Elastic(model, optimizer, scaler)
    with pytest.raises(RuntimeError, match="parameter was changed within a step"), job.step():
        model(torch.tensor(0))
    with pytest.raises(RuntimeError, match="updates the GradScaler"), job.step():
        scaler.scale(model.weight.sum()).backward()
        scaler.unscale_(optimizer)
        scaler.update()
    with pytest.raises(RuntimeError, match="Elastic steps the optimizer"):
        optimizer.step()
    job.finish()
    optimizer.step()


def test_a_newcomer_gets_frozen_flags_and_the_optimizers_own_types():
    def state():
        model = nn.Linear(2, 2).double()
        return State([model, torch.optim.NAdam(model.parameters())])

    member, newcomer = state(), state()
    member.modules[0].weight.sum().backward()
    member.optimizers[0].step()
    member.modules[0].bias.requires_grad_(False)
    newcomer.prepare(member.describe()[0])
    newcomer.complete()
    assert [each.requires_grad for each in newcomer.parameters()] == [True, False]
    torch.testing.assert_close(*(s.optimizers[0].state_dict()["state"] for s in (member, newcomer)))


def test_other_objects_come_from_several_members_only_if_they_are_equal():
    def layout(seed):
        model = nn.Linear(200, 200)
        order = torch.randperm(20_000, generator=torch.Generator().manual_seed(seed))
        sampler = SimpleNamespace(state_dict=lambda: {"order": order})
        return State([model, torch.optim.SGD(model.parameters()), sampler]).describe()[2]

    assert layout(0) == layout(0) != layout(1)


def test_misuse_is_refused_by_name(tmp_path):
    model, optimizer, job = line()
    with pytest.raises(rondo.Error, match="`checkpoint`"):
        job.save()
    torch.optim.lr_scheduler.StepLR(optimizer, 1)
    with pytest.raises(ValueError, match="scheduler too"), job.step():
        pass
    job.finish()
    with pytest.raises(rondo.Error, match="has finished"), job.step():
        pass
    with pytest.raises(TypeError, match="a list lacks state_dict"):
        Elastic(model, optimizer, [])
    (damaged := tmp_path / "job.ckpt").write_bytes(b"PK\3\4")
    with pytest.raises(rondo.Error, match=r"cannot resume from .*job\.ckpt"):
        line(checkpoint=damaged)
    with pytest.raises(rondo.Error, match="folder cannot be made"):
        line(checkpoint=damaged / "job.ckpt")


def test_a_process_that_has_joined_trains_on_that_world_and_can_train_again():
    rondo.init().close()  # An earlier test's.
    world = rondo.init()
    for is_first in True, False:
        model, _, job = line()
        assert (rondo.init() is world) == is_first
        with job.step():
            model(torch.ones(1)).backward()
        job.finish()
        assert model.weight.item() == -1


def test_a_checkpoints_folder_is_made(tmp_path):
    _, _, job = line(checkpoint=(saved := tmp_path / "runs/first/job.ckpt"))
    job.save()
    job.finish()
    assert torch.load(saved)["steps"] == 0


def test_a_loop_that_would_train_nothing_is_refused():
    model, optimizer, job = line()
    for following in job.step, job.finish:
        job.step()
        with pytest.raises(RuntimeError, match=r"inside `with job\.step"):
            following()
    with pytest.raises(RuntimeError, match="leave out zero_grad"), job.step():
        model(torch.ones(1)).backward()
        optimizer.zero_grad()
    for skips_batch in False, True:
        with job.step():
            optimizer.zero_grad()
            model(torch.ones(1)).backward()
            if skips_batch:
                optimizer.zero_grad()
    job.finish()
    assert (job.steps, model.weight.item()) == (2, -1)


def test_large_tensors_are_sent_from_where_they_lie_and_arrive_where_they_stay():
    def state(is_trained):
        model = nn.Linear(200, 200)
        optimizer = torch.optim.Adam(model.parameters())
        if is_trained:
            model(torch.ones(200)).sum().backward()
            optimizer.step()
        return State([model, optimizer])

    def places(state):
        weight = state.modules[0].weight
        moments = state.optimizers[0].state[weight]
        return [
            (each.data_ptr(), 160_000)
            for each in (weight, moments["exp_avg"], moments["exp_avg_sq"])
        ]

    member, newcomer = state(True), state(False)
    head, sent, _ = member.describe()
    received = newcomer.prepare(head)
    newcomer.complete()
    assert sent == places(member) and received == places(newcomer) and len(head) < 10_000


def test_a_communicator_lets_a_member_leave_and_costs_no_new_group_otherwise():
    def main(world):
        world.evict_after(100)
        assert world.admit().epoch == 0 and not world.is_newcomer
        if world.rank == 0:
            return world.leave()
        rest = world.admit()
        rest.allreduce(ones := np.ones(1))
        return rest.members, ones.item()

    assert on_ranks(2, main) == [None, ([1], 1)]


@pytest.mark.skipif(torch.__version__ < (2, 14), reason="PyTorch has no reconfigure before 2.14")
def test_reconfigure_splits_merges_reorders_and_outlives_a_rank(tmp_path, monkeypatch):
    monkeypatch.setenv("RONDO_INTERFACE", "lo")
    out, err = rondo_run(
        3, RECOVERY, "reconfigure", tmp_path, options=["--keep-going"], code=KILLED
    )
    assert out == "passed\n" * 2, err


def test_shrink_group_goes_on_without_a_dead_rank_and_a_live_one(tmp_path):
    out, err = rondo_run(4, RECOVERY, "shrink", tmp_path, options=["--keep-going"], code=KILLED)
    assert out == "passed\n" * 3, err


@pytest.mark.skipif(
    torch.__version__ < (2, 14) and not importlib.util.find_spec("torchft"),
    reason="torchft is not installed beside the oldest PyTorch",
)
def test_torchft_trains_through_a_death_on_rondo(tmp_path):
    # Its servers listen on every address, so it gets a network of its own.
    apart = [
        "unshare",
        "-rnu",
        "sh",
        "-c",
        'ip link set lo up && hostname localhost && exec "$@"',
        "-",
    ]
    if subprocess.run([*apart, "true"], check=False).returncode != 0:
        skip_outside_ci("no network namespace can be made")
    job = [
        *RONDO,
        "run",
        "-n",
        3,
        "--keep-going",
        sys.executable,
        RECOVERY,
        "under_torchft",
        tmp_path,
    ]
    out, err = finish(start(*apart, *job), KILLED)
    assert out.count("passed\n") == 2, err
