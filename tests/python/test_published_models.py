"""Models as their makers publish them. They are downloaded, or made once, by bench/models.py."""

import numpy as np
import pytest
import torch
from jobs import RONDO, ROOT, finish, rondo_run, start

from rondo._programs import onnxruntime_setting

transformers = pytest.importorskip("transformers")
import models  # noqa: E402


@pytest.fixture(scope="module")
def empty():
    return models.peak_of_an_empty_session()


@pytest.mark.parametrize("name", ["minilm_int4", "minilm_optimised", "piper", "kokoro"])
def test_the_parts_fit_their_plan_and_give_the_whole_models_outputs(name, empty, tmp_path):
    model = models.MODELS[name]()
    plan = models.split_tightly(model, tmp_path / "parts", 3)
    outputs, report = models.infer(model, tmp_path / "parts", 3, "--threads=1", "--repeat=2")
    assert len(plan["parts"]) == 3
    for part, stage in zip(plan["parts"], report["stages"], strict=True):
        assert stage["peak_memory"] - empty <= part["memory_limit"]
    whole = models.session_for(model, 1)
    for port, wanted in zip(whole.get_outputs(), whole.run(None, model.inputs), strict=True):
        np.testing.assert_allclose(outputs[port.name], wanted, atol=1e-4, strict=True)


def test_the_example_on_three_ranks_gives_the_whole_models_tokens(tmp_path):
    name, prompt = "distilbert/distilgpt2", "Alan Turing theorized that"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    ids = tokenizer(prompt).input_ids
    whole = transformers.AutoModelForCausalLM.from_pretrained(name)
    [wanted] = whole.generate(torch.tensor([ids]), max_new_tokens=20, do_sample=False).tolist()

    parts = tmp_path / "parts"
    options = "--devices 3 --objective load --dim batch=1,new=16,past=112".split()
    finish(start(*RONDO, "split", models.distilgpt2().path, "-o", parts, *options))
    out, _ = rondo_run(3, ROOT / "examples/pipeline/generate.py", parts, prompt)
    assert out == tokenizer.decode(wanted) + "\n"
    if (in_cpp := ROOT / "build/release/bin/next_tokens").exists():
        out, _ = finish(
            start(*RONDO, "run", "-n", 3, in_cpp, parts, 20, *ids, **onnxruntime_setting())
        )
        assert [int(word) for word in out.split()] == wanted[len(ids) :]
