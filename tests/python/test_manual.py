"""The programs in the pages on Python, as they stand there."""

import os
import re
import sys

import numpy as np
import onnx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from jobs import RONDO, ROOT, finish, rondo_run, shared, start, torchrun

import rondo

PAGES = "".join(
    (ROOT / "docs" / name).read_text()
    for name in ("python.md", "elastic.md", "sampling.md", "inference.md", "python-actors.md")
)
PROGRAMS = re.findall(r"^```python\n(.*?)^```", PAGES, re.DOTALL | re.MULTILINE)


def pytorch(program):
    assert torchrun(2, program)[0].count("tensor([2., 2., 2.])") == 2


def collectives(program):
    assert rondo_run(2, program)[0] == "[9. 9. 9.]\n" * 2


def graphs(program):
    lines = sorted(rondo_run(2, program)[0].splitlines())
    assert lines == ["range(0, 3) [5] [50]", "range(3, 6) [2] [20]"]


def parquet(program):
    os.mkdir("shards")
    for shard in range(4):
        table = pa.table({"src": [shard, shard + 4], "dst": [0, shard]})
        pq.write_table(table, f"shards/{shard}.parquet")
    assert rondo_run(2, program)[0] == "[[6, 7], [2, 3]]\n" * 2


def splitting(program):
    os.symlink(shared("dags/light_squeezenet.onnx"), "model.onnx")
    out, _ = finish(start(sys.executable, program))
    written = sorted(name for name in os.listdir("parts") if name.endswith(".onnx"))
    assert len(written) > 1 and out == f"{written}\n"


def elastic(program):
    assert rondo_run(3, program)[0] == "3.00\n" * 3


def sampling(program):
    ids = np.arange(8)
    arrays = {"edges": [ids, (ids + 1) % 8], "x": np.ones((8, 5)), "y": ids, "train": ids % 4 == 0}
    for name, values in arrays.items():
        np.save(name, values)
    command = re.search(r"^rondo (partition edges.npy.*?)\nrondo run", PAGES, re.S | re.M)[1]
    finish(start(*RONDO, *command.replace("\\", "").split()))
    lines = sorted(rondo_run(2, program)[0].splitlines())
    assert lines == [f"torch.Size([3, 5]) torch.Size([2, 2]) tensor([{y}])" for y in (0, 4)]


def inference(program):
    text = "g (float[n, 4] x) => (float[n, 4] y) {a = Abs(x)  y = Sqrt(a)}"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {text}'), "m.onnx")
    rondo.split("m.onnx", devices=2, objective="load", dims={"n": 3}, output="parts")
    assert rondo_run(2, program)[0] == "(1, 4)\n(2, 4)\n(3, 4)\n"


def actors(program):
    assert rondo_run(2, program)[0] == "2\n[2, 0]\n"


CHECKS = [pytorch, collectives, graphs, parquet, splitting, elastic, sampling, inference, actors]


@pytest.mark.parametrize("check", CHECKS)
def test_the_program_does_what_the_page_says(check, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "program.py").write_text(dict(zip(CHECKS, PROGRAMS, strict=True))[check])
    check("program.py")
