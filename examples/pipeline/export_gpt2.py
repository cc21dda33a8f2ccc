"""Exports a GPT-2 from Hugging Face as an ONNX decoder that takes and gives its keys and values.

python export_gpt2.py distilgpt2.onnx
"""

import argparse
from typing import Any

import torch
import transformers


class Step(torch.nn.Module):
    """Gives the logits of the next token, and the cache with the new tokens in it."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = transformers.AutoModelForCausalLM.from_pretrained(
            name, attn_implementation="eager"
        )

    def forward(self, input_ids: torch.Tensor, past: list[torch.Tensor]) -> list[torch.Tensor]:
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = self.model(input_ids, past_key_values=cache, logits_to_keep=1).logits
        layers: list[Any] = cache.layers
        return [logits[:, -1], *(part for kept in layers for part in (kept.keys, kept.values))]


def export(name: str, path: str) -> None:
    step = Step(name).eval()
    config = step.model.config
    cached = [f"{layer}.{kind}" for layer in range(config.n_layer) for kind in ("key", "value")]
    past = [torch.zeros(2, config.n_head, 5, config.n_embd // config.n_head) for _ in cached]
    torch.onnx.export(
        step,
        (torch.ones(2, 3, dtype=torch.int64), past),
        path,
        input_names=["input_ids", *(f"past.{name}" for name in cached)],
        output_names=["logits", *(f"present.{name}" for name in cached)],
        dynamic_shapes=({0: "batch", 1: "new"}, [{0: "batch", 2: "past"} for _ in cached]),
        verbose=False,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path")
    parser.add_argument("--model", default="distilbert/distilgpt2")
    options = parser.parse_args()
    export(options.model, options.path)
