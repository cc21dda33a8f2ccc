"""The backend under what people build on PyTorch."""

import importlib.util
import json
import re
import sys

import pytest
import torch
from jobs import PROGRAMS, ROOT, finish, rondo_run, start, torchrun
from programs.frameworks import RATE, STEPS, Line, points

pytestmark = pytest.mark.skipif(
    torch.__version__ < (2, 14) and not importlib.util.find_spec("transformers"),
    reason="the frameworks are not installed beside the oldest PyTorch",
)
FRAMEWORKS = PROGRAMS / "frameworks.py"


@pytest.mark.parametrize(
    ("name", "launch"),
    [
        ("trainer", torchrun),
        ("accelerate", rondo_run),
        ("lightning", lambda _, *words: finish(start(sys.executable, *words))),
    ],
)
def test_a_recipe_trains_as_one_process_does(name, launch, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    out, _ = launch(2, FRAMEWORKS, name)

    line, batch = Line(), torch.utils.data.default_collate(points())
    optimizer = torch.optim.SGD(line.parameters(), RATE)
    for _ in range(STEPS):
        optimizer.zero_grad()
        line(**batch)["loss"].backward()
        optimizer.step()
    expected = ["rondo", pytest.approx(line.weight.flatten().tolist(), abs=1e-6)]
    assert [json.loads(each) for each in re.findall(r'^\[".*', out, re.MULTILINE)] == [expected] * 2


def test_the_manuals_recipes_are_the_tested_ones():
    page = (ROOT / "docs/pytorch.md").read_text()
    table = page.partition("| framework |")[2].partition("\n\n")[0]
    recipes = re.findall("`(.*?)`", table)
    assert len(recipes) >= 5
    program = re.sub(r"\(\s+", "(", FRAMEWORKS.read_text())
    assert [each for each in recipes if each.removesuffix(", ...)") not in program] == []


def test_gpt2_across_ranks_gives_the_text_of_one_process():
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name, prompt = "openai-community/gpt2", "Alan Turing theorized that"
    tokenizer = AutoTokenizer.from_pretrained(name)
    tokens = AutoModelForCausalLM.from_pretrained(name).generate(
        **tokenizer(prompt, return_tensors="pt"), max_new_tokens=12, do_sample=False
    )
    out, _ = rondo_run(3, ROOT / "examples/python/generate.py", prompt, "--tokens=12")
    assert out.rstrip().rpartition("\n")[0] == tokenizer.decode(tokens[0])
