"""The C++ examples of release 0.1.0 print what that release's tests expected of them."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from release import ROOT, example
from user import sh

pytestmark = pytest.mark.usefixtures("programs")

KILLED = 128 + 9


@example("hello.cpp")
def test_hello_sums_over_the_ranks() -> None:
    assert sh("hello").out == "rank 0 of 1 has 1\n"
    assert sorted(sh("rondo run -n 2 hello").lines) == ["rank 0 of 2 has 2", "rank 1 of 2 has 2"]


@example("primes.cpp")
def test_primes_are_counted_also_with_a_rank_killed_and_in_simulation() -> None:
    answer = "168 primes below 1000\n"
    assert sh("primes").out == answer
    assert sh("rondo run -n 4 --keep-going primes kill", KILLED).out == answer
    assert re.fullmatch(r"200 runs were right, and [1-9]\d* had a crash\n", sh("primes test").out)


@example("collectives.cpp")
def test_collectives_reduce_split_and_send_and_count_the_survivors() -> None:
    tour = "average 1.5, highest 3, last even rank 2, left neighbour 3"
    assert sh("rondo run -n 4 collectives").lines == [tour, "4 ranks were counted"]
    killed = sh("rondo run -n 4 --keep-going collectives kill", KILLED)
    assert killed.lines == [tour, "3 ranks were counted"]
    assert "exited with code" not in killed.err


@example("from_mpi.cpp")
def test_the_example_in_the_style_of_mpi_finds_pi() -> None:
    assert sh("from_mpi; rondo run -n 3 from_mpi").lines == ["pi is about 3.14159"] * 2


@example("actors.cpp")
def test_actors_count_words() -> None:
    first = '"round" came 3 times'
    assert sh("actors").lines == [first, "words on rank 0: 4"]
    each = [f"words on rank {rank}: {count}" for rank, count in enumerate([1, 1, 2])]
    assert sh("rondo run -n 3 actors").lines == [first, *each]


@example("supervision.cpp")
def test_supervision_restarts_twice_and_then_escalates() -> None:
    start, failed = "the divider starts with 100", "failed: .*division by zero"
    lines = [start, "divided by 5: 20", failed, start, "divided by 4: 25", failed, start, failed]
    lines += [f"the {who}.*division by zero.*" for who in ("office has stopped", "auditor says")]
    assert re.fullmatch("\n".join(lines) + "\n", sh("supervision").out)


@example("concurrency.cpp")
def test_concurrency_sums_races_and_times_out() -> None:
    *lines, last = sh("concurrency").lines
    assert lines == ["the squares add up to 385", "the tortoise is unwound", "task 1 won the race"]
    assert "10 ms" in last and "a value from a channel" in last


@example("embed_asio.cpp")
def test_two_ranks_run_on_an_asio_loop() -> None:
    assert sh("embed_asio").lines == ["rank 1 answers 42", "a rank has ended", "a rank has ended"]


@example("embed_libuv.cpp")
def test_libuv_passes_ticks_to_its_rank() -> None:
    assert sh("embed_libuv").lines == [f"the rank got tick {n} from libuv" for n in (1, 2, 3)]


@example("embed_thread.cpp")
def test_threads_lose_no_deposit() -> None:
    assert sh("embed_thread").out == "the balance is 2000\n"


@example("simulation.cpp")
def test_simulation_finds_its_bug_replays_it_and_passes_once_it_is_fixed() -> None:
    found = sh("simulation", 1)
    assert "counted 1 of 2 ranks" in found.out
    seed = int(re.search(r"RONDO_SEED=(\d+)", found.err)[1])
    assert sh(f"RONDO_SEED={seed} simulation", 1).out == found.out
    assert sh("simulation fixed").out == "no seed fails\n"


@example("seeing_inside.cpp")
def test_the_example_to_look_into_ends_by_itself() -> None:
    assert sh("rondo run -n 3 seeing_inside").out == "6 loaves\n"


@example("surviving.cpp")
def test_training_converges_as_well_after_losing_both_leaders() -> None:
    weights = "weights 2.000 -1.000 0.500"
    assert sh("surviving").lines == [weights]
    out = sh("rondo run -n 5 --nodes 0,0,1,1,1 --keep-going surviving 0 2", KILLED).out
    assert "3 ranks go on from step" in out and weights in out


@example("halo_features.cpp")
def test_each_part_of_a_ring_fetches_the_node_after_it() -> None:
    wanted = [f"part {part} needs node {n}: {n} {n * n}" for part, n in enumerate([4, 8, 0])]
    assert sorted(sh("rondo run -n 3 halo_features").lines) == wanted


@example("pagerank/pagerank.cpp")
def test_pagerank_gives_the_solution_of_its_equations() -> None:
    nodes = 30
    edges = [(node, (node * node + step) % nodes) for node in range(nodes) for step in (0, 1)]
    np.savetxt("edges.txt", edges, "%d")
    passed = np.zeros((nodes, nodes))
    for source, destination in edges:
        passed[destination, source] += 0.5
    wanted = np.linalg.solve(np.eye(nodes) - 0.85 * passed, np.full(nodes, 0.15 / nodes))

    out = sh(f"rondo run -n 3 pagerank edges.txt 100 {nodes}").out
    scores = {int(node): float(score) for node, score in re.findall(r"(?m)^  (\d+) +(\S+)$", out)}
    assert scores == pytest.approx(dict(enumerate(wanted)), abs=1e-6)
    assert "262144 nodes, 4000000 edges" in sh("rondo run -n 2 pagerank '' 1").out


@example("pipeline/pipeline.cpp")
def test_the_pipeline_sends_the_bytes_of_a_new_plan() -> None:
    sizes = {"input": {"x": 10}, "intermediate": {"a": 70000, "b": 30}, "output": {"y": 4}}
    sizes["constant"] = dict.fromkeys("uvw", 900000)
    tensors = [{"name": n, "bytes": b, "kind": k} for k in sizes for n, b in sizes[k].items()]
    reads = {"a": "xu", "b": "av", "y": "abw"}
    ops = [{"name": name, "inputs": list(reads[name]), "outputs": [name]} for name in reads]
    Path("graph.json").write_text(json.dumps({"tensors": tensors, "ops": ops}))
    sh("rondo split graph.json -o parts --memory 1M")
    first, _, last, total = sh("rondo run -n 3 pipeline parts 50").lines
    assert "received 0 bytes and sent 7000000;" in first
    assert "received 3501500 bytes and sent 0;" in last
    assert total == "50 batches sent 140030 bytes each, as planned"


@example("pipeline/make_plan.cpp")
def test_make_plan_splits_a_graph() -> None:
    Path("graph.json").symlink_to(ROOT / "tests/partition/dag/version_1/graph.json")
    assert "Bytes moved: 256." in sh("make_plan graph.json parts 1").out
    assert "3 batches sent 256 bytes each" in sh("rondo run -n 2 pipeline parts 3").out
