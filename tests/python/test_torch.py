import os
import re
import subprocess
import sys

import pytest
import torch
from jobs import (
    PROGRAMS,
    ROOT,
    finish,
    free_port,
    on_ranks,
    rondo_run,
    skip_outside_ci,
    start,
    torchrun,
)
from programs.torch_cases import CASES, SIZE

EXAMPLES = ROOT / "examples/python"
BACKENDS = ["rondo", *(["cpu:rondo,cuda:gloo"] if torch.__version__ >= (2, 14) else [])]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    torchrun(SIZE, PROGRAMS / "torch_cases.py", folder, "gloo", *BACKENDS)
    return [torch.load(folder / f"{rank}.pt") for rank in range(SIZE)]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", CASES)
def test_each_rank_gets_what_it_does_from_gloo(results, name, backend):
    # Gradients are added in another order, so they alone may round differently.
    tolerance = 1e-4 if name.startswith(("ddp", "fsdp")) else 0
    for result in results:
        ours, gloos = result[backend, name], result["gloo", name]
        if isinstance(gloos, str):
            assert ours == gloos
        else:
            torch.testing.assert_close(ours, gloos, rtol=tolerance, atol=tolerance)


def test_spawned_ranks_time_out_start_again_and_exit_without_destroying(tmp_path):
    program = PROGRAMS / "torch_lives.py"
    out, err = finish(start(sys.executable, program, tmp_path, free_port(), RONDO_INTERFACE="lo"))
    assert out.splitlines()[-1] == "[2.0]"
    assert "Traceback" not in err


def test_the_backend_needs_no_import_under_rondo_run_and_costs_none_until_it_is_used(tmp_path):
    (program := tmp_path / "program.py").write_text("""
import os, sys, torch, torch.distributed as dist
assert "rondo" not in sys.modules
dist.init_process_group("rondo")
dist.all_reduce(values := torch.tensor(int(os.environ["LOCAL_RANK"]) + 1))
print(int(values), os.environ["LOCAL_WORLD_SIZE"])
""")
    assert rondo_run(2, program)[0] == "3 2\n" * 2


def test_an_execution_trace_has_the_collective(tmp_path):
    (program := tmp_path / "program.py").write_text("""
import sys, torch, torch.distributed as dist
dist.init_process_group("rondo")
observer = torch.profiler.ExecutionTraceObserver().register_callback(sys.argv[1])
observer.start()
dist.all_reduce(torch.ones(1))
observer.unregister_callback()
""")
    rondo_run(1, program, tmp_path / "trace.json")
    assert "c10d::allreduce_" in (tmp_path / "trace.json").read_text()


def test_a_communicator_refuses_a_tensor_that_has_no_memory():
    from torch.distributed._functional_collectives import AsyncCollectiveTensor

    def main(world):
        with pytest.raises(ValueError, match="may have no memory"):
            world.allreduce(AsyncCollectiveTensor(torch.ones(3, 2))[-1])

    on_ranks(1, main)


@pytest.mark.skipif(torch.__version__ < (2, 14), reason="it is promised from PyTorch 2.14 on")
def test_pytorchs_own_suite_passes_wherever_it_does_with_gloo():
    out, _ = finish(start(sys.executable, PROGRAMS / "torch_suite.py"), patience=900)
    assert int(re.search(r"(\d+) passed", out)[1]) >= 100


@pytest.fixture
def two_hosts():
    """Each also has an address that the other cannot reach, and its default route goes there."""
    names = [f"rondo-python-{os.getpid()}-{host}" for host in range(2)]

    def ip(words):
        return subprocess.run(["ip", *words.split()], capture_output=True).returncode == 0

    try:
        if not all(ip(f"netns add {name}") for name in names):
            skip_outside_ci("network namespaces cannot be made here")
        assert ip(f"-n {names[0]} link add wire type veth peer name wire netns {names[1]}")
        for host, name in enumerate(names):
            for step in [
                "link add dead type veth peer name end",
                f"address add 10.77.0.{host + 1}/24 dev wire",
                f"address add 10.78.{host}.1/24 dev dead",
                *(f"link set {link} up" for link in ("lo", "wire", "dead", "end")),
                "route add default dev dead",
            ]:
                assert ip(f"-n {name} {step}")
        yield names
    finally:
        for name in names:
            ip(f"netns delete {name}")


def test_two_hosts_need_no_setting_beyond_pytorchs_own(two_hosts):
    script = """
import torch, torch.distributed as dist
dist.init_process_group("rondo")
dist.all_reduce(values := torch.ones(1 << 20))
import rondo.torch
print(values.unique().tolist(), rondo.torch.communicator().nodes)
"""
    place = {"WORLD_SIZE": "2", "MASTER_ADDR": "10.77.0.1", "MASTER_PORT": "29500"}
    ranks = [
        start("ip", "netns", "exec", name, sys.executable, "-c", script, RANK=str(rank), **place)
        for rank, name in enumerate(two_hosts)
    ]
    assert [finish(rank)[0] for rank in ranks] == ["[2.0] [[0], [1]]\n"] * 2
