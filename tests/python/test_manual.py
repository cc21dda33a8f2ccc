"""Runs every block of Python in the README and docs/, as it stands there."""

import os
import re
import sys
import textwrap

import numpy as np
import onnx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from jobs import RONDO, ROOT, finish, rondo_run, start, torchrun

import rondo

PAGES = {page.name: page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def programs_in(text):
    blocks = re.findall(r"^ *```(?:python|py)\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE)
    return [textwrap.dedent(block) for block in blocks]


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


def elastic(program):
    assert rondo_run(3, program)[0] == "3.00\n" * 3


def sampling(program):
    ids = np.arange(8)
    arrays = {"edges": [ids, (ids + 1) % 8], "x": np.ones((8, 5)), "y": ids, "train": ids % 4 == 0}
    for name, values in arrays.items():
        np.save(name, values)
    command = re.search(r"^rondo (partition .*?)\nrondo run", PAGES["sampling.md"], re.S | re.M)[1]
    finish(start(*RONDO, *command.replace("\\", "").split()))
    lines = sorted(rondo_run(2, program)[0].splitlines())
    assert lines == [f"torch.Size([3, 5]) torch.Size([2, 2]) tensor([{y}])" for y in (0, 4)]


def split_a_model():
    text = "g (float[n, 4] x) => (float[n, 4] y) {a = Abs(x)  y = Sqrt(a)}"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {text}'), "m.onnx")
    plan = rondo.split("m.onnx", devices=2, objective="load", dims={"n": 3}, output="parts")
    assert len(plan["parts"]) == 2


def pipeline(program):
    split_a_model()
    assert rondo_run(2, program)[0] == "(1, 4)\n(2, 4)\n(3, 4)\n"


def parts_without_rondo(program):
    split_a_model()
    np.save("x", np.float32([[-1, 4, -9, 16]]))
    assert finish(start(sys.executable, program))[0] == "[[1. 2. 3. 4.]]\n"


def actors(program):
    assert rondo_run(2, program)[0] == "2\n[2, 0]\n"


# A check for each block of a page, in order.
CHECKS = {
    "elastic.md": [elastic],
    "graphs.md": [graphs, parquet],
    "python-actors.md": [actors],
    "python.md": [collectives],
    "pytorch.md": [pytorch],
    "reference-model-formats.md": [parts_without_rondo],
    "sampling.md": [sampling],
    "splitting.md": [pipeline],
}


def test_every_program_has_a_check():
    found = {page: len(programs) for page in PAGES if (programs := programs_in(PAGES[page]))}
    assert found == {page: len(checks) for page, checks in CHECKS.items()}


@pytest.mark.parametrize(
    ("page", "check"), [(page, check) for page, checks in CHECKS.items() for check in checks]
)
def test_the_program_does_what_the_page_says(page, check, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    programs = dict(zip(CHECKS[page], programs_in(PAGES[page]), strict=True))
    (tmp_path / "program.py").write_text(programs[check])
    check("program.py")
