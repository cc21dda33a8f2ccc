"""The programs and commands in the manual of release 0.1.0 do what it says.

Made-up files stand in for the graphs and models that it names.
"""

import json
import re
import shutil
import socket
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from release import ROOT, Excerpt, manual
from user import OLD, PROGRAMS, sh, sh_off_the_network

needs_programs = pytest.mark.usefixtures("programs")

# A quick `rondo bench`: its output is checked, and not its times.
BRIEFLY = " --batches 1 --batch-ms 1"


def run_python(program: Excerpt, command: str = "rondo run -n 2 python program.py") -> str:
    Path("program.py").write_text(program.text)
    return sh(command).out


# Installing


@manual("installing.md", command="apt-get install g++")
def test_the_packages_to_install_are_enough(command: Excerpt) -> None:
    needed = sh(f'source "{ROOT}/tools/x/setup.sh" && echo "${{build_packages[@]}}"').out
    assert "g++" in needed
    assert set(needed.split()) <= set(command.text.split())


@manual("installing.md", export="PKG_CONFIG_PATH", compile="g++ -std")
def test_pkg_config_builds_a_program(sources: None, export: Excerpt, compile: Excerpt) -> None:
    shutil.copy(OLD / "examples/hello.cpp", "app.cpp")
    assert sh(f"{export.text}\n{compile.text}\n./app").out == "rank 0 of 1 has 1\n"


@manual("tutorial.md", project="project(", build="cmake -B", run="4 build", kill="--keep-going")
def test_the_tutorial_builds_and_runs(
    sources: None, project: Excerpt, build: Excerpt, run: Excerpt, kill: Excerpt
) -> None:
    shutil.copy(OLD / "examples/primes.cpp", ".")
    Path("CMakeLists.txt").write_text(project.text)
    sh(build.text)
    assert sh(run.text).out == run.output
    out, err = sh(kill.text, 128 + 9)
    assert set(kill.output.splitlines()) <= set((out + err).splitlines())


# Running jobs


@pytest.fixture
def pagerank(programs: None) -> str:
    """Gives a line of what it prints."""
    Path("pagerank").symlink_to(PROGRAMS / "pagerank")
    np.savetxt("edges.txt", [(node, (node + 1) % 24) for node in range(24)], "%d")
    return "edges.txt: 24 nodes, 24 edges"


@manual("running.md", command="./pagerank")
def test_any_program_runs_as_four_ranks(pagerank: str, command: Excerpt) -> None:
    assert {pagerank, "  rank 3: 6 nodes, 6 edges"} <= set(sh(command.text).lines)


@manual("clusters.md", secret="RONDO_SECRET", head="--node-rank 0", other="--node-rank 1")
def test_two_launchers_make_one_job(
    pagerank: str, secret: Excerpt, head: Excerpt, other: Excerpt
) -> None:
    script = f"{secret.text}\n{{ {other.text}\n}} &\n{head.text}\nwait $!"
    script = script.replace("=...", "=$(openssl rand -hex 32)").replace("head:", "127.0.0.1:")
    assert {pagerank, "  rank 11: 2 nodes, 2 edges"} <= set(sh_off_the_network(script).lines)


@manual("clusters.md", mpirun="mpirun -n", torchrun="torchrun --nproc")
def test_a_subcommand_joins_the_job_of_a_launcher(mpirun: Excerpt, torchrun: Excerpt) -> None:
    assert sh(mpirun.text).out.startswith("8 ranks on 1 node")
    assert sh(torchrun.text).out.startswith("4 ranks on 1 node")


@manual("fabric.md", command="FI_PROVIDER=verbs")
def test_ranks_talk_over_a_fabric(command: Excerpt) -> None:
    script = command.text.replace("verbs", "tcp").replace("./program", "rondo topology")
    assert "node 0 to node 1: fabric" in sh_off_the_network(script).out


