"""Splits two real transformers, and compares their parts with the whole models in ONNX Runtime.

    python3 -m venv .cache/transformers
    .cache/transformers/bin/pip install onnx onnxruntime onnxscript torch transformers
    .cache/transformers/bin/python tests/partition/dag/try_transformers.py build/release/bin/rondo

It downloads about 450 MB from Hugging Face, and keeps its exports in .cache/models.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from parts import compare, split

BATCH, LENGTH = 2, 32


def mini_lm(_folder):
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))


def distilgpt2(folder):
    path = folder / "distilgpt2.onnx"
    if path.exists():
        return path
    import torch
    from transformers import AutoModelForCausalLM

    class Logits(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")

        def forward(self, input_ids, attention_mask):
            return self.model(input_ids, attention_mask=attention_mask, use_cache=False).logits

    example = torch.ones(BATCH, LENGTH, dtype=torch.int64)
    axes = {0: "batch_size", 1: "sequence_length"}
    folder.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        Logits().eval(),
        (example, example.clone()),
        path,
        input_names=["input_ids", "attention_mask"],
        output_names=["logits"],
        dynamic_shapes=(axes, axes),
        verbose=False,
    )
    return path


def tokens(batch, length):
    ids = np.random.default_rng(0).integers(1000, 20000, (batch, length))
    mask = np.ones_like(ids)
    mask[0, -2:] = 0
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rondo", type=Path)
    parser.add_argument("--models", type=Path, default=Path(".cache/models"))
    options = parser.parse_args()
    sizes = f"batch_size={BATCH},sequence_length={LENGTH}"
    for fetch, memory in [(mini_lm, "48MiB"), (distilgpt2, "200MiB"), (distilgpt2, "165MiB")]:
        model = fetch(options.models)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / "parts"
            plan = split(options.rondo, model, folder, "--memory", memory, "--dim", sizes)
            assert len(plan["parts"]) > 1
            assert compare(model, folder, tokens(BATCH, LENGTH)) == plan["communication"]
            compare(model, folder, tokens(3, 7))  # The sizes are still symbolic.
        print(
            f"{fetch.__name__} at {memory}: {len(plan['parts'])} parts give the same bits and move "
            f"{plan['communication']:,} bytes (baseline {plan['baseline']}, "
            f"lower bound {plan['lower_bound']:,})"
        )


if __name__ == "__main__":
    main()
