"""Published neural networks as ONNX files, with inputs for them, and runs of their parts.

They come from Hugging Face, and what is made of them is kept in .cache/models.
"""

import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import onnxruntime
from contest import output_of
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

import rondo

ROOT = Path(__file__).resolve().parents[1]
RONDO = [sys.executable, "-m", "rondo"]
Arrays = dict[str, NDArray[Any]]
Report = dict[str, Any]


@dataclass
class Model:
    path: Path
    inputs: Arrays


def kept(name: str, make: Callable[[Path], object]) -> Path:
    folder = ROOT / ".cache/models" / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            (draft := Path(scratch, name)).mkdir()
            make(draft / "model.onnx")
            draft.rename(folder)
    return folder / "model.onnx"


def tokens(low: int, high: int, *shape: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).integers(low, high, shape)


def floats(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def minilm() -> Model:
    ids = tokens(1000, 20000, 8, 128)
    mask = np.ones_like(ids)
    mask[0, -2:] = 0
    path = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    return Model(path, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})


def minilm_int4() -> Model:
    def quantise(path: Path) -> None:
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        quantiser = MatMulNBitsQuantizer(onnx.load(minilm().path), block_size=32)
        quantiser.process()
        onnx.save(quantiser.model.model, path)

    return Model(kept("minilm-int4", quantise), minilm().inputs)


def minilm_optimised() -> Model:
    def optimise(path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(path)
        onnxruntime.InferenceSession(minilm().path, options)

    return Model(kept("minilm-optimised", optimise), minilm().inputs)


def piper() -> Model:
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    without_noise = np.array([0, 1, 0], np.float32)
    return Model(
        Path(hf_hub_download("rhasspy/piper-voices", voice)),
        {"input": tokens(3, 100, 1, 50), "input_lengths": np.array([50]), "scales": without_noise},
    )


def kokoro() -> Model:
    ids, style = tokens(16, 150, 1, 16), floats(1, 256) / 10
    return Model(
        Path(hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")),
        {"input_ids": ids, "style": style, "speed": np.ones(1, np.float32)},
    )


def resnet50() -> Model:
    image = floats(1, 3, 224, 224)

    def export(path: Path) -> None:
        import torch
        import transformers

        network = transformers.AutoModelForImageClassification.from_pretrained(
            "microsoft/resnet-50"
        )
        example = (torch.from_numpy(image),)
        torch.onnx.export(network.eval(), example, path, input_names=["image"], verbose=False)

    return Model(kept("resnet50", export), {"image": image})


def distilgpt2() -> Model:
    exporter = ROOT / "examples/pipeline/export_gpt2.py"
    past = {
        f"past.{n}.{kind}": floats(1, 12, 48, 64) for n in range(6) for kind in ("key", "value")
    }
    path = kept("distilgpt2", lambda path: output_of(sys.executable, exporter, path))
    return Model(path, {"input_ids": tokens(0, 50000, 1, 16), **past})


def identity() -> Model:
    """What a rank takes for this is not counted against a plan."""
    text = '<ir_version: 8, opset_import: ["" : 17]> g (float[1] x) => (float[1] y) {y = Neg(x)}'
    path = kept("identity", lambda path: onnx.save(onnx.parser.parse_model(text), path))
    return Model(path, {"x": floats(1)})


MODELS = {
    model.__name__: model
    for model in (minilm, minilm_int4, minilm_optimised, piper, kokoro, resnet50, distilgpt2)
}


def session_for(model: Model, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model.path, options)


def split_tightly(
    model: Model, parts: Path, devices: int, spare_batches: int = 0, times: Sequence[Report] = ()
) -> dict[str, Any]:
    """Makes even stages, for devices with just room for that many batches to wait."""
    options: dict[str, Any] = {"inputs": model.inputs, "objective": "load", "times": times}
    sizes = [
        part["memory"] + spare_batches * (part["input_bytes"] + part["output_bytes"])
        for part in rondo.split(model.path, devices=devices, **options)["parts"]
    ]
    return rondo.split(model.path, memory=sizes, output=parts, **options)


def infer(model: Model, parts: Path, ranks: int, *options: str) -> tuple[Arrays, Report]:
    """Gives the outputs and the report of `rondo infer`."""
    with TemporaryDirectory() as name:
        scratch = Path(name)
        words = ["-n", str(ranks), f"--output={scratch}/out", f"--report={scratch}/report.json"]
        for key, array in model.inputs.items():
            np.save(scratch / f"{key}.npy", array)
            words.append(f"--input={key}={scratch / key}.npy")
        output_of(*RONDO, "infer", parts, *words, *options)
        outputs = {path.stem: np.load(path) for path in scratch.glob("out/*")}
        return outputs, json.loads((scratch / "report.json").read_text())


def peak_of_an_empty_session() -> int:
    with TemporaryDirectory() as scratch:
        parts = Path(scratch, "parts")
        rondo.split(identity().path, memory="1M", output=parts)
        peak: int = infer(identity(), parts, 1, "--threads=1")[1]["stages"][0]["peak_memory"]
        return peak