@manual("running.md", four="topology -n 4", three="topology -n 3")
def test_topology_shows_where_ranks_sit(four: Excerpt, three: Excerpt) -> None:
    assert sh(four.text).lines[0] == "4 ranks on 2 nodes (balanced, scattered)"
    unbound = re.sub(r"ada, CPUs .*", socket.gethostname(), three.output)  # Binding takes 3 cores.
    assert re.sub(", CPUs? .*", "", sh(three.text.replace("--bind", "")).out) == unbound


@needs_programs
@manual("running.md", command="seeing_inside hang")
def test_a_job_that_hangs_says_what_it_waits_for(command: Excerpt) -> None:
    def plainer(report: str) -> str:  # A collective may name any rank that holds it up.
        return re.sub(r"rank \d in collective", "a rank in collective", report)

    assert plainer(sh(command.text, 1).err) == plainer(command.output)


@manual("running.md", joining="run -n 2", own="allreduce -n 2", ring="--algorithm ring")
def test_bench_times_each_size(joining: Excerpt, own: Excerpt, ring: Excerpt) -> None:
    def rows(command: str) -> list[str]:
        lines = sh(command.split("#")[0] + BRIEFLY).lines
        return [line for line in lines if line.strip()[:1].isdigit()]

    assert len(rows(own.text)) == 7
    assert len(rows(joining.text.replace("allreduce", "allreduce --bytes 8"))) == 1
    [row] = rows(ring.text.replace("srun -N 4 -n 32", "rondo run -n 2") + " --bytes 1K")
    assert row.endswith("ring")


@manual("running.md", command="bench alltoall")
def test_bench_gives_json(command: Excerpt) -> None:
    report = json.loads(sh(command.text + BRIEFLY).out)
    wanted = {"format_version": 1, "operation": "alltoall", "type": "float32", "ranks": 4}
    assert report.items() >= {**wanted, "shared_buffers": False}.items()
    assert [result["bytes"] for result in report["results"]] == [16, 1 << 10, 1 << 20]
    keys = {"microseconds", "algorithm_gb_per_second", "bus_gb_per_second", "algorithm", "calls"}
    assert report["results"][0].keys() >= keys


# Graphs


@manual("graphs.md", partition="wiki-Vote", inspect="rondo inspect", load="numpy.load")
def test_an_edge_list_is_partitioned(partition: Excerpt, inspect: Excerpt, load: Excerpt) -> None:
    votes = "".join(f"{10 * node}\t{10 * (7 - node)}\r\n" for node in range(8))
    Path("wiki-Vote.txt").write_text(f"# Nodes: 8 Edges: 8\r\n# FromNodeId\tToNodeId\r\n{votes}")
    assert "8 nodes, 8 edges" in sh(partition.text).out
    assert "Every file matches its checksum." in sh(inspect.text).lines
    names = {"numpy": np}
    exec(load.text, names)
    assert names["edges"].tolist() == [[0, 1], [7, 6]]


@manual("graphs.md", command="--node-features x.npy")
def test_arrays_are_partitioned(command: Excerpt) -> None:
    nodes = np.arange(32)
    given = {"edge_index": np.stack([nodes, nodes[::-1]]), "node_labels": nodes % 7}
    given["node_features"] = np.outer(nodes, [1, 0.5, 2])
    for name, array in zip(["edges", "y", "x"], given.values(), strict=True):
        np.save(name, array)
    sh(command.text)
    for name, array in given.items():
        parts = [np.load(f"cora/part-{part}/{name}.npy") for part in range(16)]
        assert np.array_equal(np.concatenate(parts, int(name == "edge_index")), array)


