"""torch_suite.py [PATTERN]: the installed PyTorch's distributed_test.py, on rondo.

The suite knows backends by name, so it is told that rondo is Gloo. A test that does not pass is run
on the real Gloo too, and counts as failed only if it passes there.
"""

import inspect
import multiprocessing
import os
import re
import sys
import tempfile
import time
import unittest
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from multiprocessing.connection import wait
from pathlib import Path

RANKS = 3
os.environ.update(BACKEND="gloo", WORLD_SIZE=str(RANKS), OMP_NUM_THREADS="1")
os.environ.update(GLOO_SOCKET_IFNAME="lo", RONDO_INTERFACE="lo")

import torch._dynamo  # noqa: E402, F401 (once, and not in every rank)
import torch.distributed as dist  # noqa: E402
from torch.testing._internal import common_distributed, common_utils  # noqa: E402

# It asks for eight ranks on behalf of tests that use three.
common_distributed.skip_if_small_worldsize = lambda test: test
from torch.testing._internal.distributed import distributed_test  # noqa: E402

import rondo.torch  # noqa: E402, F401

# These check Gloo by name: its label in DDP's log, or the errors of its own monitored barrier.
ABOUT_GLOO = {
    "test_ddp_logging_data_cpu",
    "test_monitored_barrier_failure_order",
    "test_monitored_barrier_gloo",
    "test_monitored_barrier_gloo_rank_0_timeout",
}

SKIPPED = common_distributed.TEST_SKIPS["generic"].exit_code
FORK = multiprocessing.get_context("fork")


class Tests(distributed_test.TestDistBackend, distributed_test.DistributedTest._DistTestBase):
    pass


def pose_as_gloo():
    def for_rondo(function):
        def rename(value):
            return value.replace("gloo", "rondo") if isinstance(value, str) else value

        return lambda *args, **kwargs: function(
            *map(rename, args), **{key: rename(value) for key, value in kwargs.items()}
        )

    for name in "init_process_group", "new_group", "new_subgroups", "new_subgroups_by_enumeration":
        setattr(dist, name, for_rondo(getattr(dist, name)))
    find_events = for_rondo(distributed_test.get_profiling_event)

    def find_renamed_events(*args, **kwargs):
        for event in (events := find_events(*args, **kwargs)):
            event.name = event.name.replace("rondo", "gloo")
        return events

    distributed_test.get_profiling_event = find_renamed_events
    true_backend = dist.get_backend
    dist.get_backend = lambda *args, **kwargs: true_backend(*args, **kwargs).replace(
        "rondo", "gloo"
    )


def be_rank(name, backend, rank, folder):
    log = os.open(folder / "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for stream in 1, 2:
        os.dup2(log, stream)
    os.environ["TEMP_DIR"] = str(folder)
    if backend == "rondo":
        pose_as_gloo()
    test = Tests(name)
    test.rank, test.file_name = rank, str(folder / "store")
    seconds = distributed_test.CUSTOM_PG_TIMEOUT.get(name, distributed_test.default_pg_timeout)
    dist.init_process_group("gloo", test.init_method, timedelta(seconds=seconds), RANKS, rank)
    assert dist.distributed_c10d.get_backend() == backend
    test._barrier()
    common_utils.set_rng_seed()
    try:
        getattr(test, name)()
    except unittest.SkipTest:
        sys.exit(SKIPPED)
    test._barrier()
    dist.destroy_process_group()


def run_on(backend, name):
    """Gives "passed", "skipped", or else what the ranks printed."""
    with tempfile.TemporaryDirectory() as text:
        folder = Path(text)
        for part in "barrier", "test_dir", "init_dir":
            (folder / part).mkdir()
        ranks = [
            FORK.Process(target=be_rank, args=(name, backend, n, folder)) for n in range(RANKS)
        ]
        for rank in ranks:
            rank.start()
        limit = time.monotonic() + 120
        while (alive := [rank for rank in ranks if rank.is_alive()]) and time.monotonic() < limit:
            if any(rank.exitcode for rank in ranks):
                limit = min(limit, time.monotonic() + 0.3)
            wait([rank.sentinel for rank in alive], 0.3)
        codes = {rank.exitcode for rank in ranks}
        for rank in ranks:
            rank.kill()
            rank.join()
        if codes & {skip.exit_code for skip in common_distributed.TEST_SKIPS.values()}:
            return "skipped"
        return "passed" if codes == {0} else f"{codes}\n{(folder / 'log').read_text()[-3000:]}"


def judge(name):
    test = getattr(Tests, name)
    head = inspect.getsource(test).partition("def test_")[0]
    if getattr(test, "__unittest_skip__", False) or re.search(r"skip_if_(no|lt_x)_gpu", head):
        return "skipped"
    if name in ABOUT_GLOO:
        return "about Gloo"
    ours = run_on("rondo", name)
    if ours == "passed":
        return ours
    if run_on("gloo", name) != "passed":
        return "skipped" if ours == "skipped" else "failing on Gloo too"
    print(f"FAILED {name}: {ours}", flush=True)
    return "failed"


def main():
    pattern = sys.argv[1] if len(sys.argv) > 1 else ""
    names = [name for name in dir(Tests) if name.startswith("test_") and re.search(pattern, name)]
    with ProcessPoolExecutor(3, FORK) as pool:  # Most of a test's time is spent asleep.
        verdicts = Counter(pool.map(judge, names))
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()))
    sys.exit(1 if verdicts["failed"] else 0)


if __name__ == "__main__":
    main()
