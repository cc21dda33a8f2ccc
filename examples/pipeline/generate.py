"""Generates text with distilgpt2, whose layers are split over three ranks.

    pip install torch transformers onnxscript onnxruntime
    python export_gpt2.py distilgpt2.onnx
    rondo split distilgpt2.onnx -o parts --devices 3 --objective load --dim batch=1,new=16,past=112
    rondo run -n 3 python generate.py parts "Alan Turing theorized that"

Each rank keeps the keys and values of its own layers, so only hidden states pass between them.
"""

import argparse

from tokenizers import Tokenizer

import rondo


def generate(decoder: rondo.Pipeline, prompt: list[int], count: int) -> list[int]:
    tokens: list[int] = []
    for _ in range(count):
        logits = decoder.run({"input_ids": [tokens[-1:] or prompt]})["logits"]
        tokens.append(int(logits.argmax()))
    return tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts")
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=20)
    parser.add_argument("--model", default="distilbert/distilgpt2")
    options = parser.parse_args()

    world = rondo.init()
    with rondo.Pipeline(world, options.parts, state={"past.*": "present.*"}) as decoder:
        if world.rank == 0:
            tokenizer = Tokenizer.from_pretrained(options.model)
            tokens = generate(decoder, tokenizer.encode(options.prompt).ids, options.tokens)
            print(options.prompt + tokenizer.decode(tokens))


if __name__ == "__main__":
    main()