@manual("graphs.md", command="cora.json", description='"nodes"')
def test_a_heterogeneous_graph_is_partitioned(command: Excerpt, description: Excerpt) -> None:
    Path("cora.json").write_text(description.text)
    np.save("features", np.eye(4))
    np.save("classes", np.arange(4))
    np.save("edges", [[0, 1, 2], [1, 2, 3]])
    Path("train.txt").write_text("3 0\n")
    Path("words-0.csv").write_text("source,target\n0,ant\n3,dog\n")
    Path("words-1.csv").write_text("source,target\n1,bee\n3,cat\n")
    sh(command.text)
    last = {
        "paper/node_features": [[0, 0, 0, 1]],
        "paper/node_labels": [3],
        "word/node_names": ["dog"],
        "paper,cites,paper/edge_index": [[], []],
        "paper,cites,paper/positive_edge_index": [[3], [0]],
        "paper,has,word/edge_index": [[3, 3], [3, 2]],
        "word,rev_has,paper/edge_index": [[3], [3]],
    }
    assert {name: np.load(f"parts/part-3/{name}.npy").tolist() for name in last} == last


# Splitting


def write_model(file: str, width: int) -> None:
    """Three square layers of float32, and an offset that is an input with a default."""
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        layers (float[1, 1, {width}] x, float[1] offset) => (float[1, 1, {width}] y) {{
            a = MatMul(x, u)
            b = MatMul(a, v)
            c = MatMul(b, w)
            y = Add(c, offset)
        }}""")
    weights = {"offset": np.float32([5])}
    weights |= {name: np.eye(width, dtype="f4") * k for k, name in enumerate("uvw", start=1)}
    for name, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    if file == "distilgpt2.onnx":
        for tensor in model.graph.input[0], model.graph.output[0]:
            batch, sequence, _ = tensor.type.tensor_type.shape.dim
            batch.dim_param, sequence.dim_param = "batch_size", "sequence_length"
    onnx.save(model, file)


@manual("splitting.md", split="rondo split", run="InferenceSession")
def test_a_model_is_split_and_its_parts_run_by_hand(split: Excerpt, run: Excerpt) -> None:
    write_model("distilgpt2.onnx", 8)
    out = sh(split.text).out
    assert out.split("\n")[0].split() == split.output.split("\n")[0].split()
    assert "Bytes moved: 0." in out
    names = {"json": json, "onnxruntime": onnxruntime, "inputs": {"x": np.ones((2, 3, 8), "f4")}}
    exec(run.text, names)
    assert np.array_equal(names["values"]["y"], np.full((2, 3, 8), 1 * 2 * 3 + 5))


@manual("splitting.md", graph='"tensors"')
def test_a_json_graph_is_split(graph: Excerpt) -> None:
    Path("graph.json").write_text(graph.text)
    [part] = json.loads(sh("rondo split graph.json --memory 1M --json").out)["parts"]
    assert part["memory"] == 128 + 2048 + 64


# Python


@manual("python.md", program="init_process_group", command="torchrun")
def test_pytorch_changes_one_word(program: Excerpt, command: Excerpt) -> None:
    assert run_python(program, command.text).count("tensor([2., 2., 2.])") == 2


@manual("python.md", program="world.start", command="rondo run")
def test_python_makes_collective_calls(program: Excerpt, command: Excerpt) -> None:
    assert run_python(program, f"python -m {command.text}") == "[9. 9. 9.]\n" * 2


@manual("python.md", program="fetch_rows")
def test_python_partitions_a_ring(program: Excerpt) -> None:
    lines = sorted(run_python(program).splitlines())
    assert lines == ["range(0, 3) [5] [50]", "range(3, 6) [2] [20]"]


@manual("python.md", program="parquet")
def test_python_partitions_parquet_shards(program: Excerpt) -> None:
    Path("shards").mkdir()
    for shard in range(4):
        table = pa.table({"src": [shard, shard + 4], "dst": [0, shard]})
        pq.write_table(table, f"shards/{shard}.parquet")
    assert run_python(program) == "[[6, 7], [2, 3]]\n" * 2


@manual("python.md", program="rondo.split")
def test_python_splits_a_model(program: Excerpt) -> None:
    write_model("model.onnx", 1024)  # A layer is 4 MiB, so no two fit with their tensors in 8.
    files = [f"part-{part}.onnx" for part in range(3)]
    assert run_python(program, "python program.py") == f"{files}\n"
    assert sorted(file.name for file in Path("parts").glob("*.onnx")) == files
