"""Generates text with GPT-2, whose every layer is shared out among the ranks.

    rondo run -n 2 python generate.py "Alan Turing theorized that"

Each rank has some of the attention heads, and some of the MLP's hidden units. So a layer takes two
all_reduce calls, as in Megatron-LM. It needs `transformers`, which downloads the model.
"""

import argparse
import time
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer


def own_share(values: Tensor, axis: int) -> nn.Parameter:
    return nn.Parameter(values.chunk(dist.get_world_size(), axis)[dist.get_rank()].clone())


class SummedProjection(nn.Module):
    """The rows of a projection that belong to this rank's share of its input."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = own_share(weight, 0), bias

    def forward(self, values: Tensor) -> Tensor:
        dist.all_reduce(total := values @ self.weight)
        return total + self.bias


class GatheredScores(nn.Module):
    """Each rank scores a share of the vocabulary."""

    def __init__(self, embeddings: Tensor) -> None:
        super().__init__()
        self.tokens = len(embeddings)
        padding = -self.tokens % dist.get_world_size()
        self.weight = own_share(nn.functional.pad(embeddings, (0, 0, 0, padding)), 0)

    def forward(self, hidden: Tensor) -> Tensor:
        own = hidden @ self.weight.T
        dist.all_gather(parts := [torch.empty_like(own) for _ in range(dist.get_world_size())], own)
        return torch.cat(parts, -1)[..., : self.tokens]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=30, help="how many to add")
    parser.add_argument("--model", default="openai-community/gpt2", help="a name, or a folder")
    parser.add_argument("--backend", default="rondo")
    options = parser.parse_args()

    dist.init_process_group(options.backend)
    torch.set_grad_enabled(False)
    ranks = dist.get_world_size()
    model: Any = AutoModelForCausalLM.from_pretrained(options.model)
    if model.config.n_head % ranks != 0:
        parser.error(f"{model.config.n_head} heads cannot be dealt evenly to {ranks} ranks")
    for block in model.transformer.h:
        attention, mlp = block.attn, block.mlp
        for layer, parts in (attention.c_attn, 3), (mlp.c_fc, 1):  # Queries, keys and values.
            layer.weight = nn.Parameter(
                own_share(layer.weight.unflatten(1, (parts, -1)), 2).flatten(1)
            )
            layer.bias = nn.Parameter(own_share(layer.bias.unflatten(0, (parts, -1)), 1).flatten())
            layer.nf //= ranks
        attention.split_size //= ranks
        for module in attention, mlp:
            module.c_proj = SummedProjection(module.c_proj.weight, module.c_proj.bias)
    model.lm_head = GatheredScores(model.lm_head.weight)

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    tokens = tokenizer(options.prompt, return_tensors="pt").input_ids
    step = model(tokens)
    began = time.perf_counter()
    for _ in range(options.tokens):
        tokens = torch.cat([tokens, step.logits[:, -1:].argmax(-1)], 1)
        step = model(tokens[:, -1:], past_key_values=step.past_key_values)
    rate = options.tokens / (time.perf_counter() - began)
    if dist.get_rank() == 0:
        print(f"{tokenizer.decode(tokens[0])}\n{rate:.1f} tokens a second")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
